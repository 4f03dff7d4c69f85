"""Links that work a page and say nothing: "[edit]" beside a heading, and "Skip to content"."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from acrawl.content.html.nodes import class_of

_EDIT_CLASS = re.compile(r"edit(?:[-_]?section|(?<![a-z]edit)[-_]?link)|sec(?:tion[-_]?)?edit")
_EDIT_WORDS = re.compile(r"\s*\[\s*edit\b[^\]]{0,30}\]\s*", re.IGNORECASE)
_SKIP_CLASS = re.compile(r"skip[-_]?(?:link|to|nav)|mw-jump", re.IGNORECASE)
_SKIP_WORDS = re.compile(r"\s*(?:skip|jump) to\b.{0,40}\s*", re.IGNORECASE)
#: What MediaWiki adds to an article in any language: "Retrieved from", "From Wikipedia" and so on.
_MEDIAWIKI = ":is(.printfooter, #siteSub, .mw-jump, .mw-jump-link, .mw-cite-backlink)"
#: A skip link is among a page's first.
_FIRST_LINKS = 12


def edit_links(headings: list[LexborNode]) -> Iterator[LexborNode]:
    for heading in headings:
        for node in (heading.first_child, heading.last_child, heading.next):
            if node is not None and node.is_element_node and _is_edit_link(node):
                yield node


def _is_edit_link(node: LexborNode) -> bool:
    if node.tag not in ("span", "a", "small"):
        return False
    return bool(_EDIT_CLASS.search(class_of(node)) or _EDIT_WORDS.fullmatch(node.text_lexbor()))


def skip_links(links: list[LexborNode]) -> Iterator[LexborNode]:
    for link in links[:_FIRST_LINKS]:
        attributes = link.attributes
        if (attributes.get("href") or "").startswith("#") and (
            _SKIP_CLASS.search(attributes.get("class") or "") or _SKIP_WORDS.fullmatch(link.text())
        ):
            yield link


def wiki_furniture(body: LexborNode, generator: str, found: list[LexborNode]) -> list[LexborNode]:
    """The rest of MediaWiki's, if the page or the controls that were found say that it is one."""
    is_wiki = generator.startswith("MediaWiki") or any("mw-" in class_of(node) for node in found)
    return body.css(_MEDIAWIKI) if is_wiki else []
