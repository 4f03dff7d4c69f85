"""The user's word on the main content: `--select` and `--drop`."""

from collections.abc import Sequence

from selectolax.lexbor import LexborNode

from acrawl.content.html.document import Document
from acrawl.content.main.prune import cut, cut_hidden


def overrule(doc: Document, select: Sequence[str], drop: Sequence[str]) -> list[LexborNode]:
    """Cut what `drop` matches from the tree, and return what is left of what `select` matches.

    Both are matched against the whole page, so neither shifts the other's `:nth-child`.
    """
    selected, dropped = _matches(doc, select), _matches(doc, drop)
    gone = {node.mem_id for node in dropped}
    roots = _outermost([*map(_with_pre, selected)], gone)
    body = doc.tree.body
    cut([*body.iter(include_text=True)] if body is not None and body.mem_id in gone else dropped)
    for root in roots:
        cut_hidden(root)
    return roots


def _matches(doc: Document, selectors: Sequence[str]) -> list[LexborNode]:
    """The matches within the body, in document order. `html` stands for the body."""
    body = doc.reading.body
    if not selectors or body is None or (page := body.parent) is None:
        return []
    selector = ", ".join(selectors)
    if (first := page.css_first(selector)) is not None and first.mem_id == page.mem_id:
        return [body]
    return [*{node.mem_id: node for node in body.css(selector)}.values()]


def _with_pre(node: LexborNode) -> LexborNode:
    """Code keeps its lines only within its `pre`."""
    parent = node.parent
    return parent if node.tag == "code" and parent is not None and parent.tag == "pre" else node


def _outermost(nodes: list[LexborNode], gone: set[int]) -> list[LexborNode]:
    """Those that are not within an earlier one, nor within or among those that are gone."""
    is_covered = dict.fromkeys(gone, True)
    roots = []
    for node in nodes:
        path, outer = [], node
        while outer.mem_id not in is_covered and outer.parent is not None:
            path.append(outer.mem_id)
            outer = outer.parent
        covered = is_covered.get(outer.mem_id, False)
        is_covered.update(dict.fromkeys(path, covered))
        if not covered:
            roots.append(node)
            is_covered[node.mem_id] = True
    return roots
