"""HTML to GitHub Markdown, in one walk over the tree."""

from collections.abc import Iterable

from selectolax.lexbor import LexborNode

from acrawl.content.html.document import Document
from acrawl.content.markdown.blocks import Block
from acrawl.content.markdown.writer import Writer

__all__ = ["Block", "to_blocks", "to_markdown"]


def to_blocks(roots: Iterable[LexborNode], doc: Document) -> list[Block]:
    """The top-level blocks under the nodes. The tree is left as it is."""
    writer = Writer(doc)
    for root in roots:
        writer.write(root)
    return writer.blocks


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(blocks)
