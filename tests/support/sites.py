"""Sites on real loopback sockets, each with a log of what it was asked."""

import asyncio
import inspect
import json
import random
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from aiohttp import web

SHARED_DATA = Path(__file__).parents[3] / "shared" / "data"
INTERNAL_PATHS = ("/robots.txt", "/sitemap.xml", "/sitemap_index.xml")


def shared_data(name):
    """A file of public test data, or a skip where it is absent."""
    if not (SHARED_DATA / name).exists():
        pytest.skip(f"the public data set {name} is not beside the checkout")
    return SHARED_DATA / name


@dataclass
class Hit:
    path: str
    method: str
    headers: dict
    at: float


class Site:
    """Serves `pages`: each path (with its query, as sent) to HTML or to a request handler."""

    def __init__(self, pages):
        self.pages = dict(pages)
        self.log = []

    async def start(self, host="127.0.0.1", ssl=None, port=0):
        self.runner = web.ServerRunner(
            web.Server(self._answer, handler_cancellation=True), shutdown_timeout=0.1
        )
        await self.runner.setup()
        await web.TCPSite(self.runner, host, port, ssl_context=ssl).start()
        self.port = self.runner.addresses[0][1]
        self.origin = f"{'https' if ssl else 'http'}://{host}:{self.port}"
        return self

    async def stop(self):
        await self.runner.cleanup()

    def url(self, path="/"):
        return self.origin + path

    @property
    def paths(self):
        """What was requested, in order, less robots.txt and the usual sitemaps."""
        return [hit.path for hit in self.log if hit.path not in INTERNAL_PATHS]

    async def _answer(self, request):
        path = request.raw_path
        self.log.append(Hit(path, request.method, dict(request.headers), time.monotonic()))
        page = self.pages.get(path, self.pages.get("*"))
        if callable(page):
            page = page(request)
            page = await page if inspect.isawaitable(page) else page
        if page is None:
            return web.Response(status=404, text="Not found")
        if isinstance(page, str):
            kind = "text/plain" if path == "/robots.txt" else "text/html"
            return web.Response(text=page, content_type=kind)
        return page


def links(*hrefs, title="A page"):
    """A page that links to these."""
    return f"<title>{title}</title><p>{title}</p>" + "".join(f'<a href="{h}">x</a>' for h in hrefs)


def reply(body=b"", status=200, delay=0, **headers):
    """A handler that answers with just this; `Content_Type=` is the header Content-Type."""

    async def handler(request):
        await asyncio.sleep(delay)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        data = body.encode() if isinstance(body, str) else body
        return web.Response(
            body=data, status=status, headers={"Content-Type": "text/html", **named}
        )

    return handler


def redirect(to, status=302):
    return reply(status=status, Location=to)


def graph(size, seed=0, fanout=4):
    """Each path of a random site to the paths that it links. All are reachable from `/`."""
    rng = random.Random(seed)
    paths = ["/", *(f"/p/{n}" for n in range(1, size))]
    edges = {path: rng.sample(paths, min(fanout, size)) for path in paths}
    for n in range(1, size):
        edges[paths[rng.randrange(n)]].append(paths[n])
    return edges


def pages_of(edges):
    return {path: links(*targets, title=f"Page {path}") for path, targets in edges.items()}


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


async def command(*args, stdin=b"", **how):
    """Run `acrawl` as a user does. It never prints a traceback."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "acrawl", *map(str, args)), stdin=-1, stdout=-1, stderr=-1, **how
    )
    try:
        out, err = await asyncio.wait_for(process.communicate(stdin), 120)
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    assert b"Traceback" not in err, err.decode()
    return Result(process.returncode, out.decode(), err.decode())
