"""Serves generated sites on loopback addresses, with set delays and faults, and keeps a log.

It speaks just enough HTTP/1.1 for a crawler's GETs, to leave the cores to the crawler.
"""

import asyncio
import gc
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from ipaddress import IPv4Address
from pathlib import Path
from typing import Literal, cast

import msgspec
import uvloop

from benchmarks.harness.generated import HOME, make_site
from benchmarks.harness.real_pages import real_sites, tls_context, write_certificates
from benchmarks.harness.sites import free_port, listening

Health = Literal["healthy", "slow", "silent", "refusing"]
# Of every 40 hosts, a tenth: two are slow, one never answers and one refuses connections.
FAULTS: dict[int, Health] = {5: "slow", 15: "silent", 25: "slow", 35: "refusing"}
SLOWER = 10
# On a web like the real one: the range of latencies, and how many hosts share a certificate.
QUICKEST, SLOWEST, PER_CERTIFICATE = 0.05, 2.0, 20
HEAD = b"HTTP/1.1 %b\r\nContent-Type: %b\r\nContent-Length: %d\r\n\r\n"
HTML = b"text/html; charset=utf-8"
GZIPPED_HTML = HTML + b"\r\nContent-Encoding: gzip"
ROBOTS = b"User-agent: *\nDisallow: /private/\n"


class Web(msgspec.Struct, frozen=True):
    """Hosts that each serve the same generated site."""

    pages: int
    hosts: int = 1
    latency: float = 0
    small: bool = False
    log_requests: bool = False
    #: WCXB's pages instead, with gzip and TLS, from hosts that all answer, each at its own pace.
    real: bool = False

    @property
    def readable(self) -> int:
        """The pages on the hosts that answer."""
        return self.pages * sum(self.health(n) in ("healthy", "slow") for n in range(self.hosts))

    def health(self, host: int) -> Health:
        return "healthy" if self.real else FAULTS.get(host % 40, "healthy")

    def delay(self, host: int) -> float:
        if self.real:  # spread evenly on a logarithmic scale
            return float(QUICKEST * (SLOWEST / QUICKEST) ** (host * 37 % 101 / 100))
        return self.latency * (SLOWER if self.health(host) == "slow" else 1)


class Request(msgspec.Struct, array_like=True):
    time: float
    host: int
    path: bytes


class Log(msgspec.Struct):
    """What the server did since it was last asked."""

    requests: list[Request] = []
    answers: int = 0
    sent: int = 0
    cpu: float = 0


@dataclass(frozen=True)
class Served:
    web: Web
    port: int
    #: Where the log is handed out.
    log_port: int
    #: The authority that signed the hosts' certificates, if they have any.
    ca_file: str | None

    @property
    def seeds(self) -> list[str]:
        scheme = "https" if self.ca_file else "http"
        return [f"{scheme}://{address(n)}:{self.port}{HOME}" for n in range(self.web.hosts)]

    def take_log(self) -> Log:
        connection = HTTPConnection(address(0), self.log_port)
        connection.request("GET", "/log")
        with connection.getresponse() as response:
            log = msgspec.msgpack.decode(response.read(), type=Log)
        connection.close()
        return log


@contextmanager
def serve(web: Web) -> Iterator[Served]:
    """Run the server in a process of its own."""
    port, log_port, spec = free_port(), free_port(), msgspec.json.encode(web).decode()
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", __name__, spec, str(port), str(log_port), folder]
        with listening(command, log_port):
            served = Served(web, port, log_port, f"{folder}/ca.pem" if web.real else None)
            served.take_log()  # so that the first log leaves out the CPU time of starting
            yield served


def address(host: int) -> str:
    block, last = divmod(host, 250)
    return str(IPv4Address("127.0.0.1") + block * 256 + last)


class Server:
    def __init__(self, web: Web, log_port: int) -> None:
        self.web = web
        self.site = make_site(web.pages, web.small)
        # A crawler that left its host would reach this server, and not the web.
        self.real = real_sites(web.pages, f"http://{address(0)}:{log_port}/") if web.real else None
        self.log = Log()
        self.cpu_before = 0.0

    def answer(self, host: int, path: bytes) -> bytes:
        if path == b"/robots.txt":
            return _response(ROBOTS, b"text/plain")
        page = self.real.page(host, path) if self.real else self.site.page(path)
        if page is None:
            return _response(b"", b"text/plain", b"404 Not Found")
        self.log.answers += 1
        self.log.sent += len(page)
        return _response(page, GZIPPED_HTML if self.real else HTML)

    def hand_over_log(self) -> bytes:
        log, self.log = self.log, Log()
        log.cpu, self.cpu_before = time.process_time() - self.cpu_before, time.process_time()
        return _response(msgspec.msgpack.encode(log), b"application/msgpack")


def _response(body: bytes, kind: bytes, status: bytes = b"200 OK") -> bytes:
    return HEAD % (status, kind, len(body)) + body


class Connection(asyncio.Protocol):
    def __init__(self, server: Server, host: int) -> None:
        self.server, self.host = server, host
        self.delay, self.silent = server.web.delay(host), server.web.health(host) == "silent"
        self.unread = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        *requests, self.unread = (self.unread + data).split(b"\r\n\r\n")
        for request in requests:
            self.handle(request.split(b" ", 2)[1])

    def handle(self, path: bytes) -> None:
        if path == b"/log":
            self.transport.write(self.server.hand_over_log())
            return
        if self.server.web.log_requests:
            self.server.log.requests.append(Request(time.perf_counter(), self.host, path))
        if not self.delay:
            self.reply(path)
        elif not self.silent:
            asyncio.get_running_loop().call_later(self.delay, self.reply, path)

    def reply(self, path: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(self.server.answer(self.host, path))


async def main(web: Web, port: int, log_port: int, keys: Path) -> None:
    server, loop = Server(web, log_port), asyncio.get_running_loop()
    if web.real:
        starts = range(0, web.hosts, PER_CERTIFICATE)
        blocks = ([address(start + n) for n in range(PER_CERTIFICATE)] for start in starts)
        write_certificates(keys, blocks)
    sockets = [socket.socket() for _ in range(web.hosts)]
    for host, sock in enumerate(sockets):
        # A refusing host is bound too, so that no other program can answer in its place.
        sock.bind((address(host), port))
        if web.health(host) != "refusing":
            tls = tls_context(keys, host // PER_CERTIFICATE) if web.real else None
            connect = partial(Connection, server, host)
            await loop.create_server(connect, sock=sock, backlog=1000, ssl=tls)
    # This comes last: once it answers, all are ready.
    await loop.create_server(partial(Connection, server, 0), address(0), log_port)
    gc.freeze()
    if not web.real:  # whose TLS connections leave cycles
        gc.disable()  # a pause would bunch the times in the log
    await loop.create_future()


if __name__ == "__main__":
    spec, port, log_port, keys = sys.argv[1:]
    uvloop.run(main(msgspec.json.decode(spec, type=Web), int(port), int(log_port), Path(keys)))
