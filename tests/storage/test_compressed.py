"""A compressed crawl streams, resumes, and is read by the usual tools."""

import gzip
import shutil
import signal
import subprocess

import duckdb
import pandas as pd
import pytest
from running import by_path, crawled, hanging, started, until
from sites import command, graph, links, pages_of, reply

import acrawl
from acrawl.base.files import zstd


@pytest.fixture(params=[".gz", ".zst"])
def out(request, tmp_path):
    return tmp_path / f"crawl.jsonl{request.param}"


def unpacked(path):
    return (gzip if path.suffix == ".gz" else zstd).decompress(path.read_bytes())


def paths_in(path):
    return by_path(map(acrawl.Page.from_json, unpacked(path).splitlines())).keys()


async def in_three_runs(site, out):
    """The file's size after each."""
    sizes = []
    for limit in (3, 6, None):
        await crawled(site.url(), output=out, resume=True, max_pages=limit)
        sizes.append(out.stat().st_size)
    return sizes


async def test_the_usual_tools_read_all_of_its_frames(serve, out):
    edges = graph(12)
    await in_three_runs(await serve(pages_of(edges)), out)
    assert paths_in(out) == edges.keys()
    assert out.stat().st_size < len(unpacked(out)) / 2
    assert len(pd.read_json(out, lines=True)) == 12
    assert duckdb.sql(f"SELECT count(DISTINCT url) FROM '{out}'").fetchall() == [(12,)]
    if out.suffix == ".gz" and (program := shutil.which("gzip")):
        assert subprocess.check_output([program, "-dc", out]) == unpacked(out)
    with pytest.raises(acrawl.InputError, match=r"exists \(12 pages\)"):
        await crawled("http://127.0.0.1:1/", output=out)


async def test_file_cut_anywhere_resumes_to_every_url_once(serve, out):
    edges = graph(12)
    site = await serve(pages_of(edges))
    first, second, last = await in_three_runs(site, out)
    whole = out.read_bytes()
    cuts = [0, 1, 3, 12, first - 1, first, first + 1, first + 5, second - 90, second - 4, last - 1]
    zeroed = [whole[:cut] + bytes(4096) for cut in (0, first, second - 90)]
    for content in [*(whole[:cut] for cut in cuts), *zeroed]:
        out.write_bytes(content)
        await crawled(site.url(), output=out, resume=True, max_pages=None)
        assert paths_in(out) == edges.keys()


async def test_lines_reach_the_file_while_it_runs_and_outlive_a_kill(serve, out):
    site = await serve({"/": links("/stuck"), "/stuck": hanging()})
    async with started(site.url(), "-o", out) as process:
        await until(lambda: out.exists() and out.stat().st_size)
        process.kill()
        assert await process.wait() in (-getattr(signal, "SIGKILL", 0), 1)
    assert paths_in(out) == {"/"}
    site.pages["/stuck"] = links()
    assert (await command("run", site.url(), "-o", out, "--resume")).status == 0
    assert (paths_in(out), site.paths.count("/")) == ({"/", "/stuck"}, 1)


async def test_failed_lines_are_replaced(serve, out):
    site = await serve({"/": links("/a"), "/a": reply(status=403)})
    await crawled(site.url(), output=out)
    site.pages["/a"] = links()
    await crawled(site.url(), output=out, resume=True, retry_failed=True)
    assert ([page.ok for page in acrawl.load(out)], len(paths_in(out))) == ([True, True], 2)


async def test_killed_crawl_that_was_compressed_afterwards_resumes(serve, out, tmp_path):
    site = await serve(pages_of(edges := graph(9)))
    await crawled(site.url(), output=(plain := tmp_path / "plain.jsonl"))
    out.write_bytes((gzip if out.suffix == ".gz" else zstd).compress(plain.read_bytes()[:-900]))
    await crawled(site.url(), output=out, resume=True)
    assert paths_in(out) == edges.keys()


async def test_damaged_or_misnamed_file_is_left_alone(serve, out):
    site = await serve(pages_of(graph(12)))
    first, _, _ = await in_three_runs(site, out)
    whole = out.read_bytes()
    damaged = whole[:first] + b"\xff" * 8 + whole[first + 8 :]
    for content, cause in ((damaged, "is damaged"), (unpacked(out), "not compressed as its name")):
        out.write_bytes(content)
        with pytest.raises(acrawl.InputError, match=cause):
            await crawled(site.url(), output=out, resume=True)
        assert out.read_bytes() == content
