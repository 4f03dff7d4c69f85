"""Each format from a crawl's file to the output, and a few lines on what was written."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import TypeVar

from acrawl.base.cells import plain_cell
from acrawl.base.errors import OutputError
from acrawl.base.files import writing
from acrawl.base.wording import counted
from acrawl.export import history, llms
from acrawl.export.corpus import Rules, articles
from acrawl.export.feed import Feed
from acrawl.export.folder import write_folder
from acrawl.export.index import Chunking, chunk_lines
from acrawl.export.rows import CELL_LIMIT, table_of, write_csv
from acrawl.export.store import Line, decode_line
from acrawl.storage.records import decoded, load

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Export:
    """The options of `acrawl export`."""

    crawl: Path
    output: Path
    overwrite: bool
    chunk_size: int
    overlap: int
    since: Path | None
    delete_missing: bool
    allow_mass_delete: bool
    keep_repeats: bool
    keep_noindex: bool
    columns: list[str]

    @property
    def rules(self) -> Rules:
        return Rules(keep_repeats=self.keep_repeats, keep_noindex=self.keep_noindex)

    def write(self, pieces: Iterable[bytes]) -> None:
        with writing(self.output, self.overwrite) as file:
            if file.isatty():
                pieces = (plain_cell(piece.decode()).encode() for piece in pieces)
            file.writelines(pieces)

    def some(self, items: Iterator[T]) -> Iterator[T]:
        """The items, unless there are none: a crawl that failed must not replace a good export."""
        for first in items:
            return chain([first], items)
        raise OutputError(f"{self.crawl} has no page with text, so nothing was written.")


def _chunks(export: Export) -> list[str]:
    how = Chunking(chunk_size=export.chunk_size, overlap=export.overlap, **asdict(export.rules))
    summary = _changes(export, export.since, how) if export.since else _all_chunks(export, how)
    history.remember(export.crawl, how)
    return summary


def _all_chunks(export: Export, how: Chunking) -> list[str]:
    counts: Counter[str] = Counter()
    export.write(export.some(chunk_lines(_lines(export.crawl), how, counts)))
    written = f"{counted(counts['chunks'], 'chunk')} of {counted(counts['pages'], 'page')}"
    return [written, *_left(counts)]


def _changes(export: Export, since: Path, how: Chunking) -> list[str]:
    history.check_same(since, export.crawl, how)
    feed = Feed(how, export.delete_missing, export.allow_mass_delete)
    export.write(feed.lines(_lines(export.crawl), _lines(since)))
    counts = feed.counts
    lines = [f"{counted(counts['upsert'], 'upsert')} and {counted(counts['delete'], 'delete')}"]
    if counts["hidden"]:
        lines.append(
            f"Kept the chunks of {counted(counts['hidden'], 'page')} of which the new crawl has "
            "no news; --delete-missing deletes them."
        )
    return lines


def _lines(crawl: Path) -> Iterator[Line]:
    return decoded(crawl, decode_line)


def _markdown(export: Export) -> list[str]:
    counts: Counter[str] = Counter()
    write_folder(export.some(articles(_lines(export.crawl), export.rules, counts)), export.output)
    return [counted(counts["pages"], "page"), *_left(counts)]


def _llms(export: Export, full: bool) -> list[str]:
    counts: Counter[str] = Counter()
    pages = export.some(articles(_lines(export.crawl), export.rules, counts, needs_markdown=full))
    export.write(piece.encode() for piece in (llms.llms_full if full else llms.llms_txt)(pages))
    return [counted(counts["pages"], "page"), *_left(counts, has_text=full)]


def _csv(export: Export) -> list[str]:
    with (
        table_of(load(export.crawl), export.columns) as table,
        writing(export.output, export.overwrite) as file,
    ):
        too_long = write_csv(table, file)
    return [counted(table.size, "row"), *warning_of(too_long)]


def warning_of(too_long: Counter[str]) -> list[str]:
    """A remark on the cells, counted by column, that Excel would cut; none if there are none."""
    warning = (
        f"{counted(too_long.total(), 'cell')} in {', '.join(too_long)} exceed the {CELL_LIMIT:,} "
        "characters that Excel shows. Choose others with --columns."
    )
    return [warning] if too_long else []


def _parquet(export: Export) -> list[str]:
    from acrawl.export.parquet import write_parquet

    with (
        table_of(load(export.crawl), export.columns) as table,
        writing(export.output, export.overwrite) as file,
    ):
        write_parquet(table, file)
    return [counted(table.size, "row")]


def _left(counts: Counter[str], has_text: bool = True) -> list[str]:
    share = counts["template"] / (counts["text"] or 1)
    left = [
        f"{counted(number, noun)} {why}"
        for number, noun, why in (
            (
                counts["lines"] - counts["readable"] + counts["blank"],
                "line",
                "without a page's text",
            ),
            (counts["noindex"], "page", "marked noindex (see --keep-noindex)"),
            (counts["revisions"], "old revision", "of another page"),
            (counts["copies"], "page", "with the same content as another"),
            (counts["excerpts"] * has_text, "excerpt", "of other pages"),
            (counts["listings"], "listing page", "with nothing but excerpts"),
            (counts["only_template"], "page", "with only the site's template"),
            (counts["template"] * has_text, "character", f"of template ({share:.1%} of the text)"),
        )
        if number
    ]
    return [f"Left out {'; '.join(left)}."] if left else []


#: Each gives what it wrote, such as "12 rows", and then its remarks.
WRITERS: dict[str, Callable[[Export], list[str]]] = {
    "chunks": _chunks,
    "markdown": _markdown,
    "llms-txt": lambda export: _llms(export, full=False),
    "llms-full": lambda export: _llms(export, full=True),
    "csv": _csv,
    "parquet": _parquet,
}
