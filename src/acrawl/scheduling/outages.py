"""Telling one URL's failure from an outage, so that an outage does not turn the queue into errors.

An origin that has answered before is probed, and waited for while the probes fail. One that never
has is dead, unless several die in a row and those that answered last are gone too: then it is the
network that is down. After `outage_wait`, a crawl that can be resumed leaves the URLs unwritten.
"""

import asyncio
import time
from typing import Literal
from weakref import WeakValueDictionary

from cachetools import LRUCache
from msgspec import Struct

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.page import FetchInfo
from acrawl.net.messages import PageRequest, Request, Response, SiteSession
from acrawl.scheduling.internal import InternalRequests
from acrawl.scheduling.retries import Health, could_be_outage

#: So many origins must die in a row before the network is doubted; so many are then probed.
SUSPICIOUS_DEATHS = 3
PROBED_ORIGINS = 3
#: How long a successful network probe is trusted, in seconds. It is less than an origin's retries
#: take, so that the origin was already failing when the probe was answered.
NETWORK_PROBE_LIFETIME = 1.0
#: Seconds between the probes of an origin. The first gives other requests time to make it needless.
PROBE_INTERVAL = 0.25

#: `up`: the failure was the URL's own. `recovered`: it was an outage, which is over. `dead`: the
#: origin's URLs get error lines. `postponed`: they get none, and are left for a resumed crawl.
Verdict = Literal["up", "recovered", "dead", "postponed"]


class OutageError(Exception):
    """The crawl ended with URLs unwritten. The message says why, for the user."""


class _Origin(Struct, gc=False):
    """An origin that has answered. Times are seconds since the epoch."""

    #: The last page that it served, which makes the best probe: robots.txt may be a static file.
    page: str | None = None
    #: When the last request that shows it to be up was sent.
    answered_at: float = 0.0
    down_since: float = 0.0
    recovered_at: float = 0.0

    def note_answer(self, sent_at: float) -> None:
        self.answered_at = max(self.answered_at, sent_at)
        if 0 < self.down_since < sent_at:
            self.down_since, self.recovered_at = 0.0, time.time()


class Outages:
    def __init__(self, config: Config, internal: InternalRequests) -> None:
        self._is_resumable = config.output is not None
        self._wait = config.outage_wait
        self._max_size = config.max_size
        self._internal = internal
        self._origins: dict[str, _Origin] = {}
        self._probing: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._last_origins: LRUCache[str, SiteSession] = LRUCache(PROBED_ORIGINS + 1)
        self._last_origin = ""
        self._deaths_in_a_row = 0
        self._probing_network = asyncio.Lock()
        self._network_up_at = self._network_back_at = 0.0
        self._is_network_lost = False

    def expect_resume(self) -> None:
        """Note that the crawl's reader stores the lines, so that it can be resumed."""
        self._is_resumable = True

    def note_response(self, request: Request, response: Response) -> None:
        """Take in an answer. Only a page's ends an outage: other files may be static."""
        if not self._wait:
            return
        self._deaths_in_a_row, self._is_network_lost = 0, False
        state = self._state(request.target, request.site)
        if isinstance(request, PageRequest):
            state.note_answer(response.sent_at or 0)
            if response.error is None and request.provenance.source != "check":
                state.page = request.target

    def restore(self, info: FetchInfo, site: SiteSession) -> None:
        """Take in a line of the file that is being resumed."""
        if self._wait and info.status and info.error is None and info.source != "check":
            self._state(info.final_url, site).page = info.final_url

    def _state(self, url: str, site: SiteSession) -> _Origin:
        origin = urls.origin_of(url)
        if origin != self._last_origin:
            self._last_origin, self._last_origins[origin] = origin, site
        return self._origins.get(origin) or self._origins.setdefault(origin, _Origin())

    def health(self, url: str) -> Health:
        state = self._origins.get(urls.origin_of(url))
        return "unknown" if state is None else "down" if state.down_since else "up"

    @property
    def unreachable(self) -> list[str]:
        """The origins that have stopped answering, and are being waited for."""
        return [origin for origin in self._probing if self.health(origin + "/") == "down"]

    def pause(self, url: str) -> float:
        """Seconds for which an origin that is down is left alone after a failure."""
        down_for = time.time() - self._origins[urls.origin_of(url)].down_since
        return min(max(PROBE_INTERVAL, down_for / 2), 2)

    def may_postpone(self, url: str) -> bool:
        """Whether this origin has served pages, and the rest can be left to a resumed crawl."""
        state = self._origins.get(urls.origin_of(url))
        return self._is_resumable and bool(state and state.page)

    async def check(self, request: Request, failure: Response, delay: float) -> Verdict:
        """Wait `delay` seconds, and then for as long as it takes to tell what a failure meant.

        Raises OutageError, which ends the crawl, if the whole network stays down.
        """
        origin, failed_at = urls.origin_of(request.target), time.time()
        if (state := self._origins.get(origin)) is None:
            return await self._check_network(origin, has_waited=False)
        if failure.unreachable:
            state.down_since = state.down_since or failed_at
        probe = _probe_url(request.target, failure, state.page)
        await asyncio.sleep(max(delay, PROBE_INTERVAL) if probe else delay)
        if probe is None or await self._wait_for(state, probe, request.site, failure, failed_at):
            return "recovered" if state.recovered_at > (failure.sent_at or 0) else "up"
        if state.page:
            return "postponed" if self._is_resumable else "dead"
        return await self._check_network(origin, has_waited=True)

    async def _wait_for(
        self, state: _Origin, probe: str, site: SiteSession, failure: Response, failed_at: float
    ) -> bool:
        """Probe until the origin answers a request that was sent after `failed_at`."""
        async with self._probing.setdefault(urls.origin_of(probe), asyncio.Lock()):
            while state.answered_at < failed_at:
                if state.down_since and time.time() > state.down_since + self._wait:
                    return False
                sent_at, response = time.time(), await self._probe(probe, site)
                is_reachable_again = failure.unreachable and response.status is not None
                if is_reachable_again or not could_be_outage(response):
                    state.note_answer(sent_at)
                elif state.answered_at < failed_at:
                    state.down_since = state.down_since or time.time()
                    await asyncio.sleep(PROBE_INTERVAL)
        return True

    async def _check_network(self, origin: str, has_waited: bool) -> Verdict:
        """Judge an origin that has had its chances: is it dead, or is the network down?"""
        self._deaths_in_a_row += 1
        others = {url: site for url, site in self._last_origins.items() if url != origin}
        if not (has_waited or (others and self._deaths_in_a_row >= SUSPICIOUS_DEATHS)):
            return "dead"
        asked_at = time.time()
        async with self._probing_network:
            is_known = self._network_up_at > time.time() - NETWORK_PROBE_LIFETIME
            if not (self._is_network_lost or is_known):
                await self._wait_for_network(others, 0 if has_waited else self._wait)
        if self._is_network_lost and self._is_resumable:
            raise OutageError(
                f"Nothing has answered for {self._wait:g} s, so the crawl stopped with its queue "
                "unwritten. Continue it with --resume."
            )
        return "recovered" if self._network_back_at > asked_at else "dead"

    async def _wait_for_network(self, origins: dict[str, SiteSession], seconds: float) -> None:
        deadline, was_down = time.time() + seconds, False
        while not await self._any_answers(origins):
            if time.time() >= deadline:
                self._is_network_lost = True
                return
            was_down = True
            await asyncio.sleep(1)
        self._network_up_at = time.time()
        if was_down:
            self._network_back_at = self._network_up_at

    async def _any_answers(self, origins: dict[str, SiteSession]) -> bool:
        """The first answer will do: another origin may be slow, or have a long Crawl-delay."""
        async with asyncio.TaskGroup() as group:
            probes = [
                group.create_task(self._probe(origin + "/robots.txt", site))
                for origin, site in origins.items()
            ]
            for probe in asyncio.as_completed(probes):
                if not (await probe).unreachable:
                    for task in probes:
                        task.cancel()
                    return True
        return False

    async def _probe(self, url: str, site: SiteSession) -> Response:
        return await self._internal.fetch(
            url, site, self._max_size, redirects=0, max_retries=0, fail_fast=True, cacheable=False
        )


def _probe_url(failed_url: str, failure: Response, known_page: str | None) -> str | None:
    """A URL that an origin answers unless it is down. None if there is no such URL to ask."""
    robots_txt = urls.origin_of(failed_url) + "/robots.txt"
    # No page may be requested while robots.txt fails, and a port that is closed is so to all URLs.
    if failed_url == robots_txt or failure.unreachable:
        return robots_txt
    return known_page or (None if failure.status else robots_txt)
