"""--warc, read back with warcio."""

import asyncio
import gzip
import sys

import pytest
from sites import command, graph, links, pages_of, redirect, reply
from warcio.archiveiterator import ArchiveIterator
from wire import OK, crawled, in_turn, raw

import acrawl

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9


@pytest.fixture(params=["crawl.warc.gz", "crawl.warc"])
def warc(request, tmp_path):
    return tmp_path / request.param


def records(path):
    """Each record, with its payload as `body`, once its digests have been checked."""
    found = []
    with path.open("rb") as file:
        for record in ArchiveIterator(file, check_digests="raise"):
            record.body = record.content_stream().read()
            assert (record.digest_checker.passed, record.rec_headers.protocol) == (True, "WARC/1.1")
            found.append(record)
    return found


def responses(path, site):
    return {
        record.rec_headers["WARC-Target-URI"].removeprefix(site.origin): record
        for record in records(path)
        if record.rec_type == "response"
    }


async def test_each_exchange_is_a_request_and_a_response(serve, warc):
    packed = gzip.compress(b"<p>packed")
    chunked = b"Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\nX-Odd: \xe9\r\n\r\n"
    pages = {
        "/go": redirect("/caf%C3%A9"),
        "/caf%C3%A9": raw(OK + chunked + b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)),
        "/i.png": reply(PNG, Content_Type="image/png"),
        "/long": "x" * 9000,
    }
    site = await serve({"/": links(*pages, "/gone"), **pages})
    lines = await crawled(site, warc=warc, max_size=5000)
    kinds, found = [record.rec_type for record in records(warc)], responses(warc, site)
    assert kinds == ["warcinfo", *["response", "request"] * len(site.log)]
    assert set(found) == {hit.path for hit in site.log}
    assert (found["/caf%C3%A9"].body, found["/i.png"].body) == (b"<p>packed", PNG)
    assert (found["/go"].http_headers["Location"], found["/gone"].body) == (
        "/caf%C3%A9",
        b"Not found",
    )
    cut = {path: r.rec_headers["WARC-Truncated"] for path, r in found.items()}
    assert {path: why for path, why in cut.items() if why} == {"/long": "length"}
    assert lines["/i.png"].skipped == "not_html"


async def test_a_body_that_broke_off_is_not_archived(serve, warc):
    site = await serve({"/": in_turn(raw(OK + b"Content-Length: 99\r\n\r\nhalf"), "whole")})
    await crawled(site, warc=warc, retries=1, robots=False, sitemap_xml=False)
    assert [record.body for record in records(warc) if record.rec_type == "response"] == [b"whole"]


async def test_no_secret_is_archived(serve, tmp_path):
    def sign(request):
        request.headers["X-Signed"] = request.headers["User-Agent"] = "secret"

    secrets = {"Set_Cookie": "id=secret", "X_Mine": "secret", "X_Auth_Token": "secret"}
    site = await serve({"/": reply(links("/a"), **secrets), "/a": links()})
    (tmp_path / "cookies").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsaved\tsecret")
    options = {"headers": {"X-Mine": "secret"}, "cookie_file": tmp_path / "cookies"}
    seed = site.url().replace("//", "//ann:secret@")
    await crawled(seed, warc=tmp_path / "a.warc", on_request=sign, **options)
    archive = (tmp_path / "a.warc").read_bytes()
    assert (b"GET /a " in archive, b"secret" in archive, b"Basic" in archive) == (
        True,
        False,
        False,
    )


async def test_pages_come_whole_whatever_the_cache_and_the_last_crawl_hold(serve, warc, tmp_path):
    def page(request):
        return reply("page", 304 if "If-None-Match" in request.headers else 200, ETag='"1"')(
            request
        )

    site, cache = await serve({"/": page}), tmp_path / "cache"
    await crawled(site, output=tmp_path / "old.jsonl", cache=cache)
    for options in ({"since": tmp_path / "old.jsonl"}, {"cache": cache}):
        await crawled(site, warc=warc, overwrite=True, **options)
        assert responses(warc, site)["/"].body == b"page"


async def test_a_killed_crawl_is_whole_once_it_is_resumed(serve, warc, tmp_path):
    site = await serve(pages_of(graph(60)))
    out = tmp_path / "crawl.jsonl"
    arguments = ["run", site.url(), "-q", "-o", str(out), "--warc", str(warc), "--rate"]
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", "acrawl", *arguments, "30")
    async with asyncio.timeout(60):
        while len(site.paths) < 20:
            await asyncio.sleep(0.01)
    process.kill()
    await process.wait()
    assert (await command(*arguments, 0, "--resume")).status == 0
    found = responses(warc, site)
    assert all(found[path].body == html.encode() for path, html in site.pages.items())


async def test_a_record_that_is_torn_anywhere_is_cut_off(serve, warc, tmp_path):
    site, options = await serve({"/": links()}), {"output": tmp_path / "c.jsonl", "warc": warc}
    await crawled(site, robots=False, sitemap_xml=False, **options)
    whole = warc.read_bytes()
    for size in [*range(0, len(whole), 37), len(whole) - 1]:
        for zeros in (0, 4096):
            warc.write_bytes(whole[:size] + bytes(zeros))
            await crawled(site, resume=True, robots=False, sitemap_xml=False, **options)
            kinds = [record.rec_type for record in records(warc)]
            assert kinds[:-1] == ["warcinfo", "response", "request"][: len(kinds) - 1]
    assert kinds[:2] == ["warcinfo", "response"]


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize("content", [b"notes", gzip.compress(b"notes")])
async def test_another_file_is_left_as_it_is(serve, warc, tmp_path, resume, content):
    site = await serve()
    warc.write_bytes(content)
    with pytest.raises(acrawl.InputError, match="not a WARC" if resume else "--overwrite"):
        await crawled(site, warc=warc, output=tmp_path / "c.jsonl", resume=resume)
    assert (list(tmp_path.iterdir()), warc.read_bytes(), site.log) == ([warc], content, [])


async def test_a_name_that_promises_another_format_is_refused(serve, tmp_path):
    with pytest.raises(acrawl.OptionError, match=r"\.warc\.gz"):
        await crawled(await serve(), warc=tmp_path / "crawl.wacz")
