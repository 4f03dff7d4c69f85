"""`acrawl export`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from acrawl.apps.cli.terminal import say
from acrawl.base.errors import InputError
from acrawl.base.files import check_free, check_name, format_suffix, packing_of

STDIO = Path("-")
TEXT_FORMATS = ("chunks", "markdown", "llms-txt", "llms-full")
TABLE_FORMATS = ("csv", "parquet")
ITEM_FORMATS = (*TABLE_FORMATS, "jsonl", "xlsx")
_SINCE_FLAGS = ("delete_missing", "allow_mass_delete")
#: The formats that each option is for, where that is not all.
_FORMATS_OF = {
    **dict.fromkeys(("chunk_size", "overlap", "since", *_SINCE_FLAGS), ("chunks",)),
    **dict.fromkeys(("keep_repeats", "keep_noindex"), TEXT_FORMATS),
    "columns": ITEM_FORMATS,
    "items": ITEM_FORMATS,
}
#: What each format's file may be called, where that is not by the format's own name.
_SUFFIXES = {
    "chunks": (".jsonl", ".ndjson"),
    "jsonl": (".jsonl", ".ndjson"),
    "llms-txt": (".txt", ".md"),
    "llms-full": (".txt", ".md"),
}
_PATH = click.Path(path_type=Path, allow_dash=True)


@click.command("export")
@click.argument("crawl", type=_PATH)
@click.option(
    "--to",
    type=click.Choice(TEXT_FORMATS + ITEM_FORMATS, case_sensitive=False),
    help="The format. By default what the output's name ends in: .csv or .parquet, "
    "and for items .jsonl or .xlsx.",
)
@click.option("--items", metavar="KIND", help="Write a row for each such item that --fields found.")
@click.option(
    "-o",
    "--output",
    type=_PATH,
    default="-",
    help="A file; for markdown a folder.  [default: stdout]",
)
@click.option("--overwrite", is_flag=True, help="Replace an output that exists.")
@click.option(
    "--chunk-size", default=2000, show_default=True, metavar="N", help="Most characters in a chunk."
)
@click.option(
    "--overlap", default=0, metavar="N", help="Repeat up to N characters of the chunk before."
)
@click.option(
    "--since", type=_PATH, metavar="OLD", help="Write only upserts and deletes since this crawl."
)
@click.option(
    "--delete-missing",
    is_flag=True,
    help="With --since, also delete pages of which the new crawl holds nothing.",
)
@click.option(
    "--allow-mass-delete", is_flag=True, help="With --since, let most of a host's pages be deleted."
)
@click.option("--keep-noindex", is_flag=True, help="Keep pages that are marked noindex.")
@click.option(
    "--keep-repeats", is_flag=True, help="Keep the template, copies, old revisions and excerpts."
)
@click.option("--columns", default="", metavar="KEYS", help="Write only these: url,status,title.")
@click.option("-q", "--quiet", is_flag=True, help="Print no summary.")
def command(to: str | None, items: str | None, columns: str, quiet: bool, **options: Any) -> None:
    """Write a crawl in the shape that the next tool wants.

    CRAWL is a file (plain, .gz or .zst), a folder of part files, or - for stdin.

    \b
    acrawl run https://example.com --extract sections -o crawl.jsonl
    acrawl export crawl.jsonl --to chunks -o chunks.jsonl
    acrawl export crawl.jsonl --items product -o products.csv
    """
    from acrawl.export.formats import WRITERS, Export
    from acrawl.export.items import write_items

    export = Export(columns=columns.replace(",", " ").split(), **options)
    to = to or (_item_format_of if items else _format_of)(export.output)
    if not items and to not in WRITERS:
        raise InputError(f"--to {to} works only with --items.")
    _check_options(to)
    _check_inputs(export.crawl, export.since, [name for name in _SINCE_FLAGS if options[name]])
    _check_output(to, export.output, export.overwrite, [export.crawl, export.since])
    with suppress(BrokenPipeError):
        written, *remarks = write_items(export, items, to) if items else WRITERS[to](export)
        if not quiet:
            place = "" if export.output == STDIO else f" to {export.output}"
            say("\n".join([f"Wrote {written}{place}.", *remarks]))


def _format_of(output: Path) -> str:
    if (ending := format_suffix(output)[1:]) in TABLE_FORMATS:
        return ending
    raise InputError(f"Name a format with --to: {', '.join(TEXT_FORMATS + TABLE_FORMATS)}.")


def _item_format_of(output: Path) -> str:
    ending = format_suffix(output)[1:].replace("ndjson", "jsonl")
    if output == STDIO or ending in ITEM_FORMATS:
        return ending or "csv"
    raise InputError("Items are written as .csv, .jsonl, .parquet or .xlsx. Name such a file.")


def _check_options(to: str) -> None:
    source_of = click.get_current_context().get_parameter_source
    for name, formats in _FORMATS_OF.items():
        if to not in formats and source_of(name) is ParameterSource.COMMANDLINE:
            raise InputError(f"--{name.replace('_', '-')} is for --to {' or '.join(formats)}.")


def _check_inputs(crawl: Path, since: Path | None, flags: list[str]) -> None:
    if crawl == since == STDIO:
        raise InputError("Only one of the two crawls can come from stdin. Name a file.")
    if flags and not since:
        raise InputError(f"--{flags[0].replace('_', '-')} works only with --since.")


def _check_output(to: str, output: Path, overwrite: bool, crawls: list[Path | None]) -> None:
    from acrawl.export.folder import check_folder

    if output == STDIO:
        if to == "markdown" or (to in ("parquet", "xlsx") and sys.stdout.isatty()):
            raise InputError(f"Name a {'folder' if to == 'markdown' else 'file'} with -o.")
    elif any(crawl and crawl.resolve() == output.resolve() for crawl in crawls):
        raise InputError(f"{output} is the crawl itself. Name another output.")
    else:
        _check_name(to, output)
        (check_folder if to == "markdown" else check_free)(output, overwrite)


def _check_name(to: str, output: Path) -> None:
    if to in ("markdown", "parquet", "xlsx") and packing_of(output):
        raise InputError(f"--to {to} is not compressed from outside. Leave {output.suffix} off.")
    if to == "markdown":
        check_name(output, (), "--to markdown writes a folder.")
    else:
        suffixes = _SUFFIXES.get(to, (f".{to}",))
        check_name(output, suffixes, f"--to {to} writes {suffixes[0]}.")
