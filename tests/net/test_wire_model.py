"""A server misbehaves on the wire at random, and every line must still hold its own URL's page.

ACRAWL_SEEDS=200 runs more seeds.
"""

import asyncio
import gzip
import os
import random
from collections import Counter

import pytest
from sites import graph, links
from wire import CLOSE, OK, RESET, crawled, sized, tls_for

SEEDS = int(os.environ.get("ACRAWL_SEEDS", 6))
JUNK = [b"\r\n", b"</html>", b"\0" * 70, b"0\r\n\r\n"]
OTHER = sized("<title>Another page</title>")
ODD_HEADERS = [b"", b"", b"", b"X Y: 1\r\n", b"X : 1\r\n", b"X: 1\r\n 2\r\n", b"no colon\r\n"]


def framed(body, rng):
    """A whole response, and whether only the connection's end ends it."""
    head = rng.choice([b"", b"HTTP/1.1 103 Hints\r\n\r\n"]) + OK + rng.choice(ODD_HEADERS)
    if rng.random() < 0.3:
        head, body = head + b"Content-Encoding: gzip\r\n", gzip.compress(body)
    length, chunked = b"Content-Length: %d\r\n" % len(body), b"Transfer-Encoding: chunked\r\n"
    framing = rng.choice([length] * 4 + [chunked] * 3 + [length * 2, length + chunked, b""])
    if chunked in framing:
        pieces = [*split(body, rng), b""]
        body = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)
    return head + framing + b"\r\n" + body, not framing


def split(data, rng):
    cuts = sorted(rng.sample(range(1, len(data)), min(rng.randrange(3), len(data) - 1)))
    return [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def dripped(data, rng):
    return [step for piece in split(data, rng) for step in (rng.random() * 0.002, piece)]


class Model:
    def __init__(self, seed):
        self.seed, self.edges, self.asked = seed, graph(30, seed), Counter()
        #: The paths on which every try breaks off. Others may do so once.
        self.broken = set(random.Random(seed).sample(sorted(self.edges)[1:], 2))

    def text(self, path):
        return f"{'word ' * 200}end of {path}"

    def reachable(self):
        found = ["/"]
        for path in found:
            found += [] if path in self.broken else set(self.edges[path]).difference(found)
        return set(found)

    def steps(self, path):
        if path not in self.edges:
            return [b"HTTP/1.1 404 No\r\nContent-Length: 0\r\n\r\n"]
        self.asked[path] += 1
        rng = random.Random(f"{self.seed} {path} {self.asked[path]}")
        html = f"{links(*self.edges[path], title=path)}<p>{self.text(path)}"
        data, is_unframed = framed(html.encode(), rng)
        if path in self.broken or (self.asked[path] == 1 and rng.random() < 0.25):
            # A plain end in the middle of a body without a length is beyond anyone to see.
            end = RESET if is_unframed else rng.choice([CLOSE, RESET])
            return [
                *dripped(data[: rng.randrange(1, len(data) - 5)], rng),
                rng.choice([0, 0.002]),
                end,
            ]
        if is_unframed:
            return [*dripped(data, rng), CLOSE]
        steps = dripped(data, rng)
        steps[-1] += rng.choice([b""] * 30 + [*JUNK, OTHER])
        return steps + rng.choice([[]] * 20 + [[CLOSE], [0.002, rng.choice(JUNK)]])


async def answer_unasked(server, rng):
    """Now and then, a response on a connection that is idle."""
    while True:
        await asyncio.sleep(rng.random() * 0.02)
        if idle := server.idle_writers():
            rng.choice(idle).write(OTHER)


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return tls_for(tmp_path_factory.mktemp("tls"), "127.0.0.1")


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_every_line_holds_its_own_urls_whole_page(serve_bytes, monkeypatch, tls, seed):
    monkeypatch.setattr("acrawl.scheduling.retries.back_off", lambda attempt: 0)
    model, rng = Model(seed), random.Random(seed)
    server = await serve_bytes(model.steps, ssl=tls[0] if seed % 3 == 2 else None)
    options = {"rate": rng.choice([0, 300]), "per_host": rng.choice([1, 4]), "ca_file": tls[1]}
    noise = asyncio.create_task(answer_unasked(server, rng) if seed % 2 else asyncio.sleep(0))
    try:
        lines = await crawled(server, retries=4, processes=1, **options)
    finally:
        noise.cancel()
    assert set(lines) == model.reachable()
    for path, page in lines.items():
        if path in model.broken:
            assert (page.error in ("body", "connect"), page.text) == (True, None), page.detail
        else:
            assert (page.error, page.title) == (None, path), page.detail
            assert page.text.endswith(model.text(path))
