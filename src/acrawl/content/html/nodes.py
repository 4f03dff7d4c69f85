"""Small questions about a node and its neighbours."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

Attributes = dict[str, str | None]

_HIDDEN_STYLE = re.compile(r"(?:^|;)\s*display\s*:\s*none", re.IGNORECASE)


def class_of(node: LexborNode | None) -> str:
    return (node is not None and node.attributes.get("class")) or ""


def element_before(node: LexborNode) -> LexborNode | None:
    before = node.prev
    while before is not None and not before.is_element_node:
        before = before.prev
    return before


def elements_after(node: LexborNode) -> Iterator[LexborNode]:
    after = node.next
    while after is not None:
        if after.is_element_node:
            yield after
        after = after.next


def is_hidden(node: LexborNode) -> bool:
    attributes = node.attributes
    if "hidden" not in attributes:
        return _HIDDEN_STYLE.search(attributes.get("style") or "") is not None
    # React streams content in hidden elements named S:0, S:1 and so on, and then shows it.
    is_streamed = (attributes.get("id") or "").startswith("S:")
    return attributes["hidden"] != "until-found" and not is_streamed


def show(node: LexborNode) -> None:
    for name in {"hidden", "aria-hidden", "style"}.intersection(node.attributes):
        del node.attrs[name]
