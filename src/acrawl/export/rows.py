"""A crawl as a table, a row per line: CSV and Parquet."""

import codecs
import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import msgspec

from acrawl.base.cells import safe_cell
from acrawl.base.errors import OptionError
from acrawl.base.page import FIXED_KEYS, PARTS, Page, Record
from acrawl.export.spool import spool

#: The characters that a cell holds in Excel.
CELL_LIMIT = 32_767

_SCHEMA = "CREATE TABLE lines (url, line); CREATE INDEX in_order ON lines (url)"
_keys_of = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode = msgspec.json.Decoder(Record).decode


class Table(NamedTuple):
    columns: list[str]
    size: int
    #: The records as JSON, by URL.
    lines: Iterator[bytes]


@contextmanager
def table_of(pages: Iterable[Page], columns: Sequence[str] = ()) -> Iterator[Table]:
    """A crawl sorted on disk, with all of its keys as columns unless some are named."""
    keys: set[str] = set()
    size = 0
    with spool(_SCHEMA) as db:
        for size, page in enumerate(pages, 1):  # noqa: B007
            line = page.to_json()
            keys.update(_keys_of(line))
            db.execute("INSERT INTO lines VALUES (?, ?)", (page.url, line))
        known = [key for key in Page.__struct_fields__ if key in (keys or FIXED_KEYS)]
        present = known + sorted(keys.difference(known))
        for name in columns:
            if name not in present:
                raise OptionError("columns", _no_such_column(name, present))
        lines = (line for (line,) in db.execute("SELECT line FROM lines ORDER BY url, line"))
        yield Table(list(dict.fromkeys(columns)) or present, size, lines)


def _no_such_column(name: str, present: list[str]) -> str:
    for part, keys in PARTS.items():
        if name in keys:
            return f"the crawl lacks {name}. Crawl again with: acrawl run SEEDS --extract {part}"
    return f"there is no column {name!r}; the crawl has {', '.join(present)}"


def write_csv(table: Table, file: IO[bytes]) -> Counter[str]:
    """Write the table. Gives the number of cells, by column, that are too long for Excel."""
    too_long: Counter[str] = Counter()
    writer = csv.writer(codecs.getwriter("utf-8")(file))
    writer.writerow(map(safe_cell, table.columns))
    for record in map(_decode, table.lines):
        row = {column: _cell(record.get(column)) for column in table.columns}
        too_long.update(column for column, cell in row.items() if len(cell) > CELL_LIMIT)
        writer.writerow(row.values())
    return too_long


def _cell(value: Any) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    return text if isinstance(value, int | float) else safe_cell(text)
