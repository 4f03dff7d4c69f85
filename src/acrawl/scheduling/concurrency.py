"""How many requests may be in flight over all hosts, where `--workers` does not say. No I/O.

A full link and a busy CPU both show in the latency of pages, which steers the limit. It is measured
in *rounds*: the next so many pages are marked, and the round's latency is their median. The round
does not wait for its slowest third, so slow hosts cannot hold it up.

A request that stays silent for long loads nothing, and gives up its place under the limit.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from acrawl.base.config import Config
from acrawl.net.messages import PageRequest, Request, Response
from acrawl.scheduling.adaptive_limit import AdaptiveLimit

START, FLOOR, CEILING = 32, 4, 2048
#: Seconds of added latency that never count as a slowdown.
SLACK = 0.5
#: Pages in one round: this share of the requests in flight, and at least so many.
ROUND_SHARE, SMALLEST_ROUND = 0.5, 24
#: A request is overdue after this multiple of the mean latency, plus so many seconds.
OVERDUE_FACTOR, OVERDUE_SLACK = 4, 0.4
#: robots.txt is small, and takes this share of a place.
ROBOTS_WEIGHT = 0.25
#: The bytes that the responses in flight may add up to, going by the mean size of recent ones.
MEMORY = 128 * 2**20


class _Sent(NamedTuple):
    request: Request
    at: float
    weight: float


@dataclass
class _Round:
    size: int
    #: The identity of each marked page that has not ended, and the latencies of those that have.
    pending: set[int] = field(default_factory=set)
    latencies: list[float] = field(default_factory=list)
    bytes: int = 0
    peak_load: float = 0.0

    @property
    def has_room(self) -> bool:
        return len(self.pending) + len(self.latencies) < self.size

    @property
    def is_over(self) -> bool:
        return not self.has_room and len(self.pending) * 3 <= self.size


class Concurrency:
    """Every `now` is in seconds, by a monotonic clock."""

    def __init__(self, config: Config, ceiling: int) -> None:
        workers = config.workers
        self._is_fixed = workers is not None
        self._ceiling = max(1, min(workers or CEILING, ceiling))
        self.limit = min(workers or max(START, config.per_host), self._ceiling)
        #: How many places under the limit are taken.
        self.load = 0.0
        self._adaptive = AdaptiveLimit(self.limit, FLOOR, SLACK, config.timeout)
        #: The requests in flight by their identity. Those that gave up their place weigh nothing.
        self._sent: dict[int, _Sent] = {}
        self._round: _Round | None = None
        self._mean_latency = 0.0

    @property
    def is_full(self) -> bool:
        return self.load >= self.limit or len(self._sent) >= self._ceiling

    def add(self, request: Request, now: float) -> None:
        is_small = not self._is_fixed and request.target.endswith("/robots.txt")
        sent = self._sent[id(request)] = _Sent(request, now, ROBOTS_WEIGHT if is_small else 1)
        self.load += sent.weight
        if not self._is_fixed and isinstance(request, PageRequest):
            self._mark(request)

    def _mark(self, request: Request) -> None:
        # A few requests flood nothing, so there is nothing to learn from them.
        if self._round is None and self.load >= min(self.limit, START / 2):
            self._round = _Round(max(SMALLEST_ROUND, int(self.load * ROUND_SHARE)))
        if current := self._round:
            current.peak_load = max(current.peak_load, self.load)
            if current.has_room:
                current.pending.add(id(request))

    def remove(self, request: Request) -> None:
        """Free a request's place, and learn nothing from it."""
        self.load -= self._sent.pop(id(request)).weight
        if self._round:
            self._round.pending.discard(id(request))

    def finish(self, request: Request, response: Response, now: float) -> None:
        latency, current = now - self._sent[id(request)].at, self._round
        is_marked = current and id(request) in current.pending
        self.remove(request)
        if response.status:
            self._mean_latency += (latency - self._mean_latency) / 16
        # A quick refusal says nothing of the load.
        if current and is_marked and (response.status or response.error == "timeout"):
            current.latencies.append(latency)
            current.bytes += len(response.body or b"")
            if current.is_over:
                self._conclude(current)

    def _conclude(self, ended: _Round) -> None:
        self._round, adaptive = None, self._adaptive
        adaptive.update(sorted(ended.latencies)[ended.size // 2], ended.peak_load)
        fits = max(FLOOR, MEMORY * len(ended.latencies) // max(ended.bytes, 1))
        adaptive.value = min(adaptive.value, fits, self._ceiling)
        self.limit = round(adaptive.value)

    def release_silent(self, now: float) -> None:
        """Free the places of overdue requests. Call this a few times a second while it is full."""
        due = now - OVERDUE_FACTOR * self._mean_latency - OVERDUE_SLACK
        overdue = [sent for sent in self._sent.values() if sent.at < due]
        # While overdue answers trickle in, the silent ones may be queued behind them on the link.
        if not self._is_fixed and not any(sent.request.is_receiving for sent in overdue):
            for sent in overdue:
                self.remove(sent.request)
                self._sent[id(sent.request)] = sent._replace(weight=0)
