"""Prove that a crawler stays on its host before it meets real sites, which link to the web."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from benchmarks.races.crawlers import Crawler, Job, crawl

BAIT = """<!doctype html><title>Bait</title>
<link rel="stylesheet" href="{0}style.css"><script src="{0}script.js"></script>
<a href="{0}">a</a> <a href="{0}page.html">b</a> <a href="{1}relative.html">c</a>
<img src="{0}image.png"><iframe src="{0}frame.html"></iframe>
<meta http-equiv="refresh" content="0; url={0}refresh.html">"""


# Not an HTTPServer, which asks DNS for its own name.
class Site(ThreadingTCPServer):
    """Links and redirects to other sites, and notes what it is asked for."""

    def __init__(self, address: str, others: list[str]) -> None:
        super().__init__((address, 0), Handler)
        self.url = f"http://{address}:{self.server_address[1]}/"
        self.asked: list[str] = []
        self.pages = {f"/bait{n}": BAIT.format(url, url[5:]) for n, url in enumerate(others)}
        self.redirects = {f"/away{n}": f"{url}moved.html" for n, url in enumerate(others)}
        links = (f'<a href="{path}">{path}</a>' for path in self.pages | self.redirects)
        self.pages["/"] = f"<!doctype html><title>Home</title>{''.join(links)}"


class Handler(BaseHTTPRequestHandler):
    server: Site

    def do_GET(self) -> None:
        self.server.asked.append(self.path)
        page, target = self.server.pages.get(self.path, ""), self.server.redirects.get(self.path)
        self.send_response(302 if target else 200 if page else 404)
        self.send_header("Content-Type", "text/html")
        if target:
            self.send_header("Location", target)
        self.end_headers()
        self.wfile.write(page.encode())

    def log_message(self, *_: object) -> None:
        """Keep the terminal for results."""


@contextmanager
def _serving(address: str, *others: str) -> Iterator[Site]:
    with Site(address, list(others)) as site:
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        yield site
        site.shutdown()


def check_containment(crawler: Crawler) -> None:
    """Exit unless the crawler reads a whole site and asks nothing of the hosts that it names."""
    with _serving("127.0.0.1") as port, _serving("127.0.0.2") as address:
        named = address.url, port.url, port.url.replace("127.0.0.1", "localhost")
        with _serving("127.0.0.1", *named) as home:
            usage = crawl(crawler, Job([home.url], workers=4, per_host=4), limit=60).usage
    if strayed := [site.url + path[1:] for site in (port, address) for path in site.asked]:
        raise SystemExit(f"{crawler.name} left its host for {', '.join(strayed)}")
    if missed := (home.pages | home.redirects).keys() - home.asked:
        raise SystemExit(f"{crawler.name} missed {', '.join(sorted(missed))}\n{usage.stderr}")
