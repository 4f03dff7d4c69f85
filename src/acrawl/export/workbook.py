"""Rows as a new XLSX workbook, in which a site's text stays text."""

import bisect
from collections.abc import Iterable
from typing import IO, Any

from acrawl.base.cells import as_text, plain_cell
from acrawl.base.errors import needs_extra
from acrawl.export.rows import CELL_LIMIT

with needs_extra("tables"):
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

ROW_LIMIT = 1_048_576


def write_rows(file: IO[bytes], rows: Iterable[Iterable[Any]]) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    for row in rows:
        sheet.append([_typed(sheet, value) for value in row])
    book.save(file)


def _typed(sheet: Any, value: Any) -> Any:
    # Excel keeps 15 digits of a number, so a long id is text.
    is_long = isinstance(value, int) and abs(value) >= 10**15
    if not (is_long or isinstance(value, str | list | dict)):
        return value
    cell = WriteOnlyCell(sheet, plain_cell(as_text(value)))
    cell.data_type = "s"  # or text that starts with = would be a formula
    return cell if value != "" else None


def fitted(value: Any) -> Any:
    """A page's value as a cell can hold it. A list loses whole items, and so stays JSON."""
    if value is None or type(value) in (int, float):
        return value
    if isinstance(value, list) and not fits(as_text(value)):
        items = value
        too_many = bisect.bisect(
            range(len(items)), False, key=lambda n: not fits(as_text(items[:n]))
        )
        value = items[: too_many - 1]
    units = plain_cell(as_text(value)).encode("utf-16-le")
    return units[: 2 * CELL_LIMIT].decode("utf-16-le", "ignore")


def fits(text: str) -> bool:
    return len(text.encode("utf-16-le", "replace")) <= 2 * CELL_LIMIT
