"""Each format from a crawl's file to the output, and a few lines on what was written."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeVar

import msgspec

from acrawl.base.cells import plain_cell
from acrawl.base.errors import OutputError
from acrawl.base.files import writing
from acrawl.base.wording import counted
from acrawl.export import llms
from acrawl.export.corpus import Article, Corpus
from acrawl.export.folder import write_folder
from acrawl.export.index import Chunker
from acrawl.export.rows import CELL_LIMIT, table_of, write_csv
from acrawl.storage.records import load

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
    keep_repeats: bool
    columns: list[str]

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
    chunker = Chunker(export.chunk_size, export.overlap, export.keep_repeats)
    pages, counts = load(export.crawl), chunker.counts
    if export.since:
        records = chunker.changes(pages, load(export.since), export.delete_missing)
    else:
        records = export.some(chunker.chunks(pages))
    export.write(msgspec.json.encode(record) + b"\n" for record in records)
    if not export.since:
        return [
            f"{counted(counts['chunks'], 'chunk')} of {counted(counts['pages'], 'page')}",
            *_left(counts),
        ]
    lines = [f"{counted(counts['upsert'], 'upsert')} and {counted(counts['delete'], 'delete')}"]
    if counts["hidden"]:
        lines.append(
            f"Kept the chunks of {counted(counts['hidden'], 'page')} that the new crawl failed "
            "on or did not reach; --delete-missing deletes them."
        )
    return lines


def _markdown(export: Export) -> list[str]:
    corpus = Corpus(keep_repeats=export.keep_repeats)
    write_folder(export.some(corpus.articles(load(export.crawl))), export.output)
    return [counted(corpus.counts["pages"], "page"), *_left(corpus.counts)]


def _llms(export: Export, full: bool) -> list[str]:
    corpus = Corpus(keep_repeats=export.keep_repeats, needs_markdown=full)
    articles = export.some(_indexable(corpus.articles(load(export.crawl)), corpus.counts))
    export.write(piece.encode() for piece in (llms.llms_full if full else llms.llms_txt)(articles))
    counts = corpus.counts
    return [counted(counts["pages"] - counts["noindex"], "page"), *_left(counts, template=full)]


def _indexable(articles: Iterable[Article], counts: Counter[str]) -> Iterator[Article]:
    """These files get published, so they have no page that asks to stay out of search engines."""
    for article in articles:
        counts["noindex"] += article.noindex
        if not article.noindex:
            yield article


def _csv(export: Export) -> list[str]:
    with (
        table_of(load(export.crawl), export.columns) as table,
        writing(export.output, export.overwrite) as file,
    ):
        too_long = write_csv(table, file)
    warning = (
        f"{counted(too_long.total(), 'cell')} in {', '.join(too_long)} exceed the {CELL_LIMIT:,} "
        "characters that Excel shows. Choose others with --columns."
    )
    return [counted(table.size, "row"), *([warning] if too_long else [])]


def _parquet(export: Export) -> list[str]:
    from acrawl.export.parquet import write_parquet

    with (
        table_of(load(export.crawl), export.columns) as table,
        writing(export.output, export.overwrite) as file,
    ):
        write_parquet(table, file)
    return [counted(table.size, "row")]


def _left(counts: Counter[str], template: bool = True) -> list[str]:
    share = counts["template"] / (counts["text"] or 1)
    emptied = counts["readable"] - counts["same_content"] - counts["pages"]
    left = [
        f"{counted(number, noun)} {why}"
        for number, noun, why in (
            (counts["lines"] - counts["readable"], "line", "without a page's text"),
            (counts["same_content"], "page", "with the same content as another"),
            (counts["noindex"], "page", "marked noindex"),
            (emptied, "page", "with only the site's template"),
            (counts["template"] * template, "character", f"of template ({share:.1%} of the text)"),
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
