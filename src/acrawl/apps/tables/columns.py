"""The `page_*` columns: which there are, and what a page puts in them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from acrawl.base.config import Config
from acrawl.base.errors import OptionError
from acrawl.base.page import PARTS, Page
from acrawl.base.selectors import NOTHING_SELECTED

MAX_TEXT = 50_000
MAX_LINKS = 200

#: A row's new cells, by the record's key.
Values = dict[str, Any]

_USUAL = ("title", "description", "text", "links", "status", "content_type", "error", "final_url")
_OF_ANY_ANSWER = ("status", "content_type", "final_url", "headers", "timing")
_CAPPED = ("text", "content", "markdown")


@dataclass(frozen=True)
class Columns:
    """The columns that a run adds, and their caps."""

    config: Config
    links: bool = True
    max_text: int = MAX_TEXT
    max_links: int = MAX_LINKS

    def __post_init__(self) -> None:
        for name in ("max_text", "max_links"):
            if type(cap := getattr(self, name)) is not int or cap < 1:
                raise OptionError(name, f"{cap!r} is not valid (expected int >= 1)")

    @cached_property
    def keys(self) -> list[str]:
        config = self.config
        asked = {*config.extract, "text", "content"}.difference(config.omit)
        keys = [*_USUAL, *(key for part in PARTS if part in asked for key in PARTS[part])]
        keys += ["items", "answer", "answer_error", "kind", "data", "handler_error", "saved_as"]
        wanted = [key for key in keys if key in config.keys and (self.links or key != "links")]
        return [*dict.fromkeys(wanted), *self._fields]

    @cached_property
    def _fields(self) -> dict[str, tuple[str, str]]:
        """Where a page gives one item of a kind, each field has a column: `product.name`."""
        return {
            f"{kind.name}.{field.name}": (kind.name, field.name)
            for kind in self.config.fields or ()
            for field in (() if kind.each else kind.fields)
        }

    def names(self, heading: Iterable[object]) -> list[str]:
        """`page_title` and so on; `page2_title` if the table has such a column of its own."""
        taken = {str(name).strip().lower() for name in heading}
        prefix, number = "page", 1
        while taken.intersection(names := [f"{prefix}_{key}" for key in self.keys]):
            number += 1
            prefix = f"page{number}"
        return names

    def values(self, page: Page) -> Values:
        """What the page gives its rows. An error page's text is not the content asked for."""
        keys = self.keys if page.ok else [key for key in self.keys if key in _OF_ANY_ANSWER]
        values = {key: getattr(page, key) for key in keys if key not in self._fields}
        items = {item["kind"]: item for item in page.items}
        for key, (kind, name) in self._fields.items():
            values[key] = items.get(kind, {}).get(name)
        for key in _CAPPED:
            if values.get(key):
                values[key] = values[key][: self.max_text]
        if "links" in values:
            values["links"] = page.links[: self.max_links]
        if page.detail == NOTHING_SELECTED:
            return values | {"error": f"select: {NOTHING_SELECTED}"}
        return values | {"error": None if page.ok else _reason(page)}


def _reason(page: Page) -> str:
    detail = page.detail or ""
    if page.skipped and page.redirect_to and page.redirect_to not in detail:
        detail += f" It redirects to {page.redirect_to}"
    return f"{page.error or page.skipped}: {detail.strip()}".removesuffix(": ")
