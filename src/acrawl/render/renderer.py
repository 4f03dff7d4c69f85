"""One crawl's rendering: which pages get a tab, and when."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from weakref import WeakValueDictionary

import msgspec
from multidict import CIMultiDict, CIMultiDictProxy
from selectolax.lexbor import SelectolaxError

from acrawl import bodies, lines
from acrawl.document import parse_html
from acrawl.errors import InputError, OptionError
from acrawl.extract import Extracted
from acrawl.render.browser import TABS, Browsers, find_program
from acrawl.render.network import Network, Traffic
from acrawl.render.result import Rendered
from acrawl.visits import Response, Visit
from acrawl.wording import clipped

#: A host whose requests wait long for their turn leaves tabs to the others.
TABS_PER_HOST = TABS // 2
#: Stands for a script's navigation, as it does for Chromium's own redirects.
SCRIPT_REDIRECT = 307


class Renderer:
    def __init__(
        self, browsers: Browsers, network: Network, redirect: Callable[[Visit, Response], None]
    ) -> None:
        """Raises InputError if Playwright or a named browser is missing."""
        self._config = config = network.config
        _check_selector(config.wait_for)
        self._program = find_program(config.browser)
        self._browser = browsers.of(self._program)
        self._network = network
        self._redirect = redirect
        self._pages = 0
        self._retrying = asyncio.Lock()
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def open(self, stack: AsyncExitStack) -> None:
        """Raises InputError if there is no browser, or one that is sure to be needed fails."""
        stack.push_async_callback(self._browser.close_tabs, self)
        if self._config.render == "always" or self._program is None:
            await self._browser.start()

    def wants(self, response: Response, found: Extracted) -> bool:
        if self._config.render == "auto":
            return found.needs_js
        return bool(found.content) and not bodies.is_text(response.content_type)

    async def render(self, visit: Visit, response: Response) -> Rendered:
        self._pages += 1
        async with self._shares.setdefault(visit.host, asyncio.Semaphore(TABS_PER_HOST)):
            rendered = await self._show(visit, response)
            if rendered.may_retry:
                # One at a time, so that a page that kills the browser fails no other twice.
                async with self._retrying:
                    rendered = await self._show(visit, response)
        self._pages -= 1
        return rendered

    @property
    def is_behind(self) -> bool:
        return self._pages > TABS

    async def _show(self, visit: Visit, response: Response) -> Rendered:
        try:
            async with self._browser.tab(self, visit.site, self._config.user_agent) as tab:
                from acrawl.render.showing import Showing

                traffic = Traffic(self._network, visit.site)
                return await Showing(tab, visit.target, response, traffic, self._config).run()
        except InputError as error:
            self._network.stats.warn(str(error))
            return Rendered(problem=str(error))
        except Exception as error:  # a dead driver raises a bare Exception
            return Rendered(problem=f"The browser failed: {_first_line(error)}", may_retry=True)

    def follow(self, visit: Visit, response: Response, url: str) -> None:
        """Treat a script's navigation as the server's redirect."""
        response.status, response.body = SCRIPT_REDIRECT, None
        response.headers = CIMultiDictProxy(CIMultiDict(Location=url))
        self._redirect(visit, response)

    def finished(self, found: Extracted, problem: str | None) -> Extracted:
        """A page that failed keeps what it gave. Scripts have had their chance on either."""
        if found.needs_js:
            found.content = lines.encode(msgspec.json.decode(found.content) | {"needs_js": False})
            found.needs_js = False
        if problem:
            found.error, found.detail = "render", problem
        return found


def _first_line(error: Exception) -> str:
    """Playwright's messages go on with a log, and a page's can be anything."""
    return clipped(str(error).partition("\n")[0].encode("utf-8", "replace").decode(), 200)


def _check_selector(selector: str | None) -> None:
    try:
        if selector is not None:
            parse_html("").css(selector)
    except SelectolaxError:
        raise OptionError("wait_for", f"{selector!r} is not a CSS selector") from None
