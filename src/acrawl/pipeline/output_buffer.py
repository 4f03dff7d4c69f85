"""Where finished lines go: to the crawl file, and to whoever iterates over the crawl."""

import asyncio
from collections import deque
from collections.abc import Iterator
from itertools import islice

from acrawl.base.errors import OutputError
from acrawl.base.tasks import Tasks
from acrawl.net.messages import Response
from acrawl.scheduling.back_pressure import BackPressure
from acrawl.scheduling.host_queue import HostQueue
from acrawl.scheduling.outages import OutageError
from acrawl.storage.crawl_file import CrawlFile
from acrawl.storage.settings import Stamp

#: A reader that is so many lines or bytes behind holds up the crawl.
MAX_UNREAD_LINES = 128
MAX_UNREAD_BYTES = 16 * 2**20
#: The file is written once so many bytes are waiting, or a line has waited so many seconds.
FLUSH_SIZE = 256 * 1024
FLUSH_DELAY = 0.1
#: Each write to a compressed file is compressed alone, and a single line compresses badly.
PACKED_FLUSH_DELAY = 1.0


class OutputBuffer:
    def __init__(
        self,
        file: CrawlFile | None,
        stamp: Stamp,
        closing_lines: Iterator[bytes],
        back_pressure: BackPressure,
        queue: HostQueue,
        tasks: Tasks,
        keep_responses: bool,
    ) -> None:
        """`closing_lines` follow all others, unless the crawl is cut short."""
        self._closing_lines = closing_lines
        self._back_pressure = back_pressure
        # A reader may add a seed for any line, so the crawl ends only while it waits for the next.
        self._queue = queue
        queue.hold("reader")
        self._file = file
        self._stamp = stamp
        self._delay = PACKED_FLUSH_DELAY if file and file.packing else FLUSH_DELAY
        self._failure: OutputError | None = None
        self._tasks = tasks
        self._keep_responses = keep_responses
        self._unwritten: list[bytes] = []
        self._unwritten_size = 0
        self._timer: asyncio.TimerHandle | None = None
        self._unread: deque[tuple[bytes, Response | None]] | None = deque()
        self._unread_size = 0
        self._is_closed = False
        self._arrived = asyncio.Event()
        tasks.ended.add_done_callback(lambda _: self._arrived.set())

    def put(self, line: bytes, response: Response | None) -> None:
        line = self._stamp.apply(line)
        if self._file:
            self._unwritten.append(line)
            self._unwritten_size += len(line)
            if self._unwritten_size >= FLUSH_SIZE:
                self._write()
            elif self._timer is None:
                self._timer = asyncio.get_running_loop().call_later(self._delay, self._write)
        if self._unread is not None:
            self._queue.hold("reader")
            self._unread.append((line, response if self._keep_responses else None))
            self._unread_size += len(line)
            if len(self._unread) >= MAX_UNREAD_LINES or self._unread_size >= MAX_UNREAD_BYTES:
                self._back_pressure.set_reader_behind(True)
            self._arrived.set()

    def flush(self) -> None:
        """Write what is waiting. Raises, once, if this or an earlier write failed."""
        self._write()
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _write(self) -> None:
        if self._timer:
            self._timer.cancel()
        lines, self._unwritten, self._unwritten_size, self._timer = self._unwritten, [], 0, None
        try:
            if self._file and lines:
                self._file.write(b"".join(lines))
        except OutputError as error:
            # Nothing more is written: a line must never come without its parent's.
            self._file, self._failure = None, error
            self._tasks.end(error)

    def stop_keeping(self) -> None:
        """Write lines to the file alone, since nobody is going to iterate over them."""
        self._unread = None
        self._queue.release("reader")
        self._back_pressure.set_reader_behind(False)

    async def get(self) -> tuple[bytes, Response | None] | None:
        """The next line, or None at the end."""
        while not self._unread:
            if not self._tasks.ended.done():
                self._arrived.clear()
                self._queue.release("reader")
                await self._arrived.wait()
            elif not await self._put_closing_lines():
                return None
        return self._pop(self._unread)

    async def _put_closing_lines(self) -> bool:
        """Add a few of them, once the crawl has ended. False if none is left."""
        error = self._tasks.ended.result()
        if self._is_closed or not (error is None or isinstance(error, OutageError)):
            return False
        lines = list(islice(self._closing_lines, MAX_UNREAD_LINES // 4))
        for line in lines:
            self.put(line, None)
        if lines:
            await asyncio.sleep(0)
        return bool(lines)

    async def finish(self) -> None:
        """Wait until all lines have been put, for a reader that wants none of them."""
        await asyncio.shield(self._tasks.ended)
        while await self._put_closing_lines():
            pass

    def close(self) -> None:
        self._is_closed = True
        self.flush()

    def rest(self) -> list[bytes]:
        """The lines that are there now."""
        return (
            [self._pop(self._unread)[0] for _ in range(len(self._unread))] if self._unread else []
        )

    def _pop(self, unread: deque[tuple[bytes, Response | None]]) -> tuple[bytes, Response | None]:
        item = unread.popleft()
        self._unread_size -= len(item[0])
        is_half_empty = (
            len(unread) < MAX_UNREAD_LINES / 2 and self._unread_size < MAX_UNREAD_BYTES / 2
        )
        if is_half_empty and self._back_pressure.is_reader_behind:
            self._back_pressure.set_reader_behind(False)
        return item
