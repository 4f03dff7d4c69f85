"""Everything that a crawl says about a site, as one JSON-ready dict."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from typing import Any

from acrawl.analysis.audit import Audit
from acrawl.analysis.linkgraph import Node
from acrawl.analysis.report_html import render_html
from acrawl.analysis.resources import Resource
from acrawl.analysis.suggestions import Suggestions
from acrawl.base.errors import needs_extra
from acrawl.base.page import Page
from acrawl.base.version import __version__
from acrawl.base.wording import counted
from acrawl.sitemap import SiteMap

__all__ = ["PARTS", "Report", "build_report", "render_html"]

#: What a crawl extracts, beyond the default parts, for a whole report.
PARTS = ("design", "business")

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


def build_report(pages: Iterable[Page]) -> dict[str, Any]:
    """The report on these pages, whatever their order."""
    report = Report()
    for page in pages:
        report.add(page)
    return report.to_dict()


class Report:
    """A report that is fed a page at a time, and keeps none of their content."""

    def __init__(self) -> None:
        with needs_extra("report"):
            from acrawl.content.business.profile import SiteBusiness
            from acrawl.content.design.profile import SiteDesign

        self.site = SiteMap(headings=False)
        self._design = SiteDesign()
        self._business = SiteBusiness()

    def add(self, page: Page) -> None:
        self.site.add(page)
        self._design.add(page)
        self._business.add(page)

    def to_dict(self) -> dict[str, Any]:
        site = self.site
        latencies = sorted(page.elapsed_ms for page in site.pages if page.elapsed_ms is not None)
        depths = [resource.depth for resource in site.walk() if resource.is_page]
        return {
            "generator": f"acrawl {__version__}",
            "summary": _about(site) | _totals(site) | _spread(latencies, depths),
            "charts": {
                "status": _status_chart(site),
                "depth": _depth_chart(depths),
                "latency": _latency_chart(latencies),
            },
            "audit": Audit(site).results(),
            "suggestions": Suggestions(site).summary(),
            "design": self._design.summary(),
            "business": self._business.summary(),
            "brief": None,
            "structure": [_row(site, resource) for resource in site.walk()],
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


def _spread(latencies: list[float], depths: list[int]) -> dict[str, float | None]:
    return {
        "max_depth": max(depths, default=None),
        "median_ms": latencies[len(latencies) // 2] if latencies else None,
        "p95_ms": latencies[len(latencies) * 95 // 100] if latencies else None,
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


def _row(site: SiteMap, resource: Resource) -> dict[str, Any]:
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
        "data": resource.data,
    }
