"""Misbehaving servers, a DNS of our own, and short ways to crawl them. All stays on loopback."""

import asyncio
import select
import socket
import struct
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import aiodns
from aiohttp import web

import acrawl
from acrawl.frontier import seeds
from acrawl.net import addresses, connector, messages

QUICK = {"rate": 0, "retries": 0, "outage_wait": 0}
#: The loopback address that plays a public one.
PUBLIC = "127.0.0.2"
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
CLOSE, RESET = "close", "reset"


class Lines(dict):
    """A crawl's pages: by path on the first seed's origin, else by URL."""


async def crawled(*seeds, **options):
    """A seed may be a `Site`."""
    seeds = [seed if isinstance(seed, str) else seed.url() for seed in seeds]
    origin = "/".join(seeds[0].split("/")[:3])
    async with asyncio.timeout(100), acrawl.crawl(seeds, **QUICK | options) as crawl:
        pages = [page async for page in crawl]
    lines = Lines({page.url.removeprefix(origin): page for page in pages})
    assert len(lines) == len(pages), "a URL has two lines"
    lines.stats = crawl.stats
    return lines


async def fetched(url, **options):
    return await acrawl.fetch(url if isinstance(url, str) else url.url(), **QUICK | options)


def raw(*pieces, pause=0.01):
    """A handler that sends these bytes as they are, and hangs up."""

    async def handler(request):
        transport = request.transport
        for piece in pieces:
            transport.write(piece)
            await asyncio.sleep(pause)
        transport.close()
        return web.Response()

    return handler


def sized(html, more=b""):
    """The bytes of a sound response."""
    return OK + more + b"Content-Length: %d\r\n\r\n" % len(html.encode()) + html.encode()


class ByteServer:
    """Answers each request with the steps of `script(path)`: bytes, a pause, CLOSE or RESET."""

    def __init__(self, script):
        self.script, self.paths, self.last_writer = script, [], None
        self._tasks, self._idle = [], {}

    async def start(self, ssl=None):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=ssl)
        port = self._server.sockets[0].getsockname()[1]
        self.origin = f"{'https' if ssl else 'http'}://127.0.0.1:{port}"
        return self

    async def stop(self):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def url(self, path="/"):
        return self.origin + path

    @property
    def connections(self):
        return len(self._tasks)

    def idle_writers(self):
        """The connections that have had an answer, and have no request on its way."""
        idle = [(w, r) for w, r in self._idle.items() if not (w.is_closing() or r._buffer)]
        return [w for w, _ in idle if not select.select([w.get_extra_info("socket")], [], [], 0)[0]]

    async def _serve(self, reader, writer):
        self._tasks.append(asyncio.current_task())
        with suppress(OSError, EOFError, asyncio.CancelledError):
            while not writer.is_closing():
                self.paths.append((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
                self.last_writer = writer
                self._idle.pop(writer, None)
                for step in self.script(self.paths[-1]):
                    await _take_step(writer, step)
                self._idle[writer] = reader
        writer.transport.abort()


async def _take_step(writer, step):
    if writer.is_closing():
        return
    if step is RESET:
        no_linger = struct.pack("ii", 1, 0)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
        writer.transport.abort()
    elif step is CLOSE:
        writer.close()
        await writer.wait_closed()
    elif isinstance(step, bytes):
        writer.write(step)
    else:
        await asyncio.sleep(step)


def endless(piece, pause=0, start=b"", **headers):
    """A handler whose body never ends."""

    async def handler(request):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        response = web.StreamResponse(headers={"Content-Type": "text/html", **named})
        await response.prepare(request)
        await response.write(start)
        while not request.transport.is_closing():
            await response.write(piece)
            await asyncio.sleep(pause)
        return response

    return handler


def in_turn(*handlers):
    """Each request gets the next of these; the last one stays."""
    left = list(handlers)

    def handler(request):
        page = left.pop(0) if len(left) > 1 else left[0]
        return page(request) if callable(page) else page

    return handler


@contextmanager
def closed_port():
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def own_dns(monkeypatch, names, system=()):
    """Answer every lookup from `names`: `name:port` to a `Site`, an address pair or an error.

    `system` has the names, each to its address, that only the system's resolver knows.
    """

    def ask_system(host, port, *arguments, usual=socket.getaddrinfo, **how):
        if host not in system and addresses.is_private(host) is None:
            raise socket.gaierror(socket.EAI_NONAME, "not found")
        return usual(dict(system).get(host, host), port, *arguments, **how)

    async def getaddrinfo(resolver, host, port=0, **how):
        known = (to for name, to in names.items() if not port and name.startswith(host + ":"))
        found = names.get(f"{host}:{port}") or next(known, None)
        if found is None or isinstance(found, Exception):
            raise found or aiodns.error.DNSError(aiodns.error.ARES_ENOTFOUND, "not found")
        address, port = found if isinstance(found, tuple) else found.runner.addresses[0]
        node = SimpleNamespace(family=socket.AF_INET, addr=(address.encode(), port))
        return SimpleNamespace(nodes=[node])

    monkeypatch.setattr(aiodns.DNSResolver, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(socket, "getaddrinfo", ask_system)
    return names


def play_public(monkeypatch):
    """Let `PUBLIC` count as a public address."""
    for module in (connector, seeds, messages):
        monkeypatch.setattr(
            module, "is_private", lambda name: name != PUBLIC and addresses.is_private(name)
        )


def tls_for(folder, *names):
    """A server's TLS context, and the file of the authority that signed it."""
    import ssl

    import trustme

    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(*names).configure_cert(context)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    return context, folder / "ca.pem"
