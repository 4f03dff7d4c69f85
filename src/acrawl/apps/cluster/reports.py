"""What the groups tell the client, and its sum."""

import heapq
from collections import Counter
from dataclasses import dataclass

from acrawl.base.stats import SLOWEST, Stats

_COUNTS = ("requests", "retries", "cached", "truncated", "needs_js", "bytes")
_TALLIES = ("statuses", "errors", "skipped", "changes", "latencies")


@dataclass
class Report:
    """How far one attempt at a group is. A group gets another when its worker dies."""

    group: int
    attempt: str
    worker: str
    stats: Stats
    queued: int
    limited_by: str
    is_last: bool

    @property
    def lines(self) -> int:
        """Those in the part file."""
        return self.stats.resumed + self.stats.pages

    @property
    def lines_read(self) -> int:
        return self.stats.resumed_read + self.stats.read


class Totals:
    """Keeps `stats` at the sum of the reports, at a cost that does not grow with the groups."""

    def __init__(self, stats: Stats) -> None:
        self.latest: dict[int, Report] = {}
        self.running: dict[int, Report] = {}
        #: Each worker's peak.
        self.memory: dict[str, int] = {}
        self._stats = stats
        self._over: set[str] = set()

    def take(self, report: Report) -> None:
        if report.attempt in self._over:  # results and events can overtake each other
            return
        last = self.latest.get(report.group)
        self._add_lines(report, last)
        if last and last.attempt != report.attempt:
            self._over.add(last.attempt)
            last = None
        self._add_counts(report.stats, last.stats if last else Stats())
        self._add_remarks(report)
        self.latest[report.group] = self.running[report.group] = report
        if report.is_last:
            self._over.add(report.attempt)
            del self.running[report.group]
            report.stats.latencies = Counter()

    def _add_lines(self, report: Report, last: Report | None) -> None:
        """Each attempt works these out from the part, so they are exact after a worker's death."""
        total, new = self._stats, report.stats
        total.left_out.update(new.left_out)
        if last:
            total.left_out.subtract(last.stats.left_out)
        else:
            total.resumed += new.resumed
            total.resumed_read += new.resumed_read
        total.pages += report.lines - (last.lines if last else new.resumed)
        total.read += report.lines_read - (last.lines_read if last else new.resumed_read)

    def _add_counts(self, new: Stats, old: Stats) -> None:
        total = self._stats
        for name in _COUNTS:
            setattr(total, name, getattr(total, name) + getattr(new, name) - getattr(old, name))
        for name in _TALLIES:
            getattr(total, name).update(getattr(new, name) - getattr(old, name))
        for name in ("items", "filled"):  # their zeros count too
            getattr(total, name).update(getattr(new, name))
            getattr(total, name).subtract(getattr(old, name))
        total.model = {
            name: total.model.get(name, 0) + count - old.model.get(name, 0)
            for name, count in new.model.items()
        }

    def _add_remarks(self, report: Report) -> None:
        total, new = self._stats, report.stats
        total.slowest = heapq.nlargest(SLOWEST, {*total.slowest, *new.slowest})
        total.seed_problem = total.seed_problem or new.seed_problem
        total.stopped = total.stopped or new.stopped
        total.add_low_yield(new.low_yield)
        for warning in new.warnings:
            total.warn(warning)
        self.memory[report.worker] = max(self.memory.get(report.worker, 0), new.peak_memory or 0)
