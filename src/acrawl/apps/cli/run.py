"""`acrawl run`."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from acrawl.apps.cli.checks import able_to_pass, fail_on_option
from acrawl.apps.cli.options import CrawlCommand

if TYPE_CHECKING:
    from acrawl.base.config import Config


COMMON_OPTIONS = (
    *("config_file", "output", "resume", "extract", "fields", "max_pages", "max_depth", "scope"),
    *("exclude", "rate", "since", "render"),
)


@click.command("run", cls=CrawlCommand, common=COMMON_OPTIONS)
@click.argument("seeds", nargs=-1, required=True)
@click.option(
    "--sitemap-out",
    type=Path,
    metavar="FILE",
    help="Also write the site tree: .json, or .xml for sitemaps.org.",
)
@click.option("--stats", type=Path, metavar="FILE", help="Also write the summary as JSON.")
@fail_on_option
@click.option(
    "--dask",
    metavar="ADDRESS|local",
    help="Spread the sites over a Dask cluster. -o is then a folder of part files.",
)
@click.option("-q", "--quiet", is_flag=True, help="Show no progress or summary.")
def command(
    seeds: tuple[str, ...],
    config: Config,
    sitemap_out: Path | None,
    stats: Path | None,
    fail_on: tuple[str, ...],
    dask: str | None,
    quiet: bool,
) -> int:
    """Crawl, and write one JSON line for each URL.

    SEEDS are URLs, host names, files of them, or - for stdin. Lines go to stdout or -o.

    \b
    acrawl run https://example.com -o crawl.jsonl
    acrawl run --extract markdown seeds.txt -o crawl.jsonl
    acrawl run seeds.txt -o crawl.jsonl --resume
    """
    from acrawl.apps.cli.running import Run

    config = able_to_pass(_with_output(config, dask), fail_on)
    return Run(config, sitemap_out, stats, fail_on, dask, quiet).run(seeds)


def _with_output(config: Config, dask: str | None) -> Config:
    if str(config.output) == "-":
        return config.replace(output=None)
    if config.output is None and sys.stdout.isatty() and not dask:
        from acrawl.apps.cli.terminal import say

        stem = time.strftime("crawl-%Y%m%d-%H%M%S")
        names = (f"{stem}-{number}.jsonl" if number else f"{stem}.jsonl" for number in range(1000))
        output = next(path for path in map(Path, names) if not path.exists())
        say(f"Writing to {output}")
        return config.replace(output=output)
    return config
