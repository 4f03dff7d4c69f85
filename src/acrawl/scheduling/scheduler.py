"""Decides which request leaves next, and what becomes of its response.

Workers call `take` and `report`. Hosts wait, for their rate limit, robots.txt or back-pressure, and
workers never wait on one host: a host that cannot send leaves the shared queue, and whatever it
waits for puts it back. The crawl ends when no host has anything left.
"""

import asyncio
from dataclasses import dataclass, field
from typing import TypeGuard

from acrawl.base.config import Config
from acrawl.base.stats import Stats
from acrawl.base.tasks import Tasks
from acrawl.frontier.frontier import Frontier
from acrawl.net.messages import REDIRECTS, InternalRequest, PageRequest, Request, Response, StandIn
from acrawl.scheduling import retries
from acrawl.scheduling.back_pressure import BackPressure
from acrawl.scheduling.discovery import Discovery
from acrawl.scheduling.failures import Failures
from acrawl.scheduling.hosts import Hosts, HostState
from acrawl.scheduling.internal import InternalRequests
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
    failures: Failures
    discovery: Discovery
    cache: Cache | None
    stand_in: StandIn | None
    stats: Stats
    tasks: Tasks
    #: The hosts whose next page waits for the cookies of pages that came from the cache.
    _getting_cookies: set[str] = field(default_factory=set)

    # Choosing a request

    async def take(self) -> Request | None:
        """Wait for a request that may be sent now. None means that the crawl is over.

        A request whose `response` is set must not be sent, only reported. It is a duplicate, is
        forbidden or cached, or has come back with a refused redirect or its last failure.
        """
        # A crawl's first page, which is all there is to a fetch, is not throttled.
        if self.back_pressure.throttle and self.stats.pages:
            await self.back_pressure.throttle()
        while host := await self._next_host():
            request = self._next_request(host)
            if request is None:
                self.hosts.return_slot(host)
                self._find_more_or_close(host)
            elif request.response:
                self._hand_out(host, request)
                await asyncio.sleep(0)  # a run of these must not keep the loop to itself
                return request
            elif await self.hosts.take_slot(host, request):
                self._hand_out(host, request)
                return request
        return None

    async def _next_host(self) -> HostState | None:
        pressure, next_ready = self.back_pressure, self.hosts.next_ready
        while not (host := next_ready(not pressure.blocks_all_hosts, pressure.is_pipeline_full)):
            if not self.hosts.is_empty:
                await self.hosts.wait()
            elif self.failures.postponed or not self.frontier.add_link_checks():
                self.tasks.end(self.failures.outage_error())
                return None
        return host

    def _next_request(self, host: HostState) -> Request | None:
        """The host's next request, which stays in its place until it is handed out."""
        request: Request | None
        if request := self.internal.peek(host.name):
            request.response = self.failures.postponed.get(host.name)
            request.response = request.response or self.failures.refusal(host, request.target)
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
            if host.name in self.failures.postponed:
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
        return (
            duplicate
            or rules.refusal(request.target)
            or self.failures.refusal(host, request.target)
        )

    def _hand_out(self, host: HostState, request: Request) -> None:
        if request is host.next_page:
            host.next_page = None
        else:
            self.internal.pop(host.name)
        self.hosts.requeue(host)

    def _find_more_or_close(self, host: HostState) -> None:
        if host.in_flight or host.next_page or not self.frontier.has_run_out(host.name):
            return
        if host.name in self.failures.postponed or not self.discovery.find_more(host.name):
            self.failures.forget(host)
            self.hosts.close(host)

    # Acting on its response

    def report(self, request: Request, response: Response) -> TypeGuard[PageRequest]:
        """Take a request's outcome. True if it is a page's last, and so needs a line."""
        if response is not request.response:  # it was sent
            self.stats.requests += 1
            host = self.hosts.finish_request(request, response)
            self.failures.note_response(host, request, response)
            if response.error and self.failures.take_over(host, request, response):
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
