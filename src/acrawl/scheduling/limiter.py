"""When a host may be asked: its rate, its slots, its Crawl-delay and its pleas to slow down.

A turn is one slot and one permit. All crawls of a client share a host's limiter, and the slowest
rate among them holds.
"""

import asyncio
import time
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable
from datetime import UTC
from email.utils import parsedate_to_datetime

from aiolimiter import AsyncLimiter

#: A host that pleads is slowed to half of its rate, or of this if that is lower or there is none...
FAST_RATE = 64.0
#: ...down to this, and speeds up again by half after each run of so many good answers.
SLOWEST_RATE = 1.0
GOOD_RUN = 20
#: How many hosts that no crawl is using are remembered.
REMEMBERED_HOSTS = 10_000


def back_off(attempt: int) -> float:
    """Seconds to wait after the `attempt`th failure."""
    return min(0.5 * 2.0 ** min(attempt - 1, 10), 30)


def retry_after(header: str | None) -> float | None:
    """The seconds that a Retry-After header asks for, if it makes sense."""
    text = (header or "").strip()
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return float(text)
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())


def _limiter(rate: float, burst: float) -> AsyncLimiter:
    return AsyncLimiter(burst, burst / rate)


class HostLimiter:
    def __init__(self) -> None:
        self.in_flight = 0
        #: Waits, once a connection is ready, so that slow handshakes cannot bunch requests up.
        self.gate: Callable[[], Awaitable[None]] | None = None
        #: How many of the crawls now on this host want each rate. Every fetch is one of them.
        self.rates: dict[float, int] = {}
        self._limiter: AsyncLimiter | None = None
        self._rate = self._agreed = self._delay = self._slowed = 0.0
        self._paused_until = self._closed_until = 0.0
        self._good_run = 0
        self._queue: deque[tuple[int, asyncio.Future[None]]] = deque()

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
        old = self._limiter
        self._adjust()
        if self._rate and old and old is not self._limiter and not old.has_capacity():
            self.pause(1 / self._rate)

    def obey_delay(self, seconds: float) -> None:
        self._delay = max(self._delay, seconds)
        self._adjust()

    def _adjust(self) -> None:
        wanted = min(filter(None, self.rates), default=0.0)
        is_delayed = bool(self._delay) and (not wanted or 1 / self._delay <= wanted)
        agreed = 1 / self._delay if is_delayed else wanted
        rate = min(filter(None, (agreed, self._slowed)), default=0.0)
        # Timers fire late. Room for half a request, or 10 ms of them, makes up for that.
        burst = 1 if is_delayed else max(1.5, rate / 100)
        if agreed != self._agreed:
            self._agreed = agreed
            slack = 0.05 if is_delayed else 0.25
            self.gate = _limiter(agreed, burst + slack).acquire if agreed else None
        if rate != self._rate:
            self._rate = rate
            self._limiter = _limiter(rate, burst) if rate else None

    @property
    def is_paused(self) -> bool:
        if self._paused_until and self._paused_until <= time.monotonic():
            self._paused_until = 0.0
        return bool(self._paused_until)

    @property
    def closed_for(self) -> float:
        """Seconds left of a Retry-After that was too long to wait for."""
        return self._closed_until and max(0.0, self._closed_until - time.monotonic())

    async def try_turn(self, slots: int) -> bool:
        """Take a turn if there is one now. This never waits."""
        if self._queue or self.in_flight >= slots or (self._paused_until and self.is_paused):
            return False
        if self._limiter:
            if not self._limiter.has_capacity():
                return False
            await self._limiter.acquire()
        self.in_flight += 1
        return True

    async def turn(self, slots: int) -> None:
        """Wait for a turn, first come first served."""
        place = (slots, asyncio.get_running_loop().create_future())
        self._queue.append(place)
        try:
            self._call_next()
            await place[1]
            while self.is_paused:
                await asyncio.sleep(self._paused_until - time.monotonic())
            if self._limiter:
                await self._limiter.acquire()
            self.in_flight += 1
        finally:
            self._queue.remove(place)
            self._call_next()

    def end_turn(self) -> None:
        self.in_flight -= 1
        if self._queue:
            self._call_next()

    def _call_next(self) -> None:
        if self._queue:
            slots, called = self._queue[0]
            if self.in_flight < slots and not called.done():
                called.set_result(None)

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def close(self, seconds: float) -> None:
        self._closed_until = time.monotonic() + seconds

    def slow_down(self, seconds: float) -> None:
        """The host answered 429 or 503."""
        if not self.is_paused:  # requests that were already in flight say nothing new
            self._slowed = max(SLOWEST_RATE, min(self._rate or FAST_RATE, FAST_RATE) / 2)
            self._adjust()
        self._good_run = 0
        self.pause(seconds)

    def note_success(self) -> None:
        if self._slowed:
            self._good_run += 1
            if self._good_run >= min(GOOD_RUN, 3 * self._slowed):
                self._good_run = 0
                self._slowed *= 1.5
                if self._slowed >= (self._agreed or 8 * FAST_RATE):
                    self._slowed = 0.0
                self._adjust()


class HostLimiters:
    """Each host's `HostLimiter`."""

    def __init__(self) -> None:
        #: Makes the pace of a host that has none yet.
        self.new: Callable[[str], HostLimiter] = lambda host: HostLimiter()
        self._used: dict[str, HostLimiter] = {}
        self._resting: OrderedDict[str, HostLimiter] = OrderedDict()

    def join(self, host: str, rate: float) -> HostLimiter:
        known = self._used.get(host) or self._resting.pop(host, None)
        pace = self._used[host] = known or self.new(host)
        pace.join(rate)
        return pace

    def leave(self, host: str, rate: float) -> None:
        pace = self._used[host]
        pace.leave(rate)
        if not pace.rates:
            self._resting[host] = self._used.pop(host)
            if len(self._resting) > REMEMBERED_HOSTS:
                self._resting.popitem(last=False)
