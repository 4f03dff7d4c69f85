"""The heading of the page itself."""

from acrawl.content.html.document import Document
from acrawl.content.main.layout import HEADINGS, Part

_SHORTEST = 8
#: An `h1` up to this size may be the name of the site or of a section.
_LONGEST_NAME = 25


def headline(blocks: list[Part], doc: Document) -> Part | None:
    """The `h1`, by preference one that the page's title repeats, or else what the title does."""
    title = "".join((doc.title or "").split()).encode().lower()[:500]
    tops = [block for block in blocks if block.tag == "h1"]
    tops = [top for top in tops if _is_repeated(top, title)] or tops[:1]
    if top := next((t for t in tops if t.size > min(_LONGEST_NAME, len(title) / 2)), None):
        return top
    others = [b for b in blocks if _SHORTEST < b.size <= len(title) and b.text.lower() in title]
    if tops:
        others = [b for b in others if b.tag in HEADINGS and b.size > len(title) / 2]
    top = tops[0] if tops else None
    return max(others, key=lambda block: (block.tag in HEADINGS, block.size), default=top)


def _is_repeated(block: Part, title: bytes) -> bool:
    """A kicker may come before a headline, and a title may be cut short."""
    return block.text[:20].lower() in title or block.text[-20:].lower() in title
