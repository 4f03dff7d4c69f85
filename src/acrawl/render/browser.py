"""A client's Chromium: finding it, starting it on first need, and pooling its tabs."""

from __future__ import annotations

import asyncio
import importlib
import os
import re
import shutil
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from acrawl.base.errors import InputError, OptionError, needs_extra

if TYPE_CHECKING:
    from playwright.async_api import Browser as Chromium

    from acrawl.net.messages import SiteSession
    from acrawl.render.tab import Tab

T = TypeVar("T")

MAX_TABS = 8
#: How long to wait for a tab to close, in seconds.
CLOSE_TIMEOUT = 5.0

PROGRAMS = (
    # The headless shell has no windows to keep up, and so takes far less CPU for a page.
    *("chromium-headless-shell", "chrome-headless-shell"),
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
)
_UNWANTED_FEATURES = (
    # Work for each page that nobody sees: the address bar, a spare process, a new frame.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "InitialWebUI"),
    *("PreloadTopChromeWebUI", "SpareRendererForSitePerProcess", "RenderDocument"),
    # This list replaces Playwright's, of which these matter here.
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "AvoidCorsURLLoaderRestartOnRedirect"),
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding"),
    *("MediaRouter", "OptimizationHints", "NetworkTimeServiceQuerying", "AimEnabled"),
    *("PreconnectToSearch", "LensOverlay"),
)
LEAN_FLAGS = (
    f"--disable-features={','.join(_UNWANTED_FEATURES)}",
    "--blink-settings=imagesEnabled=false",
    "--disable-gpu",
)
FLAGS = (
    *LEAN_FLAGS,
    # No name and no address resolves, so a request that is not intercepted goes nowhere.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-quic",
    # WebRTC's UDP does not ask the resolver. Chromium and its headless shell each have a spelling.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--block-new-web-contents",
    "--js-flags=--max-old-space-size=1024",
)
NO_BROWSER = (
    "Rendering needs Chromium, and none is on PATH. Install it (apt install chromium, or "
    "playwright install chromium), or name one with --browser."
)


def find_program(named: Path | None) -> str | None:
    """The path of Chromium. None means the one from `playwright install`, if that exists."""
    with needs_extra("render"):
        importlib.import_module("playwright")
    if named is None:
        return next(filter(None, map(shutil.which, PROGRAMS)), None)
    if program := shutil.which(named):
        return program
    raise OptionError("browser", f"{named} is not a program that can be run")


class Browser:
    def __init__(self, program: str | None) -> None:
        self._program = program
        self._starting = asyncio.Lock()
        self._chromium: Chromium | None = None
        self._running = AsyncExitStack()
        self._tab_slots = asyncio.Semaphore(MAX_TABS)
        #: Each idle tab to the crawl that last used it, the longest idle first.
        self._idle: dict[Tab, object] = {}
        self._in_use = 0
        self._shielded: set[asyncio.Task[Any]] = set()

    @property
    def is_running(self) -> bool:
        return self._chromium is not None

    async def start(self) -> Chromium:
        """The running browser. Raises InputError if it does not start."""
        return await self._shield(self._start())

    async def _shield(self, work: Coroutine[Any, Any, T]) -> T:
        """A caller that is cancelled must not leave a process half started or half closed."""
        self._shielded.add(task := asyncio.create_task(work))
        task.add_done_callback(self._shielded.discard)
        return await asyncio.shield(task)

    async def _start(self) -> Chromium:
        async with self._starting:
            if not (self._chromium and self._chromium.is_connected()):
                await self._stop()
                self._chromium = await self._launch()
            return self._chromium

    async def _launch(self) -> Chromium:
        api = await asyncio.to_thread(importlib.import_module, "playwright.async_api")
        playwright = await self._running.enter_async_context(api.async_playwright())
        program = self._program or playwright.chromium.executable_path
        if not os.path.exists(program):
            raise InputError(NO_BROWSER)
        try:
            chromium: Chromium = await playwright.chromium.launch(
                executable_path=program,
                args=FLAGS,
                # The sandbox cannot start as root.
                chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
                handle_sigint=False,
                timeout=60_000,
            )
        except api.Error as error:
            raise InputError(f"{program} did not start: {_cause(error.message)}") from None
        return chromium

    @asynccontextmanager
    async def tab(self, crawl: object, site: SiteSession, user_agent: str) -> AsyncIterator[Tab]:
        """A tab that has shown no other site. It is kept for the next page, unless it fails."""
        async with self._tab_slots:
            self._in_use += 1
            tab = None
            try:
                tab = self._take_idle(site) or await self._open(site, user_agent)
                yield tab
            finally:
                self._in_use -= 1
                if tab and tab.is_reusable:
                    self._idle[tab] = crawl
                elif tab:
                    await self._close_tabs([tab])

    def _take_idle(self, site: SiteSession) -> Tab | None:
        if tab := next((tab for tab in self._idle if tab.is_reusable and tab.site is site), None):
            del self._idle[tab]
        return tab

    async def _open(self, site: SiteSession, user_agent: str) -> Tab:
        chromium = await self.start()
        from acrawl.render.tab import Tab

        if self._idle and len(self._idle) + self._in_use > MAX_TABS:
            await self._close_tabs([next(iter(self._idle))])
        return await Tab.open(chromium, site, user_agent)

    async def close_tabs(self, crawl: object) -> None:
        await self._close_tabs([tab for tab, user in self._idle.items() if user is crawl])

    async def _close_tabs(self, tabs: list[Tab]) -> None:
        for tab in tabs:
            self._idle.pop(tab, None)
        await self._shield(_close_all(tabs))

    async def _stop(self) -> None:
        """Playwright's driver takes the browser with it, also when this process is killed."""
        self._idle.clear()
        self._chromium = None
        with suppress(Exception):  # the driver may be dead already
            await self._running.aclose()

    async def close(self) -> None:
        await asyncio.gather(*self._shielded, return_exceptions=True)
        await self._stop()


async def _close_all(tabs: list[Tab]) -> None:
    # Closing a crashed tab raises an error, which does not matter.
    closings = (asyncio.wait_for(tab.close(), CLOSE_TIMEOUT) for tab in tabs)
    await asyncio.gather(*closings, return_exceptions=True)


def _cause(message: str) -> str:
    """The line of Playwright's long launch error that names the cause."""
    if re.search(r"sandboxing failed|No usable sandbox", message):
        return "it has no usable sandbox here. On Debian: apt install chromium-sandbox"
    if errors := re.findall(r"\[err\] (.+)", message):
        return str(errors[-1])
    first = message.partition("\n")[0].removeprefix("BrowserType.launch: ")
    return "it ended at once." if "has been closed" in first else first


class Browsers:
    """The browser of each program that a client's crawls name."""

    def __init__(self) -> None:
        self._by_program: dict[str | None, Browser] = {}

    def of(self, program: str | None) -> Browser:
        return self._by_program.setdefault(program, Browser(program))

    @property
    def pids(self) -> list[int]:
        """The process ids of Playwright's drivers and of their browsers."""
        if not any(browser.is_running for browser in self._by_program.values()):
            return []
        import psutil

        found = []
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if "run-driver" in child.cmdline():
                    found += [child, *child.children(recursive=True)]
        return [process.pid for process in found]

    async def close(self) -> None:
        for browser in self._by_program.values():
            await browser.close()
