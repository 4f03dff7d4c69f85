"""What a crawl has done so far."""

import heapq
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypedDict

from acrawl.base.extras import INSTALL_DOCUMENTS
from acrawl.base.page import FetchInfo, Record
from acrawl.base.selectors import NOTHING_SELECTED

SLOWEST = 5
MAX_WARNINGS = 10
MAX_PATTERNS = 50


class LeftOutPattern(TypedDict):
    """URLs that were left out because others like them held nothing new."""

    pattern: str
    left_out: int
    evidence: str
    example: str


@dataclass(repr=False)
class Stats:
    """Counts are of this run. `resumed` is the lines that the file already had."""

    pages: int = 0
    #: Lines that hold a page or name a file.
    read: int = 0
    resumed: int = 0
    resumed_read: int = 0
    requests: int = 0
    retries: int = 0
    cached: int = 0
    truncated: int = 0
    needs_js: int = 0
    #: Documents that were passed over because the extra that reads them is not installed.
    unread_documents: int = 0
    #: Pages on which `select` matched nothing.
    nothing_selected: int = 0
    bytes: int = 0
    statuses: Counter[int] = field(default_factory=Counter)
    errors: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    #: URLs that got no line, by reason.
    left_out: Counter[str] = field(default_factory=Counter)
    #: The largest groups among those left out as `low_yield`.
    low_yield: list[LeftOutPattern] = field(default_factory=list)
    changes: Counter[str] = field(default_factory=Counter)
    #: The items of each kind, and for each kind and field those that have a value there.
    items: Counter[str] = field(default_factory=Counter)
    filled: Counter[tuple[str, str]] = field(default_factory=Counter)
    #: Requests to the model, and their tokens.
    model: Mapping[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    #: The first line that says why a seed gave no page.
    seed_problem: str | None = None
    #: Why the crawl ended before its queue did.
    stopped: str | None = None
    peak_memory: int | None = None
    started: float = field(default_factory=time.time)
    ended: float | None = None
    #: How many requests took each time, in milliseconds.
    latencies: Counter[float] = field(default_factory=Counter)
    slowest: list[tuple[float, str]] = field(default_factory=list)

    def count(self, info: FetchInfo, needs_js: bool, cached: bool = False) -> None:
        self.pages += 1
        self.read += info.was_read
        if info.status is not None:
            self.statuses[info.status] += 1
        if info.error or info.skipped:
            self._count_miss(info)
        else:
            self.bytes += info.size or 0
            self.truncated += info.truncated
            self.needs_js += needs_js
            self.nothing_selected += info.detail == NOTHING_SELECTED
        if cached:
            self.cached += 1
        elif (elapsed := info.elapsed_ms) is not None:
            self.latencies[elapsed if elapsed < 100 else round(elapsed)] += 1
            if len(self.slowest) < SLOWEST:
                heapq.heappush(self.slowest, (elapsed, info.url))
            elif elapsed > self.slowest[0][0]:
                heapq.heapreplace(self.slowest, (elapsed, info.url))

    def _count_miss(self, info: FetchInfo) -> None:
        if info.error:
            self.errors[info.error] += 1
            if info.error == "internal":
                self.warn(info.detail or "")
        elif info.skipped:
            self.skipped[info.skipped] += 1
            self.unread_documents += (info.detail or "").endswith(INSTALL_DOCUMENTS)
        if info.source == "seed" and not self.seed_problem and not info.was_read:
            self.seed_problem = f"{info.url}: {info.detail}"

    def count_items(self, items: Iterable[Record]) -> None:
        filled = self.filled
        for item in items:
            self.items[kind := item["kind"]] += 1
            for name, value in item.items():
                filled[kind, name] += value is not None and value is not False and value != []

    def _filled_of(self, kind: str) -> dict[str, int]:
        return {name: n for (of, name), n in self.filled.items() if of == kind and name != "kind"}

    def add_low_yield(self, patterns: Iterable[LeftOutPattern]) -> None:
        by_example = {pattern["example"]: pattern for pattern in (*self.low_yield, *patterns)}
        self.low_yield = heapq.nlargest(MAX_PATTERNS, by_example.values(), lambda p: p["left_out"])

    def warn(self, message: str) -> None:
        if len(self.warnings) < MAX_WARNINGS and message not in self.warnings:
            self.warnings.append(message)

    def sample_memory(self, pids: Iterable[int] = ()) -> None:
        """Note what this process and those others hold now."""
        import psutil

        total = psutil.Process().memory_info().rss
        for pid in pids:
            try:
                total += psutil.Process(pid).memory_info().rss
            except psutil.Error:
                continue
        self.peak_memory = max(self.peak_memory or 0, total)

    @property
    def elapsed(self) -> float:
        return (self.ended or time.time()) - self.started

    @property
    def pages_per_second(self) -> float:
        return self.pages / max(self.elapsed, 1e-6)

    def latency(self, percentile: float) -> float | None:
        """The milliseconds within which that share of requests were answered."""
        rank = self.latencies.total() * percentile / 100
        for elapsed in sorted(self.latencies):
            rank -= self.latencies[elapsed]
            if rank <= 0:
                return elapsed
        return None

    def summary(self) -> dict[str, Any]:
        """The figures as JSON types."""
        if self.peak_memory is None:
            self.sample_memory()
        counts = (
            "pages",
            "read",
            "resumed",
            "requests",
            "retries",
            "cached",
            "truncated",
            "needs_js",
            "unread_documents",
            "nothing_selected",
        )
        tallies = ("statuses", "errors", "skipped", "left_out", "changes")
        return {
            **{name: getattr(self, name) for name in (*counts, "bytes")},
            **{name: _by_count(getattr(self, name)) for name in tallies},
            "low_yield": list(self.low_yield),
            "seconds": round(self.elapsed, 3),
            "pages_per_second": round(self.pages_per_second, 1),
            "latency_ms": {f"p{share}": self.latency(share) for share in (50, 90, 99)},
            "slowest": [{"url": url, "elapsed_ms": ms} for ms, url in sorted(self.slowest)[::-1]],
            "peak_memory": self.peak_memory,
            "items": {
                kind: {"count": count, "filled": self._filled_of(kind)}
                for kind, count in self.items.items()
            },
            "model": dict(self.model),
            "warnings": list(self.warnings),
            "seed_problem": self.seed_problem,
            "stopped": self.stopped,
        }

    def __repr__(self) -> str:
        return (
            f"<Stats {self.pages:,} pages, {self.errors.total():,} errors, "
            f"{(+self.left_out).total():,} URLs left out, in {self.elapsed:.1f} s>"
        )


def _by_count(counts: Counter[Any]) -> dict[str, int]:
    return {str(key): count for key, count in counts.most_common() if count > 0}
