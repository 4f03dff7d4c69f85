"""The stage that runs a page in the browser: which pages get a tab, and when."""

import asyncio
import re
from contextlib import AsyncExitStack
from weakref import WeakValueDictionary

from msgspec.structs import replace
from multidict import CIMultiDict, CIMultiDictProxy

from acrawl.base.errors import InputError
from acrawl.base.wording import clipped
from acrawl.content.html.decoding import encoding_of
from acrawl.content.media_types import reader_of
from acrawl.frontier.frontier import Frontier
from acrawl.net.messages import PageRequest, Response
from acrawl.pipeline.draft import Draft
from acrawl.pipeline.extractor import Extractor
from acrawl.render.browser import MAX_TABS, Browsers, find_program
from acrawl.render.network import Network, PageNetwork
from acrawl.render.result import Rendered

#: So that a host with a low rate limit cannot occupy every tab.
TABS_PER_HOST = MAX_TABS // 2
#: The status recorded for a script's navigation. Chromium uses it for its internal redirects.
SCRIPT_REDIRECT = 307


class RenderStage:
    def __init__(
        self, browsers: Browsers, network: Network, extractor: Extractor, frontier: Frontier
    ) -> None:
        """Raises InputError if Playwright or a named browser is missing."""
        self._config = config = network.config
        self._program = find_program(config.browser)
        self._browser = browsers.of(self._program)
        self._network = network
        self._extractor = extractor
        self._frontier = frontier
        self._backlog = 0
        self._retrying = asyncio.Lock()
        self._host_slots: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def open(self, stack: AsyncExitStack) -> None:
        """Raises InputError if there is no browser, or one that is sure to be needed fails."""
        stack.push_async_callback(self._browser.close_tabs, self)
        if self._config.render == "always" or self._program is None:
            await self._browser.start()

    @property
    def is_behind(self) -> bool:
        return self._backlog > MAX_TABS

    def wants(self, draft: Draft) -> bool:
        if self._config.render == "auto" and not (draft.extracted.needs_js or _has_views(draft)):
            return False
        is_html = draft.has_page and reader_of(draft.response.content_type) == "html"
        return is_html and _may_run_scripts(draft.response)

    async def run(self, draft: Draft) -> None:
        """If rendering fails, the line keeps what was extracted from the plain HTML."""
        request = draft.request
        rendered = await self._render(request, draft.response)
        if rendered.navigated_to:  # a script's navigation is treated as the server's redirect
            # Unlike a server's redirect, it never keeps the old route, which the `#` rules out.
            url, _, fragment = rendered.navigated_to.partition("#")
            headers = CIMultiDictProxy(CIMultiDict(Location=f"{url}#{fragment}"))
            redirect = replace(draft.response, status=SCRIPT_REDIRECT, body=None, headers=headers)
            self._frontier.redirect(request, redirect)
            draft.is_withdrawn = True
            return
        if rendered.body:
            codec = encoding_of(draft.response.body or b"", draft.response.header("Content-Type"))
            draft.response = replace(draft.response, body=rendered.body)
            draft.info.truncated |= rendered.truncated
            draft.fill(await self._extractor.extract(request.address, draft.response, codec))
        if draft.extracted.needs_js:  # its scripts have had their chance
            draft.record["needs_js"] = False
        if rendered.problem:
            draft.info.error, draft.info.detail = "render", rendered.problem

    async def _render(self, request: PageRequest, response: Response) -> Rendered:
        self._backlog += 1
        async with self._host_slots.setdefault(request.host, asyncio.Semaphore(TABS_PER_HOST)):
            rendered = await self._load(request, response)
            if rendered.may_retry:
                # One at a time, so that a page that kills the browser fails no other twice.
                async with self._retrying:
                    rendered = await self._load(request, response)
        self._backlog -= 1
        return rendered

    async def _load(self, request: PageRequest, response: Response) -> Rendered:
        try:
            async with self._browser.tab(self, request.site, self._config.user_agent) as tab:
                from acrawl.render.page_load import PageLoad

                network = PageNetwork(self._network, request.site)
                return await PageLoad(tab, request.address, response, network, self._config).run()
        except InputError as error:
            self._network.stats.warn(str(error))
            return Rendered(problem=str(error))
        except Exception as error:  # a dead driver raises a bare Exception
            return Rendered(
                problem=f"The browser could not read the page: {_first_line(error)}", may_retry=True
            )


def _has_views(draft: Draft) -> bool:
    """Whether the page is asked for with a route like `#/care`, or links to one of its own."""
    own_route = draft.request.target + "#"
    return any(url.startswith(own_route) for url in (draft.request.address, *draft.extracted.links))


def _may_run_scripts(response: Response) -> bool:
    policy = ";".join(response.headers.getall("Content-Security-Policy", ()))
    return not re.search(r"(?:^|[;,])\s*sandbox\b(?![^;,]*allow-scripts)", policy, re.IGNORECASE)


def _first_line(error: Exception) -> str:
    """Playwright appends a call log to its messages, and a page's error can hold any text."""
    return clipped(str(error).partition("\n")[0].encode("utf-8", "replace").decode(), 200)
