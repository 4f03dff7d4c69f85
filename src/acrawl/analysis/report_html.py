"""A report as one HTML file that loads nothing else.

The summary is markup, so it shows at once. The long lists are JSON, of which the page's script
draws only what is in view.
"""

import base64
import hashlib
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import msgspec

from acrawl.analysis import report_csv
from acrawl.analysis.suggestions import exclude_file
from acrawl.base import cells, urls
from acrawl.base.errors import needs_extra
from acrawl.base.wording import counted, sized

if TYPE_CHECKING:
    from jinja2 import Template

#: The keys of `structure` that the script reads, in the order that it expects them.
_COLUMNS = (
    *("url", "depth", "below", "linked", "kind", "outcome", "title", "status", "problem"),
    *("leads_to", "type", "size", "elapsed_ms", "inbound", "data"),
)
_CHECK_KEYS = ("name", "title", "severity", "status", "not_checked", "count")
_SCRIPTS = ("base.js", "table.js", "tree.js", "panel.js", "report.js")


def render_html(report: Mapping[str, Any]) -> str:
    """The page for what `build_report` returned."""
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    return page_template().render(
        report,
        tally=_tally(report["audit"]),
        excludes=exclude_file(report["suggestions"]),
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        blocks=_data_blocks(report),
    )


@cache
def page_template() -> "Template":
    """Raises `InputError` where the extra is not installed."""
    with needs_extra("report"):
        import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=counted, sized=sized, number="{:,.0f}".format, web_url=urls.normalize, color=_color
    )
    environment.filters.update(millis=_millis, duration=_duration)
    return environment.get_template("report.html")


def _asset(name: str) -> str:
    return (files("acrawl.analysis") / "report_page" / name).read_text("utf-8")


def _tally(audit: Iterable[Mapping[str, Any]]) -> str:
    counts = Counter(result["status"] for result in audit)
    statuses = ("failed", "partial", "not_run", "passed")
    parts = (
        f"{counts[status]} {status.replace('_', ' ')}" for status in statuses if counts[status]
    )
    return f"{counts.total()} checks: {', '.join(parts)}."


def _millis(ms: float) -> str:
    return f"{ms:.1f} ms" if ms < 10 else f"{ms:,.0f} ms"


def _duration(seconds: int) -> str:
    if seconds < 120:
        return f"{seconds} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def _color(text: str) -> str:
    # Escaping keeps a value inside its style attribute, but not inside its declaration.
    return text if re.fullmatch(r"#[0-9a-f]{6}", text) else "transparent"


def _data_blocks(report: Mapping[str, Any]) -> dict[str, str]:
    """Each list that the script draws, as JSON. Findings name URLs by number."""
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)
    rows = [[numbers[row["url"]], *map(row.get, _COLUMNS[1:])] for row in report["structure"]]
    blocks = {
        "structure": {"columns": _COLUMNS, "rows": rows},
        "linked-from": [row["linked_from"] for row in report["structure"]],
        "checks": [{key: result[key] for key in _CHECK_KEYS} for result in report["audit"]],
        "sections": report["speed"]["sections"],
        "changes": report["changes"],
        "products": report["business"]["products"],
        "csv-columns": report_csv.COLUMNS,
        "cells": {"unfit": cells.UNFIT.pattern, "formula": cells.FORMULA.pattern},
        # A file that was written anew must not take up the place kept for the old one.
        "made": f"{report['summary']['finished']} {len(rows)}",
    }
    for result in report["audit"]:
        blocks[f"check-{result['name']}"] = [
            (numbers[f["url"]], f["detail"], [numbers[url] for url in f["pages"]], f["texts"])
            for f in result["findings"]
        ]
    return {name: _embedded(value) for name, value in (blocks | {"urls": list(numbers)}).items()}


def _embedded(value: Any) -> str:
    # With no `<` in it, no text can end the script element or open a comment.
    return msgspec.json.encode(value).replace(b"<", b"\\u003c").decode()
