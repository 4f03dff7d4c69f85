"""Acting on a request that failed: `retries` decides, `outages` judges, and this carries it out.

A 429 or 503 first pauses and slows the whole host. The request then waits for its retry in a task,
and not in a worker. Before its last try the origin is checked: if that is down, the request waits
for it and starts over; if it stays down, the host's URLs are postponed or get their error.
"""

import asyncio
from dataclasses import dataclass, field

from msgspec.structs import replace

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.stats import Stats
from acrawl.base.tasks import Tasks
from acrawl.frontier.frontier import Frontier
from acrawl.net.messages import InternalRequest, PageRequest, Request, Response
from acrawl.scheduling import retries
from acrawl.scheduling.hosts import HostState
from acrawl.scheduling.internal import InternalRequests
from acrawl.scheduling.outages import OutageError, Outages


@dataclass
class Failures:
    config: Config
    frontier: Frontier
    internal: InternalRequests
    outages: Outages
    stats: Stats
    tasks: Tasks
    #: The hosts whose URLs are left for a resumed crawl, each with its last failure.
    postponed: dict[str, Response] = field(default_factory=dict)
    #: For each open host, its dead origins and the error that their remaining URLs get.
    _dead: dict[str, dict[str, Response]] = field(default_factory=dict)

    def refusal(self, host: HostState, url: str) -> Response | None:
        """What stands in for a response where earlier failures rule a request out."""
        if seconds := host.limiter.closed_for:
            detail = f"Not requested: the host's Retry-After asks for {seconds:,.0f} s more."
            return Response(error="http", detail=detail)
        return self._dead[host.name].get(urls.origin_of(url)) if host.name in self._dead else None

    def forget(self, host: HostState) -> None:
        self._dead.pop(host.name, None)

    def note_response(self, host: HostState, request: Request, response: Response) -> None:
        """Learn from any response, good or bad, how its host is doing."""
        if response.status in (429, 503):
            self._slow_down(host, request, response)
        elif response.status:
            host.limiter.note_success()
        if response.status and not retries.could_be_outage(response):
            self.outages.note_response(request, response)

    def _slow_down(self, host: HostState, request: Request, response: Response) -> None:
        asked = retries.retry_after(response)
        if asked and retries.waits_too_long(response, self.config.max_wait):
            host.limiter.close(asked)
        else:
            pause = retries.back_off(request.retries + 1) if asked is None else asked
            host.limiter.slow_down(pause)

    def take_over(self, host: HostState, request: Request, failure: Response) -> bool:
        """True if the request will be queued again, to be sent or with its final outcome."""
        health = self.outages.health(request.target)
        if health == "down":
            host.limiter.pause(self.outages.pause(request.target))
        decision = retries.decide(request, failure, health, self.config.max_wait)
        if decision.action == "fall_back":
            assert isinstance(request, PageRequest)
            self.frontier.fall_back(request)
        elif decision.action == "reconnect":
            request.needs_new_connection = True
            self._requeue(request)
        elif decision.action == "retry" or decision.check_origin:
            self.tasks.start(self._resolve(request, failure, decision))
        elif retries.waits_too_long(failure, self.config.max_wait):
            self._give_up_waiting(request, failure)
        else:
            return False
        return True

    async def _resolve(
        self, request: Request, failure: Response, decision: retries.Decision
    ) -> None:
        verdict = "up"
        if decision.check_origin:
            verdict = await self.outages.check(request, failure, decision.delay)
        else:
            await asyncio.sleep(decision.delay)
        if verdict == "recovered":
            request.retries, request.outages = 0, request.outages + 1
            self._requeue(request)
        elif verdict == "up" and decision.action == "retry":
            request.retries += 1
            self.stats.retries += 1
            self._requeue(request)
        else:
            if verdict == "postponed":
                self._postpone(request, failure)
            elif verdict == "dead":
                origin = urls.origin_of(request.target)
                self._dead.setdefault(request.host, {})[origin] = _not_requested(failure)
            self._requeue(request, failure)

    def _give_up_waiting(self, request: Request, failure: Response) -> None:
        detail = (
            f"The server answered {failure.status} with a Retry-After of "
            f"{retries.retry_after(failure):,.0f} s, more than --max-wait."
        )
        failure = replace(failure, detail=detail)
        if self.outages.may_postpone(request.target):
            self._postpone(request, failure)
        self._requeue(request, failure)

    def _postpone(self, request: Request, failure: Response) -> None:
        detail = f"The last try was {request.target}: {failure.detail}"
        self.postponed.setdefault(request.host, replace(failure, detail=detail))

    def _requeue(self, request: Request, final: Response | None = None) -> None:
        """Queue a request to be sent again or, given its `final` response, to be reported."""
        if isinstance(request, PageRequest):
            request.response = final
            self.frontier.retry(request)
        elif isinstance(request, InternalRequest):
            if final is None:
                self.internal.add(request)
            elif not request.done.done():
                request.done.set_result(final)

    def outage_error(self) -> OutageError | None:
        """Why the crawl has not written all of its URLs, if it has not."""
        if not self.postponed:
            return None
        (first, failure), *others = self.postponed.items()
        hosts = f"{first} and {len(others):,} more" if others else first
        return OutageError(
            f"{hosts} stopped answering, so the crawl ended with URLs unwritten. "
            f"{failure.detail} Continue it with --resume."
        )


def _not_requested(failure: Response) -> Response:
    if failure.unreachable:
        return Response(
            error=failure.error,
            detail=failure.detail,
            unreachable=True,
            untrusted=failure.untrusted,
        )
    detail = f"Not requested, since the host has stopped answering. {failure.detail}"
    return Response(error=failure.error, detail=detail)
