"""Notes, warnings and the like: boxes whose kind and extent only their classes tell."""

import re
from functools import lru_cache
from itertools import islice

from selectolax.lexbor import LexborNode

from acrawl.content.html.nodes import class_of
from acrawl.content.html.text import BLOCKS, block_text, squeeze

#: The kind of a box that is an admonition and says no more.
PLAIN = "admonition"
#: Classes are cached, so only their start is read.
MAX_CLASSES = 200

#: The kinds that are known by their name alone, and those that need a class such as `callout` too.
_CLEAR_KINDS = frozenset({"note", "tip", "warning", "caution", "important", "danger"})
_KINDS = _CLEAR_KINDS.union(
    """abstract attention bug error example failure hint info question quote seealso success summary
    todo warn""".split()  # noqa: SIM905
)
_BOX = re.compile("admonition|callout|alert|notecard|notice|custom-block|hint|aside")
_PART = re.compile("title|head|content|body|icon|label|text|inner")
_TITLE = re.compile("title|head|label", re.IGNORECASE)
_TITLE_TAGS = frozenset({"summary", "header", "th", "h3", "h4", "h5", "h6"})
_NAMES = {"seealso": "See also", "warn": "Warning", PLAIN: ""}
_MAX_TITLE = 200
_NEARBY = 64


@lru_cache(4096)
def kind_of(classes: str) -> str | None:
    """The kind of admonition that an element with these classes is, if it is one."""
    names = [name for name in classes.lower().split() if not _PART.search(name)]
    boxes = [name for name in names if _BOX.search(name)]
    if not boxes:
        kinds = (name.removesuffix("box").rstrip("-_") for name in names)
        return next((kind for kind in kinds if kind in _CLEAR_KINDS), None)
    words = [word for name in boxes for word in re.split("[-_]+", name)]
    default = PLAIN if "admonition" in names or "callout" in names else None
    # A whole class comes first: `book-hint warning` is a warning.
    return next((word for word in names + words if word in _KINDS), default)


def kind_of_details(node: LexborNode) -> str | None:
    return next((name for name in class_of(node).split() if name in _KINDS), None)


def has_sections(box: LexborNode) -> bool:
    """Whether a box with such a class is a whole article, as on a site of notes or tips."""
    headings = box.css(":is(h1, h2, h3, article, main)")
    return box.tag in ("body", "article", "main") or [h.tag for h in headings] not in ([], ["h3"])


def is_frame(table: LexborNode, box: int) -> bool:
    """Whether a table only sets the icon of the admonition with this `mem_id` beside its text."""
    parent = table.parent
    if parent is None or parent.mem_id != box:
        return False
    return len([*islice(parent.iter(), 2)]) == 1 and len(table.css(":is(td, th)")) <= 3


def title_of(box: LexborNode) -> LexborNode | None:
    """The block around the box's first words, if it is marked as a title."""
    nodes = islice(box.traverse(include_text=True), _NEARBY)
    node = next((node for node in nodes if (node.text_content or "").strip()), None)
    while node is not None and node.mem_id != box.mem_id:
        if node.tag in _TITLE_TAGS or (node.tag in BLOCKS and _TITLE.search(class_of(node))):
            is_label = (
                len(node.text(strip=True)) <= _MAX_TITLE and node.css_first("a[href]") is None
            )
            return node if is_label else None
        node = node.parent
    return None


def label(kind: str, title: LexborNode | None, first_block: str) -> str:
    """The kind and the title, less a kind that the text starts with anyway."""
    name = _NAMES.get(kind, kind.capitalize())
    words = squeeze(block_text([title])) if title is not None else ""
    if not words:
        return "" if first_block.lstrip("*").lower().startswith(name.lower()) else name
    if words.lower().startswith(name.lower()):
        return words[0].upper() + words[1:]
    return f"{name}: {words}"
