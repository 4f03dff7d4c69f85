"""One crawl's rendering: which pages get a tab, and when."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from typing import Any
from weakref import WeakValueDictionary

import msgspec
from multidict import CIMultiDict, CIMultiDictProxy
from selectolax.lexbor import SelectolaxError

from acrawl.base import lines
from acrawl.base.errors import InputError, OptionError
from acrawl.base.parser import parse_html
from acrawl.base.wording import clipped
from acrawl.extract import Extracted
from acrawl.net import bodies
from acrawl.net.messages import PageRequest, Request, Response
from acrawl.render.browser import TABS, Browsers, find_program
from acrawl.render.network import Network, Traffic
from acrawl.render.result import Rendered
from acrawl.scheduling.scheduler import Crew, HostState

#: A host whose requests wait long for their turn leaves tabs to the others.
TABS_PER_HOST = TABS // 2
#: A host is asked for no new page while so many of its pages wait for a tab or are in one.
MAX_BACKLOG = 4 * TABS_PER_HOST
#: Stands for a script's navigation, as it does for Chromium's own redirects.
SCRIPT_REDIRECT = 307


class Renderer:
    def __init__(
        self,
        browsers: Browsers,
        network: Network,
        redirect: Callable[[PageRequest, Response], None],
    ) -> None:
        """Raises InputError if Playwright or a named browser is missing."""
        self._config = config = network.config
        _check_selector(config.wait_for)
        self._program = find_program(config.browser)
        self._browser = browsers.of(self._program)
        self._network = network
        self._redirect = redirect
        self._backlog: Counter[str] = Counter()
        self._retrying = asyncio.Lock()
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def open(self, stack: AsyncExitStack) -> None:
        """Raises InputError if there is no browser, or one that is sure to be needed fails."""
        stack.push_async_callback(self._browser.close_tabs, self)
        if self._config.render == "always" or self._program is None:
            await self._browser.start()

    def wants(self, response: Response, found: Extracted) -> bool:
        if self._config.render == "auto":
            return found.needs_js and _may_run_scripts(response)
        is_html = bool(found.content) and not bodies.is_text(response.content_type)
        return is_html and _may_run_scripts(response)

    async def render(self, visit: PageRequest, response: Response) -> Rendered:
        self._backlog[visit.host] += 1
        async with self._shares.setdefault(visit.host, asyncio.Semaphore(TABS_PER_HOST)):
            rendered = await self._show(visit, response)
            if rendered.may_retry:
                # One at a time, so that a page that kills the browser fails no other twice.
                async with self._retrying:
                    rendered = await self._show(visit, response)
        self._backlog -= Counter([visit.host])
        self._network.scheduler.wake(visit.host)
        return rendered

    @property
    def is_behind(self) -> bool:
        return self._backlog.total() > TABS

    def is_backed_up(self, host: str) -> bool:
        return self._backlog[host] >= MAX_BACKLOG

    async def _show(self, visit: PageRequest, response: Response) -> Rendered:
        try:
            async with self._browser.tab(self, visit.site, self._config.user_agent) as tab:
                from acrawl.render.page_load import PageLoad

                traffic = Traffic(self._network, visit.site)
                return await PageLoad(tab, visit.target, response, traffic, self._config).run()
        except InputError as error:
            self._network.stats.warn(str(error))
            return Rendered(problem=str(error))
        except Exception as error:  # a dead driver raises a bare Exception
            return Rendered(
                problem=f"The browser could not read the page: {_first_line(error)}", may_retry=True
            )

    def follow(self, visit: PageRequest, response: Response, url: str) -> None:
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


class RenderingCrew:
    """Keeps one host's pages from filling the room that all hosts share."""

    def __init__(self, crew: Crew, renderer: Renderer) -> None:
        self._crew = crew
        self._renderer = renderer

    def work(self) -> Coroutine[Any, Any, None]:
        return self._crew.work()

    def find_more(self, host: str) -> bool:
        return self._crew.find_more(host)

    def next_request(self, lane: HostState) -> Request | None:
        has_errand = any(not errand.done.cancelled() for errand in lane.errands)
        if not has_errand and self._renderer.is_backed_up(lane.host):
            return None
        return self._crew.next_request(lane)


def _may_run_scripts(response: Response) -> bool:
    policy = ";".join(response.headers.getall("Content-Security-Policy", ()))
    return not re.search(r"(?:^|[;,])\s*sandbox\b(?![^;,]*allow-scripts)", policy, re.IGNORECASE)


def _first_line(error: Exception) -> str:
    """Playwright's messages go on with a log, and a page's can be anything."""
    return clipped(str(error).partition("\n")[0].encode("utf-8", "replace").decode(), 200)


def _check_selector(selector: str | None) -> None:
    try:
        if selector is not None:
            parse_html("").css(selector)
    except SelectolaxError:
        raise OptionError("wait_for", f"{selector!r} is not a CSS selector") from None
