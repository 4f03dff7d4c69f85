"""When a host may be asked: its rate, its Crawl-delay, and how it answers under load.

A request needs a *slot*: a place among those in flight to the host, and a permit from its rate
limit. All crawls of a client share a host's limiter, and the slowest rate among them holds.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable

from aiolimiter import AsyncLimiter
from cachetools import LRUCache

from acrawl.scheduling.adaptive_limit import AdaptiveLimit

#: A 429 or 503 halves a host's rate, starting from at most the first and ending at the second.
FAST_RATE, SLOWEST_RATE = 64.0, 1.0
#: It speeds up again by half after each run of so many good answers.
GOOD_RUN = 20
#: A host gets fewer requests at once when the median of so many pages takes twice as long as it
#: once did, and so many seconds more.
LATENCY_SAMPLES, LATENCY_SLACK = 7, 0.25
#: How many hosts that no crawl is using are remembered.
REMEMBERED_HOSTS = 10_000


def _leaky_bucket(rate: float, burst: float) -> AsyncLimiter:
    return AsyncLimiter(burst, burst / rate)


class HostLimiter:
    def __init__(self) -> None:
        self.in_flight = 0
        #: Waits, once a connection is ready, so that slow handshakes cannot bunch requests up.
        self.wait_to_send: Callable[[], Awaitable[None]] | None = None
        #: How many of the crawls now on this host want each rate. Every fetch is one of them.
        self.rates: dict[float, int] = {}
        self._permits: AsyncLimiter | None = None
        # The rate in force is the lower of what options and Crawl-delay allow, and the slowed rate.
        self._rate = self._allowed_rate = self._crawl_delay = self._slowed_rate = 0.0
        self._paused_until = self._closed_until = 0.0
        self._good_run = 0
        self._eased = AdaptiveLimit(math.inf, 1, LATENCY_SLACK)
        #: The latencies of the pages sent since `_eased` was updated, and the most in flight.
        self._latencies: list[float] = []
        self._updated_at = self._peak = 0.0
        self._waiters: deque[tuple[int, asyncio.Future[None]]] = deque()

    def join(self, rate: float) -> None:
        self.rates[rate] = self.rates.get(rate, 0) + 1
        self._readjust()

    def leave(self, rate: float) -> None:
        if others := self.rates.pop(rate) - 1:
            self.rates[rate] = others
        if self.rates:
            self._readjust()

    def _readjust(self) -> None:
        """A new limiter starts full, so the wait that the old one was owed becomes a pause."""
        old = self._permits
        self._adjust()
        if self._rate and old and old is not self._permits and not old.has_capacity():
            self.pause(1 / self._rate)

    def obey_delay(self, seconds: float) -> None:
        self._crawl_delay = max(self._crawl_delay, seconds)
        self._adjust()

    def _adjust(self) -> None:
        wanted = min(filter(None, self.rates), default=0.0)
        is_delayed = bool(self._crawl_delay) and (not wanted or 1 / self._crawl_delay <= wanted)
        allowed = 1 / self._crawl_delay if is_delayed else wanted
        rate = min(filter(None, (allowed, self._slowed_rate)), default=0.0)
        # Timers fire late. Room for half a request, or 10 ms of them, makes up for that.
        burst = 1 if is_delayed else max(1.5, rate / 100)
        if allowed != self._allowed_rate:
            self._allowed_rate = allowed
            slack = 0.05 if is_delayed else 0.25
            self.wait_to_send = _leaky_bucket(allowed, burst + slack).acquire if allowed else None
        if rate != self._rate:
            self._rate = rate
            self._permits = _leaky_bucket(rate, burst) if rate else None

    @property
    def is_paused(self) -> bool:
        if self._paused_until and self._paused_until <= time.monotonic():
            self._paused_until = 0.0
        return bool(self._paused_until)

    @property
    def closed_for(self) -> float:
        """Seconds left of a Retry-After that was too long to wait for."""
        return self._closed_until and max(0.0, self._closed_until - time.monotonic())

    def _is_full(self, max_in_flight: int) -> bool:
        return self.in_flight >= max_in_flight or self.in_flight + 0.5 > self._eased.value

    async def try_acquire(self, max_in_flight: int) -> bool:
        """Take a slot if there is one now. This never waits."""
        if self._waiters or self._is_full(max_in_flight) or (self._paused_until and self.is_paused):
            return False
        if self._permits:
            if not self._permits.has_capacity():
                return False
            await self._permits.acquire()
        self.in_flight += 1
        return True

    async def acquire(self, max_in_flight: int) -> None:
        """Wait for a slot, first come first served."""
        waiter = (max_in_flight, asyncio.get_running_loop().create_future())
        self._waiters.append(waiter)
        try:
            self._wake_next()
            await waiter[1]
            await self.wait_for_permit()
            self.in_flight += 1
        finally:
            self._waiters.remove(waiter)
            self._wake_next()

    async def wait_for_permit(self) -> None:
        """Wait for the rate alone, as a request does that takes the place of one in flight."""
        while self.is_paused:
            await asyncio.sleep(self._paused_until - time.monotonic())
        if self._permits:
            await self._permits.acquire()

    def release(self) -> None:
        self.in_flight -= 1
        if self._waiters:
            self._wake_next()

    def _wake_next(self) -> None:
        if self._waiters:
            max_in_flight, woken = self._waiters[0]
            if not (self._is_full(max_in_flight) or woken.done()):
                woken.set_result(None)

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def close(self, seconds: float) -> None:
        self._closed_until = time.monotonic() + seconds

    def slow_down(self, seconds: float) -> None:
        """The host answered 429 or 503."""
        if not self.is_paused:  # requests that were already in flight say nothing new
            self._slowed_rate = max(SLOWEST_RATE, min(self._rate or FAST_RATE, FAST_RATE) / 2)
            self._adjust()
        self._good_run = 0
        self.pause(seconds)

    def note_latency(self, sent_at: float, seconds: float) -> None:
        """Take in a page's answer, before its slot is released. `sent_at` is of `time.time`."""
        if self._eased.target == math.inf:
            self._eased.note_lowest(seconds)  # the first to come has had the least company
        if sent_at >= self._updated_at:
            self._latencies.append(seconds)
            self._peak = max(self._peak, self.in_flight)
            if len(self._latencies) == LATENCY_SAMPLES:
                self._eased.update(sorted(self._latencies)[LATENCY_SAMPLES // 2], self._peak)
                self._latencies, self._updated_at, self._peak = [], time.time(), 0

    def note_success(self) -> None:
        if self._slowed_rate:
            self._good_run += 1
            if self._good_run >= min(GOOD_RUN, 3 * self._slowed_rate):
                self._good_run = 0
                self._slowed_rate *= 1.5
                if self._slowed_rate >= (self._allowed_rate or 8 * FAST_RATE):
                    self._slowed_rate = 0.0
                self._adjust()


class HostLimiters:
    """The limiter of each host that a client's crawls have open, or had open lately."""

    def __init__(self, new_limiter: Callable[[str], HostLimiter]) -> None:
        self._new_limiter = new_limiter
        self._in_use: dict[str, HostLimiter] = {}
        self._unused: LRUCache[str, HostLimiter] = LRUCache(REMEMBERED_HOSTS)

    def join(self, host: str, rate: float) -> HostLimiter:
        known = self._in_use.get(host) or self._unused.pop(host, None)
        limiter = self._in_use[host] = known or self._new_limiter(host)
        limiter.join(rate)
        return limiter

    def leave(self, host: str, rate: float) -> None:
        limiter = self._in_use[host]
        limiter.leave(rate)
        if not limiter.rates:
            self._unused[host] = self._in_use.pop(host)
