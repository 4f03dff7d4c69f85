"""`acrawl export`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from acrawl.apps.cli.terminal import say
from acrawl.base.errors import InputError

STDIO = Path("-")
TEXT_FORMATS = ("chunks", "markdown", "llms-txt", "llms-full")
TABLE_FORMATS = ("csv", "parquet")
#: The formats that each option is for, where that is not all.
_FORMATS_OF = {
    **dict.fromkeys(("chunk_size", "overlap", "since", "delete_missing"), ("chunks",)),
    "keep_repeats": TEXT_FORMATS,
    "columns": TABLE_FORMATS,
}
_PATH = click.Path(path_type=Path, allow_dash=True)


@click.command("export")
@click.argument("crawl", type=_PATH)
@click.option(
    "--to",
    type=click.Choice(TEXT_FORMATS + TABLE_FORMATS, case_sensitive=False),
    help="The format. By default what the output's name ends in: .csv or .parquet.",
)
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
    help="With --since, also delete pages that the new crawl failed on or did not reach.",
)
@click.option(
    "--keep-repeats", is_flag=True, help="Keep the site's template and pages with the same content."
)
@click.option("--columns", default="", metavar="KEYS", help="Write only these: url,status,title.")
@click.option("-q", "--quiet", is_flag=True, help="Print no summary.")
def command(to: str | None, columns: str, quiet: bool, **options: Any) -> None:
    """Write a crawl in the shape that the next tool wants.

    CRAWL is a file (plain, .gz or .zst), a folder of part files, or - for stdin.

    \b
    acrawl run https://example.com --extract sections -o crawl.jsonl
    acrawl export crawl.jsonl --to chunks -o chunks.jsonl
    """
    from acrawl.export.formats import WRITERS, Export

    export = Export(columns=columns.replace(",", " ").split(), **options)
    to = to or _format_of(export.output)
    _check_options(to)
    _check_inputs(export.crawl, export.since, export.delete_missing)
    _check_output(to, export.output, export.overwrite, [export.crawl, export.since])
    with suppress(BrokenPipeError):
        written, *remarks = WRITERS[to](export)
        if not quiet:
            place = "" if export.output == STDIO else f" to {export.output}"
            say("\n".join([f"Wrote {written}{place}.", *remarks]))


def _format_of(output: Path) -> str:
    if (ending := output.suffix[1:].lower()) in TABLE_FORMATS:
        return ending
    raise InputError(f"Name a format with --to: {', '.join(TEXT_FORMATS + TABLE_FORMATS)}.")


def _check_options(to: str) -> None:
    source_of = click.get_current_context().get_parameter_source
    for name, formats in _FORMATS_OF.items():
        if to not in formats and source_of(name) is ParameterSource.COMMANDLINE:
            raise InputError(f"--{name.replace('_', '-')} is for --to {' or '.join(formats)}.")


def _check_inputs(crawl: Path, since: Path | None, delete_missing: bool) -> None:
    if crawl == since == STDIO:
        raise InputError("Only one of the two crawls can come from stdin. Name a file.")
    if delete_missing and not since:
        raise InputError("--delete-missing works only with --since.")


def _check_output(to: str, output: Path, overwrite: bool, crawls: list[Path | None]) -> None:
    from acrawl.base.files import check_free
    from acrawl.export.folder import check_folder

    if output == STDIO:
        if to == "markdown" or (to == "parquet" and sys.stdout.isatty()):
            raise InputError(f"Name a {'folder' if to == 'markdown' else 'file'} with -o.")
    elif any(crawl and crawl.resolve() == output.resolve() for crawl in crawls):
        raise InputError(f"{output} is the crawl itself. Name another output.")
    else:
        (check_folder if to == "markdown" else check_free)(output, overwrite)
