"""Numbers and site text, worded for a person."""

from collections.abc import Iterator, Mapping
from typing import Any


def counted(number: int, noun: str) -> str:
    """`1 page`, `4,210 pages`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sized(size: float) -> str:
    """`512 B`, `1.4 MB`."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return f"{size:.0f} B"


def fill_rates(items: Mapping[str, Any]) -> Iterator[str]:
    """For each kind in a summary's `items`: `120 product: name 100%, price 97%, sku 2%`."""
    for kind, found in items.items():
        count = found["count"]
        rates = (f"{name} {_share(filled, count)}" for name, filled in found["filled"].items())
        yield f"{count:,} {kind}: {', '.join(rates) or 'its match and each fit no page'}"


def _share(part: int, whole: int) -> str:
    """Rounded down, so that only all is 100%."""
    if not part:
        return "0% (never found)"
    return f"{part * 100 // whole or '<1'}%"


def clipped(text: str, width: int) -> str:
    """The text on one line of at most `width` characters."""
    text = " ".join(text.split())
    return text if len(text) <= width else text[: width - 1] + "…"
