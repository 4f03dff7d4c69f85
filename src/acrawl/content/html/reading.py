"""A page as its reader gets to see it: each tab and accordion open, and its controls hidden.

No element leaves the tree, so ids, anchors and selectors still find what the page had.
"""

from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from acrawl.content.html import controls, panels
from acrawl.content.html.nodes import class_of, is_hidden

_SUSPECTS = f'[hidden],[style*="none" i],{panels.TAB_PARTS}'


class Reading(NamedTuple):
    body: LexborNode | None
    #: The `mem_id` of each element that is not shown, and of the controls among them.
    hidden: set[int]
    controls: set[int]


def read(tree: LexborHTMLParser, elements: dict[str, list[LexborNode]], generator: str) -> Reading:
    if (body := tree.body) is None:
        return Reading(None, set(), set())
    # `:is()` would find each only once, but takes a fifth longer.
    suspects = [*{node.mem_id: node for node in body.css(_SUSPECTS)}.values()]
    hidden = panels.open_panels([*filter(is_hidden, suspects)], body)
    tabs = [*panels.tabs_by_role(suspects, body), *panels.tabs_by_radio(elements["label"])]
    found = [*controls.edit_links(elements["headings"]), *controls.skip_links(elements["anchors"])]
    found += controls.wiki_furniture(body, generator, found)
    found += panels.label_panels(tabs, tree)
    for node in found:
        node.attrs["hidden"] = ""
    panels.free_titles(elements["button"], tree)
    _part_classifiers(elements["dt"])
    return Reading(body, {node.mem_id for node in hidden + found}, {node.mem_id for node in found})


def _part_classifiers(terms: list[LexborNode]) -> None:
    """Docutils leaves the colon in `speed: int` to its style sheet."""
    for term in terms:
        last = term.last_child
        if last is not None and last.is_element_node and class_of(last) == "classifier":
            before = last.prev
            if before is not None and not term.text().removesuffix(last.text()).rstrip().endswith(
                ":"
            ):
                last.insert_before(": ")
