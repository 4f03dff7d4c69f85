"""Writing a table with its new columns, a row at a time."""

import codecs
import csv
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from acrawl.apps.tables.results import Results
from acrawl.apps.tables.table import Table
from acrawl.base.cells import as_text, safe_cell
from acrawl.base.errors import InputError

_FORMATS = {".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx", ".json": "json"}
_FORMATS |= dict.fromkeys((".jsonl", ".ndjson"), "jsonl")


def output_format(path: Path | None, table: Table) -> str:
    """The format that a file's name asks for, else the table's own. Raises if it cannot be."""
    suffix = path.suffix.lower() if path else ""
    if suffix in ("", ".txt"):
        return table.format
    if suffix not in _FORMATS:
        raise InputError(f"Cannot write a {suffix} file. Use .csv, .tsv, .xlsx, .jsonl or .json.")
    if suffix == ".xlsx":
        from acrawl.apps.tables.xlsx import check_fits

        check_fits(table)
    return _FORMATS[suffix]


def write_table(file: IO[bytes], kind: str, table: Table, results: Results) -> None:
    if kind == "xlsx":
        from acrawl.apps.tables.xlsx import write_workbook

        write_workbook(file, table, results)
    elif kind == "jsonl":
        file.writelines(line + b"\n" for line in _json_lines(table, results))
    elif kind == "json":
        _write_array(file, _json_lines(table, results))
    else:
        _write_delimited(file, "\t" if kind == "tsv" else table.separator, table, results)


def _write_delimited(file: IO[bytes], separator: str, table: Table, results: Results) -> None:
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    encoding = "utf-8-sig" if table.from_excel else "utf-8"
    writer = csv.writer(codecs.getwriter(encoding)(file, "backslashreplace"), delimiter=separator)
    writer.writerows(map(as_text, title) for title in table.titles)
    writer.writerow([*map(as_text, table.heading), *results.columns.names(table.heading)])
    for row in table.rows():
        added = [] if row.url is None else results.cells(row.url)
        writer.writerow([*map(as_text, row.cells), *map(_page_cell, added)])


def _page_cell(value: Any) -> str:
    return str(value) if type(value) in (int, float) else safe_cell(as_text(value))


def _json_lines(table: Table, results: Results) -> Iterator[bytes]:
    keys = _distinct(table.heading)
    names = results.columns.names(table.heading)
    for row in table.rows():
        if row.url is not None:
            own = dict(zip(keys, row.cells, strict=True)) if row.record is None else row.record
            record = {**own, **dict(zip(names, results.cells(row.url), strict=True))}
            # A lone surrogate comes out as its JSON escape.
            yield json.dumps(record, ensure_ascii=False, default=str).encode(
                errors="backslashreplace"
            )


def _write_array(file: IO[bytes], items: Iterator[bytes]) -> None:
    file.write(b"[")
    file.writelines((b",\n" if n else b"\n") + item for n, item in enumerate(items))
    file.write(b"\n]\n")


def _distinct(heading: Sequence[Any]) -> list[str]:
    """A key for each column, also where headings are empty or the same."""
    keys: dict[str, None] = {}
    for number, name in enumerate(heading, 1):
        key = as_text(name) or f"column_{number}"
        while key in keys:
            key = f"{key}_{number}"
        keys[key] = None
    return list(keys)
