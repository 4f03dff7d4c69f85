"""Reading a crawl file while it grows. Readers share nothing with the crawl but the file."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")

BLOCK_SIZE = 256 * 1024
#: Seconds between looks at a file that has nothing new.
POLL = 0.05


def _whole_lines(path: Path, position: int) -> bytes:
    # The crawl writes on this loop too, so it cannot cut a torn line in the middle of this.
    try:
        with path.open("rb") as file:
            file.seek(position)
            block = file.read(BLOCK_SIZE) + file.readline()
    except FileNotFoundError:
        return b""
    return block[: block.rfind(b"\n") + 1]


def line_at(path: Path, position: int) -> bytes:
    with path.open("rb") as file:
        file.seek(position)
        return file.readline()


async def blocks(
    path: Path, may_grow: Callable[[], bool] = lambda: False, position: int = 0
) -> AsyncGenerator[bytes, None]:
    """The file, whole lines at a time, until there is no more and none can come."""
    while (block := _whole_lines(path, position)) or may_grow():
        if block:
            position += len(block)
            yield block
        await asyncio.sleep(0 if block else POLL)


async def records(
    path: Path, kind: type[T], start: int = 0, may_grow: Callable[[], bool] = lambda: False
) -> AsyncGenerator[tuple[int, T], None]:
    """Each line, decoded, with its position. A damaged one is for the crawl to report."""
    decode = msgspec.json.Decoder(kind).decode
    async with aclosing(blocks(path, may_grow, start)) as source:
        async for block in source:
            for line in block.splitlines(keepends=True):
                position, start = start, start + len(line)
                try:
                    record = decode(line)
                except (msgspec.DecodeError, UnicodeDecodeError):
                    continue
                yield position, record


async def window(
    source: AsyncIterator[bytes], offset: int, limit: int | None
) -> AsyncGenerator[bytes, None]:
    """At most `limit` lines, from line number `offset` on."""
    async for block in source:
        count = block.count(b"\n")
        skipped = min(offset, count)
        offset, count = offset - skipped, count - skipped
        if not count:
            continue
        block = block.split(b"\n", skipped)[-1]
        if limit is not None:
            if count >= limit:
                yield block.removesuffix(block.split(b"\n", limit)[-1])
                return
            limit -= count
        yield block
