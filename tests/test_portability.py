"""Nothing that only Unix has is needed to import acrawl or to run its main jobs."""

import asyncio
import sys

import without_unix
from sites import graph, pages_of

import acrawl


async def succeeds(*args, cwd=None):
    program = (sys.executable, without_unix.__file__, *args)
    process = await asyncio.create_subprocess_exec(*program, cwd=cwd, stderr=-1)
    said = (await process.communicate())[1].decode()
    assert process.returncode == 0, said


async def test_every_module_can_be_imported():
    await succeeds("import")


async def test_a_crawl_is_run_resumed_and_exported(serve, tmp_path):
    site = await serve(pages_of(graph(12)) | {"/p/1": "<i>x</i>" * 2000})
    run = ("run", site.url(), "--rate=0", "--extract=sections", "-o", "crawl.jsonl")
    await succeeds(*run, "--max-pages=3", cwd=tmp_path)
    await succeeds(
        *run, "--resume", "--retry-failed", "--max-pages=99", "--processes=2", cwd=tmp_path
    )
    await succeeds("export", "crawl.jsonl", "--to=markdown", "-o", "pages", cwd=tmp_path)
    pages = list(acrawl.load(tmp_path / "crawl.jsonl"))
    assert sorted(page.url for page in pages) == sorted(map(site.url, site.paths))
    assert len(pages) > 3
    assert any((tmp_path / "pages").rglob("*.md"))
