"""Decides which request leaves next, and what becomes of its response.

Workers call `take` and `report`. Hosts wait, for their rate limit, robots.txt or back-pressure, and
workers never wait on one host: a host that cannot send leaves the shared queue, and whatever it
waits for puts it back. The crawl ends when no host has anything left.
"""

import asyncio
from dataclasses import dataclass, field
from typing import TypeGuard

from msgspec.structs import replace

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.stats import Stats
from acrawl.base.tasks import Tasks
from acrawl.frontier.frontier import Frontier
from acrawl.net.messages import REDIRECTS, InternalRequest, PageRequest, Request, Response, StandIn
from acrawl.scheduling import retries
from acrawl.scheduling.back_pressure import BackPressure
from acrawl.scheduling.discovery import Discovery
from acrawl.scheduling.hosts import Hosts, HostState
from acrawl.scheduling.internal import InternalRequests
from acrawl.scheduling.outages import OutageError, Outages
from acrawl.scheduling.robots import Robots
from acrawl.scheduling.robots_txt import FORBIDDEN, Rules
from acrawl.storage.cache import Cache


@dataclass
class Scheduler:
    config: Config
    frontier: Frontier
    hosts: Hosts
    internal: InternalRequests
    back_pressure: BackPressure
    robots: Robots
    outages: Outages
    discovery: Discovery
    cache: Cache | None
    stand_in: StandIn | None
    stats: Stats
    tasks: Tasks
    #: The hosts whose URLs are left for a resumed crawl, each with its last failure.
    _postponed: dict[str, Response] = field(default_factory=dict)
    _getting_cookies: set[str] = field(default_factory=set)

    # Choosing a request

    async def take(self) -> Request | None:
        """Wait for a request that may be sent now. None means that the crawl is over.

        A request whose `response` is set must not be sent, only reported.
        """
        # A crawl's first page, which is all there is to a fetch, is not throttled.
        if self.back_pressure.throttle and self.stats.pages:
            await self.back_pressure.throttle()
        while host := await self._next_host():
            request = self._next_request(host)
            if request is None:
                self.hosts.return_slot(host)
                self._close_if_done(host)
            elif request.response:
                self._hand_out(host, request)
                await asyncio.sleep(0)  # a run of these must not keep the loop to itself
                return request
            elif await self.hosts.take_slot(host, request):
                self._hand_out(host, request)
                return request
        return None

    async def _next_host(self) -> HostState | None:
        while not (host := self.hosts.next_ready(not self.back_pressure.blocks_all_hosts)):
            if not self.hosts.is_empty:
                await self.hosts.wait()
            elif self._postponed or not self.frontier.add_link_checks():
                self.tasks.end(self._outage_error())
                return None
        return host

    def _next_request(self, host: HostState) -> Request | None:
        """The host's next request, which stays in its place until it is handed out."""
        request: Request | None
        if request := self.internal.peek(host.name):
            request.response = self._postponed.get(host.name) or _closed(host)
            if self.stand_in and request.response is None:
                request.response = self.stand_in(request)
        elif self.back_pressure.admits(host.name):
            request = self._next_page(host)
        if self.cache and request and request.response is None:
            request.response = self.cache.get(request)
            if request is host.next_page and self._waits_for_cookies(host, request, self.cache):
                return None
        return request

    def _waits_for_cookies(self, host: HostState, request: Request, cache: Cache) -> bool:
        """A page that the cache lacks needs the cookies of those that came from it."""
        if request.response is None and (setters := cache.take_cookie_setters(host.name)):
            self._getting_cookies.add(host.name)
            self.tasks.start(self._get_cookies(host, request, setters))
        return host.name in self._getting_cookies

    async def _get_cookies(self, host: HostState, request: Request, setters: list[str]) -> None:
        for url in setters:
            await self.internal.fetch(url, request.site, 1, redirects=0, cacheable=False)
        self._getting_cookies.discard(host.name)
        self.hosts.requeue(host)

    def _next_page(self, host: HostState) -> PageRequest | None:
        """The next page, with its `response` set if it needs no request."""
        while request := host.next_page or self.frontier.take(host.name):
            host.next_page = None
            if host.name in self._postponed:
                self.frontier.drop(request, "outage")
                continue
            if self.stand_in and request.response is None:
                duplicate = self.frontier.duplicate(request.address)
                request.response = duplicate or self.stand_in(request)
            if request.response is None:
                if (rules := self.robots.rules_for(host, request)) is None:
                    host.next_page = request
                    return None
                request.response = self._refusal(host, request, rules)
                if request.response and retries.may_fall_back(request, request.response):
                    self.frontier.fall_back(request)
                    continue
            if self.frontier.reserve(request, is_forbidden=request.response is FORBIDDEN):
                host.next_page = request
                return request
        return None

    def _refusal(self, host: HostState, request: PageRequest, rules: Rules) -> Response | None:
        duplicate = self.frontier.duplicate(request.address)
        return duplicate or rules.refusal(request.target) or _closed(host)

    def _hand_out(self, host: HostState, request: Request) -> None:
        if request is host.next_page:
            host.next_page = None
        else:
            self.internal.pop(host.name)
        self.hosts.requeue(host)

    def _close_if_done(self, host: HostState) -> None:
        if host.in_flight or host.next_page or not self.frontier.has_run_out(host.name):
            return
        if host.name in self._postponed or not self.discovery.find_more(host.name):
            self.hosts.close(host)

    def _outage_error(self) -> OutageError | None:
        if not self._postponed:
            return None
        (first, failure), *others = self._postponed.items()
        hosts = f"{first} and {len(others):,} more" if others else first
        return OutageError(
            f"{hosts} stopped answering, so the crawl ended with their URLs unwritten. "
            f"{failure.detail} Continue it with --resume."
        )

    # Acting on its response

    def report(self, request: Request, response: Response) -> TypeGuard[PageRequest]:
        """Take a request's outcome. True if it is a page's last, and so needs a line."""
        if response is not request.response and self._note_sent(request, response):
            return False
        if isinstance(request, InternalRequest):
            if not request.done.done():
                request.done.set_result(response)
            return False
        assert isinstance(request, PageRequest)
        if response.status in REDIRECTS and not (response.error or response.skipped):
            self.frontier.redirect(request, response)
            return False
        return True

    def _note_sent(self, request: Request, response: Response) -> bool:
        """Free the request's slot and learn from its response. True if it goes round again."""
        self.stats.requests += 1
        host = self.hosts.finish_request(request, response)
        if response.status in (429, 503):
            self._slow_down(host, request, response)
        elif response.status:
            host.limiter.note_success()
        if response.status and not retries.is_no_answer(response):
            self.outages.note_response(request, response)
        return bool(response.error) and self._try_again(host, request, response)

    def _slow_down(self, host: HostState, request: Request, response: Response) -> None:
        """The host is overloaded, and may have said for how long."""
        asked = retries.retry_after(response)
        if asked and retries.closes_host(response, self.config.max_wait):
            host.limiter.close(asked)
        else:
            host.limiter.slow_down(
                retries.back_off(request.retries + 1) if asked is None else asked
            )

    def _try_again(self, host: HostState, request: Request, response: Response) -> bool:
        """Arrange another try, if the failure deserves one. The worker does not wait for it."""
        health = self.outages.health(request.target)
        if health == "down":
            host.limiter.pause(self.outages.pause(request.target))
        decision = retries.decide(request, response, health, self.config.max_wait)
        if decision.action == "fall_back":
            assert isinstance(request, PageRequest)
            self.frontier.fall_back(request)
        elif decision.action == "reconnect":
            request.needs_new_connection = True
            self._requeue(request)
        elif decision.action == "retry" or decision.check_origin:
            self.tasks.start(self._retry_later(request, response, decision))
        elif retries.closes_host(response, self.config.max_wait):
            self._give_up_on_closed_host(request, response)
        else:
            return False
        return True

    async def _retry_later(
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
                self._postponed.setdefault(request.host, failure)
            elif verdict == "dead" and (host := self.hosts.get(request.host)):
                host.rules[urls.origin_of(request.target)] = Rules.for_dead_origin(failure)
            self._requeue(request, failure)

    def _give_up_on_closed_host(self, request: Request, response: Response) -> None:
        detail = (
            f"The server answered {response.status} with a Retry-After of "
            f"{retries.retry_after(response):,.0f} s, more than --max-wait."
        )
        response = replace(response, detail=detail)
        if self.outages.may_postpone(request.target):
            self._postponed.setdefault(request.host, response)
        self._requeue(request, response)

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


def _closed(host: HostState) -> Response | None:
    """What stands in for a response while a Retry-After lasts that was too long to wait for."""
    if seconds := host.limiter.closed_for:
        detail = f"Not requested: the host's Retry-After asks for {seconds:,.0f} s more."
        return Response(error="http", detail=detail)
    return None
