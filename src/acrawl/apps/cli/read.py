"""`acrawl read`: a table with each row's page added."""

from __future__ import annotations

import os
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from acrawl.apps.cli.options import CrawlCommand
from acrawl.apps.cli.terminal import run_async, say
from acrawl.base.config import Config
from acrawl.base.errors import InputError, OutputError
from acrawl.base.wording import counted

if TYPE_CHECKING:
    from acrawl.apps.tables.results import Results
    from acrawl.apps.tables.table import Table
    from acrawl.client import Crawl

# These are about following links, or about a crawl's own file.
_WITHOUT = (
    *(
        "output",
        "resume",
        "retry_failed",
        "since",
        "max_depth",
        "sitemap_xml",
        "check_links",
        "check_assets",
    ),
    *("include", "follow_nofollow", "max_url_length", "max_repeats", "max_chain"),
    "max_variants",
)


@click.command("read", cls=CrawlCommand, without=_WITHOUT)
@click.argument("sources", metavar="TABLE|URL...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    "out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A .csv, .tsv, .xlsx, .jsonl or .json file.  [default: stdout]",
)
@click.option(
    "--url-column",
    metavar="NAME",
    help="The heading or number of the URL column.  [default: url, or the only column of URLs]",
)
@click.option("--sheet", metavar="NAME", help="The workbook's sheet.  [default: the one with URLs]")
@click.option("--encoding", metavar="NAME", help="The table's encoding.  [default: detected]")
@click.option(
    "--max-text", default=50_000, show_default=True, metavar="N", help="Characters of page_text."
)
@click.option("--max-links", default=200, show_default=True, metavar="N", help="Links kept.")
@click.option("--links/--no-links", default=True, help="Add page_links.  [default: on]")
@click.option("--meta/--no-meta", default=True, help="Add page_description.  [default: on]")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress or summary.")
def command(
    config: Config,
    sources: tuple[str, ...],
    out: Path | None,
    url_column: str | None,
    sheet: str | None,
    encoding: str | None,
    max_text: int,
    max_links: int,
    links: bool,
    meta: bool,
    quiet: bool,
) -> int:
    """Add each row's page to a table.

    TABLE is a CSV, TSV, XLSX or JSONL file, or - for stdin. Every row comes out in order and
    unchanged, with page_title, page_text and more. A row left empty has the reason in page_error.

    \b
    acrawl read companies.xlsx -o companies-read.xlsx
    acrawl read https://example.com/a https://example.com/b -o pages.csv
    """
    from acrawl.apps.tables.columns import Columns
    from acrawl.apps.tables.results import Results, table_config
    from acrawl.apps.tables.write import output_format

    columns = Columns(table_config(config, meta), links, max_text, max_links)
    table = _table(sources, url_column, sheet, encoding)
    kind = output_format(out, table)
    _check_writable(out, config.overwrite)
    if not (first := columns.names(table.heading)[0]).startswith("page_"):
        table.notes.append(f"The table has page_* columns, so the new ones are named like {first}.")
    for note in [] if quiet else table.notes:
        say(note)
    with closing(Results(columns)) as results:
        return _read(table, results, out, kind, quiet)


def _read(table: Table, results: Results, out: Path | None, kind: str, quiet: bool) -> int:
    from acrawl.apps.cli.summary import summary_text
    from acrawl.apps.tables.results import seeds_of
    from acrawl.client import crawl

    pages = crawl(seeds_of(table.urls()), results.columns.config)
    try:
        run_async(_collect(pages, results, quiet))
    finally:
        # After Ctrl-C too: the rows not reached say so.
        if results.finished or pages.stats.read:
            _save(out, kind, table, results)
            if not quiet:
                # Links are never followed here, and each row tells its own problem.
                say(summary_text(pages.stats.summary() | {"left_out": {}, "seed_problem": None}))
                say(_summary(out, table, results))
    if pages.stats.read or next(table.urls(), None) is None:
        return 0
    say("acrawl: No page could be read. Each row's page_error says why.")
    return 1


def _table(
    sources: tuple[str, ...], column: str | None, sheet: str | None, encoding: str | None
) -> Table:
    from acrawl.apps.tables.table import from_records, open_table
    from acrawl.inputs.seeds import from_arguments

    given = from_arguments(sources)
    if not any(isinstance(source, Path) for source in given):
        table = from_records(given, "url")
        table.format = "csv"
        return table
    if len(given) > 1:
        raise InputError("Give one table, or only URLs.")
    return open_table(Path(given[0]), column, sheet, encoding)


def _check_writable(out: Path | None, overwrite: bool) -> None:
    """The table is written last, so find out first whether it can be."""
    from acrawl.base.files import check_free

    if out is None or str(out) == "-":
        return
    check_free(out, overwrite)
    if (out.is_file() or not out.exists()) and not os.access(out.resolve().parent, os.W_OK):
        raise OutputError(f"Cannot write {out}: its folder is read-only.")


async def _collect(pages: Crawl, results: Results, quiet: bool) -> None:
    from acrawl.apps.cli.progress import watching

    async with pages, watching(pages, quiet):
        await results.collect(pages)


def _save(out: Path | None, kind: str, table: Table, results: Results) -> None:
    """Write the table; where that fails, as when Excel has the file open, write it elsewhere."""
    import tempfile

    from acrawl.apps.tables.write import write_table
    from acrawl.base.files import writing

    try:
        with writing(out, results.columns.config.overwrite) as file:
            write_table(file, kind, table, results)
    except (OutputError, InputError) as error:
        spare = Path(tempfile.gettempdir(), f"acrawl-{os.urandom(6).hex()}.{kind}")
        try:
            with writing(spare) as file:
                write_table(file, kind, table, results)
        except OutputError:
            raise OutputError(str(error)) from None
        raise OutputError(f"{error} The table is in {spare}.") from None


def _summary(out: Path | None, table: Table, results: Results) -> str:
    reasons = Counter(map(results.reason, table.urls()))
    total, filled = reasons.total(), reasons.pop(None, 0)
    summary = f"Filled {filled:,} of {counted(total, 'row')}"
    summary += f" in {out}." if out and str(out) != "-" else "."
    if reasons:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
        summary += f" Left empty: {counts}."
    return summary
