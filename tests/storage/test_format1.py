"""What acrawl 0.1.0 stored still opens. `format1/` has a crawl, its cache and its chunks."""

import json
import shutil
from pathlib import Path

import pytest
from running import by_path, crawled
from sites import links, redirect, reply

import acrawl
from acrawl.export import changes, chunks

SAMPLES = Path(__file__).with_name("format1")
CRAWL = SAMPLES / "crawl.jsonl"
SEED = next(acrawl.load(CRAWL)).url
PATHS = {"/", "/green", "/old", "/gone", "/logo.png"}


@pytest.fixture
async def site(serve):
    image = reply(b"\x89PNG", Content_Type="image/png")
    pages = {"/": links("/green"), "/green": links(), "/black": links(), "/logo.png": image}
    return await serve(pages | {"/old": redirect("/black", 301)})


def moved_to(site, path):
    """The sample as a crawl of this site."""
    path.write_bytes(CRAWL.read_bytes().replace(SEED.encode(), site.url().encode()))
    return path


async def test_crawl_resumes_with_its_own_keys(site, tmp_path):
    out = moved_to(site, tmp_path / "crawl.jsonl")
    out.write_bytes(start := b"".join(out.read_bytes().splitlines(keepends=True)[:2]))
    await crawled(site.url(), output=out, resume=True)
    found = by_path(acrawl.load(out))
    assert (found.keys(), out.read_bytes().startswith(start)) == (PATHS, True)
    assert len({tuple(page.to_dict()) for page in found.values()}) == 1


async def test_crawl_is_revisited_in_full_since_it_does_not_say_how_it_was_made(site, tmp_path):
    old = moved_to(site, tmp_path / "crawl.jsonl")
    pages, _ = await crawled(site.url(), since=old, extract="sections")
    assert by_path(pages).keys() == PATHS - {"/gone"}
    assert by_path(pages)["/"].change == "changed"
    assert not any("If-None-Match" in hit.headers for hit in site.log)


def test_chunks_keep_their_ids():
    stored = list(map(json.loads, (SAMPLES / "chunks.jsonl").read_text("utf-8").splitlines()))
    assert list(chunks(acrawl.load(CRAWL))) == stored != []
    assert list(changes(acrawl.load(CRAWL), acrawl.load(CRAWL))) == []


async def test_cache_answers_for_the_site(serve, tmp_path):
    proxy = await serve()  # it gets whatever the cache lacks
    cache = shutil.copytree(SAMPLES / "cache", tmp_path / "cache")
    options = {"cache_ttl": 1e9, "user_agent": "acrawl/0.1.0", "proxy": proxy.origin}
    pages, _ = await crawled(SEED, cache=cache, **options)
    assert {page.title for page in pages if page.ok} == {"Tea", "Green", "Black"}
    assert [hit.path.rpartition("/")[2] for hit in proxy.log] == ["gone", "sitemap_index.xml"]
