"""How two records of one page differ. What the whole site repeats is not the page's own."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from acrawl.base.page import STAGE_KEYS, Record
from acrawl.content.template import on_most_pages

#: These differ between two fetches of the same page, or are made from the others.
_UNCOMPARED = frozenset(
    ("headers", "html", "content_html", "design", "meta", "needs_js", "timing")
).union(*(keys for option, keys in STAGE_KEYS.items() if option != "fields"))
#: These take in the menus, sidebars and footers.
_PAGE_WIDE = frozenset(
    [
        "text",
        "links",
        "nofollow",
        "headings",
        "paragraphs",
        "anchors",
        "images",
        "references",
        "assets",
        "malformed",
        "ids",
        "business",
    ]
)
MAIN_KEYS = frozenset(("content", "markdown", "sections"))
TEXT_KEYS = MAIN_KEYS | {"text"}


class Repeated(NamedTuple):
    """The lines of text and the links that most of a site's pages have."""

    lines: set[str]
    links: set[str]

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Repeated":
        return cls(
            on_most_pages(lambda: map(lines_of, records)),
            on_most_pages(lambda: (record["links"] for record in records)),
        )


def lines_of(record: Record) -> list[str]:
    """A page's text, from the fullest part that its record has."""
    text = record.get("text") or record.get("content") or record.get("markdown")
    if not text:
        text = "\n".join(section["markdown"] for section in record.get("sections") or ())
    return [line for line in text.splitlines() if line.strip()]


def differing_keys(new: Record, old: Record) -> tuple[set[str], set[str]]:
    """The keys that can be compared, and those of them whose values differ."""
    shared = (new.keys() & old.keys()) - _UNCOMPARED
    if old.get("change") == "unknown":  # a part that it never had was carried as empty
        shared = {key for key in shared if old[key]}
    return shared, {key for key in shared if new[key] != old[key]}


def are_page_wide(keys: set[str]) -> bool:
    return keys <= _PAGE_WIDE


def added_lines(new: Record, old: Record, repeated: Repeated) -> list[str] | None:
    """The lines that a page has gained. None if it has lost a line or a link of its own."""
    before, now = Counter(lines_of(old)), Counter(lines_of(new))
    lost_links = set(old["links"]).difference(new["links"])
    if (before - now).keys() <= repeated.lines and lost_links <= repeated.links:
        return list(now - before)
    return None


def is_replaced(new: Record, old: Record, repeated: Repeated) -> bool:
    """Whether most of a page's own text is gone."""
    own = set(lines_of(old)) - repeated.lines
    return 2 * sum(map(len, own.intersection(lines_of(new)))) < sum(map(len, own))


def own_length(record: Record, repeated: Repeated) -> int:
    return sum(map(len, set(lines_of(record)) - repeated.lines))


def signature(record: Record) -> int:
    return hash((record["title"], *lines_of(record)))
