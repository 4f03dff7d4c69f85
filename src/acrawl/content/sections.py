"""A page's Markdown, cut at its headings."""

from acrawl.content.markdown import Block, to_markdown
from acrawl.page import Section


def to_sections(blocks: list[Block]) -> list[Section]:
    if not blocks:
        return []
    return [Section(heading=None, level=0, path=[], anchor=None, markdown=to_markdown(blocks))]
