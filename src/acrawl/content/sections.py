"""A page's Markdown, cut at its headings."""

from collections.abc import Iterator

from acrawl.base.page import Section
from acrawl.content.markdown import Block, to_markdown
from acrawl.content.markdown.blocks import Heading
from acrawl.content.markdown.inline import plain


def to_sections(blocks: list[Block]) -> list[Section]:
    """The sections in order. Joined with blank lines, their Markdown is the page's."""
    sections: list[Section] = []
    trail: dict[int, str] = {}
    for run in _cut_before_headings(blocks):
        first, markdown = run[0], to_markdown(run)
        if isinstance(first, Heading):
            text, level, anchor = plain(first.marked), first.level, first.find_anchor()
            trail = {above: name for above, name in trail.items() if above < level} | {level: text}
        else:
            text, level, anchor = None, 0, None
        path = list(trail.values())
        sections.append(
            Section(heading=text, level=level, path=path, anchor=anchor, markdown=markdown)
        )
    return sections


def _cut_before_headings(blocks: list[Block]) -> Iterator[list[Block]]:
    start = 0
    for at, block in enumerate(blocks):
        if at and isinstance(block, Heading):
            yield blocks[start:at]
            start = at
    if blocks:
        yield blocks[start:]
