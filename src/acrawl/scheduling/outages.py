"""Telling a dead host from an outage, so that an outage does not burn the queue into error lines.

An origin that has answered before is waited for. One that never has is dead, unless several die in
a row and those that answered last are gone too. After `outage_wait` a crawl that can be resumed
stops, with its queue unwritten.
"""

import asyncio
import time
from collections import OrderedDict

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.net.messages import Request, SiteSession
from acrawl.scheduling.errands import Errands

#: So many origins must die in a row before the network is doubted; so many are asked about it.
SUSPICIOUS_DEATHS = 3
WITNESSES = 3
#: Seconds for which the witnesses' word holds: less than an origin's retries take, so that it was
#: already failing when they answered.
VERDICT_LIFETIME = 1.0


class NetworkDownError(Exception):
    """Nothing answers any more."""


class Outages:
    def __init__(self, config: Config, errands: Errands) -> None:
        self.resumable = config.output is not None
        self._patience = config.outage_wait
        self._errands = errands
        self._alive: set[str] = set()
        self._witnesses: OrderedDict[str, SiteSession] = OrderedDict()
        self._down_since: dict[str, float] = {}
        self._last = "\0"
        self._deaths = 0
        self._asking = asyncio.Lock()
        self._up_at = self._back_at = self._lost_at = 0.0

    def note_answer(self, url: str, site: SiteSession) -> None:
        self._deaths = 0
        if self._down_since or not url.startswith(self._last):
            origin = urls.origin_of(url)
            self._last = origin + "/"
            self._alive.add(origin)
            self._down_since.pop(origin, None)
            self._lost_at = 0.0
            self._witnesses[origin] = site
            self._witnesses.move_to_end(origin)
            if len(self._witnesses) > WITNESSES + 1:
                self._witnesses.popitem(last=False)

    def wait_for(self, url: str) -> float | None:
        """Seconds until an unreachable origin is tried again, if it is one to wait for."""
        origin = urls.origin_of(url)
        if origin not in self._alive:
            return None
        now = time.monotonic()
        down_for = now - self._down_since.setdefault(origin, now)
        return min(max(0.25, down_for / 2), 2) if down_for < self._patience else None

    async def is_dead(self, request: Request) -> bool:
        """For an origin that has had its chances. False if the network was to blame and is back."""
        origin = urls.origin_of(request.target)
        was_alive = origin in self._alive
        self._deaths += 1
        others = {url: site for url, site in self._witnesses.items() if url != origin}
        if not self._patience or not (was_alive or (others and self._deaths >= SUSPICIOUS_DEATHS)):
            return True
        asked_at = time.monotonic()
        async with self._asking:
            if not self._lost_at and self._up_at < time.monotonic() - VERDICT_LIFETIME:
                await self._await_network(others, 0 if was_alive else self._patience)
        if self._lost_at and self.resumable:
            raise NetworkDownError
        return self._back_at < asked_at

    async def _await_network(self, witnesses: dict[str, SiteSession], patience: float) -> None:
        deadline = time.monotonic() + patience
        was_down = False
        while not await self._any_answers(witnesses):
            if time.monotonic() >= deadline:
                self._lost_at = time.monotonic()
                return
            was_down = True
            await asyncio.sleep(1)
        self._up_at = time.monotonic()
        if was_down:
            self._back_at = self._up_at

    async def _any_answers(self, witnesses: dict[str, SiteSession]) -> bool:
        """The first answer will do: another witness may be slow, or paced."""
        async with asyncio.TaskGroup() as group:
            asked = [group.create_task(self._answers(*witness)) for witness in witnesses.items()]
            for answer in asyncio.as_completed(asked):
                if await answer:
                    for task in asked:
                        task.cancel()
                    return True
        return False

    async def _answers(self, origin: str, site: SiteSession) -> bool:
        how = {"method": "HEAD", "retries": 0, "hasty": True, "cacheable": False}
        return not (
            await self._errands.get(origin + "/robots.txt", site, 1, 0, None, **how)
        ).unreachable
