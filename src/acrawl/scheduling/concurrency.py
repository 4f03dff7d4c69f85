"""How many requests may be in flight over all hosts, where `--workers` does not say. No I/O.

The limit doubles while it is what holds the crawl back and answers stay as quick as they were. It
falls when they slow down or fail, since a full link, a flooded resolver and a busy CPU all show in
that way. If falling does not help, the hosts themselves are slow, and the limit goes back up.

Latency is measured in *rounds*: the next so many requests are marked, and the round's latency is
their median. That is known once half of them have ended, so slow and dead hosts cannot distort it.
"""

from dataclasses import dataclass, field

from acrawl.net.messages import PageRequest, Request, Response

START, FLOOR, CEILING = 64, 4, 2048
#: Where nothing answers at all, the limit grows to this, so that silent hosts cannot use it up.
SILENT_CEILING = 1024
#: Requests in one round: a share of the limit, and at least so many.
ROUND_SHARE, SMALLEST_ROUND = 0.5, 8
#: Latency is inflated past this multiple of its lowest, plus so many seconds...
INFLATION, SLACK = 2.0, 0.15
#: ...or past this share of the timeout. A round fails if this share of it ends in a network fault.
TIMEOUT_SHARE, FAULT_SHARE = 0.1, 0.2
#: The bytes that the responses in flight may add up to, going by the mean size of recent ones.
MEMORY = 256 * 2**20


@dataclass
class _Round:
    #: How many requests it marks, and the identity of those that have not ended.
    size: int
    marked: int = 0
    pending: set[int] = field(default_factory=set)
    ended: int = 0
    faults: int = 0
    bytes: int = 0
    latency: float = 0.0

    @property
    def is_over(self) -> bool:
        return self.ended * 2 >= self.size


@dataclass
class _Gauge:
    """The latency of one kind of request."""

    round: _Round
    #: Up to this latency the requests are not slowed by our own load.
    usual: float
    #: The limit and the latency before the last fall, until the next round shows if it helped.
    before_fall: tuple[int, float] | None = None


class Concurrency:
    def __init__(self, workers: int | None, ceiling: int, timeout: float) -> None:
        self._is_fixed = workers is not None
        self._ceiling = max(1, min(workers or CEILING, ceiling))
        self.limit = min(workers or START, self._ceiling)
        self._growth = 2.0
        self._was_reached = self._has_progressed = False
        # Pages show the state of the link. A host's first request, robots.txt, shows the resolver.
        self._pages, self._others = (
            _Gauge(self._new_round(), timeout * TIMEOUT_SHARE) for _ in range(2)
        )

    def note_sent(self, request: Request, in_flight: int) -> None:
        if in_flight >= self.limit:
            self._was_reached = True
        # While the limit holds nothing back there is nothing to learn.
        if self._was_reached and not self._is_fixed:
            current = self._gauge(request).round
            if current.marked < current.size:
                current.marked += 1
                current.pending.add(id(request))

    def note_response(self, request: Request, response: Response) -> None:
        self._has_progressed = True
        gauge = self._gauge(request)
        if id(request) in (current := gauge.round).pending:
            current.pending.remove(id(request))
            current.ended += 1
            current.faults += response.temporary and response.error in ("dns", "timeout")
            current.bytes += len(response.body or b"")
            current.latency = max(current.latency, (response.elapsed_ms or 0) / 1000)
            if current.is_over:
                self._conclude(gauge, current)

    def note_wait(self, is_receiving: bool) -> None:
        """Call this a few times a second while every place is taken."""
        if not (self._is_fixed or self._has_progressed or is_receiving):
            self._set(max(self.limit, min(2 * self.limit, SILENT_CEILING)))
        self._has_progressed = False

    def _gauge(self, request: Request) -> _Gauge:
        return self._pages if isinstance(request, PageRequest) else self._others

    def _conclude(self, gauge: _Gauge, ended: _Round) -> None:
        latency, before, gauge.before_fall = ended.latency, gauge.before_fall, None
        gauge.usual = min(gauge.usual, latency * INFLATION + SLACK)
        is_failing = ended.faults > FAULT_SHARE * ended.ended
        if latency <= gauge.usual and not is_failing:
            if gauge is self._pages and not self._others.before_fall:
                fits = MEMORY * ended.ended // max(ended.bytes, 1)
                self._set(min(int(self.limit * self._growth), fits))
        elif before and latency > 0.85 * before[1] and not is_failing:
            gauge.usual = latency * INFLATION
            self._set(before[0])
        else:
            gauge.before_fall, self._growth = (self.limit, latency), 1.25
            self._set(int(self.limit * 0.6))
        gauge.round = self._new_round()

    def _set(self, limit: int) -> None:
        if limit > self.limit:
            self._was_reached = False
        self.limit = min(max(limit, FLOOR), self._ceiling)

    def _new_round(self) -> _Round:
        return _Round(max(SMALLEST_ROUND, int(self.limit * ROUND_SHARE)))
