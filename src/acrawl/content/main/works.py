"""What a page's JSON-LD says that the page is."""

from collections.abc import Iterator
from typing import Any

from acrawl.content.html.document import Document

#: Things that a page mentions, and that are not the page.
_NOT_WORKS = frozenset({"WebSite", "Organization", "Person", "ImageObject", "Comment", "Review"})


def works(doc: Document) -> Iterator[dict[str, Any]]:
    """The JSON-LD objects that may be the page itself: an article, a product, a question."""
    for item in items(doc):
        for work in (item, *listed(item.get("mainEntity"))):
            if isinstance(work, dict) and str(work.get("@type")) not in _NOT_WORKS:
                yield work


def items(doc: Document) -> Iterator[dict[str, Any]]:
    for block in doc.jsonld:
        if isinstance(block, dict):
            yield from (x for x in (block, *listed(block.get("@graph"))) if isinstance(x, dict))


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
