"""Live progress on a terminal."""

import asyncio
import os
import stat
import sys
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Protocol

from acrawl.base.stats import Stats
from acrawl.base.wording import counted

INTERVAL = 0.25
#: The share of a core above which this process itself is the limit.
CPU_BOUND = 0.85


class Watched(Protocol):
    stats: Stats

    @property
    def queued(self) -> int: ...
    @property
    def limited_by(self) -> str: ...
    def sample_memory(self) -> None: ...


@asynccontextmanager
async def watching(crawl: Watched, quiet: bool, uses_stdout: bool = False) -> AsyncIterator[None]:
    is_live = not quiet and sys.stderr.isatty() and not (uses_stdout and _may_be_on_screen())
    task = asyncio.create_task(_show(crawl)) if is_live else None
    try:
        yield
    finally:
        if not quiet:
            crawl.sample_memory()
        if task:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task


def _may_be_on_screen() -> bool:
    """Whether stdout can end up on the terminal, where a live line would be mixed into it."""
    mode = os.fstat(sys.stdout.fileno()).st_mode
    return sys.stdout.isatty() or stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


async def _show(crawl: Watched) -> None:
    await asyncio.sleep(INTERVAL)  # a short crawl is over before rich is imported
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    stats, console = crawl.stats, Console(stderr=True)
    samples = deque([(time.monotonic(), time.process_time(), stats.pages)], maxlen=8)
    limits: deque[str] = deque(maxlen=8)
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        while True:
            await asyncio.sleep(INTERVAL)
            samples.append((time.monotonic(), time.process_time(), stats.pages))
            seconds, cpu, pages = (
                now - then for then, now in zip(samples[0], samples[-1], strict=True)
            )
            limits.append("CPU" if cpu / seconds > CPU_BOUND else crawl.limited_by)
            errors = stats.errors.total()
            line = Text.assemble(
                (counted(stats.resumed + stats.pages, "page"), "bold"),
                f"  {crawl.queued:,} queued  {pages / seconds:,.1f} pages/s  ",
                (counted(errors, "error"), "red" if errors else ""),
                (f"  limited by {max(limits, key=limits.count)}", "dim"),
            )
            live.update(line, refresh=True)
