"""One parsed page, and the facts about it that several parts of the record need."""

from functools import cached_property
from typing import Any

import msgspec
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from acrawl import urls
from acrawl.content.text import block_text, squeeze


def parse_html(html: str | bytes) -> LexborHTMLParser:
    """Parse text or UTF-8."""
    # With events on, a long <select> takes quadratic time.
    return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)


class Document:
    """A page's tree and address.

    Finding the main content prunes the tree, so it comes last; a property read before keeps its
    value.
    """

    def __init__(self, html: str | bytes, url: str) -> None:
        self.tree = parse_html(html)
        self.url = url

    @cached_property
    def base(self) -> str:
        """What relative URLs are resolved against."""
        for node in self.tree.tags("base"):
            if (href := node.attrs.get("href")) is not None:
                return urls.resolve(self.url, href) or self.url
        return self.url

    def resolve(self, href: str | None) -> str | None:
        """The http(s) URL that an attribute leads to, without its fragment."""
        return urls.resolve(self.base, href) if href else None

    @cached_property
    def title(self) -> str | None:
        for node in self.tree.tags("title"):
            parent = node.parent
            while parent is not None and parent.tag not in ("head", "svg", "math"):
                parent = parent.parent
            if parent is None or parent.tag == "head":
                return squeeze(node.text()) or None
        return None

    @cached_property
    def meta_tags(self) -> list[tuple[str, str]]:
        """Each lower-cased `name` or `property` with its `content`."""
        found = []
        for node in self.tree.tags("meta"):
            attributes = node.attributes
            if (content := attributes.get("content")) is not None:
                for name in (attributes.get("name"), attributes.get("property")):
                    if name:
                        found.append((name.strip().lower(), content.strip()))
        return found

    @cached_property
    def meta(self) -> dict[str, str]:
        """Each name in `meta_tags` to its first content."""
        found: dict[str, str] = {}
        for name, content in self.meta_tags:
            found.setdefault(name, content)
        return found

    @cached_property
    def jsonld(self) -> list[Any]:
        """The JSON-LD blocks that are valid JSON."""
        blocks: list[Any] = []
        for node in self.tree.css('script[type^="application/ld+json" i]'):
            try:
                # Raw line ends inside strings are common, and mean no more than a space.
                block = msgspec.json.decode(squeeze(node.text()))
            except (msgspec.DecodeError, RecursionError):
                continue
            blocks.extend(block if isinstance(block, list) else [block])
        return blocks

    @cached_property
    def text(self) -> str:
        """All visible text, a line per block."""
        body = self.tree.body
        return "" if body is None else block_text([body])
