"""The items of one kind as a table, a row for each: CSV, JSONL, Parquet or XLSX."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from typing import IO, Any

import msgspec

from acrawl.base.cells import as_text
from acrawl.base.errors import InputError, OptionError, OutputError
from acrawl.base.field_rules import Field, Kind
from acrawl.base.files import writing
from acrawl.base.page import Change, FetchInfo, Record
from acrawl.base.wording import clipped, counted
from acrawl.export.formats import Export, warning_of
from acrawl.export.rows import Table, write_csv
from acrawl.export.spool import spool
from acrawl.storage.evidence import place_of
from acrawl.storage.records import decoded

_SCHEMA = "CREATE TABLE items (url, item); CREATE INDEX in_order ON items (url)"
_TYPE_OF = {bool: "boolean", int: "integer", float: "number"}
#: A column of which no value has been seen. It is written as text.
_UNKNOWN = Field("")

#: Each column's field, for its type.
Fields = dict[str, Field]


class _Line(FetchInfo):
    items: list[Record] | None = None
    change: Change | None = None


class _Settings(msgspec.Struct):
    fields: list[Kind] | None = None


class _Items:
    """One pass over a crawl, which gives the rows of one kind and learns what else it holds."""

    def __init__(self, export: Export, kind: str) -> None:
        self._export = export
        self._kind = kind
        self._has_key = False
        self._counts: Counter[str] = Counter()
        self.fields: Fields = {}
        #: Rows that a recrawl has carried forward from a page that it could not read.
        self.carried = 0

    def rows(self) -> Iterator[tuple[str, bytes]]:
        for line in decoded(self._export.crawl, msgspec.json.Decoder(_Line, strict=False).decode):
            self._note_settings(line.settings)
            self._has_key |= line.items is not None
            url = place_of(line)
            for item in line.items or ():
                self._counts[kind := item.pop("kind", "")] += 1
                if kind == self._kind:
                    self._note_fields(item)
                    self.carried += line.change == "unknown"
                    yield url, msgspec.json.encode(item | {"page_url": url})

    def _note_settings(self, settings: str | None) -> None:
        """The rules give each column its type, however many of its values are null."""
        if settings:
            with suppress(msgspec.DecodeError):
                for kind in msgspec.json.decode(settings, type=_Settings).fields or ():
                    self._counts[kind.name] += 0
                    if kind.name == self._kind:
                        self.fields |= {field.name: field for field in kind.fields}

    def _note_fields(self, item: Record) -> None:
        """For a crawl that was filtered, and has lost the line with its settings."""
        for name, value in item.items():
            if name not in self.fields or (
                self.fields[name] is _UNKNOWN and value not in (None, [])
            ):
                self.fields[name] = _field_like(name, value)

    def count(self) -> int:
        """The number of rows. A crawl that found none must not replace a good export."""
        crawl, kind = self._export.crawl, self._kind
        if self._counts[kind]:
            return self._counts[kind]
        if not self._has_key:
            raise InputError(f"{crawl} has no items. Crawl again with: acrawl run --fields FILE")
        if self._counts and kind not in self._counts:
            raise OptionError("items", f"there is no kind {kind!r}; use {', '.join(self._counts)}")
        raise OutputError(f"{crawl} has no {kind} item, so nothing was written.")

    def columns(self) -> list[str]:
        present = [*self.fields, "page_url"]
        for name in self._export.columns:
            if name not in present:
                problem = f"there is no column {name!r}; the items have {', '.join(present)}"
                raise OptionError("columns", problem)
        return list(dict.fromkeys(self._export.columns)) or present


def _field_like(name: str, value: Any) -> Field:
    if value in (None, []):
        return _UNKNOWN
    is_list = isinstance(value, list)
    kind: Any = _TYPE_OF.get(type(value[0] if is_list else value), "text")
    return Field(name, type=kind, all=is_list)


def write_items(export: Export, kind: str, format: str) -> list[str]:
    """Gives what it wrote, and then its remarks."""
    items = _Items(export, kind)
    with _table_of(items) as table, writing(export.output, export.overwrite) as file:
        remarks = _WRITERS[format](table, items.fields, file)
    if items.carried:
        rows = counted(items.carried, "row")
        remarks.append(f"Kept {rows} from an earlier crawl, of pages that this one could not read.")
    return [counted(table.size, "row"), *remarks]


@contextmanager
def _table_of(items: _Items) -> Iterator[Table]:
    """By URL and then in the page's order, so that two crawls of one site give the same file."""
    with spool(_SCHEMA) as db:
        db.executemany("INSERT INTO items VALUES (?, ?)", items.rows())
        lines = (line for (line,) in db.execute("SELECT item FROM items ORDER BY url, rowid"))
        size = items.count()
        yield Table(items.columns(), size, lines)


def _records(table: Table) -> Iterator[Record]:
    for item in map(msgspec.json.decode, table.lines):
        yield {name: item.get(name) for name in table.columns}


def _csv(table: Table, fields: Fields, file: IO[bytes]) -> list[str]:
    return warning_of(write_csv(table, file))


def _jsonl(table: Table, fields: Fields, file: IO[bytes]) -> list[str]:
    file.writelines(msgspec.json.encode(record) + b"\n" for record in _records(table))
    return []


def _parquet(table: Table, fields: Fields, file: IO[bytes]) -> list[str]:
    from acrawl.export.parquet import field_type, write_parquet

    types = {name: field_type(fields.get(name, _UNKNOWN)) for name in table.columns}
    try:
        write_parquet(table, file, types)
    except (ValueError, TypeError) as error:
        problem = "A field has values of two types, so its rules have changed between crawls"
        raise InputError(f"{problem} ({clipped(str(error), 200)}). Write .csv or .jsonl.") from None
    return []


def _xlsx(table: Table, fields: Fields, file: IO[bytes]) -> list[str]:
    from acrawl.export.workbook import ROW_LIMIT, fits, fitted, write_rows

    if table.size >= ROW_LIMIT:
        raise InputError(f"XLSX holds {ROW_LIMIT:,} rows. Write .csv, .jsonl or .parquet.")
    too_long: Counter[str] = Counter()

    def cell(name: str, value: Any) -> Any:
        if not isinstance(value, str | list):
            return value
        # Excel's dates start in 1900.
        if fields.get(name, _UNKNOWN).type == "date" and isinstance(value, str) and value > "1900":
            with suppress(ValueError):
                return date.fromisoformat(value)
        too_long[name] += not fits(as_text(value))
        return fitted(value)

    def rows() -> Iterator[Iterable[Any]]:
        yield table.columns
        yield from ([cell(*entry) for entry in record.items()] for record in _records(table))

    write_rows(file, rows())
    return warning_of(+too_long)


_WRITERS: dict[str, Callable[[Table, Fields, IO[bytes]], list[str]]] = {
    "csv": _csv,
    "jsonl": _jsonl,
    "parquet": _parquet,
    "xlsx": _xlsx,
}
