"""The tasks of one crawl, and how it ended."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any


class Tasks:
    """Unlike a TaskGroup, it never cancels the caller: a failure waits in `ended`."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._running: set[asyncio.Task[None]] = set()
        #: Its result is what went wrong, or None.
        self.ended: asyncio.Future[BaseException | None] = self._loop.create_future()

    def start(self, job: Coroutine[Any, Any, None]) -> None:
        if self.ended.done():
            job.close()
            return
        task = self._loop.create_task(job)
        self._running.add(task)
        task.add_done_callback(self._forget)

    def later(self, seconds: float, action: Callable[[], object]) -> None:
        async def wait() -> None:
            await asyncio.sleep(seconds)
            action()

        self.start(wait())

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.end(error)

    def end(self, error: BaseException | None = None) -> None:
        if not self.ended.done():
            self.ended.set_result(error)
            for task in self._running:
                task.cancel()

    async def close(self) -> None:
        self.end()
        while self._running:
            await asyncio.wait(self._running, timeout=0.1)
            # A timeout that fires in the same moment can swallow a cancellation.
            for task in self._running:
                task.cancel()
