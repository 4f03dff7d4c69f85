"""More pages for a host whose links have run out: from its sitemaps, and the previous crawl."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.page import FetchInfo
from acrawl.base.stats import MAX_WARNINGS, Stats
from acrawl.base.tasks import Tasks
from acrawl.frontier.frontier import Frontier
from acrawl.inputs import sitemap_xml
from acrawl.net.messages import Provenance, Seed
from acrawl.scheduling.internal import InternalRequests
from acrawl.scheduling.robots import Robots
from acrawl.storage.previous import PreviousCrawl

#: An index may list indexes, so many deep; a host may have so many sitemaps.
MAX_NESTING = 5
MAX_SITEMAPS = 50_000
#: Where a sitemap is sought if robots.txt names none.
USUAL_SITEMAPS = ("/sitemap.xml", "/sitemap_index.xml")
_BATCH = 2000
#: A site need not have a /sitemap.xml. Any other failure may hide one.
_NO_SITEMAP = frozenset((*range(200, 401), 404, 405, 406, 410))


@dataclass(slots=True)
class _Sources:
    """What is left to read for a host."""

    seed: Seed
    #: Where its pages answered from, until its robots.txt has been searched for sitemaps.
    origin: str | None = None
    #: Each sitemap's URL, and how many indexes deep it is.
    sitemaps: deque[tuple[str, int]] | None = None
    sitemap_count: int = 0


@dataclass
class Discovery:
    config: Config
    frontier: Frontier
    robots: Robots
    internal: InternalRequests
    previous: PreviousCrawl | None
    stats: Stats
    tasks: Tasks
    #: Why some sitemaps were not read in full.
    problems: list[str] = field(default_factory=list)
    _sources: dict[str, _Sources] = field(default_factory=dict)
    _hosts_searched: set[str] = field(default_factory=set)
    _sitemaps_seen: set[str] = field(default_factory=set)

    @property
    def reads_sitemaps(self) -> bool:
        return self.config.sitemap_xml and self.config.max_depth is None

    def note(self, info: FetchInfo, host: str, seed: Seed) -> None:
        """Take in a line, new or restored."""
        if self.previous:
            self.previous.note(info)
        if info.source == "check" or (host in self._hosts_searched and info.source != "seed"):
            return
        if self.config.max_depth == 0:
            return
        sources = self._sources.get(host) or self._sources.setdefault(host, _Sources(seed))
        if info.source == "seed" and _may_be_sitemap(info):
            self._add_sitemap(sources, info.final_url, 0)
        if host not in self._hosts_searched and info.status and info.redirect_to is None:
            self._hosts_searched.add(host)
            if self.reads_sitemaps:
                sources.origin = urls.origin_of(info.final_url)

    def before_restore(self, info: FetchInfo) -> None:
        """Revisit a host's old URLs at the very line where the resumed run had come to them.

        Under a depth limit, the links of those pages must not find the rest at another depth.
        """
        if not (self.previous and self.config.max_depth) or info.source not in ("link", "sitemap"):
            return
        host = urls.host_of(info.url)
        sources = self._sources.get(host)
        if sources is None or (sources.sitemaps and info.source == "sitemap"):
            return
        if self.previous.has_urls(host) and not self.frontier.has_seen(info.url):
            self._revisit(host, sources.seed, self.previous)

    def find_more(self, host: str) -> bool:
        """Start reading the host's next source of URLs. False if it has none left."""
        sources = self._sources.get(host)
        if sources is None:
            return False
        has_old = self.previous is not None and self.previous.has_urls(host)
        if (has_old or sources.origin or sources.sitemaps) and not self.frontier.is_full(host):
            self.frontier.keep_open(host)
            self.tasks.start(self._read_next(host, sources))
            return True
        if sources.origin or sources.sitemaps:
            self._note_problem("The page limit came before the end of the sitemaps.")
        del self._sources[host]
        return False

    async def _read_next(self, host: str, sources: _Sources) -> None:
        # One sitemap at a time, so that a page limit stops the reading too.
        if sources.sitemaps:
            await self._read_sitemap(sources, *sources.sitemaps.popleft())
        elif sources.origin:
            origin, sources.origin = sources.origin, None
            await self._find_sitemaps(sources, origin)
        elif self.previous:
            self._revisit(host, sources.seed, self.previous)
        self.frontier.let_close(host)

    def _revisit(self, host: str, seed: Seed, previous: PreviousCrawl) -> None:
        for url, source, depth, parent in previous.take_urls(host):
            self.frontier.add_listed([url], Provenance(_seed_for(url, seed), source, depth, parent))
        # Nothing may link to these hosts any more.
        for other in filter(seed.scope.admits_host, previous.take_neighbours(host)):
            self._sources.setdefault(other, _Sources(seed))
            self.frontier.add_host(other)

    async def _find_sitemaps(self, sources: _Sources, origin: str) -> None:
        site = sources.seed.site
        # Where robots.txt is not obeyed, its failure is no outage.
        rules = await self.robots.read(origin, site, fail_fast=not self.config.robots)
        named = [url for href in rules.sitemaps if (url := urls.resolve(origin + "/", href))]
        for url in named:
            self._add_sitemap(sources, url, 0)
        for url in () if named else (origin + path for path in USUAL_SITEMAPS):
            is_due = await self.robots.allows(url, site) and self._is_new(sources, url, 0)
            if is_due and await self._read_sitemap(sources, url, 0, is_guess=True):
                break

    def _add_sitemap(self, sources: _Sources, url: str, nesting: int) -> None:
        if self._is_new(sources, url, nesting):
            sources.sitemaps = sources.sitemaps or deque()
            sources.sitemaps.append((url, nesting))

    def _is_new(self, sources: _Sources, url: str, nesting: int) -> bool:
        """Count a sitemap as read, unless it has been or is past a limit."""
        # Hosts may share a sitemap, and each takes its own URLs from it.
        key = f"{sources.seed.site.host} {url}"
        if key in self._sitemaps_seen or len(url) > self.config.max_url_length:
            return False
        self._sitemaps_seen.add(key)
        sources.sitemap_count += 1
        return nesting <= MAX_NESTING and sources.sitemap_count <= MAX_SITEMAPS

    async def _read_sitemap(
        self, sources: _Sources, url: str, nesting: int, is_guess: bool = False
    ) -> bool:
        """False if there is no sitemap at this URL."""
        response = await self.internal.fetch(url, sources.seed.site, sitemap_xml.MAX_SIZE)
        if response.error or response.body is None:
            if is_guess and response.status in _NO_SITEMAP:
                return False
            why = response.detail or "Its redirects lead nowhere."
            self._warn(f"The sitemap {url} could not be read. {why}")
            return True
        listing = await asyncio.to_thread(
            sitemap_xml.read_sitemap, response.body, url, routes=self.config.renders
        )
        if listing.problem:
            self._warn(f"The sitemap {url} is incomplete. {listing.problem}")
        for sitemap in listing.sitemaps:
            self._add_sitemap(sources, urls.without_fragment(sitemap), nesting + 1)
        for start in range(0, len(listing.pages), _BATCH):
            self._add_pages(listing.pages[start : start + _BATCH], sources.seed, url)
            await asyncio.sleep(0)
        return bool(listing.pages or listing.sitemaps)

    def _warn(self, problem: str) -> None:
        self.stats.warn(problem)
        self._note_problem(f"{problem} Mend it, or use --no-sitemap-xml.")

    def _note_problem(self, problem: str) -> None:
        if len(self.problems) < MAX_WARNINGS and problem not in self.problems:
            self.problems.append(problem)

    def _add_pages(self, pages: list[str], seed: Seed, sitemap: str) -> None:
        if len(seed.site.seeds) == 1:
            self.frontier.add_listed(pages, Provenance(seed, "sitemap", 1, sitemap))
            return
        for url in pages:
            self.frontier.add_listed([url], Provenance(_seed_for(url, seed), "sitemap", 1, sitemap))


def _seed_for(url: str, usual: Seed) -> Seed:
    """The seed of the site whose folder holds this URL."""
    path = urls.path_of(url).partition("?")[0] + "/"
    folders = (path[: at + 1] for at, character in enumerate(path) if character == "/")
    return next(filter(None, map(usual.site.seeds.get, folders)), usual)


def _may_be_sitemap(info: FetchInfo) -> bool:
    if info.error or info.status != 200 or info.skipped == "duplicate":
        return False
    kind, path = info.content_type or "", urls.path_of(info.final_url).lower()
    if kind.endswith(("/xml", "rss+xml", "atom+xml")) or path.endswith((".xml", ".xml.gz")):
        return True
    return "sitemap" in path and "html" not in kind
