"""Words for what has no text: icons, form controls and players."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from acrawl.content.html.nodes import Attributes
from acrawl.content.html.text import squeeze

_SIGNS = {
    "✓": re.compile(r"(?<![a-z])(?:check(?:mark|ed)?|tick|yes|true|ok|done|included)(?![a-z])"),
    "✗": re.compile(
        r"(?<![a-z])(?:cross|times|xmark|close|false|unchecked|excluded|(?:no|x)(?= ))(?![a-z])"
    ),
}
_NAMING = ("aria-label", "title", "alt")
_ICON_NAMING = ("class", "data-icon", "href", "xlink:href")
_NEARBY = 16
_PLAYER = re.compile(r"/embed|player|/video", re.IGNORECASE)


def meaning_of(cell: LexborNode) -> str:
    """What a cell without text shows: a control's value, an icon's name, or a tick or a cross."""
    nodes = [(node, node.attributes) for node in islice(cell.traverse(), _NEARBY)][::-1]
    names = (_value(node, attributes) for node, attributes in nodes)
    signs = (_sign(attributes) for _, attributes in nodes)
    return squeeze(next(filter(None, names), "") or next(filter(None, signs), ""))


def _value(node: LexborNode, attributes: Attributes) -> str | None:
    if node.tag == "title":
        return node.text()
    if (kind := attributes.get("type")) in ("checkbox", "radio"):
        return "☑" if "checked" in attributes else "☐"
    if node.tag in ("input", "meter", "progress") and kind not in ("hidden", "password"):
        value, most = attributes.get("value"), attributes.get("max")
        return f"{value}/{most}" if value and most and node.tag != "input" else value
    return next(filter(None, map(attributes.get, _NAMING)), None)


def _sign(attributes: Attributes) -> str | None:
    names = "".join([f"{attributes.get(name) or ''} " for name in _ICON_NAMING]).lower()
    return next((sign for sign, pattern in _SIGNS.items() if pattern.search(names)), None)


def player_of(node: LexborNode) -> tuple[str, str] | None:
    """The name and the address of a video, a sound, or a frame that plays one."""
    attributes = node.attributes
    source = attributes.get("data-src") or attributes.get("src")
    if node.tag != "iframe":
        source = source or next(filter(None, (c.attributes.get("src") for c in node.iter())), None)
    elif not _PLAYER.search(source or ""):
        return None
    name = squeeze(attributes.get("title") or attributes.get("aria-label") or "")
    default = "Embed" if node.tag == "iframe" else str(node.tag).capitalize()
    return (name or default, source) if source else None
