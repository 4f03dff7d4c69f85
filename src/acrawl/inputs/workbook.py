"""Reading a sheet of an XLSX workbook, with the targets of its hyperlinks."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any
from xml.etree import ElementTree

from acrawl.base.errors import InputError, needs_extra
from acrawl.base.urls import WEB_SCHEMES
from acrawl.inputs.delimited import SAMPLE_ROWS, find_layout, is_address

with needs_extra("tables"):
    import openpyxl
    from openpyxl.utils import range_boundaries

    from acrawl.inputs.openpyxl_private import link_targets, part_of

_LINK_FORMULA = re.compile(r'HYPERLINK\(\s*"([^"]+)"\s*[,)]', re.IGNORECASE)


@dataclass
class Sheet:
    """One sheet. The first item of each list is the sheet's row 1."""

    title: str
    #: The whole file, and the name of this sheet's XML in it.
    workbook: bytes
    part: str
    values: list[list[Any]]
    #: For each cell, where it links to, or else its text.
    texts: list[list[str]]


def read_sheet(data: bytes, name: str, title: str | None, column: str | None = None) -> Sheet:
    """The sheet with this title, or else the one that has the URLs."""
    try:
        with warnings.catch_warnings():
            # These are about features that openpyxl would drop if it saved the file.
            warnings.simplefilter("ignore")
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            with closing(book):
                sheets = (_sheet(source, data) for source in _candidates(book, name, title))
                return max(sheets, key=lambda sheet: _promise(sheet, column))
    except InputError:
        raise
    except Exception as error:  # openpyxl lets out whatever its zip and XML readers raise
        raise InputError(
            f"{name} is damaged, or is not an XLSX workbook. Save it as XLSX or CSV."
        ) from error


def _candidates(book: Any, name: str, title: str | None) -> list[Any]:
    """The sheets to choose from, the active one first."""
    sheets = list(book.worksheets)
    if title is None:
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        return sorted(visible or sheets, key=lambda sheet: sheet is not book.active)
    named = [sheet for sheet in sheets if sheet.title.strip().lower() == title.strip().lower()]
    if found := named or [sheet for n, sheet in enumerate(sheets, 1) if str(n) == title]:
        return found
    titles = ", ".join(repr(sheet.title) for sheet in sheets)
    raise InputError(f"{name} has no sheet {title!r}. Its sheets are {titles}.")


def _promise(sheet: Sheet, column: str | None) -> tuple[bool, int]:
    """Whether the sheet has the URL heading, and whether it has no URL, one, or more."""
    head = sheet.texts[:SAMPLE_ROWS]
    linked = sum(any(map(is_address, row)) for row in head)
    return linked > 0 and find_layout(head, column).named, min(linked, 2)


def _sheet(source: Any, data: bytes) -> Sheet:
    # Some programs state a size that is wrong.
    source.reset_dimensions()
    values = [_trimmed([_value(cell) for cell in row]) for row in source.iter_rows()]
    while values and not values[-1]:
        values.pop()
    texts = [["" if value is None else str(value) for value in row] for row in values]
    sheet = Sheet(source.title, data, part_of(source), values, texts)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for cells, target in _links(archive, sheet.part):
            _link(sheet, cells, target)
    return sheet


def _value(cell: Any) -> Any:
    # A postcode is often the number 2134, shown as 02134.
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    if isinstance(cell.value, datetime) and cell.value.time() == time.min:
        return cell.value.date()
    return cell.value


def _trimmed(row: list[Any]) -> list[Any]:
    while row and row[-1] is None:
        row.pop()
    return row


def _link(sheet: Sheet, cells: str, target: str) -> None:
    left, top, right, bottom = range_boundaries(cells)
    if not (left and top and right and bottom):
        return
    _reach(sheet.values, top, left, None)
    _reach(sheet.texts, top, left, "")
    if target.lower().startswith(WEB_SCHEMES):
        for row in sheet.texts[top - 1 : bottom]:
            row[left - 1 : right] = [target] * len(row[left - 1 : right])


def _reach(rows: list[list[Any]], top: int, left: int, blank: str | None) -> None:
    """Make a cell exist: a formula may have no value, but it is part of the table."""
    rows += [[] for _ in range(top - len(rows))]
    rows[top - 1] += [blank] * (left - len(rows[top - 1]))


def _links(archive: zipfile.ZipFile, part: str) -> Iterator[tuple[str, str]]:
    """The cells with a link or a formula, each with its target if it has one.

    openpyxl's streaming reader leaves links out, and gives either formulas or their values.
    """
    xml = archive.read(part)
    if not re.search(rb"[<:](?:hyperlink|f)[\s>/]", xml):
        return
    targets = link_targets(archive, part)
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        tag = element.tag.rpartition("}")[2]
        if tag == "hyperlink":
            key = next((value for key, value in element.items() if key.endswith("}id")), None)
            yield element.attrib["ref"], targets.get(key, "")
        elif tag == "c" and "r" in element.attrib and element.find("{*}f") is not None:
            found = _LINK_FORMULA.match(element.findtext("{*}f", ""))
            yield element.attrib["r"], found[1] if found else ""
        elif tag == "row":
            element.clear()
