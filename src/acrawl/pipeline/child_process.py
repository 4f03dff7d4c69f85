"""The parent's handle on one extraction process: its pipe, its batches and its CPU time."""

import asyncio
import os
import socket
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

import msgspec

from acrawl.extract import Extracted, ExtractInput, ExtractOptions
from acrawl.pipeline import parse_cost
from acrawl.pipeline.child import FRAME, frame

#: A batch ends at either limit. A page over the size goes alone.
BATCH_PAGES = 32
BATCH_SIZE = 1024 * 1024
#: A document gets the time limit once for each so many of its bytes, up to so many times.
DOCUMENT_STEP, MAX_DOCUMENT_STEPS = 250_000, 30
#: A child that gets no CPU at all is charged this share of the time that passes, so that it ends.
IDLE_CHARGE = 0.05

_decode = msgspec.msgpack.Decoder(list[Extracted]).decode


class PoolClient(Protocol):
    """A crawl, as the pool sees it."""

    options: ExtractOptions
    parse_timeout: float

    @property
    def is_closed(self) -> bool: ...


class Job(msgspec.Struct):
    page: ExtractInput
    client: PoolClient
    done: Callable[[Extracted], None]
    #: It is sent as a batch of its own, so that it alone is to blame if the child stalls or dies.
    alone: bool
    crashes: int = 0

    @property
    def is_light(self) -> bool:
        """Whether it may be read outside a child.

        Compiled code can crash on any document, and a field's selector or regex can backtrack for
        hours on a small page.
        """
        is_risky = self.page.reader == "document" or self.client.options.fields
        return not is_risky and parse_cost.is_light(self.page.body)

    @property
    def timeout(self) -> float:
        steps = len(self.page.body) // DOCUMENT_STEP if self.page.reader == "document" else 0
        return self.client.parse_timeout * min(steps + 1, MAX_DOCUMENT_STEPS)

    def fail(self, detail: str) -> None:
        if self.page.reader == "document":
            self.done(Extracted(error="document", detail=f"It is too large or damaged. {detail}"))
        else:
            self.done(Extracted(error="too_complex", detail=detail))


class ChildProcess(asyncio.SubprocessProtocol):
    def __init__(
        self, on_free: Callable[[], None], on_exit: Callable[["ChildProcess"], None]
    ) -> None:
        self.batches: deque[list[Job]] = deque()
        self.is_ready = False
        #: Whether the pool ended it, and not a crash.
        self.was_killed = False
        self.has_exited = asyncio.Event()
        #: For how long the pool has seen it at its first batch, and the CPU seconds spent on that.
        self.waited = self.worked = 0.0
        self._cpu_at_last_look: float | None = None
        self._on_free = on_free
        self._on_exit = on_exit
        self._transport: asyncio.SubprocessTransport | None = None
        self._unread = bytearray()

    @property
    def pid(self) -> int | None:
        return self._transport.get_pid() if self._transport else None

    async def start(self) -> None:
        paths = os.pathsep.join(path for path in sys.path if path)
        try:
            await asyncio.get_running_loop().subprocess_exec(
                lambda: self,
                *(sys.executable, "-P", "-S", "-m", "acrawl.pipeline.child"),
                stderr=asyncio.subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": paths},
                # Ctrl-C is for the parent alone.
                start_new_session=True,
            )
        except (OSError, NotImplementedError):
            self.connection_lost(None)

    def send(self, batch: list[Job]) -> None:
        assert self._transport is not None
        self.batches.append(batch)
        first = batch[0]
        message = frame((first.client.options, first.timeout, [job.page for job in batch]))
        pipe = self._transport.get_pipe_transport(0)
        if pipe and not pipe.is_closing():
            pipe.write(message)  # type: ignore[attr-defined]

    def measure(self, seconds: float) -> None:
        """Bring `waited` and `worked` up to date, `seconds` after the last look.

        The clock alone would blame a page for a busy machine, or for a process that was suspended.
        """
        if self.waited:
            cpu, before = self._cpu_seconds(), self._cpu_at_last_look
            self.worked += seconds if before is None else max(cpu - before, seconds * IDLE_CHARGE)
            self._cpu_at_last_look = cpu
        self.waited += seconds
        self.worked = min(self.worked, self.waited)

    def _cpu_seconds(self) -> float:
        import psutil

        try:
            times = psutil.Process(self.pid).cpu_times()
        except psutil.Error:
            return 0.0
        return times.user + times.system

    def kill(self) -> None:
        self.is_ready, self.was_killed = False, True
        if self._transport:
            self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport  # type: ignore[assignment]
        # On uvloop the pipe is a socket. With room for a batch, the child need not wait for it.
        pipe = self._transport and self._transport.get_pipe_transport(0)
        if pipe and (channel := pipe.get_extra_info("socket")):
            with suppress(OSError):
                channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BATCH_SIZE)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        unread = self._unread
        unread += data
        while len(unread) >= FRAME.size and not self.was_killed:
            end = FRAME.size + FRAME.unpack_from(unread)[0]
            if len(unread) < end:
                break
            with memoryview(unread) as view:
                results = _decode(view[FRAME.size : end])
            del unread[:end]
            batch = self.batches.popleft() if self.is_ready else []
            self.is_ready, self.waited, self.worked, self._cpu_at_last_look = True, 0.0, 0.0, None
            self._on_free()
            for job, result in zip(batch, results, strict=True):
                job.done(result)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._transport:
            self._transport.close()
        self.has_exited.set()
        self._on_exit(self)
