"""Elements as HTML that stands alone: without scripts and styles, and with absolute URLs."""

from collections.abc import Iterable

from selectolax.lexbor import LexborNode

from acrawl.base import urls

_UNSEEN = ["script", "style", "noscript", "template", "link", "meta"]


def cleaned_html(nodes: Iterable[LexborNode], base: str) -> str:
    """The tree is not changed. The result is not sanitised: event handlers and frames stay."""
    return "".join(_cleaned(node.clone(), base) for node in nodes)


def _cleaned(root: LexborNode, base: str) -> str:
    root.strip_tags(_UNSEEN)
    for name in ("href", "src"):
        for node in root.css(f"[{name}]"):
            if url := urls.join(base, node.attributes.get(name) or ""):
                node.attrs[name] = urls.without_login(url)
    return (root.inner_html if root.tag == "body" else root.html) or ""
