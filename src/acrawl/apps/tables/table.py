"""A table from any source, as its rows and the URL of each."""

import io
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from acrawl.base.errors import OptionError
from acrawl.base.files import reading
from acrawl.inputs.delimited import (
    SAMPLE_ROWS,
    ZIP_START,
    Layout,
    Rows,
    cell,
    decoded,
    find_dialect,
    find_layout,
    is_blank,
    listed,
)
from acrawl.inputs.jsonrows import as_record, is_json, json_records, keys_of, texts
from acrawl.inputs.seeds import name_of

if TYPE_CHECKING:
    from acrawl.inputs.workbook import Sheet

#: Gives each row's values and its texts, from the top, each time that it is called.
Grid = Callable[[], Iterable[tuple[Sequence[Any], Sequence[str]]]]


class Row(NamedTuple):
    cells: Sequence[Any]
    #: The text in the URL column; None for a blank row.
    url: str | None
    #: The row as it was given, if it was a mapping.
    record: Mapping[str, Any] | None = None


@dataclass
class Table:
    """Rows of data, under a heading and perhaps some titles."""

    heading: Sequence[Any]
    rows: Callable[[], Iterator[Row]]
    titles: Sequence[Sequence[Any]] = ()
    format: str = "csv"
    separator: str = ","
    #: Whether the file was marked or encoded as Excel does it.
    from_excel: bool = False
    #: The sheet that this is, if the heading is its own.
    sheet: "Sheet | None" = None
    #: What was chosen for the user.
    notes: list[str] = field(default_factory=list)

    def urls(self) -> Iterator[str]:
        return (row.url for row in self.rows() if row.url is not None)


def open_table(path: Path, column: str | None, sheet: str | None, encoding: str | None) -> Table:
    """The table in a file. Its content decides its format."""
    name = name_of(path)
    with reading(path) as file:
        data = file.read()
    if data.startswith(ZIP_START):
        return _from_workbook(data, name, column, sheet)
    if sheet is not None:
        raise OptionError("sheet", f"{name} is not a workbook, so it has no sheets.")
    found, text = decoded(data, name, encoding)
    if is_json(text):
        table = from_records(json_records(io.StringIO(text, newline=""), name), column, name)
    else:
        table = _from_text(text.encode(), name, column)
    table.from_excel = found != "utf-8" or data.startswith(b"\xef\xbb\xbf")
    if not (encoding or found.startswith("utf")):
        table.notes.append(f"Read {name} as {found}. If that is wrong, use --encoding.")
    return table


def from_records(rows: Iterable[object], column: str | None, name: str = "The table") -> Table:
    """The table of these mappings or URLs."""
    records = [as_record(row, f"Row {number:,}") for number, row in enumerate(rows, 1)]
    keys = keys_of(records) or ["url"]
    head = [list(map(str, keys)), *(texts(record, keys) for record in records[:SAMPLE_ROWS])]
    at = _url_column(head, find_layout(head, column, headed=True), name, column)

    def each() -> Iterator[Row]:
        for record in records:
            cells = [record.get(key) for key in keys]
            yield Row(cells, cell(texts(record, keys[at : at + 1]), 0), record)

    return Table(keys, each, format="jsonl")


def _from_text(data: bytes, name: str, column: str | None) -> Table:
    # The bytes are parsed again for each pass: they take a tenth of the memory that rows do.
    def lines() -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline="")

    dialect = find_dialect(list(itertools.islice(lines(), SAMPLE_ROWS)), name, column)
    table, _ = _from_grid(lambda: ((row, row) for row in dialect.rows(lines(), name)), name, column)
    if dialect.separator == "\t":
        table.format = "tsv"
    else:
        table.separator = dialect.separator or ","
    return table


def _from_workbook(data: bytes, name: str, column: str | None, title: str | None) -> Table:
    from acrawl.inputs.workbook import read_sheet

    sheet = read_sheet(data, name, title, column)
    where = f"Sheet {sheet.title!r} of {name}"
    table, layout = _from_grid(lambda: zip(sheet.values, sheet.texts, strict=True), where, column)
    table.from_excel = True
    table.sheet = None if layout.heading is None else sheet
    if title is None:
        table.notes.append(f"Reading sheet {sheet.title!r}.")
    return table


def _from_grid(grid: Grid, name: str, column: str | None) -> tuple[Table, Layout]:
    top = list(itertools.islice(grid(), SAMPLE_ROWS))
    head = [row for _, row in top]
    layout = find_layout(head, column)
    at = _url_column(head, layout, name, column)
    width = max((len(row) for row, _ in grid()), default=0) or 1
    above = [values for values, _ in top[: layout.start]]
    if layout.heading is None:
        heading = ["url" if n == at else f"column_{n + 1}" for n in range(width)]
    else:
        heading = _padded(above.pop(), width)

    def each() -> Iterator[Row]:
        for values, row in itertools.islice(grid(), layout.start, None):
            yield Row(values, None) if is_blank(row) else Row(_padded(values, width), cell(row, at))

    return Table(heading, each, above), layout


def _padded(values: Sequence[Any], width: int) -> list[Any]:
    return [*values, *[None] * (width - len(values))]


def _url_column(head: Rows, layout: Layout, name: str, column: str | None) -> int:
    if layout.named or (len(layout.columns) == 1 and column is None):
        return layout.columns[0]
    if not layout.columns and all(map(is_blank, head[layout.start :])):
        return 0
    every = range(max(map(len, head)))
    if column is not None and column in [str(at + 1) for at in every]:
        return int(column) - 1
    if column is not None:
        problem = f"has no column {column!r}. Its columns are {listed(head, layout, every)}"
    elif layout.columns:
        problem = f"has several columns of URLs. Name one: {listed(head, layout, layout.columns)}"
    else:
        problem = f"has no column of URLs. Its columns are {listed(head, layout, every)}"
    raise OptionError("url_column", f"{name} {problem}.")
