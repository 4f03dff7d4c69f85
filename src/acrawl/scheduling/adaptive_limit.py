"""A limit on requests in flight that follows their latency. No I/O.

Past the point where a link, a CPU or a server is full, more requests only wait longer. So the limit
is steered to where latency is about twice its lowest: the bottleneck is busy and its queue short.
If a deep cut does not help, the load was not the cause, and that latency counts as usual.
"""

import math

#: The latency that is aimed at, as a multiple of the lowest.
INFLATION = 2.0
#: Our own load may add no more than this share of the timeout, since some pages are far larger.
TIMEOUT_SHARE = 1 / 15
#: What an update raises the limit by: until its first fall, after it, and near the target.
DOUBLING, LATER_GROWTH, NEAR_GROWTH = 2.0, 1.5, 1.2
#: Cutting the limit to the first share has helped if it leaves under the second of the latency.
DEEP_CUT, HELPED = 0.25, 0.7


class AdaptiveLimit:
    def __init__(self, start: float, floor: int, slack: float, timeout: float = math.inf) -> None:
        """`slack` is the seconds of added latency that never count as a slowdown."""
        self.value = start
        #: The latency up to which the limit may rise.
        self.target = timeout * TIMEOUT_SHARE
        self._floor, self._slack, self._timeout = floor, slack, timeout
        self._last, self._growth = math.inf, DOUBLING
        #: While the limit is falling: where it began, and the highest latency since. Else zero.
        self._fell_from = self._worst = 0.0

    def note_lowest(self, latency: float) -> None:
        self.target = min(self.target, self._target_for(latency))

    def update(self, latency: float, in_flight: float) -> None:
        """Take in the typical latency of requests that were sent since the last update."""
        self.note_lowest(max(latency, self._last))  # one low sample may be luck
        self._last, used = latency, min(in_flight, self.value)
        if latency > self.target:
            self._fall(latency, used)
        else:
            self._rise(latency, used)

    def _rise(self, latency: float, used: float) -> None:
        is_near = latency * self._growth > self.target and self._growth < DOUBLING
        self.value = max(self.value, used * (NEAR_GROWTH if is_near else self._growth))
        if latency < HELPED * self._worst or self.value >= self._fell_from:
            self._fell_from = self._worst = 0

    def _fall(self, latency: float, used: float) -> None:
        self._fell_from, self._worst = self._fell_from or used, max(self._worst, latency)
        if used <= max(self._fell_from * DEEP_CUT, self._floor):
            if latency > HELPED * self._worst:
                self._accept(latency)
                return
            self._fell_from, self._worst = used, latency
        self._growth = LATER_GROWTH
        self.value = max(self._floor, used * min(max(self.target / latency, 0.5), 0.7))

    def _accept(self, latency: float) -> None:
        """Undo a fall that did not help."""
        self.value, self.target, self._growth = self._fell_from, self._target_for(latency), DOUBLING
        self._fell_from = self._worst = 0

    def _target_for(self, lowest: float) -> float:
        return lowest + min((INFLATION - 1) * lowest + self._slack, self._timeout * TIMEOUT_SHARE)
