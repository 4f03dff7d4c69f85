"""The stage that completes the `design` part with the stylesheets that a page links."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from weakref import WeakKeyDictionary, WeakValueDictionary, ref

from cachetools import LRUCache

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.content.design import profile
from acrawl.content.design.css import Sheet, parse_sheet
from acrawl.content.design.types import Design
from acrawl.net.messages import Response, SiteSession
from acrawl.pipeline.draft import Draft, text_of
from acrawl.scheduling.internal import InternalRequests
from acrawl.scheduling.robots import Robots

#: Rules that a crawl keeps parsed for a site. Past it, the sheet unused for longest is dropped.
MAX_CACHED_RULES = 150_000


class StylesheetStage:
    def __init__(self, config: Config, robots: Robots, internal: InternalRequests) -> None:
        self._config = config
        self._robots = robots
        self._internal = internal
        self._sheets: WeakKeyDictionary[SiteSession, Stylesheets] = WeakKeyDictionary()

    def wants(self, draft: Draft) -> bool:
        return draft.has_page and bool(draft.record["design"])

    async def run(self, draft: Draft) -> None:
        seed = draft.request.provenance.seed
        if seed.site not in self._sheets:
            self._sheets[seed.site] = Stylesheets(partial(self._fetch, seed.scope, ref(seed.site)))
        draft.record["design"] = await self._sheets[seed.site].complete(draft.record["design"])

    async def _fetch(self, scope: urls.Scope, owner: "ref[SiteSession]", url: str) -> str | None:
        site = owner()
        assert site is not None
        response, elsewhere = await self._request(url, site, scope)
        if elsewhere:
            response, _ = await self._request(elsewhere, _without_secrets(site), None)
        return text_of(response) if response.body and not response.error else None

    async def _request(
        self, url: str, site: SiteSession, scope: urls.Scope | None
    ) -> tuple[Response, str | None]:
        """The response, or else the URL at which the request would leave `scope`."""
        elsewhere = None

        async def is_allowed(url: str) -> bool:
            nonlocal elsewhere
            if scope and not scope.admits_host(urls.host_of(url)):
                elsewhere = url
                return False
            return await self._robots.allows(url, site)

        if not await is_allowed(url):
            return Response(), elsewhere
        limits = self._config.max_size, self._config.max_redirects
        response = await self._internal.fetch(url, site, *limits, is_allowed)
        return response, elsewhere


def _without_secrets(site: SiteSession) -> SiteSession:
    """A session for hosts such as a CDN: the site's address rules, but no cookie or login."""
    stranger = SiteSession(f"http://{site.host}/", allow_private=False, given=False)
    stranger.private = site.private
    return stranger


class Stylesheets:
    """The stylesheets of one site, each fetched and parsed once."""

    def __init__(self, fetch_text: Callable[[str], Awaitable[str | None]]) -> None:
        self._fetch_text = fetch_text
        self._sheets: LRUCache[str, Sheet | None] = LRUCache(MAX_CACHED_RULES, _cost)
        # Locks and not shared tasks: nothing outlives the callers, and one may be cancelled.
        self._loading: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._parsing = asyncio.Lock()  # tokens take a hundred times the memory of their text

    async def complete(self, draft: profile.Draft) -> Design:
        """The record's `design`."""
        tried: set[str] = set()
        sheets: dict[str, Sheet] = {}
        while wanted := profile.untried_sheets(draft, sheets, tried):
            tried.update(wanted)
            found = await asyncio.gather(*map(self._sheet, wanted))
            sheets |= {sheet.url: sheet for sheet in found if sheet}
        return await asyncio.to_thread(profile.finish_design, draft, sheets.values())

    async def _sheet(self, url: str) -> Sheet | None:
        async with self._loading.setdefault(url, asyncio.Lock()):
            if url not in self._sheets:
                self._sheets[url] = await self._load(url)
            return self._sheets[url]

    async def _load(self, url: str) -> Sheet | None:
        if (text := await self._fetch_text(url)) is None:
            return None
        async with self._parsing:
            return await asyncio.to_thread(parse_sheet, text, url)


def _cost(sheet: Sheet | None) -> int:
    return min(2 + (sheet.size + len(sheet.imports) if sheet else 0), MAX_CACHED_RULES)
