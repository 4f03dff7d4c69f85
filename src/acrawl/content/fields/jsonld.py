"""The values at a path such as `Product.brand.name` in a page's JSON-LD."""

import html
from collections.abc import Iterator, Sequence
from typing import Any

from acrawl.content.business.schema import Thing, as_list

#: What a thing is known by, where a path ends at it.
_NAMING_KEYS = ("@value", "name", "url", "@id")


def texts_at(things: Sequence[Thing], path: Sequence[str]) -> Iterator[str]:
    """A thing at the top is the page's own. Those inside it, such as related products, are not."""
    typed = [thing for thing in things if path[0] in thing.types]
    for thing in [thing for thing in typed if not thing.role] or typed:
        values = [thing.data]
        for key in path[1:]:
            values = [thing.followed(value) for value in _step(values, key)]
        yield from filter(None, map(_as_text, values))


def _step(values: list[Any], key: str) -> list[Any]:
    if key.isdecimal():
        return values[int(key) : int(key) + 1]
    # schema.org lets a name or a URL stand for the thing that has it.
    is_naming = key in _NAMING_KEYS
    held = (v.get(key) if isinstance(v, dict) else v if is_naming else None for v in values)
    return [value for inner in held for value in as_list(inner)]


def _as_text(value: Any) -> str | None:
    if isinstance(value, dict):
        value = next((value[key] for key in _NAMING_KEYS if key in value), None)
    if isinstance(value, str):
        return html.unescape(value).strip()
    return str(value).lower() if isinstance(value, int | float) else None
