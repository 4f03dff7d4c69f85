"""`acrawl check`: the link checker, for a live site or a build folder."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from acrawl.apps.cli.options import CrawlCommand

if TYPE_CHECKING:
    from acrawl.base.config import Config


@click.command(
    "check",
    cls=CrawlCommand,
    without=(
        *("Record", "Recrawl", "Model", "output", "resume", "retry_failed"),
        *("check_links", "check_assets", "exhaustive"),
    ),
    defaults={"follow_nofollow": True, "exhaustive": True, "max_size": 50 * 2**20},
)
@click.argument("sites", metavar="URL|FOLDER...", nargs=-1, required=True)
@click.option("--base-url", metavar="URL", help="Where the folder will be published.")
@click.option("--offline", is_flag=True, help="Leave links to other hosts unchecked.")
@click.option(
    "-o",
    "--output",
    "outputs",
    type=Path,
    multiple=True,
    metavar="FILE",
    help="Also write the findings as .json, .csv or .xml (JUnit). May repeat.",
)
@click.option("-q", "--quiet", is_flag=True, help="Show no progress or summary.")
def command(
    sites: tuple[str, ...],
    base_url: str | None,
    offline: bool,
    outputs: tuple[Path, ...],
    quiet: bool,
    config: Config,
) -> int:
    """Check every link, asset and #fragment of a site.

    Exits with 3 if anything is broken, and with 1 if it could not see the whole site.

    \b
    acrawl check https://example.com
    acrawl check public --base-url https://example.com/docs/ -o links.xml
    """
    from acrawl.apps.cli.checking import LinkCheck

    return LinkCheck(sites, base_url, offline, config).run(outputs, quiet)
