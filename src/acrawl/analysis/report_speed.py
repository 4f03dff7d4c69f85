"""How fast and how heavy a site's pages are: by section, over the run, and by phase."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any

from acrawl.analysis.linkgraph import Node
from acrawl.base import urls
from acrawl.base.page import Page

#: The run is cut into at most this many intervals of whole seconds.
MAX_INTERVALS = 60

_PHASES = ("dns_ms", "connect_ms", "tls_ms", "first_byte_ms", "download_ms")


def spread(values: Iterable[float | None]) -> dict[str, float | None]:
    """The median and the 95th percentile of the times that are known."""
    known = sorted(value for value in values if value is not None)
    return {
        "median_ms": known[len(known) // 2] if known else None,
        "p95_ms": known[len(known) * 95 // 100] if known else None,
    }


def section_names(addresses: Sequence[str]) -> list[str]:
    """For each URL, its first folder below the one that holds nearly all pages of its origin."""
    folders = [url.partition("?")[0].rpartition("/")[0] + "/" for url in addresses]
    by_origin = defaultdict(list)
    for folder in folders:
        by_origin[_origin(folder)].append(folder)
    tops = {origin: _top_folder(members) for origin, members in by_origin.items()}
    return [_section(folder, tops[_origin(folder)]) for folder in folders]


def _origin(folder: str) -> str:
    return urls.origin_of(folder) if folder.startswith(urls.WEB_SCHEMES) else ""


def _top_folder(folders: list[str]) -> str:
    """A home page or an imprint beside `/docs/` must not make all of `/docs/` one section."""
    ordered, strays = sorted(folders), len(folders) // 20
    return _shared(ordered[strays], ordered[-1 - strays])


def _shared(folder: str, other: str) -> str:
    """The deepest folder that holds both."""
    pairs = zip(folder.split("/")[:-1], other.split("/")[:-1], strict=False)
    return "".join(f"{name}/" for name, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _section(folder: str, top: str) -> str:
    shared = _shared(folder, top)
    name, slash, _ = folder.removeprefix(shared).partition("/")
    return shared + name + slash


def by_section(pages: Sequence[Node]) -> list[dict[str, Any]]:
    """The largest section first."""
    groups = defaultdict(list)
    for name, page in zip(section_names([page.final_url for page in pages]), pages, strict=True):
        groups[name].append(page)
    ranked = sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
    return [
        {"section": name, "pages": len(members), **_figures(members)} for name, members in ranked
    ]


def _figures(nodes: Sequence[Node]) -> dict[str, float | None]:
    sizes = sorted(node.size or 0 for node in nodes if node.outcome == "page")
    weight = {"bytes": sum(sizes), "median_bytes": sizes[len(sizes) // 2] if sizes else None}
    return spread(node.elapsed_ms for node in nodes) | weight


def over_the_run(nodes: Iterable[Node]) -> list[dict[str, Any]]:
    """The requests for pages, by when they left. An interval with none has no entry."""
    asked = (node for node in nodes if node.source != "check" and node.elapsed_ms is not None)
    timed = [(at, node) for node in asked if (at := _seconds(node.fetched_at)) is not None]
    if not timed:
        return []
    start, end = min(at for at, _ in timed), max(at for at, _ in timed)
    step = math.ceil((end - start + 1) / MAX_INTERVALS)
    groups = defaultdict(list)
    for at, node in timed:
        groups[(at - start) // step * step].append(node)
    return [_interval(at, step, members) for at, members in sorted(groups.items())]


def _interval(at: int, seconds: int, nodes: list[Node]) -> dict[str, Any]:
    failed = sum(bool(node.error) and not 400 <= (node.status or 0) < 429 for node in nodes)
    return {"at": at, "seconds": seconds, "requests": len(nodes), "failed": failed} | _figures(
        nodes
    )


def _seconds(time: str | None) -> int | None:
    try:
        return int(datetime.fromisoformat(time or "").timestamp())
    except ValueError:
        return None


class Phases:
    """The `timing` part, summed up over the pages that have it."""

    def __init__(self) -> None:
        self._times: dict[str, Counter[float]] = {phase: Counter() for phase in _PHASES}

    def add(self, page: Page) -> None:
        timing: Mapping[str, Any] = (page.ok and page.timing) or {}
        for phase, times in self._times.items():
            if timing.get(phase) is not None:
                times[timing[phase]] += 1

    def summary(self) -> list[dict[str, Any]]:
        return [
            {"phase": phase.removesuffix("_ms"), "requests": times.total()}
            | spread(times.elements())
            for phase, times in self._times.items()
            if times
        ]
