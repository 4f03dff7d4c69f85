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
from acrawl.render.cookies import Cookies

Event = dict[str, Any]
EVENTS = (
    "Fetch.requestPaused",
    "Network.requestWillBeSent",
    "Network.loadingFinished",
    "Network.loadingFailed",
)


class ScriptError(Exception):
    """The page has broken what the functions of page.js stand on."""


@cache
def _script() -> str:
    return files("acrawl.render").joinpath("page.js").read_text("utf-8")


class Tab:
    def __init__(self, context: BrowserContext, session: CDPSession, site: SiteSession) -> None:
        self.site = site
        self.cookies = Cookies(site.jar)
        self.frame = ""
        #: How many pages it has shown.
        self.uses = 0
        #: False from the start of a page until its good end.
        self.is_free = True
        self.gone: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        #: Who hears each of the events.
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
            page.on("crash", tab._note_gone)
            page.on("close", tab._note_gone)
            await tab._intercept()
        except BaseException:
            await context.close()
            raise
        return tab

    async def _intercept(self) -> None:
        for name in EVENTS:
            self._session.on(name, partial(self._tell, name))
        tree, *_ = await asyncio.gather(
            self.send("Page.getFrameTree"),
            self.send("Network.enable", maxTotalBufferSize=0, maxResourceBufferSize=0),
            self.send("Fetch.enable"),
        )
        self.frame = tree["frameTree"]["frame"]["id"]

    def _tell(self, name: str, event: Event) -> None:
        if listener := self.listeners.get(name):
            listener(event)

    def _note_gone(self, _: object) -> None:
        if not self.gone.done():
            self.gone.set_result(None)

    @property
    def is_sound(self) -> bool:
        return self.is_free and not self.gone.done()

    async def send(self, method: str, **params: Any) -> Event:
        return await self._session.send(method, params)

    async def call(self, function: str, *arguments: object) -> Any:
        """What a function of page.js gives."""
        code = f"__acrawl.{function}(...{msgspec.json.encode(arguments).decode()})"
        answer = await self.send(
            "Runtime.evaluate", expression=code, awaitPromise=True, returnByValue=True
        )
        if "exceptionDetails" in answer:
            raise ScriptError(answer["result"].get("description", ""))
        return answer["result"].get("value")

    async def close(self) -> None:
        await self._context.close()
