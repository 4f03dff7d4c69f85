"""The loop: take a request, send it, and retry it, follow it or hand it on."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from acrawl.base.config import Config
from acrawl.base.stats import Stats
from acrawl.base.tasks import Tasks
from acrawl.fetcher import Fetcher
from acrawl.frontier import redirects
from acrawl.frontier.frontier import Frontier
from acrawl.net.messages import REDIRECTS, InternalRequest, PageRequest, Request, Response
from acrawl.pipeline.recorder import Recorder
from acrawl.scheduling.discovery import Discovery
from acrawl.scheduling.gate import Gate, may_fall_back
from acrawl.scheduling.limiter import HostLimiter, back_off, retry_after
from acrawl.scheduling.outages import Outages
from acrawl.scheduling.scheduler import HostState, Scheduler

if TYPE_CHECKING:
    from acrawl.storage.cache import Cache
    from acrawl.storage.previous import PreviousCrawl


@dataclass
class Workers:
    config: Config
    frontier: Frontier
    scheduler: Scheduler
    gate: Gate
    fetcher: Fetcher
    outages: Outages
    discovery: Discovery
    recorder: Recorder
    stats: Stats
    tasks: Tasks
    cache: "Cache | None"
    earlier: "PreviousCrawl | None"
    rest: Callable[[], Awaitable[None]] | None

    async def work(self) -> None:
        """One worker's life."""
        while taken := await (self._take_rested() if self.rest else self.scheduler.take()):
            lane, request = taken
            if response := request.response:
                # Lines that need no request must not keep the loop to themselves.
                await asyncio.sleep(0)
                self._hand_on(request, response)
            else:
                response = await self._send(request, lane.pace)
                if not (response.error and self._try_again(request, response, lane.pace)):
                    self._hand_on(request, response)
            self.scheduler.done(lane)

    async def _take_rested(self) -> tuple[HostState, Request] | None:
        # A crawl's first page, which is all there is to a fetch, waits for nobody.
        if self.rest and self.stats.pages:
            await self.rest()
        return await self.scheduler.take()

    def next_request(self, lane: HostState) -> Request | None:
        request: Request | None
        while lane.errands and lane.errands[0].done.cancelled():
            lane.errands.popleft()
        if lane.errands:
            request = lane.errands[0]
            request.response = self.gate.closure(lane)
        else:
            request = self.gate.next_visit(lane)
        if self.cache and request and request.response is None:
            request.response = self.cache.get(request)
        return request

    def find_more(self, host: str) -> bool:
        return self.discovery.find_more(host)

    async def _send(self, request: Request, pace: HostLimiter) -> Response:
        try:
            if self.earlier and isinstance(request, PageRequest):
                request.headers = self.earlier.conditions(request.target)
            response = await self.fetcher.fetch(request, pace.gate)
        finally:
            pace.end_turn()
        self.stats.requests += 1
        if response.status is not None:
            self.outages.note_answer(request.target, request.site)
            if response.status in (429, 503):
                self._heed(request, response, pace)
            else:
                pace.note_success()
            if self.cache:
                self.cache.put(request, response)
        return response

    def _heed(self, request: Request, response: Response, pace: HostLimiter) -> None:
        """The host is overloaded, and may have said for how long."""
        asked = retry_after(response.header("Retry-After"))
        if asked and asked > self.config.max_wait:
            pace.close(asked)
            response.temporary = False
            response.detail = (
                f"The server answered {response.status} with a Retry-After of {asked:,.0f} s, "
                "more than --max-wait."
            )
        else:
            pace.slow_down(back_off(request.attempt + 1) if asked is None else asked)

    def _try_again(self, request: Request, response: Response, pace: HostLimiter) -> bool:
        """Arrange another try, if the failure deserves one. The worker does not wait for it."""
        if isinstance(request, PageRequest) and may_fall_back(request, response):
            self.frontier.fall_back(request)
            self._put_back(request)
        elif response.stale and not request.fresh:
            request.fresh = True
            self._put_back(request)
        elif response.unreachable and response.error in ("dns", "connect", "timeout", "tls"):
            return not request.hasty and self._await_origin(request, response, pace)
        else:
            return self._retry(request, response)
        return True

    def _retry(self, request: Request, response: Response) -> bool:
        if not response.temporary or request.attempt >= request.retries:
            return False
        request.attempt += 1
        self.stats.retries += 1
        asked = retry_after(response.header("Retry-After"))
        delay = back_off(request.attempt) if asked is None else min(asked, self.config.max_wait)
        self.tasks.later(delay, partial(self._put_back, request))
        return True

    def _await_origin(self, request: Request, response: Response, pace: HostLimiter) -> bool:
        if delay := self.outages.wait_for(request.target):
            pace.pause(delay)
            self._put_back(request)
        elif not self._retry(request, response):
            self.tasks.start(self._bury(request, response))
        return True

    async def _bury(self, request: Request, response: Response) -> None:
        if await self.outages.is_dead(request):
            self.gate.give_up(request.target, response)
            self._hand_on(request, response)
        else:
            request.attempt = 0
            self._put_back(request)

    def _put_back(self, request: Request) -> None:
        if isinstance(request, PageRequest):
            self.frontier.queues.put_back(request)
        elif isinstance(request, InternalRequest):
            self.scheduler.send(request)

    def _hand_on(self, request: Request, response: Response) -> None:
        if isinstance(request, PageRequest):
            if response.status in REDIRECTS and not response.error:
                self.redirect(request, response)
            else:
                self.recorder.record(request, response)
        elif isinstance(request, InternalRequest) and not request.done.done():
            request.done.set_result(response)

    def redirect(self, visit: PageRequest, response: Response) -> None:
        """A redirect goes back through the queue, so that robots.txt, dedup and pacing see it."""
        assert response.status is not None
        target = response.location(visit.target)
        visit.redirects += ({"url": visit.target, "status": response.status},)
        if redirects.judge(visit, response, target, self.config, self.frontier.admission):
            assert target is not None
            visit.previous, visit.fallbacks = response, ()
            visit.retarget(target)
            # Behind the target's own entry, so that content lands under its own URL.
            is_queued = target != visit.url and target in self.frontier.seen
            self.frontier.queues.put_back(visit, behind=is_queued)
        else:
            self.recorder.record(visit, response)
