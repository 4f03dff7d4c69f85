"""More pages for a host whose links have run out: those of its sitemaps and an earlier crawl."""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.lines import FetchInfo
from acrawl.base.stats import Stats
from acrawl.base.tasks import Tasks
from acrawl.frontier.frontier import Frontier
from acrawl.inputs import sitemap_xml
from acrawl.net.messages import Provenance, Seed
from acrawl.scheduling.errands import Errands
from acrawl.scheduling.gate import Gate

if TYPE_CHECKING:
    from acrawl.storage.previous import PreviousCrawl

#: An index may list indexes, so many deep; a host may have so many sitemaps.
MAX_NESTING = 5
MAX_SITEMAPS = 50_000
_BATCH = 2000


@dataclass(slots=True)
class _Home:
    """What is left to read for a host."""

    seed: Seed
    #: Where its pages answered from, until its robots.txt has been searched for sitemaps.
    origin: str | None = None
    sitemaps: deque[tuple[str, int]] | None = None
    listed: int = 0


@dataclass
class Discovery:
    config: Config
    frontier: Frontier
    gate: Gate
    errands: Errands
    stats: Stats
    tasks: Tasks
    earlier: "PreviousCrawl | None"
    _homes: dict[str, _Home] = field(default_factory=dict)
    _searched: set[str] = field(default_factory=set)
    _listed: set[str] = field(default_factory=set)

    def note(self, info: FetchInfo, host: str, seed: Seed) -> None:
        """Take in a line, new or resumed."""
        if info.source == "check" or (host in self._searched and info.source != "seed"):
            return
        config = self.config
        if config.max_depth == 0:
            return
        home = self._homes.get(host) or self._homes.setdefault(host, _Home(seed))
        if info.source == "seed" and _may_be_sitemap(info):
            self._list(home, info.final_url, 0)
        if host not in self._searched and info.status and info.redirect_to is None:
            self._searched.add(host)
            if config.sitemap_xml and config.max_depth is None:
                home.origin = urls.origin_of(info.final_url)

    def find_more(self, host: str) -> bool:
        """Start on whatever is next for this host. False if nothing is."""
        home = self._homes.get(host)
        if home is None:
            return False
        has_old = self.earlier is not None and self.earlier.has_urls(host)
        if (has_old or home.origin or home.sitemaps) and not self.frontier.lacks_room(host):
            self.frontier.queues.hold(host)
            self.tasks.start(self._next_step(host, home))
            return True
        del self._homes[host]
        return False

    async def _next_step(self, host: str, home: _Home) -> None:
        # One sitemap at a time, so that a page limit stops the reading too.
        if home.sitemaps:
            await self._read(home, *home.sitemaps.popleft())
        elif home.origin:
            origin, home.origin = home.origin, None
            await self._search(home, origin)
        elif self.earlier:
            self._revisit(host, home.seed, self.earlier)
        self.frontier.queues.finish(host)

    def _revisit(self, host: str, seed: Seed, earlier: "PreviousCrawl") -> None:
        for url, source, depth, parent in earlier.take_urls(host):
            self.frontier.offer([url], Provenance(_seed_for(url, seed), source, depth, parent))
        # Nothing may link to these hosts any more.
        for other in filter(seed.scope.admits_host, earlier.take_neighbours(host)):
            self._homes.setdefault(other, _Home(seed))
            self.frontier.queues.wake(other)

    async def _search(self, home: _Home, origin: str) -> None:
        site = home.seed.site
        rules = await self.gate.read_rules(origin, site)
        named = [url for href in rules.sitemaps if (url := urls.resolve(origin + "/", href))]
        if not named and await self.gate.allows(origin + "/sitemap.xml", site):
            named = [origin + "/sitemap.xml"]
        for url in named:
            self._list(home, url, 0)

    def _list(self, home: _Home, url: str, nesting: int) -> None:
        # Hosts may share a sitemap, and each takes its own URLs from it.
        key = f"{home.seed.site.host} {url}"
        if len(url) > self.config.max_url_length:
            return
        if key not in self._listed and nesting <= MAX_NESTING and home.listed < MAX_SITEMAPS:
            self._listed.add(key)
            home.listed += 1
            home.sitemaps = home.sitemaps or deque()
            home.sitemaps.append((url, nesting))

    async def _read(self, home: _Home, url: str, nesting: int) -> None:
        response = await self.errands.get(url, home.seed.site, sitemap_xml.MAX_SIZE)
        if response.error or response.body is None:
            if not (response.status and url.endswith("/sitemap.xml")):
                why = response.detail or "Its redirects lead nowhere."
                self.stats.warn(f"The sitemap {url} could not be read. {why}")
            return
        listing = await asyncio.to_thread(sitemap_xml.read_sitemap, response.body, url)
        if listing.problem:
            self.stats.warn(f"The sitemap {url} is incomplete. {listing.problem}")
        for sitemap in listing.sitemaps:
            self._list(home, sitemap, nesting + 1)
        for start in range(0, len(listing.pages), _BATCH):
            self._offer(listing.pages[start : start + _BATCH], home.seed, url)
            await asyncio.sleep(0)

    def _offer(self, pages: list[str], seed: Seed, sitemap: str) -> None:
        if len(seed.site.seeds) == 1:
            self.frontier.offer(pages, Provenance(seed, "sitemap", 1, sitemap))
            return
        for url in pages:
            self.frontier.offer([url], Provenance(_seed_for(url, seed), "sitemap", 1, sitemap))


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
