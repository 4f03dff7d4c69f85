"""`acrawl mcp`."""

import os
import signal

import click

from acrawl.apps.cli.hosting import NOT_FOR_OPERATORS, operator_policy
from acrawl.apps.cli.options import CrawlCommand
from acrawl.apps.cli.terminal import run_async
from acrawl.base.config import Config
from acrawl.base.errors import needs_extra


@click.command(
    "mcp",
    cls=CrawlCommand,
    without=(*NOT_FOR_OPERATORS, "Model", "extract", "omit"),
    defaults={"allow_private": False, "max_pages": 1000},
)
def command(config: Config) -> None:
    """Run an MCP server on stdio. Its tools are fetch, crawl and sitemap.

    The options below are each call's defaults, and its numbers are the most that a call may ask
    for.
    """
    with needs_extra("mcp"):
        from acrawl.apps.mcp.server import serve

    async def serve_until_signal() -> None:
        # The SDK reads stdin in a thread that cannot be cancelled, and there is nothing to save.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: os._exit(130))
        await serve(operator_policy(config, "max_pages", "rate"))

    run_async(serve_until_signal())
