"""`acrawl serve`."""

from functools import partial
from pathlib import Path

import click

from acrawl.apps.cli.hosting import NOT_FOR_OPERATORS, operator_policy
from acrawl.apps.cli.options import CrawlCommand
from acrawl.apps.cli.terminal import run_async, say
from acrawl.apps.service.settings import Settings
from acrawl.base.config import Config
from acrawl.base.errors import needs_extra

_option = partial(click.option, show_default=True)


@click.command(
    "serve",
    cls=CrawlCommand,
    without=NOT_FOR_OPERATORS,
    defaults={"allow_private": False},
)
@_option(
    "--host",
    default=Settings.host,
    metavar="ADDRESS",
    help="The address to listen on. Any but loopback needs a token.",
)
@_option(
    "--port",
    type=click.IntRange(0, 65535),
    default=Settings.port,
    metavar="N",
    help="0 picks a free one.",
)
@_option("--data", type=Path, default=Settings.data, metavar="DIR", help="Keep the jobs here.")
@_option(
    "--token",
    envvar="ACRAWL_TOKEN",
    help="Ask every client for this bearer token. Set ACRAWL_TOKEN to keep it out of `ps`.",
)
@_option(
    "--max-jobs",
    type=click.IntRange(1),
    default=Settings.max_jobs,
    metavar="N",
    help="Jobs that run at once. The others are queued.",
)
@_option(
    "--max-fetches",
    type=click.IntRange(2),
    default=Settings.max_fetches,
    metavar="N",
    help="Fetches in progress at once, and half as many for one host.",
)
@click.option("-q", "--quiet", is_flag=True, help="Log only what goes wrong.")
def command(
    host: str,
    port: int,
    data: Path,
    token: str | None,
    max_jobs: int,
    max_fetches: int,
    quiet: bool,
    config: Config,
) -> None:
    """Run an HTTP service for crawls, with a web page.

    The crawl options below are each request's defaults. A number that you give here, such as
    --rate or --max-pages, is also the most that a request may ask for.
    """
    with needs_extra("service"):
        from acrawl.apps.service.server import log_to, serve

    settings = Settings(host, port, data, token, max_jobs, max_fetches)
    log_to(say, quiet)
    run_async(serve(settings, operator_policy(config)))
