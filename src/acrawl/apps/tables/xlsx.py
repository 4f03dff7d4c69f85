"""Writing XLSX.

A workbook keeps everything that it had, because the new cells are put straight into its sheet's
XML. Saving it through openpyxl would drop charts and the results of formulas, and would hold every
page's text in memory.
"""

import io
import itertools
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from typing import IO, Any
from xml.sax.saxutils import escape

from acrawl.apps.tables.results import Results
from acrawl.apps.tables.table import Table
from acrawl.base.cells import as_text
from acrawl.base.errors import InputError, needs_extra
from acrawl.export.rows import CELL_LIMIT
from acrawl.export.workbook import ROW_LIMIT, fits, fitted, write_rows

with needs_extra("tables"):
    from openpyxl.utils import column_index_from_string, get_column_letter

_ROW = re.compile(r"<(\w+:|)row\b([^>]*?)(?:/>|>(.*?)</\1row>)", re.DOTALL)
_CELL = re.compile(r"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)\d+["'][^>]*>""")


def check_fits(table: Table) -> None:
    """Refuse, before the work starts, a table that a sheet would cut."""
    for number, row in enumerate(table.rows(), len(table.titles) + 2):
        if number > ROW_LIMIT or not all(fits(as_text(value)) for value in row.cells):
            raise InputError(
                f"Row {number:,} does not fit in XLSX, which holds {ROW_LIMIT:,} rows and "
                f"{CELL_LIMIT:,} characters a cell. Write .csv or .jsonl."
            )


def write_workbook(file: IO[bytes], table: Table, results: Results) -> None:
    """The table's own workbook with the new columns, or else a new one."""
    if table.sheet:
        with zipfile.ZipFile(io.BytesIO(table.sheet.workbook)) as source:
            # Excel refuses a workbook with macros, or a template, under the name .xlsx.
            if b"spreadsheetml.sheet.main" in source.read("[Content_Types].xml"):
                xml = source.read(table.sheet.part).decode()
                _copy(source, file, table.sheet.part, _extended(xml, table, results))
                return
    _write_new(file, table, results)


def _added(table: Table, results: Results) -> Iterator[Sequence[Any]]:
    """The new cells of each row of the sheet, from its top."""
    yield from ([] for _ in table.titles)
    yield results.columns.names(table.heading)
    for row in table.rows():
        yield [] if row.url is None else [fitted(value) for value in results.cells(row.url)]


def _write_new(file: IO[bytes], table: Table, results: Results) -> None:
    own = itertools.chain(table.titles, [table.heading], (row.cells for row in table.rows()))
    rows = zip(own, _added(table, results), strict=True)
    write_rows(file, ((*cells, *added) for cells, added in rows))


def _copy(source: zipfile.ZipFile, file: IO[bytes], part: str, xml: Iterator[str]) -> None:
    """Write the archive again, with this in place of one part."""
    with tempfile.TemporaryFile() as sheet, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as out:
        sheet.writelines(piece.encode() for piece in xml)
        for name in dict.fromkeys(source.namelist()):
            if name != part:
                out.writestr(name, source.read(name))
                continue
            # Only where it is needed: not every spreadsheet program reads ZIP64.
            with out.open(part, "w", force_zip64=sheet.tell() > 2**30) as target:
                sheet.seek(0)
                shutil.copyfileobj(sheet, target)


def _extended(xml: str, table: Table, results: Results) -> Iterator[str]:
    """The sheet's XML in pieces, with the new cells at the end of their rows."""
    width = len(table.heading)
    xml = _resized(xml, width + len(results.columns.keys))
    added = enumerate(_added(table, results), 1)
    done = number = 0
    for row in _ROW.finditer(xml):
        stated = re.search(r"""\br=["'](\d+)""", row[2])
        number = int(stated[1]) if stated else number + 1
        if cells := next((cells for at, cells in added if at == number), None):
            yield xml[done : row.start()]
            yield _row_xml(row, number, width, cells, is_heading=number == len(table.titles) + 1)
            done = row.end()
    yield xml[done:]


def _resized(xml: str, width: int) -> str:
    """Streaming readers, pandas among them, may go no further than the size that is stated."""
    size = re.compile(r"""(<(?:\w+:)?dimension\s+ref=["'])(?:[A-Z]+\d+:)?[A-Z]+""")
    return size.sub(rf"\g<1>A1:{get_column_letter(width)}", xml, count=1)


def _row_xml(
    row: re.Match[str], number: int, width: int, added: Sequence[Any], is_heading: bool
) -> str:
    prefix, attributes, body = row[1], re.sub(r"\sspans=\S+", "", row[2]), row[3] or ""
    # Cells past the table are formatted but empty, and give way.
    past = (c.start() for c in _CELL.finditer(body) if column_index_from_string(c[1]) > width)
    body = body[: next(past, None)]
    styles = re.findall(r"""<(?:\w+:)?c\b[^>]*?(\ss=["']\d+["'])""", body) if is_heading else []
    cells = (
        _cell_xml(prefix, f'r="{get_column_letter(at)}{number}"' + "".join(styles[-1:]), value)
        for at, value in enumerate(added, width + 1)
        if value is not None
    )
    return f"<{prefix}row{attributes}>{body}{''.join(cells)}</{prefix}row>"


def _cell_xml(p: str, attributes: str, value: Any) -> str:
    if not isinstance(value, str):
        return f"<{p}c {attributes}><{p}v>{value}</{p}v></{p}c>"
    text = f'<{p}t xml:space="preserve">{escape(value)}</{p}t>'
    return f'<{p}c {attributes} t="inlineStr"><{p}is>{text}</{p}is></{p}c>'
