"""Bodies and headers as real servers send them."""

import gzip
import random
import re
import zlib

import brotli
import pytest
from sites import links, reply, shared_data
from wire import OK, crawled, fetched, in_turn, raw

import acrawl
from acrawl.base.files import zstd

WORDS = random.Random(0).randbytes(20_000).hex()
PAGE = f"<p>{WORDS}</p>".encode()
PDF = b"%PDF-1.4\n\x00"
PACKERS = {
    "gzip": gzip.compress,
    "X-GZIP": gzip.compress,
    "deflate": zlib.compress,
    "Deflate": lambda data: zlib.compress(data, wbits=-15),
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstd.compress,
    "gzip, br": lambda data: brotli.compress(gzip.compress(data), quality=1),
}


@pytest.fixture(params=["new connection", "open connection"])
def get(serve, request):
    async def get(handler, path="/", **options):
        site = await serve({path: handler})
        # The request for robots.txt leaves a connection open.
        return await fetched(site.url(path), robots="open" in request.param, **options)

    return get


def in_pieces(head, body, size):
    pieces = (body[at : at + size] for at in range(0, len(body), size))
    return raw(OK + head + b"\r\n", *pieces, pause=0.001)


@pytest.mark.parametrize(
    ("kind", "body", "text"),
    [
        ("text/html; charset=koi8-r", b"\xef\xbb\xbf<p>\xc3\xa9", "é"),
        ("text/html", b"<meta charset=windows-1251><p>\xc4\xe0", "Да"),
        ("text/html; charset=gb2312", b"<p>\xe9\x46", "镕"),
        ("text/html; charset=iso-8859-1", b"<p>\x93x\x94", "“x”"),
        ('TEXT/HTML;Charset="Windows-1251"', b"<meta charset=utf-8><p>\xc4\xe0", "Да"),
        ("text/html; charset=nonsense", b"<meta charset=windows-1251><p>\xc4\xe0", "Да"),
        ("text/html; charset=utf-8", b"<p>a\xffb", "a\ufffdb"),
        ("text/html", "<p>é".encode("utf-16"), "é"),
        ("text/html; charset=utf-16le", "x<p>é".encode("utf-16le"), "x\né"),
        ("text/html", "<p>café".encode(), "café"),
        ("text/plain; charset=windows-1251", b"<b>\xc4\xe0", "<b>Да"),
        ("text/markdown", "# é".encode(), "# é"),
        ("application/json", '["é"]'.encode(), '["é"]'),
        ("application/json", '["<meta charset=latin1>é"]'.encode(), '["<meta charset=latin1>é"]'),
        ("text/markdown", "<meta charset=latin1> é".encode(), "<meta charset=latin1> é"),
        ("text/plain", '<?xml encoding="koi8-r"?> é'.encode(), '<?xml encoding="koi8-r"?> é'),
        ("text/plain; charset=x", "<meta charset=latin1> é".encode(), "<meta charset=latin1> é"),
        ("application/ld+json", b"{}", "{}"),
        ("application/xhtml+xml", b'<?xml version="1.0" encoding="koi8-r"?><p>\xe4\xc1</p>', "Да"),
        ("application/xhtml+xml", b'<head><title/><script src="a.js"/></head><p>seen</p>', "seen"),
    ],
)
async def test_bytes_become_the_text_that_a_browser_shows(get, kind, body, text):
    assert (await get(reply(body, Content_Type=kind))).text == text


async def test_a_cut_through_a_character_costs_only_that_character(get):
    page = await get(reply("<p>" + "é" * 100), max_size=20)
    assert (page.truncated, page.size, page.text.rstrip("\ufffd")) == (True, 20, "é" * 8)


def test_the_html5lib_encoding_set():
    probe, cases, missed = b" caf\xe9 d\xe9j\xe0 vu ", 0, 0
    for file in sorted(shared_data("encoding").glob("*.dat")):
        for data, name in re.findall(rb"(?s)#data\n(.*?)\n#encoding\n(\S+)", file.read_bytes()):
            html = acrawl.parse(data + b"\n" + probe, extract="html").html
            cases += 1
            missed += not html.endswith(probe.decode(name.decode(), "replace"))
    # w3lib skips a charset in a script or a style, and reads four odd tags in another way.
    assert (cases, missed <= 7) == (82, True), missed


async def test_a_body_that_is_only_meta_has_a_line_and_the_crawl_goes_on(serve, capfd):
    site = await serve({"/": links("/m", "/ok"), "/m": reply(b"<meta"), "/ok": links()})
    lines = await crawled(site)
    assert (lines["/m"].status, lines["/ok"].ok) == (200, True)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("path", ["/", "/a.html", "/a.php", "/a.pl?f=b.pdf", "/v1.2"])
async def test_html_without_a_content_type_is_parsed(get, path):
    assert (await get(raw(b"HTTP/1.1 200 OK\r\n\r\n<title>T</title>"), path)).title == "T"


async def test_a_file_without_a_content_type_is_known_by_its_extension(get):
    page = await get(raw(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nab"), "/a.gif")
    assert (page.skipped, page.content_type, page.size) == ("not_html", "image/gif", 2)


@pytest.mark.parametrize(
    "handler",
    [
        reply(PDF, Content_Type="application/pdf"),
        reply(PDF),
        reply(b"\x7fELF\x02\x00\x00", Content_Type="text/plain"),
        reply(gzip.compress(PDF), Content_Encoding="gzip"),
        in_pieces(b"", PDF, 2),
    ],
)
async def test_a_file_is_not_html_whatever_it_is_called(get, handler):
    page = await get(handler, "/f.html", documents=False)
    assert (page.skipped, page.error, page.text) == ("not_html", None, None)


@pytest.mark.parametrize("coding", PACKERS)
async def test_each_coding_is_undone_however_it_is_split(get, coding):
    head = f"Content-Encoding: {coding}\r\n".encode()
    page = await get(in_pieces(head, PACKERS[coding](PAGE), 5000), max_size=len(PAGE))
    assert (page.text, page.size, page.truncated) == (WORDS, len(PAGE), False)
    assert (await get(in_pieces(head, PACKERS[coding](b"<p>hi"), 1))).text == "hi"


@pytest.mark.parametrize("coding", PACKERS)
async def test_the_size_cap_counts_decoded_bytes(get, coding):
    page = await get(reply(PACKERS[coding](PAGE), Content_Encoding=coding), max_size=13)
    assert (page.error, page.text, page.size, page.truncated) == (None, WORDS[:10], 13, True)


@pytest.mark.parametrize("coding", PACKERS)
async def test_a_compressed_body_that_ends_early_is_no_success(get, coding):
    page = await get(reply(PACKERS[coding](PAGE)[:-50], Content_Encoding=coding))
    assert (page.error, page.text) == ("body", None)
    assert "ends early" in page.detail


@pytest.mark.parametrize("coding", ["gzip", "br", "zstd"])
async def test_a_damaged_body_is_no_success(get, coding):
    assert (await get(reply(b"\xff" * 50, Content_Encoding=coding))).error == "body"


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("gzip", gzip.compress(b"<p>a") + gzip.compress(b"b")),
        ("zstd", zstd.compress(b"<p>a") + zstd.compress(b"b")),
        ("gzip", gzip.compress(b"<p>ab") + b"\n\n"),
        ("gzip", gzip.compress(b"<p>ab") + b"(cached)"),
        ("identity", b"<p>ab"),
        ("UTF-8", b"<p>ab"),
    ],
)
async def test_several_frames_padding_and_false_codings_are_read(get, coding, body):
    assert (await get(reply(body, Content_Encoding=coding))).text == "ab"


async def test_two_content_encoding_lines_are_one_list(get):
    head = b"Content-Encoding: gzip\r\nContent-Encoding: gzip\r\n\r\n"
    assert (await get(raw(OK + head + gzip.compress(gzip.compress(b"<p>ab"))))).text == "ab"


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 500\r\n\r\n" + b"x" * 100,
        b"Transfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n50\r\nhello",
    ],
)
async def test_a_body_that_stops_short_is_retried_and_then_an_error(serve, monkeypatch, rest):
    monkeypatch.setattr("acrawl.scheduling.retries.back_off", lambda attempt: 0)
    site = await serve({"/": raw(OK + rest), "/once": in_turn(raw(OK + rest), "<p>whole")})
    page = await fetched(site, retries=2)
    assert (page.status, page.error, page.text, site.paths) == (200, "body", None, ["/"] * 3)
    assert (await fetched(site.url("/once"), retries=1)).text == "whole"


async def test_a_bad_chunk_is_an_error_at_once(get):
    head = OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n"
    assert (await get(raw(head, b"zz\r\n", pause=0.05), timeout=5)).error == "body"


@pytest.mark.parametrize(
    "head",
    [
        OK + b"Content-Security-Policy: " + b"a" * 40_000 + b"\r\n\r\n",
        OK + b"".join(b"X-%d: a\r\n" % n for n in range(200)) + b"\r\n",
        OK + b"ETag: \xff\xfe\r\nX-Robots-Tag: \xe9\r\nSet-Cookie: a=\xe9\r\n\r\n",
        OK + b"X-Folded: a\r\n b\r\n\r\n",
        OK + b"Content-Type: text/html\r\nServer: a\r\nServer: b\r\n\r\n",
        b"HTTP/1.0 200\nContent-Type: text/html\n\n",
        b"HTTP/1.1 200 \xc9\r\nContent-Type: text/html; charset=\xe9\r\n\r\n",
        b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n" + OK + b"\r\n",
    ],
    ids=range(8),
)
async def test_odd_headers_do_not_lose_the_page(get, head):
    page = await get(raw(head + b"<p>hi"), extract="headers")
    assert (page.status, page.error, page.text) == (200, None, "hi")


@pytest.mark.parametrize("answer", [b"SSH-2.0-OpenSSH\r\n", OK + b"Content-Length: -1\r\n\r\n"])
async def test_what_is_not_http_is_a_protocol_error_without_a_made_up_status(get, answer):
    page = await get(raw(answer))
    assert (page.status, page.error) == (None, "protocol")


async def test_no_page_is_lost_to_a_server_that_drops_kept_alive_connections(serve):
    used = set()

    def once(request):
        is_new = request.transport not in used
        used.add(request.transport)
        return links(*(f"/{n}" for n in range(20))) if is_new else raw()(request)

    lines = await crawled(await serve({"*": once}))
    assert [page.ok for page in lines.values()] == [True] * 21


async def test_time_in_the_queue_does_not_count_against_the_timeout(serve):
    site = await serve({"*": reply("<p>hi", delay=0.12)})
    seeds = [site.url(f"/{n}") for n in range(10)]
    lines = await crawled(*seeds, per_host=1, timeout=1, robots=False, sitemap_xml=False)
    assert [page.ok for page in lines.values()] == [True] * 10


@pytest.mark.parametrize(
    "handler",
    [
        reply("<title>Just a moment...</title>", 403),
        reply("<title>Just a moment...</title>", 503),
        reply("<script>window._cf_chl_opt={}</script>Checking"),
        reply("<div id='px-captcha'></div>", 403),
        reply(status=403, cf_mitigated="challenge"),
        reply(status=202, x_amzn_waf_action="challenge"),
    ],
)
async def test_a_challenge_is_a_bot_wall_and_not_content(get, handler):
    page = await get(handler)
    assert (page.error, page.text, page.links) == ("bot_wall", None, [])


async def test_an_article_about_walls_and_a_plain_refusal_are_not_walls(get):
    assert (await get(reply(f"<title>Just a moment</title><p>_cf_chl_opt {WORDS}"))).ok
    assert (await get(reply("<title>Forbidden</title>", 403))).error == "http"
