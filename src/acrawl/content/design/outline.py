"""A page's tree with its look-alike elements merged: all that the cascade needs of it."""

import re
from collections.abc import Mapping
from typing import TypedDict

from selectolax.lexbor import LexborHTMLParser

from acrawl.content.design.css import Style, parse_attribute
from acrawl.content.html.text import INVISIBLE

#: Past these, an element counts as part of its parent.
MAX_BOXES = 4000
MAX_DEPTH = 64
# Ids keep elements apart, and a long page's are anchors that no rule names.
_MAX_BOXES_WITH_IDS = 1000

_SKIPPED = INVISIBLE | {"head", "br", "link", "meta", "source", "option", "-comment"}
_STYLED_BY_VALUE = re.compile(r"type|role|dir|data-.*(theme|scheme|mode).*")
_OLD_ATTRIBUTES = {"bgcolor": "background", "text": "color", "color": "color", "face": "font"}


class Box(TypedDict):
    """The elements that have the same parent box, marks and `style`."""

    parent: int  # an earlier box; -1 for the root
    marks: list[str]  # the tag comes first
    style: Style
    elements: int
    text: int  # characters directly inside them


def outline(tree: LexborHTMLParser) -> list[Box]:
    boxes: list[Box] = []
    known: dict[tuple[object, ...], int] = {}
    stack = [(tree.root, -1, 0)] if tree.root else []
    while stack:
        node, at, depth = stack.pop()
        tag, attributes = node.tag or "", node.attributes
        marks = _marks(tag, attributes, len(boxes) < _MAX_BOXES_WITH_IDS) if attributes else [tag]
        style = _style(tag, attributes) if attributes else {}
        key = (at, *marks, *style.items())
        if key not in known and len(boxes) < MAX_BOXES and depth < MAX_DEPTH:
            known[key] = len(boxes)
            boxes.append(Box(parent=at, marks=marks, style=style, elements=0, text=0))
        box = boxes[at := known.get(key, at)]
        box["elements"] += key in known
        child = None if tag == "svg" else node.last_child
        while child is not None:
            if (text := child.text_content) is not None:
                box["text"] += len(text.strip())
            elif (name := child.tag) and name not in _SKIPPED:
                stack.append((child, at, depth + 1))
            child = child.prev
    return boxes


def _marks(tag: str, attributes: Mapping[str, str | None], with_id: bool) -> list[str]:
    marks = [tag]
    for name, value in attributes.items():
        if not value or name == "href":
            marks.append(f"[{name}]")  # components scope their rules with empty attributes
        elif name == "class":
            marks += ["." + word for word in value.split()]
        elif name == "id" and with_id:
            marks.append("#" + value)
        elif _STYLED_BY_VALUE.fullmatch(name):
            marks += (f"[{name}]", f"[{name}={value}]")
    return marks[:100]


def _style(tag: str, attributes: Mapping[str, str | None]) -> Style:
    text = attributes.get("style")
    style = parse_attribute(text[:4000]) if text else {}
    if tag in ("body", "font", "table", "tr", "td", "th"):
        old = {to: v[:80] for name, to in _OLD_ATTRIBUTES.items() if (v := attributes.get(name))}
        return old | style
    return style
