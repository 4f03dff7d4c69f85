"""Everything that a crawl says about a site, as one JSON-ready dict."""

import itertools
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from acrawl.analysis.audit import Audit
from acrawl.analysis.linkgraph import Node
from acrawl.analysis.report_changes import changes
from acrawl.analysis.report_html import render_html
from acrawl.analysis.report_speed import Phases, by_section, over_the_run, spread
from acrawl.analysis.resources import Resource
from acrawl.analysis.suggestions import Suggestions
from acrawl.base.errors import needs_extra
from acrawl.base.page import Page
from acrawl.base.version import __version__
from acrawl.base.wording import counted
from acrawl.sitemap import SiteMap

__all__ = ["PARTS", "Report", "build_report", "render_html"]

#: What a crawl extracts, beyond the default parts, for a whole report.
PARTS = ("design", "business", "timing")

#: Past this many links, the most linked URLs name only some of the pages that link to them.
MAX_LINKS = 1_000_000

_MAX_SEEDS = 20
_DEPTH_BARS = 8
_LATENCY_MS = (50, 100, 250, 500, 1000, 2500)
_LATENCY_LABELS = (
    "0–50 ms",
    "50–100 ms",
    "100–250 ms",
    "250–500 ms",
    "0.5–1 s",
    "1–2.5 s",
    "2.5 s+",
)


def build_report(pages: Iterable[Page], since: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The report on these pages, whatever their order. `since` is an earlier report."""
    report = Report()
    for page in pages:
        report.add(page)
    return report.to_dict(since)


class Report:
    """A report that is fed a page at a time, and keeps none of their content."""

    def __init__(self) -> None:
        with needs_extra("report"):
            from acrawl.content.business.profile import SiteBusiness
            from acrawl.content.design.profile import SiteDesign

        self.site = SiteMap(headings=False)
        self._design = SiteDesign()
        self._business = SiteBusiness()
        self._phases = Phases()

    def add(self, page: Page) -> None:
        self.site.add(page)
        self._design.add(page)
        self._business.add(page)
        self._phases.add(page)

    def to_dict(self, since: Mapping[str, Any] | None = None) -> dict[str, Any]:
        report = self._on_its_own()
        return report | {"changes": changes(since, report, self.site)} if since else report

    def _on_its_own(self) -> dict[str, Any]:
        site = self.site
        latencies = sorted(page.elapsed_ms for page in site.pages if page.elapsed_ms is not None)
        depths = [resource.depth for resource in site.walk() if resource.is_page]
        return {
            "generator": f"acrawl {__version__}",
            "summary": _about(site)
            | _totals(site)
            | {"max_depth": max(depths, default=None)}
            | spread(latencies),
            "charts": {
                "status": _status_chart(site),
                "depth": _depth_chart(depths),
                "latency": _latency_chart(latencies),
            },
            "audit": Audit(site).results(),
            "changes": None,
            "speed": {
                "sections": by_section(site.pages),
                "run": over_the_run(site.nodes),
                "phases": self._phases.summary(),
            },
            "suggestions": Suggestions(site).summary(),
            "design": self._design.summary(),
            "business": self._business.summary(),
            "brief": None,
            "structure": _structure(site),
        }


def _about(site: SiteMap) -> dict[str, Any]:
    hosts = Counter(node.host for node in site.pages or site.nodes if node.host)
    name = hosts.most_common(1)[0][0] if hosts else "No site"
    times = [node.fetched_at for node in site.nodes if node.fetched_at]
    return {
        "name": name + f" and {counted(len(hosts) - 1, 'other host')}" * (len(hosts) > 1),
        "seeds": [root.url for root in site.roots[:_MAX_SEEDS]],
        "hosts": len(hosts),
        "started": min(times, default=None),
        "finished": max(times, default=None),
    }


def _totals(site: SiteMap) -> dict[str, int]:
    outcomes = Counter(site.content(node).outcome for node in site.nodes)
    return {
        "urls": len(site),
        "pages": len(site.pages),
        "files": sum(node.outcome == "file" for node in site.answers.values()),
        "broken": outcomes["broken"],
        "redirects": sum(bool(node.redirects or node.redirect_to) for node in site.nodes),
        "checked": sum(node.source == "check" for node in site.nodes),
        "not_crawled": site.unvisited.total(),
        "html_bytes": sum(page.size or 0 for page in site.pages),
    }


def _status(site: SiteMap, node: Node) -> tuple[str, str]:
    """A line's bar, and the bar's tone. A redirect counts as one only if it ends well."""
    content = site.content(node)
    if content.outcome in ("broken", "unverified"):
        return content.problem, content.outcome
    if node.redirects or node.redirect_to:
        return str(node.redirects[0]["status"] if node.redirects else node.status), "redirect"
    if content.outcome == "skipped":
        return content.problem, "skipped"
    return str(content.status or "read"), "ok"


def _status_chart(site: SiteMap) -> list[dict[str, Any]]:
    counts = Counter(_status(site, node) for node in site.nodes)
    return [
        {"label": label, "tone": tone, "count": n} for (label, tone), n in sorted(counts.items())
    ]


def _depth_chart(depths: list[int]) -> list[dict[str, Any]]:
    counts = Counter(min(depth, _DEPTH_BARS) for depth in depths)
    return [
        {"label": f"{depth}{'+' * (depth == _DEPTH_BARS)}", "count": counts[depth]}
        for depth in range(max(counts, default=-1) + 1)
    ]


def _latency_chart(latencies: list[float]) -> list[dict[str, Any]]:
    counts = Counter(bisect_left(_LATENCY_MS, ms) for ms in latencies)
    return [{"label": label, "count": counts[n]} for n, label in enumerate(_LATENCY_LABELS)]


def _structure(site: SiteMap) -> list[dict[str, Any]]:
    resources = list(site.walk())
    sources = _linked_from(site, resources)
    return [_row(site, r, sources.get(site.ids.get(r.url, -1), [])) for r in resources]


def _linked_from(site: SiteMap, resources: list[Resource]) -> dict[int, list[int]]:
    """The number of each linked URL, to the positions of the pages that link to it."""
    most = _fair_share([site.inbound(resource.url) for resource in resources], MAX_LINKS)
    found: dict[int, list[int]] = {site.ids[r.url]: [] for r in resources if r.url in site.ids}
    unfilled = set(found)
    for position, resource in enumerate(resources):
        page = resource.content
        held = unfilled.intersection(itertools.chain(page.links, page.extras))
        for number in held - {site.ids.get(page.final_url, -1)} if resource.is_page else ():
            found[number].append(position)
            if len(found[number]) >= most:
                unfilled.remove(number)
    return found


def _fair_share(sizes: Sequence[int], total: int) -> int:
    """The largest cap on each size that keeps their sum within `total`; at least 1."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := total // (len(sizes) - done)):
            return max(share, 1)
        total -= size
    return max(sizes, default=1)


def _row(site: SiteMap, resource: Resource, linked_from: list[int]) -> dict[str, Any]:
    node, content = resource.node, resource.content
    return {
        "url": node.url,
        "parent": resource.parent.url if resource.parent else None,
        "depth": resource.depth,
        "below": resource.below,
        "linked": resource.linked,
        "kind": resource.kind,
        "outcome": "duplicate" if resource.duplicate_of else content.outcome,
        "title": resource.title,
        "status": content.status,
        "problem": content.problem if content.outcome != "file" and content.problem else None,
        "leads_to": node.redirect_to or (node.final_url if node.final_url != node.url else None),
        "type": content.content_type,
        "size": content.size,
        "elapsed_ms": content.elapsed_ms,
        "inbound": site.inbound(node.url),
        "linked_from": linked_from,
        "data": resource.data,
    }
