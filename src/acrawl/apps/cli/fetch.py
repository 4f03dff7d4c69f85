"""`acrawl fetch`."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from acrawl.apps.cli.options import CrawlCommand
from acrawl.apps.cli.terminal import printable, run_async, say
from acrawl.base.selectors import NOTHING_SELECTED

if TYPE_CHECKING:
    from acrawl.base.config import Config
    from acrawl.base.page import Page

_FOR_CRAWLS = (
    *("output", "resume", "retry_failed", "handlers", "since", "workers", "processes", "per_host"),
    *("max_pages", "max_pages_per_host", "max_depth", "scope", "include", "exclude"),
    *(
        "exclude_from",
        "sitemap_xml",
        "check_links",
        "check_assets",
        "follow_nofollow",
        "outage_wait",
    ),
    *("max_url_length", "max_repeats", "max_chain", "max_variants"),
)
_HINTS = {
    "robots": " If the site is yours, --no-robots lifts that.",
    "offsite_redirect": " It was not followed: fetch that URL, or add --reseed.",
}


@click.command("fetch", cls=CrawlCommand, without=_FOR_CRAWLS, defaults={"upgrade_https": True})
@click.argument("url")
@click.option(
    "--json", "as_json", is_flag=True, help="Print the record, with the response headers."
)
@click.option("-o", "--output", "out", type=Path, metavar="FILE", help="Write to this file.")
def command(url: str, config: Config, as_json: bool, out: Path | None) -> int:
    """Print one page as Markdown, or with --fields its items.

    \b
    acrawl fetch https://example.com/guide
    acrawl fetch https://example.com/pricing --prompt "What does the cheapest plan cost?"
    """
    from acrawl.base import urls
    from acrawl.base.errors import InputError
    from acrawl.base.files import check_free, writing
    from acrawl.client import fetch

    if os.path.isfile(url):
        raise InputError(f"{url} is a file. Give one URL; acrawl read takes a file of them.")
    if not urls.seed_url(url):
        raise InputError(f"{urls.redacted(url)!r} is not an http or https URL.")
    if out and str(out) != "-":
        check_free(out, config.overwrite)
    page = run_async(fetch(url, _with_parts(config, as_json)))
    problem = _problem(page)
    if as_json or not problem:
        text = page.to_json().decode() if as_json else _text(page, config)
        with writing(out, config.overwrite) as file:
            is_shown = out is None and sys.stdout.isatty()
            file.write(
                (printable(text.replace("\r\n", "\n")) if is_shown else text).rstrip("\n").encode()
                + b"\n"
            )
    if page.truncated:
        say(f"The page was cut at {page.size:,} bytes. Raise --max-size to get all of it.")
    if page.ok and page.detail and not problem:
        say(page.detail)
    if page.ok and config.fields and not page.items:
        say("The page gave no item: no kind's match and each fit it.")
    if page.needs_js:
        say("The page looks empty without JavaScript. Try --render auto.")
    if problem:
        say(f"acrawl: {problem}")
    return 1 if problem else 0


def _with_parts(config: Config, as_json: bool) -> Config:
    if as_json:
        return config.replace(extract=(*config.extract, "markdown", "headers"))
    return config.replace(extract="markdown", omit=("meta", "text"))


def _problem(page: Page) -> str | None:
    if page.ok and page.detail != NOTHING_SELECTED:
        return page.answer_error and f"The model gave no answer: {page.answer_error}"
    return f"{page.url}: {(page.detail or '')}{_HINTS.get(page.skipped or '', '')}"


def _text(page: Page, config: Config) -> str:
    if config.prompt:
        return _as_json(page.answer) if config.schema else str(page.answer)
    return _as_json(page.items) if config.fields else page.markdown or ""


def _as_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode()
