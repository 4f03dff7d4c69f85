"""A report as one HTML file that loads nothing else.

The summary is markup, so it shows at once. The long lists are JSON, of which the page's script
draws only what is in view.
"""

import base64
import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import msgspec

from acrawl.analysis.suggestions import exclude_file
from acrawl.base import urls
from acrawl.base.errors import needs_extra
from acrawl.base.wording import counted, sized

if TYPE_CHECKING:
    from jinja2 import Template

#: The keys of `structure` that the script reads, in the order that it expects them.
_COLUMNS = (
    *("url", "depth", "below", "linked", "kind", "outcome", "title", "status", "problem"),
    *("leads_to", "type", "size", "elapsed_ms", "inbound", "data"),
)


def render_html(report: Mapping[str, Any]) -> str:
    """The page for what `build_report` returned."""
    script = _asset("report.js")
    return page_template().render(
        report,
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
    return environment.get_template("report.html")


def _asset(name: str) -> str:
    return (files("acrawl.analysis") / "report_page" / name).read_text("utf-8")


def _color(text: str) -> str:
    # Escaping keeps a value inside its style attribute, but not inside its declaration.
    return text if re.fullmatch(r"#[0-9a-f]{6}", text) else "transparent"


def _data_blocks(report: Mapping[str, Any]) -> dict[str, str]:
    """Each list that the script draws, as JSON. Findings name URLs by number."""
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)
    rows = [[numbers[row["url"]], *map(row.get, _COLUMNS[1:])] for row in report["structure"]]
    blocks = {"structure": _embedded({"columns": _COLUMNS, "rows": rows})}
    for result in report["audit"]:
        blocks[result["name"]] = _embedded(
            [
                (numbers[f["url"]], f["detail"], f["page_count"], [numbers[u] for u in f["pages"]])
                for f in result["findings"]
            ]
        )
    blocks["products"] = _embedded(report["business"]["products"])
    return blocks | {"urls": _embedded(list(numbers))}


def _embedded(value: Any) -> str:
    # With no `<` in it, no text can end the script element or open a comment.
    return msgspec.json.encode(value).replace(b"<", b"\\u003c").decode()
