"""What was fixed, what broke and what got slower between two reports.

A finding is fixed only where the newer crawl looked and it was gone.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypedDict

import msgspec

from acrawl.analysis.linkgraph import LinkGraph
from acrawl.analysis.report_speed import section_names, spread
from acrawl.base.errors import InputError
from acrawl.base.files import reading
from acrawl.storage.records import LINE_START

#: Slower means by this factor and by this many milliseconds. One page is noisier than a median.
SLOWER_PAGE = (1.5, 50)
SLOWER_SECTION = (1.2, 5)

Json = Mapping[str, Any]


class Change(TypedDict):
    #: `found` was not looked at before, and `unknown` was not looked at now.
    change: Literal["broke", "found", "fixed", "unknown"]
    check: str
    url: str
    detail: str


class Slower(TypedDict):
    url: str
    before_ms: float
    now_ms: float


def saved_report(path: Path) -> dict[str, Any] | None:
    """The report in a .json file; None for a crawl. Raises `InputError` if it is damaged."""
    if path.suffix.lower() != ".json":
        return None
    with reading(path) as file:
        text = file.read().removeprefix(b"\xef\xbb\xbf")
    if text.startswith(LINE_START):
        return None
    try:
        report = msgspec.json.decode(text, type=dict[str, Any])
        _Seen(report)
    except KeyError as error:
        raise InputError(f"{path} is not an acrawl report: it lacks the key {error}.") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a whole acrawl report in UTF-8 ({error}).") from None
    return report


def changes(old: Json, new: Json, site: LinkGraph) -> dict[str, Any]:
    """The `changes` of the report `new`, which was made from `site`."""
    before, now = _Seen(old), _Seen(new)
    times = {
        url: (then, later)
        for url, later in now.times.items()
        if (then := before.times.get(url)) is not None
    }
    return {
        "since": before.started,
        "findings": [*_appeared(before, now, site), *_vanished(before, now, site)],
        "slower_pages": _slower(times, *SLOWER_PAGE),
        "slower_sections": _slower(_medians_by_section(times), *SLOWER_SECTION),
    }


class _Seen:
    """What one report saw. Those of older versions have no `status` and no `texts`."""

    def __init__(self, report: Json) -> None:
        rows = report["structure"]
        self.started = report["summary"]["started"]
        self.has_checks = bool(report["summary"]["checked"])
        self.results = {result["name"]: result for result in report["audit"]}
        self.outcomes = {
            row["leads_to"]: row["outcome"] for row in rows if row["outcome"] == "page"
        }
        self.outcomes |= {row["url"]: row["outcome"] for row in rows}
        pages = (row for row in rows if row["outcome"] == "page" and row["elapsed_ms"] is not None)
        self.times = {row["leads_to"] or row["url"]: float(row["elapsed_ms"]) for row in pages}
        self.findings = {
            (name, url): finding
            for name, result in self.results.items()
            for finding in result["findings"]
            for url in _subjects(name, finding)
        }

    def ran(self, check: str) -> bool:
        result = self.results.get(check)
        if result is None:
            return False
        return result["status"] != "not_run" if "status" in result else not result["not_checked"]

    def saw_all(self, check: str) -> bool:
        return self.ran(check) and not self.results[check]["not_checked"]

    def outcome(self, url: str) -> str | None:
        return self.outcomes.get(url.partition("#")[0])

    def read(self, url: str) -> bool:
        return self.outcome(url) in ("page", "duplicate")


def _subjects(check: str, finding: Json) -> list[str]:
    """A set of duplicates is about each of its pages, whichever comes first."""
    return [finding["url"], *(finding["pages"] if check.startswith("duplicate") else ())]


def _appeared(before: _Seen, now: _Seen, site: LinkGraph) -> Iterator[Change]:
    for (check, url), finding in now.findings.items():
        if (check, url) not in before.findings:
            was_fine = before.ran(check) and _was_fine(check, url, finding, before, site)
            change: Literal["broke", "found"] = "broke" if was_fine else "found"
            yield Change(change=change, check=check, url=url, detail=finding["detail"])


def _was_fine(check: str, url: str, finding: Json, before: _Seen, site: LinkGraph) -> bool:
    if before.saw_all(check):
        return True
    # Assets, fragments and other hosts' URLs are seen only by a crawl that checks links.
    line = site.lines.get(url) or site.answers.get(url)
    if (line is None or line.source == "check") and not before.has_checks:
        return False
    return bool(before.outcome(url)) or any(map(before.read, finding["pages"]))


def _vanished(before: _Seen, now: _Seen, site: LinkGraph) -> Iterator[Change]:
    for (check, url), finding in before.findings.items():
        if (check, url) not in now.findings:
            is_fixed = now.ran(check) and _is_fixed(check, url, finding, before, now, site)
            change: Literal["fixed", "unknown"] = "fixed" if is_fixed else "unknown"
            yield Change(change=change, check=check, url=url, detail=finding["detail"])


def _is_fixed(
    check: str, url: str, finding: Json, before: _Seen, now: _Seen, site: LinkGraph
) -> bool:
    outcome = now.outcome(url)
    if outcome in ("broken", "unverified", "skipped"):
        return False
    if now.saw_all(check):
        return True
    # Only a crawl that looks for assets and fragments can tell that one is mended or gone.
    looks_as_far = "references" in site.keys or not finding.get("texts")
    is_reread = looks_as_far and all(map(now.read, finding["pages"]))
    if check.startswith("duplicate") or "#" in url:
        return is_reread and now.read(url) and now.read(finding["url"])
    if outcome:
        return outcome != "checked" or check.endswith("links")
    is_unlinked = not site.inbound(url) and (now.has_checks or not before.has_checks)
    return bool(finding["pages"]) and is_reread and is_unlinked


def _medians_by_section(times: Mapping[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
    """Over the pages that both crawls read, so that a change of pages is no change of speed."""
    groups = defaultdict(list)
    for name, pair in zip(section_names(list(times)), times.values(), strict=True):
        groups[name].append(pair)
    return {
        name: (_median([then for then, _ in pairs]), _median([now for _, now in pairs]))
        for name, pairs in groups.items()
        if len(pairs) >= 3
    }


def _median(times: list[float]) -> float:
    return spread(times)["median_ms"] or 0


def _slower(times: Mapping[str, tuple[float, float]], factor: float, ms: float) -> list[Slower]:
    found = [
        Slower(url=url, before_ms=then, now_ms=now)
        for url, (then, now) in times.items()
        if now >= max(then * factor, then + ms)
    ]
    return sorted(found, key=lambda one: (one["before_ms"] - one["now_ms"], one["url"]))
