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
    without=(*NOT_FOR_OPERATORS, "extract", "omit"),
    defaults={"allow_private": False, "max_pages": 1000},
)
def command(config: Config) -> None:
    """Run an MCP server on stdio. Its tools are fetch, crawl and sitemap.

    The options below are each call's defaults, and its numbers are the most that a call may ask
    for.
    """
    with needs_extra("mcp"):
        from acrawl.apps.mcp.server import serve

    # The SDK reads stdin in a thread that cannot be stopped, and there is nothing to save.
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    run_async(serve(operator_policy(config, "max_pages", "rate")))
