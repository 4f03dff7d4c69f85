"""The pages of a manual, whose body is all content. Where it is evident, no model is asked."""

import re
from collections.abc import Mapping
from itertools import accumulate

from acrawl.content.main.layout import HEADINGS, TEXT_TAGS, Layout, Part, covered
from acrawl.content.main.names import EXTRA, MUCH, rank

_MAKERS = re.compile(
    r"doc|sphinx|doxygen|(?:md|git)book|v(?:it|u)epress|antora|publican|makeinfo|texi2", re.I
)
_LONGEST_CONTROL = 80


def is_manual(meta: Mapping[str, str]) -> bool:
    return bool(_MAKERS.search(meta.get("generator", "")))


def manual_body(layout: Layout, meta: Mapping[str, str]) -> list[bool] | None:
    """Whether to keep each block, if this is a manual with an evident body."""
    if not is_manual(meta) or (body := _evident_body(layout)) is None:
        return None
    return [
        body.start <= block.start < body.end and (not is_extra or _is_text(block))
        for block, is_extra in zip(layout.blocks, _extras(layout), strict=True)
    ]


def _evident_body(layout: Layout) -> Part | None:
    """The `main` or its titled `article`, or the one part between DocBook's navigation bars."""
    root, articles = layout.boxes[0], layout.landmarks["article"]
    if root in layout.landmarks["main"]:
        title = next((block for block in layout.blocks if block.tag == "h1"), None)
        return articles[0] if len(articles) == 1 and articles[0].holds(title) else root
    parts = root.children
    return parts[1] if len(parts) == 3 and "navheader" in parts[0].names else None


def _extras(layout: Layout) -> list[bool]:
    """For each block, whether it is within a button, a form, an aside or the like."""
    before = [0, *accumulate([block.size for block in layout.blocks])]
    extras = [
        part
        for box in layout.boxes
        for part in box.children
        if rank(part.names) == EXTRA and before[part.end] - before[part.start] < MUCH * before[-1]
    ]
    return covered(extras, len(layout.blocks))


def _is_text(block: Part) -> bool:
    if block.is_link:
        return block.tag in HEADINGS or block.tag == "p"
    return block.tag in TEXT_TAGS or block.size > _LONGEST_CONTROL
