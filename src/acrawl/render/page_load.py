"""One page in a tab: load it, wait for it to settle, get past a banner, scroll, and read it."""

import asyncio
import time
from codecs import BOM_UTF8
from typing import Any

import msgspec

from acrawl.base.config import Config
from acrawl.net.messages import Response
from acrawl.render.network import Traffic
from acrawl.render.relay import Relay
from acrawl.render.result import Rendered
from acrawl.render.tab import Tab

#: Seconds for which a page that shows something may go on loading.
LOADING = 10.0
#: Seconds after its last request for which a page may stay blank, and may go on changing.
BLANK = 5.0
RESTLESS = 2.5
#: Seconds past the timeout in which the page must let itself be read.
GRACE = 2.0
#: A tab is replaced after so many pages, since its memory only grows.
MAX_USES = 200
_TICK = 0.1


class _Look(msgspec.Struct):
    blank: bool
    #: It has just changed, or a timer of its is about to fire.
    restless: bool


class _Copy(msgspec.Struct):
    html: str
    cookies: str


class PageLoad:
    def __init__(
        self, tab: Tab, url: str, document: Response, traffic: Traffic, config: Config
    ) -> None:
        self._tab = tab
        self._url = url
        self._traffic = traffic
        self._config = config
        self._relay = Relay(tab, url, document, traffic, config.cookies)
        #: Seconds so far, less those spent waiting for a host's turn.
        self._spent = 0.0
        self._has_begun = False

    async def run(self) -> Rendered:
        tab = self._tab
        tab.is_free = False
        work = asyncio.create_task(self._work())
        try:
            await self._keep_time(work, tab.gone, self._relay.left_for)
            return self._outcome(work)
        finally:
            tab.uses += 1
            work.cancel()
            await asyncio.gather(work, self._relay.close(), return_exceptions=True)

    async def _keep_time(self, *ends: "asyncio.Future[Any]") -> None:
        while self._spent < self._config.timeout + GRACE and not any(end.done() for end in ends):
            started = time.monotonic()
            await asyncio.wait(ends, timeout=_TICK, return_when=asyncio.FIRST_COMPLETED)
            if not self._traffic.is_queueing:
                self._spent += time.monotonic() - started

    def _outcome(self, work: "asyncio.Task[Rendered]") -> Rendered:
        tab = self._tab
        if self._relay.left_for.done():
            return Rendered(left_for=self._relay.left_for.result())
        if work.done() and not work.exception():
            tab.is_free = tab.uses < MAX_USES
            return work.result()
        if tab.gone.done():
            return Rendered(problem="The browser crashed on this page.", may_retry=True)
        if not work.done():
            problem = f"A script kept the page busy for more than {self._config.timeout:g} s."
            # The page before this one can hang the tab as it is unloaded.
            return Rendered(problem=problem, may_retry=tab.uses > 0 and not self._has_begun)
        return work.result()

    async def _work(self) -> Rendered:
        tab, config = self._tab, self._config
        await self._load()
        await asyncio.sleep(min(config.wait, config.timeout - self._spent))
        await self._settle()
        self._relay.is_touched = True
        if await tab.call("dismissBanner"):
            await self._settle()
        await self._scroll()
        is_matched = await self._await_selector()
        copy = msgspec.convert(await tab.call("copy", config.max_size + 1), _Copy)
        self._relay.keep_cookies(self._url, copy.cookies)
        # An idle tab costs nothing.
        await tab.send("Emulation.setScriptExecutionDisabled", value=True)
        html = copy.html.encode("utf-8", "replace")
        late = f"Nothing matched {config.wait_for} within {config.timeout:g} s."
        # The mark outranks whatever encoding the page and its headers declare.
        body = BOM_UTF8 + html[: config.max_size]
        return Rendered(body, len(html) > config.max_size, None if is_matched else late)

    async def _load(self) -> None:
        tab = self._tab
        if not self._config.cookies:
            await tab.send("Network.clearBrowserCookies")
        await self._relay.give_cookies()
        await tab.send("Emulation.setScriptExecutionDisabled", value=False)
        await tab.send("Page.navigate", url=self._url)
        await tab.call("has", "html")  # answered only by a tab that is alive and has the new page
        self._has_begun = True

    async def _scroll(self) -> None:
        for _ in range(self._config.max_scrolls):
            if self._spent >= self._config.timeout or not await self._tab.call("scroll"):
                break
            await self._settle()

    async def _await_selector(self) -> bool:
        if (selector := self._config.wait_for) is None or await self._tab.call("has", selector):
            return True
        while not await self._tab.call("has", selector):
            if self._spent >= self._config.timeout:
                return False
            await asyncio.sleep(_TICK)
        await self._settle()
        return True

    async def _settle(self) -> None:
        relay = self._relay
        began = loaded = self._spent
        while True:
            steps = relay.steps
            look = msgspec.convert(await self._tab.call("look"), _Look)
            if is_loading := relay.is_loading or relay.steps != steps:
                loaded = self._spent
            if look.blank:
                is_unfinished = self._spent - loaded < BLANK
            else:
                is_changing = look.restless and self._spent - loaded < RESTLESS
                is_unfinished = (is_loading or is_changing) and self._spent - began < LOADING
            if self._spent >= self._config.timeout or not is_unfinished:
                relay.stop_waiting()
                return
