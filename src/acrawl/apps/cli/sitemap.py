"""`acrawl sitemap`: the structure of a crawl."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from acrawl.apps.cli.terminal import printable, say
from acrawl.base import urls
from acrawl.base.errors import InputError
from acrawl.base.files import check_free, writing
from acrawl.base.wording import counted

if TYPE_CHECKING:
    from acrawl.sitemap import Format, SiteMap

_SUFFIXES: dict[str, Format] = {".json": "json", ".xml": "xml"}


def check_sitemap_path(path: Path, overwrite: bool) -> None:
    """Refuse, before a crawl, a path that `write_sitemap` could not write after it."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"Cannot tell what to write to {path}. End its name in .json or .xml.")
    check_free(path, overwrite)


def write_sitemap(site: SiteMap, path: Path, overwrite: bool) -> None:
    """Write the tree as `.json`, or the indexable pages as `.xml`."""
    check_sitemap_path(path, overwrite)
    if _SUFFIXES[path.suffix.lower()] == "xml":
        _write_xml(site, path, overwrite, None)
    else:
        _write(site, "json", path, overwrite, None)


def _write(
    site: SiteMap, format: Format, path: Path | None, overwrite: bool, depth: int | None
) -> None:
    chunks = site.chunks(format, depth)
    with writing(path, overwrite) as file:
        file.writelines(
            printable(chunk.decode()).encode() if format == "tree" else chunk for chunk in chunks
        )


def _write_xml(site: SiteMap, path: Path, overwrite: bool, base_url: str | None) -> None:
    files = {path.with_name(n): xml for n, xml in site.xml_files(path.name, base_url).items()}
    for part in files:
        check_free(part, overwrite)
    for part, xml in files.items():
        with writing(part, overwrite) as file:
            file.write(xml)
    if len(files) > 1:
        say(f"{path} is an index of the {len(files) - 1:,} sitemaps beside it.")


def _explain_xml(site: SiteMap) -> None:
    from acrawl.analysis.sitemap_formats import why_unlisted

    reasons = Counter(map(why_unlisted, site.pages))
    listed = reasons.pop(None, 0)
    if reasons or not listed:
        left_out = "".join(f"; {count:,} {reason}" for reason, count in sorted(reasons.items()))
        say(f"The sitemap lists {listed:,} of {counted(len(site.pages), 'page')}{left_out}.")
    if (hosts := len({page.host for page in site.pages})) > 1:
        say(f"The pages are on {hosts:,} hosts. Search engines want a sitemap for each: --host.")


def _url(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    url = None if text is None else urls.seed_url(text)
    if text is not None and url is None:
        raise click.BadParameter(f"{text!r} is not a web address")
    return url and urls.without_login(url)


def _read(crawl: str, host: str | None, headings: bool) -> SiteMap:
    from acrawl.analysis.linkgraph import host_of
    from acrawl.sitemap import SiteMap
    from acrawl.storage.records import load

    pages = (page for page in load(crawl) if not host or host_of(page.final_url) == host)
    if not (site := SiteMap.from_pages(pages, headings=headings)):
        raise InputError(f"{crawl} has no pages{f' on {host}' if host else ''}.")
    return site


@click.command("sitemap")
@click.argument("crawl", metavar="CRAWL.jsonl")
@click.option(
    "--format",
    type=click.Choice(["tree", "json", "flat", "xml"], case_sensitive=False),
    help="By default tree, or what the output's name ends in: .json or .xml.",
)
@click.option("-o", "--output", type=Path, metavar="FILE", help="Write to this file, not stdout.")
@click.option("--overwrite", is_flag=True, help="Replace files that exist.")
@click.option(
    "--depth",
    type=click.IntRange(0),
    metavar="N",
    help="Fold the tree to counts below N links from a seed. By default, what fits 200 lines.",
)
@click.option("--host", metavar="HOST", callback=_url, help="Only the URLs on this host.")
@click.option(
    "--base-url",
    metavar="URL",
    callback=_url,
    help="The folder that the parts of a split XML sitemap are served from. By default the root.",
)
def command(
    crawl: str,
    format: Format | None,
    output: Path | None,
    overwrite: bool,
    depth: int | None,
    host: str | None,
    base_url: str | None,
) -> None:
    """Show the structure of a crawled site.

    \b
    tree  each URL under a page that links to it, for a terminal
    json  the same tree, whole
    flat  each page's title, headings, paragraph count and links
    xml   a sitemaps.org file of the indexable pages
    """
    output = None if str(output) == "-" else output
    if output:
        check_free(output, overwrite)
    format = format or _SUFFIXES.get(output.suffix.lower() if output else "", "tree")
    if depth is not None and format != "tree":
        raise InputError("--depth works only with --format tree.")
    site = _read(crawl, host and urls.host_of(host), headings=format == "flat")
    with suppress(BrokenPipeError):
        if format == "xml" and output:
            _write_xml(site, output, overwrite, base_url)
        else:
            _write(site, format, output, overwrite, depth)
    if format == "xml":
        _explain_xml(site)
