"""What the MCP tools do. Each gives one text, which the server hands out a stretch at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any

from msgspec import Meta

from acrawl.apps.remote import SEEDS, URL, Field, Policy, in_json_terms
from acrawl.base.config import Count
from acrawl.base.errors import InputError
from acrawl.base.lines import encode
from acrawl.base.page import Page
from acrawl.base.stats import Stats
from acrawl.base.wording import clipped, counted, fill_rates
from acrawl.client import Client
from acrawl.frontier.admission import REASONS
from acrawl.sitemap import SiteMap

#: Many clients give up on a call after a minute.
DEADLINE = 50
#: Characters of each page's Markdown in a crawl.
PAGE_LENGTH = 20_000

_DEADLINE = Field(
    Annotated[float, Meta(gt=0, le=600)],
    "Seconds after which to answer with what there is.",
    keywords={"default": DEADLINE},
)
_FOR_PAGES = ("full_page", "select", "drop", "reseed")
_FOR_BROWSERS = ("render", "wait_for")
_FOR_SITES = ("max_depth", "scope", "allow_host", "include", "exclude", "sitemap_xml")
_MARKDOWN: dict[str, Any] = {"extract": "markdown", "omit": ("meta", "text")}
_ABOUT_FIELDS = (
    'Give typed items, a JSON line each, in place of Markdown: {"product": {"match": "/shop/*", '
    '"each": ".card", "fields": {"name": "h2", "price": {"css": ".price", "type": "number"}}}}. '
    "match and each are optional. A field takes css, attr, regex, jsonld (Product.brand.name), "
    "all and type (text, number, integer, date, boolean, url, html)."
)
_HINTS = {
    "offsite_redirect": " It was not followed: ask for that URL, or set reseed.",
    "blocked_address": " Whoever runs this server can lift that with --allow-private.",
}

#: Told the pages done, how many there may be in all, and the last URL.
Progress = Callable[[int, int, str], Awaitable[None]]


@dataclass(frozen=True)
class Tool:
    #: Its docstring is what the model reads.
    run: Callable[[dict[str, Any], Progress], Awaitable[str]]
    fields: dict[str, Field]


class Tools:
    def __init__(self, client: Client, policy: Policy) -> None:
        self._client = client
        self._policy = policy
        shared = {"deadline": _DEADLINE, **policy.fields(_FOR_PAGES)}
        if policy.config.render != "never":
            shared |= policy.fields(_FOR_BROWSERS)
        sites = {**policy.fields(_FOR_SITES), **shared}
        fields = {"fields": replace(policy.fields(["fields"])["fields"], help=_ABOUT_FIELDS)}
        depth = Field(Count, "Fold the tree below this depth. By default, what fits 200 lines.")
        self.all = {
            "fetch": Tool(self.fetch, {"url": URL, **shared, **fields}),
            "crawl": Tool(
                self.crawl, {"seeds": SEEDS, "max_pages": self._pages(20), **sites, **fields}
            ),
            "sitemap": Tool(
                self.sitemap, {"url": URL, "max_pages": self._pages(200), "depth": depth, **sites}
            ),
        }

    def _pages(self, default: int) -> Field:
        option = self._policy.fields(["max_pages"])["max_pages"]
        default = min(default, self._policy.config.max_pages or default)
        keywords = {**option.keywords, "default": default}
        return Field(option.type, "Read at most this many URLs.", keywords=keywords)

    async def fetch(self, asked: dict[str, Any], progress: Progress) -> str:
        """Read one web page. Gives its main content as Markdown, without menus and footers."""
        url, deadline = asked.pop("url"), asked.pop("deadline")
        options = self._policy.options(asked)
        page = await self._client.fetch(url, deadline, upgrade_https=True, **_MARKDOWN, **options)
        if not page.ok:
            raise InputError(f"{page.url}: {_problem(page)}")
        return _page_text(page)

    async def crawl(self, asked: dict[str, Any], progress: Progress) -> str:
        """Read a site by following its links. Gives a list of the pages, then each as Markdown."""
        index, texts = [], []

        def add(page: Page) -> None:
            about = clipped(page.title or "", 100) if page.ok else f"[{_problem(page)}]"
            index.append(f"- {page.url} {about}")
            if page.ok:
                texts.append(_start_of(page))

        summary = await self._visit(asked.pop("seeds"), asked, _MARKDOWN, add, progress)
        return "\n\n---\n\n".join(["\n".join([summary, "", *index]), *texts])

    async def sitemap(self, asked: dict[str, Any], progress: Progress) -> str:
        """See how a site is built: a tree of its URLs with their titles, without their content."""
        site, depth = SiteMap(headings=False), asked.pop("depth", None)
        parts = {"omit": ("meta", "text"), "fields": None}
        summary = await self._visit([asked.pop("url")], asked, parts, site.add, progress)
        return f"{summary}\n\n{site.to_bytes('tree', depth).decode()}"

    async def _visit(
        self,
        seeds: list[str],
        asked: dict[str, Any],
        parts: dict[str, Any],
        add: Callable[[Page], object],
        progress: Progress,
    ) -> str:
        """Crawl, and sum up. Raises `InputError` if no page could be read."""
        deadline, first = asked.pop("deadline"), None
        crawl = self._client.crawl(seeds, **parts, **self._policy.options(asked))
        stop = ""
        try:
            async with asyncio.timeout(deadline), crawl:
                done = 0
                async for page in crawl:
                    add(page)
                    first, done = first or page, done + 1
                    await progress(done, asked["max_pages"], page.url)
        except TimeoutError:
            stop = f" Stopped at the deadline of {deadline:g} s."
        if not crawl.stats.read:
            why = f" {first.url}: {_problem(first)}" if first else stop
            raise InputError(f"No page could be read.{why}")
        items = (f"Items: {rates}." for rates in fill_rates(crawl.stats.summary()["items"]))
        notes = [*items, *_left_out(crawl.stats), *map(in_json_terms, crawl.stats.warnings)]
        return "\n".join([f"Read {counted(done, 'URL')}.{stop}", *notes])


def _left_out(stats: Stats) -> Iterator[str]:
    for reason, count in (+stats.left_out).most_common():
        yield f"Left out {counted(count, 'URL')}: {in_json_terms(REASONS[reason])}."


def _problem(page: Page) -> str:
    return clipped(page.detail or "", 500) + _HINTS.get(page.error or page.skipped or "", "")


def _page_text(page: Page) -> str:
    head = [f"URL: {page.final_url}"]
    if page.title:
        head.append(f"Title: {clipped(page.title, 300)}")
    if page.truncated:
        head.append(f"Note: the page was cut at {page.size:,} bytes.")
    if page.detail:
        head.append(f"Note: {page.detail}")
    if page.needs_js:
        head.append("Note: the page looks empty without JavaScript.")
    if "items" not in page.to_dict():
        return "\n".join([*head, "", page.markdown or ""]).rstrip()
    return "\n".join([*head, "", *(encode(item).decode() for item in page.items)]).rstrip()


def _start_of(page: Page) -> str:
    text = _page_text(page)
    if len(text) <= PAGE_LENGTH:
        return text
    return f"{text[:PAGE_LENGTH]}\n\n[For the rest, fetch this URL with offset={PAGE_LENGTH}.]"
