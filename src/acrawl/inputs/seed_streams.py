"""Seeds that may never end: async iterables, long generators and pipes.

What is there at the start is read before the first request, as a list is. A generator or a pipe
that ends soon enough is nothing but such a list.
"""

import asyncio
import io
import itertools
import os
import queue
import stat
import sys
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterable, Collection, Iterable, Iterator
from contextlib import AsyncExitStack, aclosing, closing, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from acrawl.base.errors import InputError
from acrawl.inputs.seeds import Source, file_seeds, is_single, read_seeds, seeds_so_far

T = TypeVar("T")
Seeds = Source | AsyncIterable[Source] | Iterable[Source | AsyncIterable[Source]]
Stream = AsyncGenerator[str, None]

#: So many seeds of a generator are read at the start.
MAX_LISTED = 100_000
#: A pipe is read at the start for so many seconds after its first bytes, or up to so many bytes.
PIPE_PATIENCE, MAX_PIPE_START = 0.5, 8 * 2**20
_POLL = 0.02


class SeedSources:
    def __init__(self, seeds: Seeds, stack: AsyncExitStack) -> None:
        """`stack` closes all that is opened."""
        is_one = is_single(seeds) or isinstance(seeds, AsyncIterable)
        self._sources = cast(Iterable[Any], [seeds] if is_one else seeds)
        self._seeds, self._stack = seeds, stack
        #: What comes later. It is complete once `listed` has ended.
        self.streams: list[Stream] = []

    async def listed(self) -> AsyncGenerator[Iterable[str], None]:
        """The seeds that are there at the start, in parts. Read each before asking for the next."""
        if isinstance(self._seeds, str):
            yield [self._seeds]
            return
        sources = iter(self._sources)
        start = itertools.islice(
            sources, None if isinstance(self._sources, Collection) else MAX_LISTED
        )
        for is_stream, group in itertools.groupby(start, _is_stream):
            if not is_stream:
                yield self._stack.enter_context(closing(read_seeds(group)))
                continue
            for source in group:
                if isinstance(source, Path):
                    yield await self._open_pipe(source)
                else:
                    self._add_stream(_from_async(source))
        for source in itertools.islice(sources, 1):
            self._add_stream(_from_sync(itertools.chain([source], sources)))

    def _add_stream(self, stream: Stream) -> None:
        self.streams.append(stream)
        self._stack.push_async_callback(stream.aclose)

    async def _open_pipe(self, path: Path) -> list[str]:
        pipe = self._stack.enter_context(_Pipe(path))
        seeds = self._stack.enter_context(closing(_Background(_pipe_seeds(path, pipe), 10_000)))
        start = []
        async with aclosing(seeds.each()) as each:
            async for seed in each:
                if seed is None:
                    self._add_stream(cast(Stream, seeds.each()))
                    break
                start.append(seed)
        return start


def _is_stream(source: object) -> bool:
    if isinstance(source, Path):
        with suppress(OSError, ValueError, AttributeError):  # reading it will say what is wrong
            mode = os.stat(sys.stdin.fileno() if str(source) == "-" else source).st_mode
            return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))
    return hasattr(source, "__aiter__")


async def _from_async(sources: AsyncIterable[Source]) -> Stream:
    async for source in sources:
        for seed in read_seeds(source):
            yield seed


async def _from_sync(sources: Iterable[Source]) -> Stream:
    with closing(read_seeds(sources)) as seeds:
        for seed in seeds:
            yield seed


class _Background(Generic[T]):
    """Runs an iterator that blocks in a thread, which does not keep the program from ending."""

    def __init__(self, items: Iterator[T], ahead: int) -> None:
        self._queue: queue.Queue[T | Exception] = queue.Queue(ahead)
        self._is_closed = False
        threading.Thread(target=self._run, args=(items,), daemon=True).start()

    def _run(self, items: Iterator[T]) -> None:
        try:
            for item in items:
                self._queue.put(item)
                if self._is_closed:
                    return
            self._queue.put(EOFError())
        except Exception as error:
            self._queue.put(error)

    def get(self, timeout: float) -> T:
        """Raises `queue.Empty` after the timeout, and EOFError at the end."""
        item = EOFError() if self._is_closed else self._queue.get(timeout=timeout)
        if isinstance(item, Exception):
            self.close()
            raise item
        return item

    async def each(self) -> AsyncGenerator[T, None]:
        while True:
            try:
                yield self.get(0)
            except queue.Empty:
                await asyncio.sleep(_POLL)
            except EOFError:
                return

    def close(self) -> None:
        """The thread ends at its next item."""
        self._is_closed = True
        with suppress(queue.Empty):
            while True:
                self._queue.get_nowait()


class _Pipe(io.RawIOBase):
    """A pipe whose start can be looked at without waiting for more."""

    def __init__(self, path: Path) -> None:
        self._chunks = _Background(_chunks(path), 16)
        self.unread = bytearray()
        self.has_ended = False

    def fill(self, seconds: float, size: int) -> None:
        """Wait until `unread` has this size, but no longer."""
        deadline = time.monotonic() + seconds
        while len(self.unread) < size and not self.has_ended:
            try:
                self.unread += self._chunks.get(max(0, deadline - time.monotonic()))
            except queue.Empty:
                return
            except EOFError:
                self.has_ended = True

    def wait_for(self, size: int) -> None:
        while len(self.unread) < size and not self.has_ended:
            self.fill(0.2, size)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.wait_for(1)
        size = min(len(buffer), len(self.unread))
        buffer[:size] = self.unread[:size]
        del self.unread[:size]
        return size

    def close(self) -> None:
        self._chunks.close()


def _chunks(path: Path) -> Iterator[bytes]:
    # Unbuffered: Python aborts at exit if a thread holds the lock of stdin's buffer.
    is_stdin = str(path) == "-"
    try:
        with open(sys.stdin.fileno() if is_stdin else path, "rb", 0, closefd=not is_stdin) as file:
            while chunk := file.read(2**16):
                yield chunk
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _pipe_seeds(path: Path, pipe: _Pipe) -> Iterator[str | None]:
    """A pipe's seeds. If it stays open, None follows those of its start, and all then come anew."""
    while not pipe.has_ended and len(pipe.unread) < MAX_PIPE_START:
        pipe.wait_for(len(pipe.unread) + 1)
        pipe.fill(PIPE_PATIENCE, MAX_PIPE_START)
        if not pipe.has_ended and (start := seeds_so_far(path, bytes(pipe.unread))):
            yield from start.seeds
            yield None
            yield from start.read_all(io.BufferedReader(pipe))
            return
    yield from file_seeds(path, io.BufferedReader(pipe))
