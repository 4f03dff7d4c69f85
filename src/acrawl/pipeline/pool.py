"""Where extraction runs: on the loop while that is cheap, else in child processes.

A parse cannot be interrupted, so a page that might take long goes to a child, which can be killed.
Children get batches. When one stalls or dies, its pages are tried again one at a time, and only the
page that is to blame becomes `too_complex`.
"""

import asyncio
import itertools
import os
import socket
import sys
import time
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, Protocol

import msgspec

from acrawl.extract import Extracted, ExtractInput, ExtractOptions, extract_page
from acrawl.pipeline import parse_cost
from acrawl.pipeline.child import FRAME, frame

#: A batch ends at either limit. A page over the size goes alone.
BATCH_PAGES = 32
BATCH_SIZE = 1024 * 1024
#: So many waiting pages are worth a second batch, or another child.
CROWD = 8
#: Seconds after which a child counts as stalled, and its work goes to another.
STALL = 2.0
#: Children start once extraction has taken this share of the time, over so many pages in a row.
BUSY_SHARE, BUSY_PAGES = 0.3, 24

_decode = msgspec.msgpack.Decoder(list[Extracted]).decode


class PoolClient(Protocol):
    """A crawl, as the pool sees it."""

    options: ExtractOptions
    parse_timeout: float

    @property
    def is_closed(self) -> bool: ...


class _Job(msgspec.Struct):
    page: ExtractInput
    client: PoolClient
    done: Callable[[Extracted], None]
    alone: bool
    failures: int = 0


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _extract_if_shallow(page: ExtractInput, options: ExtractOptions) -> Extracted | None:
    return extract_page(page, options) if parse_cost.looks_shallow(page.body) else None


class _Child(asyncio.SubprocessProtocol):
    def __init__(self, pool: "Pool") -> None:
        self.pool = pool
        self.batches: deque[list[_Job]] = deque()
        self.is_ready = False
        self.timed_out = False
        self.busy_since = 0.0
        self.transport: asyncio.SubprocessTransport | None = None
        self.gone = asyncio.Event()
        self._unread = bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport  # type: ignore[assignment]
        # On uvloop the pipe is a socket. With room for a batch, the child need not wait for it.
        pipe = self.transport and self.transport.get_pipe_transport(0)
        if pipe and (channel := pipe.get_extra_info("socket")):
            with suppress(OSError):
                channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BATCH_SIZE)

    def send(self, batch: list[_Job]) -> None:
        assert self.transport is not None
        if not self.batches:
            self.busy_since = time.monotonic()
        self.batches.append(batch)
        client = batch[0].client
        message = frame((client.options, client.parse_timeout, [job.page for job in batch]))
        pipe = self.transport.get_pipe_transport(0)
        if pipe and not pipe.is_closing():
            pipe.write(message)  # type: ignore[attr-defined]

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        unread = self._unread
        unread += data
        while len(unread) >= FRAME.size:
            end = FRAME.size + FRAME.unpack_from(unread)[0]
            if len(unread) < end:
                break
            with memoryview(unread) as view:
                results = _decode(view[FRAME.size : end])
            del unread[:end]
            batch = self.batches.popleft() if self.is_ready else []
            self.is_ready, self.busy_since = True, time.monotonic()
            self.pool.dispatch()
            for job, result in zip(batch, results, strict=True):
                job.done(result)

    def connection_lost(self, exc: Exception | None) -> None:
        self.kill()
        self.gone.set()
        self.pool.child_exited(self)

    def kill(self) -> None:
        if self.transport:
            self.transport.close()


class Pool:
    def __init__(self, processes: int | None) -> None:
        self._loop = asyncio.get_running_loop()
        self._size = processes or usable_cores()
        self._is_single = processes == 1
        #: Whether light pages go to children too.
        self._is_parallel = processes is not None and processes > 1
        self._children: list[_Child] = []
        self._backlog: deque[_Job] = deque()
        self._tasks: set[asyncio.Task[None]] = set()
        self._dispatching: asyncio.Handle | None = None
        self._watching: asyncio.TimerHandle | None = None
        #: When each of the last pages was extracted on the loop, and the CPU time that it took.
        self._recent: deque[tuple[float, float]] = deque(maxlen=BUSY_PAGES)
        #: One large page at a time: more would share one core, and each hold a tree.
        self._thread = asyncio.Lock()
        self._failed_starts = 0
        self._is_closed = False

    @property
    def waiting(self) -> int:
        """Pages that no child has yet."""
        return len(self._backlog)

    @property
    def pids(self) -> list[int]:
        return [child.transport.get_pid() for child in self._children if child.transport]

    def submit(
        self, page: ExtractInput, client: PoolClient, done: Callable[[Extracted], None]
    ) -> None:
        """Call `done`, now or later, with what the page holds."""
        job = _Job(page, client, done, len(page.body) > BATCH_SIZE)
        if self._is_parallel and self._children and self._children[0].is_ready:
            self._queue(job)
        elif parse_cost.is_light(page.body):
            self._extract_here(job)
        elif self._is_single:
            self._start(self._extract_in_thread(job))
        else:
            self._queue(job)

    def _extract_here(self, job: _Job) -> None:
        started, cpu = time.perf_counter(), time.thread_time()
        result = extract_page(job.page, job.client.options)
        recent = self._recent
        recent.append((started, time.thread_time() - cpu))
        if self._size > 1 and len(recent) == BUSY_PAGES and not self._is_parallel:
            work = sum(seconds for _, seconds in recent)
            self._is_parallel = work > BUSY_SHARE * (time.perf_counter() - recent[0][0])
        if self._is_parallel and not self._children:
            self._add_child()
        job.done(result)

    async def _extract_in_thread(self, job: _Job) -> None:
        async with self._thread:
            if self._is_closed or job.client.is_closed:
                return
            result = await asyncio.to_thread(_extract_if_shallow, job.page, job.client.options)
        if result:
            job.done(result)
        else:
            job.alone = True
            self._queue(job)

    def _queue(self, job: _Job) -> None:
        self._backlog.append(job)
        if self._dispatching is None:
            # Whatever else arrives in this turn of the loop joins the batch.
            self._dispatching = self._loop.call_soon(self.dispatch)

    def dispatch(self) -> None:
        self._dispatching = None
        backlog = self._backlog
        for child in self._children:
            if backlog and child.is_ready and not child.batches:
                self._send(child)
        # A second batch waits in the pipe, so that the child never waits for this loop.
        for child in self._children:
            has_one = len(child.batches) == 1 and not child.batches[0][0].alone
            if has_one and len(backlog) >= CROWD and not backlog[0].alone:
                self._send(child)
        if backlog and self._needs_child():
            self._add_child()

    def _send(self, child: _Child) -> None:
        backlog = self._backlog
        batch = [first := backlog.popleft()]
        size = len(first.page.body)
        while backlog and len(batch) < BATCH_PAGES and size < BATCH_SIZE and not first.alone:
            if backlog[0].alone or backlog[0].client.options != first.client.options:
                break
            batch.append(backlog.popleft())
            size += len(batch[-1].page.body)
        child.send(batch)
        if self._watching is None:
            self._watching = self._loop.call_later(0.25, self._watch)

    def _needs_child(self) -> bool:
        children, stalled_at = self._children, time.monotonic() - STALL / 4
        stalled = sum(bool(child.batches) and child.busy_since < stalled_at for child in children)
        starting = sum(not child.is_ready for child in children)
        if starting * 2 * CROWD >= len(self._backlog) or len(children) >= 2 * self._size + 1:
            return False
        wanted = self._size if len(self._backlog) >= CROWD else 1
        return len(children) - stalled < wanted

    def _watch(self) -> None:
        now = time.monotonic()
        for child in self._children:
            if child.batches:
                first = child.batches[0][0]
                allowed = first.client.parse_timeout
                if now - child.busy_since > (allowed if first.alone else min(STALL, allowed)):
                    child.timed_out = True
                    child.kill()
        if all(child.batches and now - child.busy_since > STALL / 4 for child in self._children):
            self._extract_light_backlog()
        is_busy = any(child.batches for child in self._children)
        self._watching = self._loop.call_later(0.25, self._watch) if is_busy else None
        self.dispatch()

    def _extract_light_backlog(self) -> None:
        """Ordinary pages do not wait behind those that stall a child."""
        waiting, self._backlog = self._backlog, deque()
        for job in waiting:
            if parse_cost.is_light(job.page.body):
                self._extract_here(job)
            else:
                self._backlog.append(job)

    def _add_child(self) -> None:
        if self._failed_starts >= 3:  # no process can be started here
            while self._backlog:
                job = self._backlog.popleft()
                job.done(extract_page(job.page, job.client.options))
        elif not self._is_closed:
            self._children.append(child := _Child(self))
            self._start(self._launch(child))

    async def _launch(self, child: _Child) -> None:
        paths = os.pathsep.join(path for path in sys.path if path)
        try:
            await self._loop.subprocess_exec(
                lambda: child,
                *(sys.executable, "-P", "-S", "-m", "acrawl.pipeline.child"),
                stderr=asyncio.subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": paths},
                # Ctrl-C is for the parent alone.
                start_new_session=True,
            )
        except (OSError, NotImplementedError):
            child.connection_lost(None)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := self._loop.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def child_exited(self, child: _Child) -> None:
        """Give a dead child's pages another try, or blame the one that it had alone."""
        self._children.remove(child)
        if self._is_closed:
            return
        self._failed_starts = 0 if child.is_ready else self._failed_starts + 1
        for job in itertools.chain(*child.batches):
            job.failures += job.alone
            if job.alone and child.timed_out:
                detail = f"Extraction took more than {job.client.parse_timeout:g} s."
                job.done(Extracted(error="too_complex", detail=detail))
            elif job.failures > 2:
                job.done(Extracted(error="too_complex", detail="Extraction ran out of memory."))
            elif not job.client.is_closed:
                job.alone = True
                self._backlog.append(job)
        if child.timed_out:
            self._extract_light_backlog()
        self.dispatch()

    async def close(self) -> None:
        self._is_closed = True
        self._backlog.clear()
        if self._tasks:
            await asyncio.wait(self._tasks)
        for handle in (self._dispatching, self._watching):
            if handle:
                handle.cancel()
        children = list(self._children)
        for child in children:
            child.kill()
        for child in children:
            await child.gone.wait()
