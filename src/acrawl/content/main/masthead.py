"""Where a page shows its byline: around the headline, or in markup that is named for it."""

import re
from collections.abc import Iterator
from functools import cached_property

from selectolax.lexbor import LexborNode

from acrawl.content.html.document import Document
from acrawl.content.main.headline import headline
from acrawl.content.main.layout import HEADINGS, Layout, Part

#: A larger block is a paragraph.
LONGEST_LINE = 160
#: Names of the parts of a page whose authors and dates are those of something else.
_ELSEWHERE = re.compile(r"comment(?!ar[iy])|related|sidebar|review|recent|figcaption|\bnav\b", re.I)
_PARAGRAPHS, _BLOCKS_AFTER, _BLOCKS_BEFORE = 2, 20, 4
_WHOLE = ("article", "main", "body", "html")
_CANDIDATES, _ANCESTORS = 12, 6


class Masthead:
    """Nothing is read until it is asked for, since most pages state it all in their head."""

    def __init__(self, doc: Document, layout: Layout) -> None:
        self.doc, self.layout = doc, layout
        self.language = doc.language

    @cached_property
    def headline(self) -> Part | None:
        return headline(self.layout.blocks, self.doc)

    @cached_property
    def blocks(self) -> list[Part]:
        """Those between the headline and the story, and the few above it, nearest first."""
        blocks, top = self.layout.blocks, self.headline
        if top is None:
            return blocks[:_BLOCKS_BEFORE]
        above = blocks[max(0, top.start - _BLOCKS_BEFORE) : top.start]
        below = _opening(blocks[top.end : top.end + _BLOCKS_AFTER])
        # A byline is more often below.
        return sorted(
            [*below, *above], key=lambda b: max(b.start - top.end, 3 * (top.start - b.start))
        )

    def marked(self, selector: str) -> Iterator[LexborNode]:
        """The first few matches that are the page's own."""
        found = self.doc.tree.css(selector)[:_CANDIDATES]
        return (node for node in found if node.tag not in _WHOLE and self.is_own(node))

    def is_own(self, node: LexborNode) -> bool:
        """Whether an element is outside of comments, and of what is about other pages."""
        names: list[str] = []
        while node.tag not in _WHOLE and len(names) < _ANCESTORS:
            if node.mem_id in self._around_headline:
                break
            if node.is_element_node:
                names.append(f"{node.tag} {node.attrs.sget('class')} {node.id}")
            node = node.parent or node
        # The aside of an article is about that article.
        is_aside = node.tag != "article" and any(name.startswith("aside ") for name in names)
        return not (is_aside or _ELSEWHERE.search(" ".join(names)))

    @cached_property
    def _around_headline(self) -> set[int]:
        """Names such as `has-sidebar` are put on the story itself."""
        found, node = set(), self.headline.nodes[0] if self.headline else None
        while node is not None:
            found.add(node.mem_id)
            node = node.parent
        return found


def _opening(blocks: list[Part]) -> Iterator[Part]:
    """Up to the first paragraphs, or up to the first teaser of a listing."""
    paragraphs = 0
    for block in blocks:
        if paragraphs > _PARAGRAPHS or (
            block.is_link and block.tag in HEADINGS and block.size > 25
        ):
            return
        paragraphs += block.size > LONGEST_LINE
        yield block
