"""One page in a tab: load it, wait for it to settle, get past a banner, scroll, and read it."""

import asyncio
import time
from codecs import BOM_UTF8
from typing import Any

import msgspec

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.net.messages import Response
from acrawl.render.interceptor import Interceptor
from acrawl.render.network import PageNetwork
from acrawl.render.result import Rendered
from acrawl.render.tab import Tab

#: The longest wait for a page that already shows text to settle, in seconds.
MAX_SETTLE_WAIT = 10.0
#: How long to wait after its last request for a page that is blank, or that keeps changing.
MAX_BLANK_WAIT = 5.0
MAX_CHANGING_WAIT = 2.5
#: The seconds after the timeout that are left for taking the snapshot.
GRACE = 2.0
#: A tab is replaced after so many pages, since its memory only grows.
MAX_PAGES_PER_TAB = 200
_POLL_INTERVAL = 0.1


class _PageState(msgspec.Struct, rename="camel"):
    is_blank: bool
    #: The DOM has just changed, or a short timer is pending.
    is_changing: bool


class _Snapshot(msgspec.Struct):
    html: str
    cookies: str


class PageLoad:
    def __init__(
        self, tab: Tab, url: str, document: Response, network: PageNetwork, config: Config
    ) -> None:
        self._tab = tab
        #: The URL with its route, such as `#/care`, and without.
        self._address = url
        self._url = urls.without_fragment(url)
        self._network = network
        self._config = config
        self._interceptor = Interceptor(tab, self._url, document, network, config.cookies)
        #: Seconds so far, less those spent waiting for a host's rate limit.
        self._elapsed = 0.0
        self._has_navigated = False

    async def run(self) -> Rendered:
        tab = self._tab
        tab.is_free = False
        work = asyncio.create_task(self._load_and_read())
        try:
            await self._wait_with_timeout(work, tab.closed, self._interceptor.navigated_to)
            return self._outcome(work)
        finally:
            tab.pages_loaded += 1
            work.cancel()
            await asyncio.gather(work, self._interceptor.close(), return_exceptions=True)

    async def _wait_with_timeout(self, *ends: "asyncio.Future[Any]") -> None:
        while self._elapsed < self._config.timeout + GRACE and not any(end.done() for end in ends):
            started = time.monotonic()
            await asyncio.wait(ends, timeout=_POLL_INTERVAL, return_when=asyncio.FIRST_COMPLETED)
            if not self._network.is_rate_limited:
                self._elapsed += time.monotonic() - started

    def _outcome(self, work: "asyncio.Task[Rendered]") -> Rendered:
        tab = self._tab
        if self._interceptor.navigated_to.done():
            return Rendered(navigated_to=self._interceptor.navigated_to.result())
        if work.done() and not work.exception():
            tab.is_free = tab.pages_loaded < MAX_PAGES_PER_TAB
            return work.result()
        if tab.closed.done():
            return Rendered(problem="The browser crashed on this page.", may_retry=True)
        if not work.done():
            problem = f"A script kept the page busy for more than {self._config.timeout:g} s."
            # The page before this one can hang the tab as it is unloaded.
            may_retry = tab.pages_loaded > 0 and not self._has_navigated
            return Rendered(problem=problem, may_retry=may_retry)
        return work.result()

    async def _load_and_read(self) -> Rendered:
        tab, config = self._tab, self._config
        await self._load()
        await asyncio.sleep(min(config.wait, config.timeout - self._elapsed))
        await self._settle()
        self._interceptor.has_interacted = True
        if await tab.call("dismissBanner"):
            await self._settle()
        has_all_rows = await self._scroll()
        is_matched = await self._wait_for_selector()
        snapshot = msgspec.convert(await tab.call("snapshot", config.max_size + 1), _Snapshot)
        self._interceptor.copy_cookies_to_jar(self._url, snapshot.cookies)
        # So that the tab uses no CPU while it is idle.
        await tab.send("Emulation.setScriptExecutionDisabled", value=True)
        html = snapshot.html.encode("utf-8", "replace")
        no_match = f"Nothing matched {config.wait_for} within {config.timeout:g} s."
        # The byte order mark outranks whatever encoding the page and its headers declare.
        body = BOM_UTF8 + html[: config.max_size]
        is_cut = len(html) > config.max_size or not has_all_rows
        return Rendered(body, is_cut, None if is_matched else no_match)

    async def _load(self) -> None:
        tab = self._tab
        if not self._config.cookies:
            await tab.send("Network.clearBrowserCookies")
        await self._interceptor.copy_cookies_to_tab()
        await tab.send("Emulation.setScriptExecutionDisabled", value=False)
        if self._address != self._url and tab.pages_loaded:
            # A URL that differs from the open page's only in its fragment would load nothing.
            await tab.send("Page.navigate", url="about:blank")
        await tab.send("Page.navigate", url=self._address)
        await tab.call("has", "html")  # answered only by a tab that is alive and has the new page
        self._has_navigated = True

    @property
    def _is_overdue(self) -> bool:
        return self._elapsed >= self._config.timeout

    async def _scroll(self) -> bool:
        """False if the time ran out in a virtual list. scrolling.js explains the steps."""
        tab = self._tab
        for _ in range(self._config.max_scrolls):
            if self._is_overdue or not await tab.call("scroll"):
                break
            await self._settle()
            if await tab.call("rewind"):
                await self._settle()
                await tab.call("findVirtualLists")
            if not await self._read_virtual_lists():
                return False
        return True

    async def _read_virtual_lists(self) -> bool:
        activity = self._interceptor.activity
        while screen := await self._tab.call("stepVirtualLists"):
            if self._is_overdue:
                return False
            if not screen["isDrawn"] or self._interceptor.activity != activity:
                await self._settle()
                activity = self._interceptor.activity
        return True

    async def _wait_for_selector(self) -> bool:
        if (selector := self._config.wait_for) is None or await self._tab.call("has", selector):
            return True
        while not await self._tab.call("has", selector):
            if self._is_overdue:
                return False
            await asyncio.sleep(_POLL_INTERVAL)
        await self._settle()
        return True

    async def _settle(self) -> None:
        interceptor = self._interceptor
        started_at = loaded_at = self._elapsed
        while True:
            activity = interceptor.activity
            state = msgspec.convert(await self._tab.call("observe"), _PageState)
            if is_loading := interceptor.is_loading or interceptor.activity != activity:
                loaded_at = self._elapsed
            if state.is_blank:
                is_unfinished = self._elapsed - loaded_at < MAX_BLANK_WAIT
            else:
                is_changing = state.is_changing and self._elapsed - loaded_at < MAX_CHANGING_WAIT
                has_time = self._elapsed - started_at < MAX_SETTLE_WAIT
                is_unfinished = (is_loading or is_changing) and has_time
            if self._is_overdue or not is_unfinished:
                interceptor.stop_waiting()
                return
