"""A report's findings as a table for a spreadsheet."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from acrawl.base.cells import csv_bytes

#: The report's page writes the same columns.
COLUMNS = ("check", "severity", "status", "url", "detail", "page", "text")


def findings_csv(report: Mapping[str, Any]) -> bytes:
    """A row for each finding on each page, and one for each check that did not see everything."""
    rows = itertools.chain.from_iterable(map(_rows, report["audit"]))
    return csv_bytes(itertools.chain([COLUMNS], rows))


def _rows(result: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    check = result["name"], result["severity"]
    if result["not_checked"]:
        status = "not_run" if result["status"] == "not_run" else "partial"
        yield *check, status, "", result["not_checked"], "", ""
    for finding in result["findings"]:
        places = itertools.zip_longest(finding["pages"] or [""], finding["texts"], fillvalue="")
        for page, text in places:
            yield *check, "failed", finding["url"], finding["detail"], page, text
