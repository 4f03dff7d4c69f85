"""A site's URLs, without reading every page: from its sitemaps, and from the links seen so far."""

import asyncio
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from acrawl.apps.service.firecrawl.documents import refusal
from acrawl.base import urls
from acrawl.base.page import Page
from acrawl.client import Client

Link = dict[str, str]

#: Seconds for a site's sitemaps and for its links, where there is no timeout.
SITEMAP_SECONDS, LINK_SECONDS = 60, 10
#: The options that bear on which URLs are found.
_REACH = ("scope", "exclude", "headers", "robots", "rate")
_FOLLOW_NO_LINK: dict[str, Any] = {"*": lambda *_: {"follow": []}}


class Listing:
    """It hears of each URL in scope by standing in for the crawl's `include` patterns."""

    def __init__(
        self, client: Client, seed: str, options: Mapping[str, Any], limit: int, keeps_queries: bool
    ) -> None:
        self.links: dict[str, Link] = {}
        self.warnings: list[str] = []
        #: Whether a limit of time or pages ended the search before the site did.
        self.is_partial = False
        self._client = client
        self._seed = seed
        self._options = {name: options[name] for name in _REACH if name in options}
        self._is_wanted = urls.matcher(options.get("include") or [bool])
        self._limit = limit
        self._keeps_queries = keeps_queries
        #: The seed's record, or that of where it has moved to.
        self._first: Page | None = None
        # Until the seed has answered, it holds the first place in the list.
        self._seed_link = self._add(urls.without_login(urls.seed_url(seed) or seed))

    @property
    def _is_full(self) -> bool:
        return len(self.links) >= self._limit

    async def fill(self, sitemap: str, timeout: float | None = None) -> None:
        """`sitemap` is include, skip or only. Raises `RefusalError` if the site gives nothing."""
        started = time.monotonic()
        if sitemap != "skip":
            await self._crawl(
                timeout or SITEMAP_SECONDS, sitemap_xml=True, handlers=_FOLLOW_NO_LINK
            )
        is_unreachable = self._first is not None and self._first.status is None
        if sitemap != "only" and not (is_unreachable or (self._first and self._is_full)):
            left = started + timeout - time.monotonic() if timeout else LINK_SECONDS
            await self._crawl(left, sitemap_xml=False)
        if self._first and not self.links:
            raise refusal(self._first)

    async def _crawl(self, seconds: float, sitemap_xml: bool, **options: Any) -> None:
        def include(url: str) -> bool:
            if self._is_wanted(url):
                self._add(url)
            if self._is_full and not timer.expired():
                timer.reschedule(0)
            return not sitemap_xml

        options |= {"sitemap_xml": sitemap_xml, "include": include, "extract": (), "omit": "text"}
        crawl = self._client.crawl(self._seed, reseed=True, **self._options, **options)
        timer = asyncio.timeout(seconds)
        with suppress(TimeoutError):
            async with timer, crawl:
                async for page in crawl:
                    self._describe(page)
        self.warnings += crawl.stats.warnings
        is_cut = timer.expired() or crawl.stats.left_out["max_pages"] > 0
        self.is_partial |= is_cut and not self._is_full

    def _add(self, url: str) -> Link:
        url = url if self._keeps_queries else url.partition("?")[0]
        return (
            self.links.get(url, {}) if self._is_full else self.links.setdefault(url, {"url": url})
        )

    def _describe(self, page: Page) -> None:
        if page.source == "seed":
            self._first = page
            if not page.ok or page.final_url != self._seed_link["url"]:
                self.links.pop(self._seed_link["url"], None)
        if page.redirects or page.status in (404, 410) or page.skipped == "not_html":
            self.links.pop(page.url, None)
        if page.ok:
            link = self._add(page.final_url)
            for key, text in (("title", page.title), ("description", page.description)):
                if text:
                    link.setdefault(key, text)

    def ranked(self, search: str) -> list[Link]:
        """The links that have some of the words, those with most first; without words, all."""
        words = set(re.findall(r"\w+", search.casefold()))
        if not words:
            return list(self.links.values())
        scored = [(_score(link, words), link) for link in self.links.values()]
        return [link for score, link in sorted(scored, key=lambda pair: -pair[0]) if score]


def _score(link: Link, words: set[str]) -> int:
    text = " ".join({**link, "url": unquote(urls.path_of(link["url"]))}.values()).casefold()
    return sum(word in text for word in words)
