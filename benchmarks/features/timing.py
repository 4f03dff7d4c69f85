"""How near `elapsed_ms` is to the delay that a server is told to add, as acrawl's load grows.

python -m benchmarks.features.timing [PAGES]

The server shares the machine, and is late when it gets no core. So it also says in each ETag how
long it really took, from the kernel's stamp on the request. A page's time is right if it is within
10% or 2 ms. This needs Linux.
"""

import select
import socket
import struct
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import acrawl
from benchmarks.harness.generated import HOME, make_site
from benchmarks.harness.measure import measure
from benchmarks.harness.sites import free_port, listening

DELAYS_MS = (0, 5, 20, 100)
#: A load's options, and the share of the pages that it crawls.
LOADS = {
    "50 requests a second": (["--rate=50"], 0.03),
    "Flat out, Markdown, 8 in flight": (["--rate=0", "--extract=markdown"], 0.15),
    "Flat out, Markdown, 64 in flight": (["--rate=0", "--extract=markdown", "--per-host=64"], 1),
}
SO_TIMESTAMPNS = 35
HEAD = b'HTTP/1.1 %b\r\nContent-Type: text/html\r\nETag: "%.3f"\r\nContent-Length: %d\r\n\r\n'


class Server:
    def __init__(self, port: int, delay_ms: int, pages: int) -> None:
        self.site, self.delay = make_site(pages, False), delay_ms / 1000
        self.listener = socket.create_server(("127.0.0.1", port), backlog=1000)
        self.listener.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        self.listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.sockets = [self.listener]
        self.waiting: deque[tuple[float, socket.socket, bytes | None]] = deque()

    def run(self) -> None:
        while True:
            wait = max(0, self.waiting[0][0] + self.delay - time.time()) if self.waiting else None
            for sock in select.select(self.sockets, [], [], wait)[0]:
                if sock is self.listener:
                    self.sockets.append(sock.accept()[0])
                else:
                    self.read(sock)
            while self.waiting and self.waiting[0][0] + self.delay <= time.time():
                self.answer(*self.waiting.popleft())

    def read(self, sock: socket.socket) -> None:
        request, stamps, _, _ = sock.recvmsg(65536, 32)
        if not request:
            self.sockets.remove(sock)
            return
        seconds, nanoseconds = struct.unpack("ll", stamps[0][2]) if stamps else (time.time(), 0)
        self.waiting.append((seconds + nanoseconds / 1e9, sock, self.site.page(request.split()[1])))

    def answer(self, asked_at: float, sock: socket.socket, page: bytes | None) -> None:
        status, body = (b"404 Not Found", b"") if page is None else (b"200 OK", page)
        sock.sendall(HEAD % (status, 1000 * (time.time() - asked_at), len(body)) + body)


def times(port: int, options: list[str], pages: int) -> list[tuple[float, float]]:
    """For each page, acrawl's time and the server's own."""
    with tempfile.TemporaryDirectory() as folder:
        crawl, seed = Path(folder, "crawl.jsonl"), f"http://127.0.0.1:{port}{HOME}"
        run = [sys.executable, "-m", "acrawl", "run", seed, "-o", crawl, f"--max-pages={pages}"]
        usage = measure(["nice", "-n", "19", *run, *options])
        assert usage.status == 0, usage.stderr
        return sorted((p.elapsed_ms, float(p.etag.strip('"'))) for p in acrawl.load(crawl) if p.ok)


def share_right(pairs: list[tuple[float, float]]) -> str:
    return f"{sum(abs(ms - true) <= max(2, true / 10) for ms, true in pairs) / len(pairs):.1%}"


def row(delay: int, load: str, pairs: list[tuple[float, float]]) -> str:
    percentiles = " | ".join(f"{pairs[len(pairs) * p // 100][0]:.1f}" for p in (50, 90, 99))
    right = f"{share_right([(ms, delay) for ms, _ in pairs])} | {share_right(pairs)}"
    return f"| {delay} ms | {load} | {len(pairs):,} | {percentiles} | {right} |"


def main(pages: int = 3000) -> None:
    print("| Delay | Load | Pages | p50 | p90 | p99 | Right by the delay | By the server's time |")
    print("|--:|---|--:|--:|--:|--:|--:|--:|")
    for delay in DELAYS_MS:
        port = free_port()
        server = [sys.executable, "-m", __spec__.name, "serve", *map(str, (port, delay, pages))]
        with listening(server, port):
            for load, (options, share) in LOADS.items():
                pairs = times(port, options, max(1, int(pages * share)))
                print(row(delay, load, pairs), flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["serve"]:
        Server(*map(int, sys.argv[2:])).run()
    main(*map(int, sys.argv[1:]))
