"""The main content of a page."""

from selectolax.lexbor import LexborNode

from acrawl.document import Document


def main_content(doc: Document) -> list[LexborNode]:
    """The roots of the main content, in document order. The tree is pruned."""
    root = doc.tree.css_first("main") or doc.tree.css_first("article") or doc.tree.body
    if root is None:
        return []
    for node in reversed(root.css(":is(nav, footer, aside, script, style, [hidden])")):
        node.decompose()
    return [root]
