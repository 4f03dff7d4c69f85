"""The shared queue. It holds hosts that may be asked now, in turn.

Hosts wait, for their rate or their share; workers never do. A worker is started when the queue has
something for it, up to `workers`, and ends when it has not. The crawl ends when no host is left.
"""

from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any, Protocol

from acrawl.base.config import Config
from acrawl.base.tasks import Tasks
from acrawl.frontier.frontier import Frontier
from acrawl.net.connector import descriptor_limit
from acrawl.net.messages import InternalRequest, PageRequest, Request
from acrawl.scheduling.limiter import HostLimiter, HostLimiters
from acrawl.scheduling.robots import Rules

#: How many hosts are open for each worker, and at least. With fewer, a dead host is found out late
#: and the crawl waits for it; with more, a host's connection closes between its turns.
HOSTS_PER_WORKER = 8
MIN_OPEN_HOSTS = 256
#: More are opened, up to this, while workers would be idle.
MAX_OPEN_HOSTS = 10_000


class HostState:
    """One host in one crawl."""

    __slots__ = ("errands", "has_turn", "host", "in_flight", "next", "origins", "pace", "queued")

    def __init__(self, host: str, pace: HostLimiter) -> None:
        self.host = host
        self.pace = pace
        self.errands: deque[InternalRequest] = deque()
        #: Taken from the frontier, but not yet sent.
        self.next: PageRequest | None = None
        self.in_flight = 0
        #: In the shared queue, or sure to get there.
        self.queued = False
        self.has_turn = False
        #: Each origin's rules; None while they are being read.
        self.origins: dict[str, Rules | None] = {}


class Crew(Protocol):
    """What the scheduler leaves to others."""

    def work(self) -> Coroutine[Any, Any, None]: ...
    def next_request(self, lane: HostState) -> Request | None: ...
    def find_more(self, host: str) -> bool: ...


class Scheduler:
    crew: Crew

    def __init__(
        self, config: Config, frontier: Frontier, paces: HostLimiters, tasks: Tasks
    ) -> None:
        self.lanes: dict[str, HostState] = {}
        self.in_flight = 0
        #: How many hosts wait for their rate limit.
        self.paced = 0
        #: While it is false, no new page is started.
        self.has_room: Callable[[], bool] = lambda: True
        self._config = config
        self._frontier = frontier
        self._queues = frontier.queues
        self._paces = paces
        self._tasks = tasks
        self._ready: deque[HostState] = deque()
        self._stalled: list[HostState] = []
        # A worker's last socket may still be closing, and idle ones take another quarter.
        self._size = max(1, min(config.workers, descriptor_limit() // 4 - 8))
        self._workers = 0
        self._hiring = False
        self._queues.wake = self.wake

    def wake(self, host: str) -> None:
        """The host may have something to do."""
        lane = self.lanes.get(host) or self._open(host)
        if not lane.queued:
            lane.queued = True
            self._ready.append(lane)
            self.hire()

    def send(self, errand: InternalRequest) -> None:
        """Queue an errand. Pages may be waiting for it, so a lack of room does not stop it."""
        lane = self.lanes.get(errand.host) or self._open(errand.host)
        lane.errands.append(errand)
        if lane in self._stalled:
            self._stalled.remove(lane)
            lane.queued = False
        self.wake(errand.host)

    def make_room(self) -> None:
        if self._stalled:
            self._ready.extend(self._stalled)
            self._stalled.clear()
            self.hire()

    def hire(self) -> None:
        if self._workers < self._size and not self._hiring:
            self._workers += 1
            self._hiring = True
            self._tasks.start(self._work())

    async def _work(self) -> None:
        self._hiring = False
        await self.crew.work()
        self._workers -= 1

    async def take(self) -> tuple[HostState, Request] | None:
        """The next request that may be sent. This never waits."""
        while self._ready or self._open_more():
            lane = self._ready.popleft()
            request = self._choose(lane)
            if request is None:
                continue
            if request.response is None:
                if lane.has_turn and lane.pace.is_paused:
                    self._give_up_turn(lane)
                if not (lane.has_turn or await lane.pace.try_turn(self._config.per_host)):
                    self._tasks.start(self._wait_for_turn(lane))
                    continue
                lane.has_turn = False
            self._hand_out(lane, request)
            return lane, request
        return None

    def _choose(self, lane: HostState) -> Request | None:
        if not (lane.errands or self.has_room()):
            self._give_up_turn(lane)
            self._stalled.append(lane)
            return None
        request = self.crew.next_request(lane) if self._is_within_share(lane) else None
        if request is None:
            self._give_up_turn(lane)
            lane.queued = False
            self._close_if_done(lane)
        return request

    def _is_within_share(self, lane: HostState) -> bool:
        in_flight = lane.in_flight
        if in_flight >= self._config.per_host:
            return False
        # Half of the workers are kept for hosts that are below their share.
        share = self._size // len(self.lanes)
        return in_flight < (share or 1) or self.in_flight * 2 < self._size

    def _hand_out(self, lane: HostState, request: Request) -> None:
        if request is lane.next:
            lane.next = None
        else:
            lane.errands.popleft()
        lane.in_flight += 1
        self.in_flight += 1
        lane.queued = lane.in_flight < self._config.per_host
        if lane.queued:
            self._ready.append(lane)
        if self._ready or (len(self.lanes) < MAX_OPEN_HOSTS and self._queues.has_dormant):
            self.hire()

    def done(self, lane: HostState) -> None:
        """A worker is through with a request, and will call `take` next."""
        lane.in_flight -= 1
        self.in_flight -= 1
        if not lane.queued:
            lane.queued = True
            self._ready.append(lane)
        if self._queues.has_dormant:
            self._open_some()

    async def _wait_for_turn(self, lane: HostState) -> None:
        self.paced += 1
        await lane.pace.turn(self._config.per_host)
        self.paced -= 1
        lane.has_turn = True
        self._ready.append(lane)
        self.hire()

    def _give_up_turn(self, lane: HostState) -> None:
        if lane.has_turn:
            lane.has_turn = False
            lane.pace.end_turn()

    def _open(self, host: str) -> HostState:
        self._queues.open(host)
        lane = self.lanes[host] = HostState(host, self._paces.join(host, self._config.rate))
        return lane

    def _open_some(self, at_least: int = 0) -> None:
        wanted = max(MIN_OPEN_HOSTS, HOSTS_PER_WORKER * self._size, at_least)
        while len(self.lanes) < wanted and (host := self._queues.next_dormant()):
            self.wake(host)

    def _open_more(self) -> bool:
        """Find work for an idle worker, or end the crawl."""
        if self._stalled:  # another host would only wait for room too
            return False
        self._open_some(min(len(self.lanes) + 1, MAX_OPEN_HOSTS))
        if not self.lanes and self._frontier.start_checks():
            self._open_some()
        if not self.lanes:
            self._tasks.end()
        return bool(self._ready)

    def _close_if_done(self, lane: HostState) -> None:
        host = lane.host
        if lane.in_flight or lane.next or lane.errands or not self._queues.has_run_out(host):
            return
        if not self.crew.find_more(host):
            del self.lanes[host]
            self._queues.close(host)
            self._paces.leave(host, self._config.rate)

    def close(self) -> None:
        """Give back what a crawl that ended early still holds."""
        for host, lane in self.lanes.items():
            self._give_up_turn(lane)
            self._paces.leave(host, self._config.rate)
        self.lanes.clear()
