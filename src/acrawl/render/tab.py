"""A tab with a process and storage of its own, driven over the DevTools protocol.

Playwright's own routing is not used: it sends the request after a redirect to the real network, and
lifts the same-origin policy for what it fulfils.
"""

import asyncio
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib.resources import files
from typing import Any, Self

import msgspec
from playwright.async_api import Browser, BrowserContext, CDPSession

from acrawl.net.messages import SiteSession
from acrawl.render.cookies import CookieSync

Event = dict[str, Any]
EVENTS = (
    "Fetch.requestPaused",
    "Network.requestWillBeSent",
    "Network.loadingFinished",
    "Network.loadingFailed",
)


class ScriptError(Exception):
    """A function of page.js threw, as when the page has overwritten a built-in that it needs."""


@cache
def _script() -> str:
    folder = files("acrawl.render")
    code = "\n".join((folder / name).read_text("utf-8") for name in ("scrolling.js", "page.js"))
    return f"(() => {{\n{code}\n}})();"


class Tab:
    def __init__(self, context: BrowserContext, session: CDPSession, site: SiteSession) -> None:
        self.site = site
        self.cookies = CookieSync(site.jar)
        self.main_frame_id = ""
        #: How many pages it has loaded.
        self.pages_loaded = 0
        #: False while it has a page, and for good once a page has failed in it.
        self.is_free = True
        #: Done once the tab has crashed or closed.
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        #: The current page's handler for each of `EVENTS`.
        self.listeners: Mapping[str, Callable[[Event], None]] = {}
        self._context = context
        self._session = session

    @classmethod
    async def open(cls, chromium: Browser, site: SiteSession, user_agent: str) -> Self:
        context = await chromium.new_context(
            user_agent=user_agent,
            viewport={"width": 1280, "height": 1600},
            service_workers="block",
            accept_downloads=False,
            reduced_motion="reduce",
        )
        try:
            await context.add_init_script(_script())
            page = await context.new_page()
            tab = cls(context, await context.new_cdp_session(page), site)
            page.on("crash", tab._on_closed)
            page.on("close", tab._on_closed)
            await tab._intercept()
        except BaseException:
            await context.close()
            raise
        return tab

    async def _intercept(self) -> None:
        for name in EVENTS:
            self._session.on(name, partial(self._dispatch, name))
        tree, *_ = await asyncio.gather(
            self.send("Page.getFrameTree"),
            self.send("Network.enable", maxTotalBufferSize=0, maxResourceBufferSize=0),
            self.send("Fetch.enable"),
        )
        self.main_frame_id = tree["frameTree"]["frame"]["id"]

    def _dispatch(self, name: str, event: Event) -> None:
        if listener := self.listeners.get(name):
            listener(event)

    def _on_closed(self, _: object) -> None:
        if not self.closed.done():
            self.closed.set_result(None)

    @property
    def is_reusable(self) -> bool:
        return self.is_free and not self.closed.done()

    async def send(self, method: str, **params: Any) -> Event:
        return await self._session.send(method, params)

    async def call(self, function: str, *arguments: object) -> Any:
        """Call a function of page.js in the page, and return its result."""
        code = f"__acrawl.{function}(...{msgspec.json.encode(arguments).decode()})"
        answer = await self.send(
            "Runtime.evaluate", expression=code, awaitPromise=True, returnByValue=True
        )
        if "exceptionDetails" in answer:
            raise ScriptError(answer["result"].get("description", ""))
        return answer["result"].get("value")

    async def close(self) -> None:
        await self._context.close()
