"""The workers: each takes a request, fetches it, and reports what came of it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from acrawl.base.tasks import Tasks
from acrawl.net.messages import Request, Response
from acrawl.pipeline.pipeline import Pipeline
from acrawl.scheduling.scheduler import Scheduler

Fetch = Callable[[Request], Awaitable[Response]]


@dataclass
class Workers:
    """Keeps one worker idle, so there are only as many as the scheduler has had requests for."""

    scheduler: Scheduler
    fetch: Fetch
    pipeline: Pipeline
    tasks: Tasks
    _idle: int = 0

    def start_worker(self) -> None:
        self._idle += 1
        self.tasks.start(self._work())

    async def _work(self) -> None:
        while request := await self.scheduler.take():
            self._become_busy()
            response = request.response or await self.fetch(request)
            # False for retries, redirects and internal requests.
            if self.scheduler.report(request, response):
                self.pipeline.submit(request, response)
            self._idle += 1

    def _become_busy(self) -> None:
        self._idle -= 1
        if not self._idle:
            self.start_worker()
