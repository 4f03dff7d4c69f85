"""Times are the server's, however busy the crawler is.

The server is in a thread and notes how long it really took, so a loaded machine changes nothing.
"""

import asyncio
import gzip
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from sites import links, redirect, reply
from wire import closed_port, crawled, fetched, own_dns, tls_for

#: How long the crawler's loop is kept from reading, again and again, and how much error may pass.
BUSY, SLACK_MS = 0.12, 50
needs_stamps = pytest.mark.skipif(sys.platform != "linux", reason="only Linux stamps packets")


class Server(ThreadingHTTPServer):
    tls = None

    def get_request(self):
        sock, address = super().get_request()
        return (self.tls.wrap_socket(sock, server_side=True) if self.tls else sock), address


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        started = time.perf_counter()
        body = links("/next").encode().ljust(self.server.size)
        time.sleep(0.02)
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.server.took[self.path] = 1000 * (time.perf_counter() - started)
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def server_in_thread(tls=None, size=0):
    with Server(("127.0.0.1", 0), Handler) as server:
        server.tls, server.size, server.took = tls, size, {}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/", server.took
        finally:
            server.shutdown()


async def crawled_while_busy(url, took, **options):
    async def hog():
        while "/next" not in took:
            time.sleep(BUSY)
            await asyncio.sleep(0)

    quiet = {"robots": False, "sitemap_xml": False, "extract": ["timing"]}
    return (await asyncio.gather(crawled(url, **quiet, **options), hog()))[0]


def run_on(loop, job):
    return (pytest.importorskip("uvloop") if loop == "uvloop" else asyncio).run(job)


@needs_stamps
@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
@pytest.mark.parametrize("kind", ["plain", "tls", "large"])
def test_a_busy_crawler_adds_nothing_to_the_servers_time(tmp_path, loop, kind):
    tls, ca_file = tls_for(tmp_path, "127.0.0.1") if kind == "tls" else (None, None)
    with server_in_thread(tls, 400_000 if kind == "large" else 0) as (url, took):
        lines = run_on(loop, crawled_while_busy(url, took, ca_file=ca_file))
    for path in ("/", "/next"):
        assert 20 <= lines[path].elapsed_ms < took[path] + SLACK_MS, lines[path].timing
    assert (lines["/"].timing["tls_ms"] is not None) == (kind == "tls")


async def test_the_phases_add_up_and_a_reused_connection_has_no_set_up(serve, monkeypatch):
    body = gzip.compress(links("/next").encode().ljust(100_000))
    head = f"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: {len(body)}\r\n\r\n"

    async def in_two_steps(request):
        for piece in (head.encode(), body):
            await asyncio.sleep(0.06)
            request.transport.write(piece)
        await asyncio.sleep(10)

    site = await serve({"/": links("/next"), "/next": in_two_steps})
    own_dns(monkeypatch, {"site.test:80": site})
    options = {"robots": False, "sitemap_xml": False, "extract": ["timing"]}
    lines = await crawled("http://site.test/", **options)

    first, second = lines["/"].timing, lines["/next"].timing
    assert [key for key, value in first.items() if value is None] == ["tls_ms"]
    assert [key for key, value in second.items() if value is None] == list(first)[:3]
    assert min(second["first_byte_ms"], second["download_ms"]) > 55
    assert second["wire_bytes"] == len(head) + len(body)
    for page in lines.values():
        phases = [ms or 0 for key, ms in page.timing.items() if key.endswith("_ms")]
        assert sum(phases) == pytest.approx(page.elapsed_ms, abs=0.3)


async def test_a_request_that_fails_counts_until_it_does(serve):
    site = await serve({"/": reply(delay=10)})
    page = await fetched(site, timeout=0.2, extract=["timing"])
    assert (page.error, page.timing["first_byte_ms"]) == ("timeout", None)
    assert page.elapsed_ms > 100
    with closed_port() as port:
        page = await fetched(f"http://127.0.0.1:{port}/", robots=False, extract=["timing"])
    assert (page.error, page.timing["wire_bytes"]) == ("connect", 0)


async def test_an_unchanged_page_has_the_timing_of_the_recrawl(serve, tmp_path):
    site = await serve({"/": reply(links().ljust(5000), ETag='"1"')})
    old = tmp_path / "old.jsonl"
    await crawled(site, extract=["timing"], output=old)
    site.pages["/"] = reply(status=304)
    page = (await crawled(site, extract=["timing"], since=old))["/"]
    assert (page.change, 0 < page.timing["wire_bytes"] < 5000) == ("unchanged", True)


async def test_only_a_request_of_this_run_has_timing(serve, tmp_path):
    away = redirect((await serve()).url())
    site = await serve({"/": links("/away", "/no"), "/away": away})
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /no"
    for timed in (["/", "/away"], []):
        lines = await crawled(site, extract=["timing"], cache=tmp_path)
        assert sorted(path for path, page in lines.items() if page.timing) == timed
