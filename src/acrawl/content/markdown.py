"""HTML to GitHub Markdown."""

from collections.abc import Iterable
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from acrawl.content.text import block_text
from acrawl.document import Document


class Block(NamedTuple):
    markdown: str


def to_blocks(roots: Iterable[LexborNode], doc: Document) -> list[Block]:
    return [Block(line) for line in block_text(roots).splitlines()]


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(block.markdown for block in blocks)
