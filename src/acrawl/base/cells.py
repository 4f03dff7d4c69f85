"""Making a site's text safe in a cell of a CSV file."""

import csv
import io
import json
import re
from collections.abc import Iterable
from typing import Any

# XML, and so XLSX, cannot hold these; terminals obey some of them; UTF-8 has no lone surrogates.
UNFIT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# Importers may trim white space first, and some East Asian ones take the full-width signs too.
FORMULA = re.compile(r"[\t\r]|[\s\ufeff]*[=+\-@＝＋－＠]")


def plain_cell(text: str) -> str:
    """The text less its control characters: enough for a cell that is typed as text, as in XLSX."""
    return UNFIT.sub("\ufffd", text)


def safe_cell(text: str) -> str:
    """The text as no spreadsheet runs it: a `'` goes before what would start a formula."""
    text = plain_cell(text)
    return "'" + text if FORMULA.match(text) else text


def csv_bytes(rows: Iterable[Iterable[str]]) -> bytes:
    """A CSV file of safe cells. The byte order mark makes Excel read it as UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(map(safe_cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def as_text(value: Any) -> str:
    """A value as a text cell holds it."""
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)
