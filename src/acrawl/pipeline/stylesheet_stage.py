"""The stage that completes the `design` part with the stylesheets that a page links."""

from functools import partial
from weakref import WeakKeyDictionary, ref

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.content.design.profile import Stylesheets
from acrawl.net.messages import SiteSession
from acrawl.pipeline.draft import Draft, text_of
from acrawl.scheduling.internal import InternalRequests
from acrawl.scheduling.robots import Robots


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

        async def is_allowed(url: str) -> bool:
            return scope.admits_host(urls.host_of(url)) and await self._robots.allows(url, site)

        if not await is_allowed(url):
            return None
        config = self._config
        response = await self._internal.fetch(
            url, site, config.max_size, config.max_redirects, is_allowed
        )
        return text_of(response) if response.body and not response.error else None
