"""Run crawlers in turn on one job, check that they read the same pages, and compare them."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from benchmarks.races.crawlers import Crawler, Job, Outcome, crawl
from benchmarks.races.results import Entry, Run, Target

# A crawler that ends with less of the site than this did other work, and gets no ratio.
COMPARABLE_SHARE = 0.98


@dataclass(frozen=True)
class Schedule:
    runs: int
    budget: float  # a crawler that has used this many seconds gets no further run

    def turns(self, entries: Mapping[Crawler, Entry]) -> Iterator[tuple[Crawler, Entry]]:
        """A round at a time, so that a change in the machine's speed touches all alike."""
        for _ in range(self.runs):
            for crawler, entry in entries.items():
                if not entry.runs or sum(entry.values("wall")) < self.budget:
                    yield crawler, entry


def race(
    limits: Mapping[Crawler, float],
    job: Job,
    schedule: Schedule,
    *,
    expected: int | None = None,
    after_run: Callable[[Crawler], None] = lambda _: None,
) -> dict[Crawler, Entry]:
    """Race crawlers, each within its time limit. The first whole run sets the pages to read."""
    entries = {crawler: Entry(crawler.name) for crawler in limits}
    reference: set[str] = set()
    for crawler, entry in schedule.turns(entries):
        outcome = crawl(crawler, job, limits[crawler])
        after_run(crawler)
        if not reference and outcome.usage.status == 0:
            reference = outcome.pages
        run = _enter(entry, outcome, reference, expected)
        print(f"  {entry.name}: {run.pages:,} pages in {run.wall:.1f} s", file=sys.stderr)
    return entries


def _enter(entry: Entry, outcome: Outcome, reference: set[str], expected: int | None) -> Run:
    """Add a run to its entry, with a note on whatever sets it apart."""
    usage = outcome.usage
    credited = outcome.lost & reference
    pages = outcome.pages | credited
    if credited:
        entry.note("credited with pages that it visited but did not report")
    if usage.stopped:
        entry.note(f"stopped after {usage.wall:.0f} s")
    elif usage.status:
        print(usage.stderr, file=sys.stderr)
        entry.note(f"failed with status {usage.status}")
        entry.comparable = False
    else:
        entry.note(_difference(pages, reference, expected))
        entry.comparable &= len(pages) >= COMPARABLE_SHARE * (expected or len(reference))
    entry.comparable &= bool(pages)
    entry.runs.append(Run(usage.wall, usage.cpu, usage.memory, len(pages), not usage.stopped))
    return entry.runs[-1]


def _difference(pages: set[str], reference: set[str], expected: int | None) -> str:
    if expected not in (None, len(pages)):
        return f"read {len(pages):,} of {expected:,} pages"
    if pages != reference:
        return f"{len(reference - pages):,} pages missing, {len(pages - reference):,} extra"
    return "same pages"


def speed_target(ours: Entry, theirs: Entry, goal: float) -> Target:
    name = f"Pages/s of {ours.name} against {theirs.name}"
    if not (ours.comparable and theirs.comparable):
        return Target(name, f"{goal:g}×", "", None)
    ratio = ours.median("speed") / theirs.median("speed")
    return Target(name, f"{goal:g}×", f"{ratio:.2f}×", ratio >= goal)


def memory_target(ours: Entry, theirs: Entry) -> Target:
    name = f"Memory of {ours.name} against {theirs.name}"
    if not all(entry.comparable and all(entry.values("complete")) for entry in (ours, theirs)):
        return Target(name, "under 1×", "", None)
    ratio = ours.median("memory") / theirs.median("memory")
    return Target(name, "under 1×", f"{ratio:.2f}×", ratio < 1)
