"""What is broken or missing on a site. A check is a function from the site to its findings."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, TypedDict

from acrawl.analysis import links
from acrawl.analysis.coverage import Coverage
from acrawl.analysis.findings import Finding, about_links, about_page
from acrawl.analysis.linkgraph import Node
from acrawl.base.page import Page
from acrawl.base.wording import sized
from acrawl.sitemap import SiteMap

LONG_TITLE = 60
LONG_DESCRIPTION = 160
DEEP_LINKS = 4
SLOW_MS = 1000
HEAVY_BYTES = 10**6

Severity = Literal["error", "warning", "notice"]
#: `failed` has findings. `partial` has none, but did not see everything.
Status = Literal["passed", "failed", "partial", "not_run"]


class Result(TypedDict):
    name: str
    title: str
    severity: Severity
    about: str
    status: Status
    #: What the check did not see, and how to see it. A failed check may have this too.
    not_checked: str | None
    count: int
    findings: list[Finding]


Finder = Callable[[SiteMap], Iterable[Finding]]
Obstacle = Callable[[Coverage], str | None]
Gaps = Callable[[Coverage], Iterable[str]]


@dataclass(frozen=True)
class Check:
    severity: Severity
    title: str
    about: str
    find: Finder
    #: Says why the check cannot run at all.
    obstacle: Obstacle | None
    #: Says what it has not seen where it does run.
    gaps: Gaps


#: Every check by name, the gravest first.
CHECKS: dict[str, Check] = {}


class Audit:
    """The checks, run on the pages that are added or that are in `site`."""

    def __init__(self, site: SiteMap | None = None) -> None:
        self.site = SiteMap(headings=False) if site is None else site

    def add(self, page: Page) -> None:
        self.site.add(page)

    def results(self, names: Iterable[str] = CHECKS) -> list[Result]:
        coverage = Coverage(self.site)
        return [_run(name, self.site, coverage) for name in names]

    def result(self, name: str) -> Result:
        return self.results([name])[0]


def _run(name: str, site: SiteMap, coverage: Coverage) -> Result:
    check = CHECKS[name]
    obstacle = coverage.nothing_read() or (check.obstacle and check.obstacle(coverage))
    findings = [] if obstacle else list(check.find(site))
    unseen = obstacle or " ".join(check.gaps(coverage)) or None
    return Result(
        name=name,
        title=check.title,
        severity=check.severity,
        about=check.about,
        status=_status(bool(obstacle), bool(findings), bool(unseen)),
        not_checked=unseen,
        count=len(findings),
        findings=findings,
    )


def _status(has_obstacle: bool, has_findings: bool, has_gaps: bool) -> Status:
    if has_obstacle:
        return "not_run"
    return "failed" if has_findings else "partial" if has_gaps else "passed"


def _check(
    severity: Severity,
    title: str,
    needs: Obstacle | None = None,
    gaps: Gaps = Coverage.page_gaps,
) -> Callable[..., Finder]:
    """Register a check. The function gives it its name, and the docstring is shown to users."""

    def register(find: Finder) -> Finder:
        about = " ".join((find.__doc__ or "").format_map(globals()).split())
        CHECKS[find.__name__.replace("_", "-")] = Check(severity, title, about, find, needs, gaps)
        return find

    return register


def _routes(site: SiteMap) -> dict[str, list[str]]:
    """Each URL of the site that redirects elsewhere, to the URLs that it goes through."""
    routes = {}
    for node in site.nodes:
        route = [*(hop["url"] for hop in node.redirects), node.final_url, node.redirect_to]
        # A URL that comes round again has only set a cookie.
        stops = [url for url in dict.fromkeys(route) if url and url != node.url]
        if stops and node.source != "check" and (node.redirect_to or node.final_url) != node.url:
            routes[node.url] = stops
    return routes


def _duplicates(
    site: SiteMap, value_of: Callable[[Node], Hashable], detail_of: Callable[[Node], str | None]
) -> Iterator[Finding]:
    groups: dict[Hashable, dict[str, Node]] = defaultdict(dict)
    for page in sorted(site.pages, key=lambda page: bool(page.other_canonical)):
        if (value := value_of(page)) and not page.noindex and not page.needs_js:
            # Pages that agree on one canonical URL have declared themselves one page.
            groups[page.host, value].setdefault(page.canonical or page.final_url, page)
    for group in sorted(groups.values(), key=len, reverse=True):
        first, *others = group.values()
        if others:
            yield about_page(first, detail_of(first), others)


def _overlong(
    site: SiteMap, text_of: Callable[[Node], str | None], limit: int
) -> Iterator[Finding]:
    for page in site.pages:
        if len(text := text_of(page) or "") > limit:
            yield about_page(page, f"{len(text):,} characters: {text}")


def _canonical_fault(site: SiteMap, page: Node, canonical: str) -> str | None:
    if page.noindex:
        return "but this page is noindex"
    if not (line := site.lines.get(canonical) or site.answers.get(canonical)):
        return None
    target = site.content(line)
    if (end := line.redirect_to or line.final_url) != canonical:
        return f"which redirects to {end}"
    if target.outcome == "broken" or target.skipped == "robots":
        return f"which cannot be read ({target.problem})"
    if target.noindex:
        return "which is noindex"
    return target.other_canonical and f"whose own canonical is {target.canonical}"


@_check("error", "Broken links", gaps=Coverage.link_gaps)
def broken_links(site: SiteMap) -> Iterable[Finding]:
    """Links and assets that end in an error or are malformed, and fragments that name nothing."""
    return links.broken(site)


@_check("error", "Soft 404s")
def soft_404(site: SiteMap) -> Iterable[Finding]:
    """URLs that answer 200 with a page that says "Page not found", or in place of an asset."""
    return links.soft_404s(site)


@_check("warning", "Redirect chains")
def redirect_chains(site: SiteMap) -> Iterable[Finding]:
    """URLs that redirect more than once. Point the first redirect at the last URL."""
    return about_links(
        site, {u: "→ " + " → ".join(r) for u, r in _routes(site).items() if len(r) > 1}
    )


@_check("warning", "Canonical conflicts", Coverage.no_meta)
def canonical_conflicts(site: SiteMap) -> Iterable[Finding]:
    """Pages whose canonical URL is broken, redirects, is noindex or names yet another URL."""
    for page in site.pages:
        if (url := page.other_canonical) and (fault := _canonical_fault(site, page, url)):
            yield about_page(page, f"Canonical is {url}, {fault}")


@_check("warning", "Duplicate content", Coverage.no_text)
def duplicate_content(site: SiteMap) -> Iterable[Finding]:
    """Sets of pages with the same text, and no canonical URL that says which one counts."""
    return _duplicates(site, lambda page: page.fingerprint, lambda page: page.title)


@_check("warning", "Missing titles")
def missing_title(site: SiteMap) -> Iterable[Finding]:
    """Pages with no title. Tabs, bookmarks and search results show it."""
    return (about_page(page, None) for page in site.pages if not page.title)


@_check("warning", "Duplicate titles")
def duplicate_title(site: SiteMap) -> Iterable[Finding]:
    """Sets of indexable pages with the same title."""
    return _duplicates(site, lambda page: page.title, lambda page: page.title)


@_check("warning", "Missing h1", Coverage.no_meta)
def missing_h1(site: SiteMap) -> Iterable[Finding]:
    """Pages with no top-level heading."""
    return (about_page(p, p.title) for p in site.pages if not p.has_h1 and not p.needs_js)


@_check("warning", "Orphans", Coverage.orphans_unknown, gaps=lambda _: ())
def orphans(site: SiteMap) -> Iterable[Finding]:
    """Pages that a sitemap lists and that no path of links from a seed leads to."""
    seeds = {node.final_url for node in site.nodes if node.source == "seed"}
    listed = {node.final_url for node in site.nodes if node.source == "sitemap"}
    # Where the seed is a sitemap, all that it lists is reached, though no page need link to it.
    found = site.linked & {node.final_url for node in site.reached()}
    lost = listed - found - seeds
    return (about_page(page, page.title) for page in site.pages if page.final_url in lost)


@_check("warning", "Pages that need JavaScript")
def needs_js(site: SiteMap) -> Iterable[Finding]:
    """Pages whose HTML is an empty shell. Crawl them with --render auto."""
    return (about_page(page, page.title) for page in site.pages if page.needs_js)


@_check("warning", "Slow pages")
def slow_pages(site: SiteMap) -> Iterable[Finding]:
    """Pages that took more than {SLOW_MS:,} ms to arrive."""
    slow = [(page.elapsed_ms or 0, page) for page in site.pages if (page.elapsed_ms or 0) > SLOW_MS]
    return (about_page(page, f"{ms:,.0f} ms") for ms, page in sorted(slow, key=lambda s: -s[0]))


@_check("warning", "Heavy pages")
def heavy_pages(site: SiteMap) -> Iterable[Finding]:
    """Pages with more than {HEAVY_BYTES:,} bytes of HTML."""
    heavy = [(page.size or 0, page) for page in site.pages if (page.size or 0) > HEAVY_BYTES]
    for size, page in sorted(heavy, key=lambda pair: -pair[0]):
        yield about_page(page, "over " * page.truncated + sized(size))


@_check("notice", "Unverified links", gaps=Coverage.all_gaps)
def unverified_links(site: SiteMap) -> Iterable[Finding]:
    """Links that the crawler was refused or could not read. They may be fine."""
    return links.unverified(site)


@_check("notice", "Links that redirect")
def redirected_links(site: SiteMap) -> Iterable[Finding]:
    """Links that cost each visitor a redirect. Link to the last URL instead."""
    return about_links(site, {u: f"→ {r[-1]}" for u, r in _routes(site).items() if site.inbound(u)})


@_check("notice", "Long titles")
def long_title(site: SiteMap) -> Iterable[Finding]:
    """Titles of more than {LONG_TITLE} characters, which search results tend to cut."""
    return _overlong(site, lambda page: page.title, LONG_TITLE)


@_check("notice", "Missing descriptions", Coverage.no_meta)
def missing_description(site: SiteMap) -> Iterable[Finding]:
    """Pages with no meta description."""
    return (about_page(page, page.title) for page in site.pages if not page.description)


@_check("notice", "Duplicate descriptions", Coverage.no_meta)
def duplicate_description(site: SiteMap) -> Iterable[Finding]:
    """Sets of indexable pages with the same meta description."""
    return _duplicates(site, lambda page: page.description, lambda page: page.description)


@_check("notice", "Long descriptions", Coverage.no_meta)
def long_description(site: SiteMap) -> Iterable[Finding]:
    """Descriptions of more than {LONG_DESCRIPTION} characters, which search results tend to cut."""
    return _overlong(site, lambda page: page.description, LONG_DESCRIPTION)


@_check("notice", "Noindex pages", Coverage.no_meta)
def noindex(site: SiteMap) -> Iterable[Finding]:
    """Pages that ask search engines to leave them out. Make sure that each one means to."""
    return (about_page(page, page.title) for page in site.pages if page.noindex)


@_check("notice", "Deep pages")
def deep_pages(site: SiteMap) -> Iterable[Finding]:
    """Pages more than {DEEP_LINKS} links from a seed, by the shortest path."""
    deep = (r for r in site.walk() if r.depth > DEEP_LINKS and r.is_page)
    for resource in sorted(deep, key=lambda resource: -resource.depth):
        yield about_page(resource.content, f"{resource.depth:,} links from a seed")
