"""Where a response ends, and when its connection may serve another request."""

import asyncio
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sites import command, links
from wire import OK, QUICK, RESET, crawled, fetched, sized, tls_for

import acrawl
from acrawl.net.http1 import ResponseParser

BODY = b"<p>page"
LENGTH = b"Content-Length: 7\r\n"
CHUNKED = b"Transfer-Encoding: chunked\r\n"
CHUNKS = b"3\r\n<p>\r\n4\r\npage\r\n0\r\n\r\n"
ALONE = {"robots": False, "sitemap_xml": False}


@pytest.mark.parametrize(
    ("answer", "connections"),
    [
        (OK + LENGTH + b"\r\n" + BODY + b"\n<!-- 0.02 s -->", 2),
        (OK + LENGTH + b"\r\n" + BODY + b"\r\n", 2),
        (OK + LENGTH + b"\r\n" + BODY + sized("<p>another"), 2),
        (OK + LENGTH + LENGTH + b"\r\n" + BODY, 2),
        (OK + b"Content-Length: 7, 7\r\n\r\n" + BODY, 2),
        (OK + b"Content-Length: 3\r\n" + CHUNKED + b"\r\n" + CHUNKS, 2),
        (OK + CHUNKED + b"\r\n" + CHUNKS + b"x", 2),
        (OK + b"Content-Length : 7\r\n\r\n" + BODY, 2),
        (OK + b"X Powered By: a\r\n" + LENGTH + b"\r\n" + BODY, 2),
        (OK + b"no colon\r\n: no name\r\nX: a\0b\r\n" + LENGTH + b"\r\n" + BODY, 2),
        (OK + b"Connection: Close\r\n" + LENGTH + b"\r\n" + BODY, 2),
        (b"HTTP/1.0 200 OK\r\n" + LENGTH + b"\r\n" + BODY, 2),
        (b"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\n" + LENGTH + b"\r\n" + BODY, 1),
        (b"\r\nhttp/1.1  200\r\n" + LENGTH + b"\r\n" + BODY, 1),
        (OK + CHUNKED + b"\r\n3 ;a=b\n<p>\n4\r\npage\r\n000\r\nTrailer: a\r\n\r\n", 1),
        (OK + CHUNKED + CHUNKED + b"\r\n" + CHUNKS, 1),
        (b"HTTP/1.1 100 Continue\r\n\r\n" + OK + LENGTH + b"\r\n" + BODY, 1),
    ],
    ids=range(17),
)
async def test_what_browsers_read_is_read_and_a_doubtful_connection_is_not_reused(
    serve_bytes, answer, connections
):
    server = await serve_bytes(lambda path: [answer])
    async with acrawl.Client(**QUICK | ALONE, timeout=10) as client:
        pages = [await client.fetch(server.url(path)) for path in ("/a", "/b")]
    assert ([page.text for page in pages], server.connections) == (["page"] * 2, connections)


@pytest.mark.parametrize("head", [LENGTH + b"Content-Length: 8\r\n", b"Content-Length: +7\r\n"])
async def test_a_length_that_is_in_doubt_is_an_error(serve_bytes, head):
    server = await serve_bytes(lambda path: [OK + head + b"\r\n" + BODY + b"s"])
    assert (await fetched(server, **ALONE)).error == "protocol"


async def test_a_304_with_a_body_leaves_the_page_unchanged(serve_bytes, tmp_path):
    answer = sized("<p>page", b'ETag: "1"\r\n')
    server = await serve_bytes(lambda path: [answer])
    await crawled(server, output=tmp_path / "old.jsonl", **ALONE)
    answer = answer.replace(b"200 OK", b"304 Not Modified")
    page = (await crawled(server, since=tmp_path / "old.jsonl", **ALONE))["/"]
    assert (page.error, page.text, page.change) == (None, "page", "unchanged")


@pytest.mark.parametrize("way", ["direct", "proxy"])
@pytest.mark.parametrize("loop_is_busy", [False, True])
async def test_a_second_response_on_an_idle_connection_is_no_page(serve_bytes, way, loop_is_busy):
    server = await serve_bytes(lambda path: [sized(f"<p>{path[-1]}")])
    proxy = server.origin if way == "proxy" else None
    async with acrawl.Client(**QUICK | ALONE, proxy=proxy) as client:
        for name in "abc":
            assert (await client.fetch(server.url(f"/{name}"))).text == name
            server.last_writer.write(sized("<p>unasked"))
            await asyncio.sleep(0 if loop_is_busy else 0.02)


async def test_at_the_default_rate_a_slow_server_gets_time_to_show_a_second_response(serve_bytes):
    def answer(path):
        return [
            0.15,
            sized(links("/1", "/2", title=path)),
            *[0.01, sized("unasked")] * (path == "/"),
        ]

    lines = await crawled(await serve_bytes(answer), rate=10, per_host=1, **ALONE)
    assert [page.title for page in lines.values()] == ["/", "/1", "/2"]


async def test_bytes_that_the_loop_has_not_yet_read_count_as_unasked(serve_bytes, monkeypatch):
    def send_unasked(credentials, request):
        if server.last_writer and not server.last_writer.is_closing():
            server.last_writer.write(sized("<p>unasked"))
            time.sleep(0.02)
        return

    server = await serve_bytes(lambda path: [sized(f"<p>{path}")])
    monkeypatch.setattr("acrawl.fetcher.Credentials.proxy", send_unasked)
    async with acrawl.Client(**QUICK | ALONE) as client:
        assert [(await client.fetch(server.url(p))).text for p in ("/a", "/b")] == ["/a", "/b"]


async def test_an_origin_that_has_answered_twice_gets_a_connection_for_each_request(serve_bytes):
    def twice(path):
        return [sized(links("/1", "/2", "/3", title=path)), 0.02, sized("<title>unasked</title>")]

    server = await serve_bytes(twice)
    async with acrawl.Client(**QUICK | ALONE, per_host=1) as client:
        await client.fetch(server.url())
        await asyncio.sleep(0.2)
        async with client.crawl(server.url()) as pages:
            assert [page.title async for page in pages] == ["/", "/1", "/2", "/3"]


@pytest.mark.parametrize("late", [b"</html>\n", sized("<p>unasked")])
async def test_late_bytes_that_come_with_the_next_answer_cost_no_page(serve_bytes, late):
    def answer(path):
        return [(late if server.connections == 1 and path == "/b" else b"") + sized(f"<p>{path}")]

    server = await serve_bytes(answer)
    async with acrawl.Client(**QUICK | ALONE) as client:
        assert [(await client.fetch(server.url(p))).text for p in ("/a", "/b")] == ["/a", "/b"]


@pytest.mark.parametrize(("pause", "is_secure"), [([], False), ([0.05], False), ([], True)])
async def test_a_body_that_a_reset_ends_is_retried_and_then_an_error(
    serve_bytes, tmp_path, pause, is_secure
):
    steps = [OK + b"\r\n<p>the first half", *pause, RESET]
    context, ca_file = tls_for(tmp_path, "127.0.0.1")
    server = await serve_bytes(lambda path: steps, ssl=context if is_secure else None)
    page = await fetched(server, retries=1, ca_file=ca_file, **ALONE)
    assert (page.error, page.text, server.paths) == ("body", None, ["/", "/"])
    # The command has another event loop, which can take a reset for a plain end.
    alone = ("--no-robots", "--no-sitemap-xml", "--outage-wait", 0)
    result = await command("run", server.url(), "--retries", 0, "--ca-file", ca_file, *alone)
    assert [record["error"] for record in result.records] == ["body"]


async def test_a_late_error_page_is_not_held_against_the_next_url(serve_bytes):
    def answer(path):
        late = [b"HTTP/1.1 404 No\r\nContent-Length: 2\r\n\r\nn", 0.05, b"o" + sized("<p>/b")]
        return late if server.connections == 1 and path == "/b" else [sized(f"<p>{path}")]

    server = await serve_bytes(answer)
    async with acrawl.Client(**QUICK | ALONE) as client:
        assert [(await client.fetch(server.url(p))).text for p in ("/a", "/b")] == ["/a", "/b"]


@given(st.data())
def test_a_response_reads_the_same_however_it_is_split(data):
    pieces = data.draw(st.lists(st.binary(min_size=1, max_size=20), max_size=5))
    body, rest = b"".join(pieces), data.draw(st.binary(max_size=5))
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)
    framings = [
        b"Content-Length: %d\r\n\r\n%s" % (len(body), body),
        CHUNKED + b"\r\n" + chunks + b"0\r\n\r\n",
    ]
    wire = b"HTTP/1.1 103 Hints\r\n\r\n" + OK + data.draw(st.sampled_from(framings)) + rest
    parser, read = ResponseParser(), b""
    while not parser.is_done:
        size = data.draw(st.integers(1, 40))
        read, wire = read + parser.feed(wire[:size]), wire[size:]
    assert (parser.head.status, read, parser.rest + wire) == (200, body, rest)
