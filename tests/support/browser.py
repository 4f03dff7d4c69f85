"""The system's Chromium through Playwright, with its own network traffic switched off."""

import os
import shutil
from contextlib import asynccontextmanager

import pytest

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    # Whatever else it might ask for, no name but loopback's resolves.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--no-proxy-server",
]


def chromium_path():
    """The program, or a skip where it or Playwright is absent."""
    pytest.importorskip("playwright", reason="Playwright is not installed")
    return (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or pytest.skip("Chromium is not installed")
    )


@asynccontextmanager
async def chromium():
    """A Playwright `Browser`."""
    path = chromium_path()
    from playwright.async_api import async_playwright

    # Chromium's sandbox cannot start as root. Playwright passes --no-sandbox unless told.
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(
            executable_path=path, args=FLAGS, chromium_sandbox=not is_root
        ) as browser,
    ):
        yield browser


@asynccontextmanager
async def tab(**context):
    """A page in a new browser. A script error or a console error fails the test."""
    async with chromium() as browser:
        page = await browser.new_page(**context)
        errors = []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        yield page
        assert not errors
