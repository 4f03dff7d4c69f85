"""Where links and images point, and which anchor leads to a heading."""

import re
from itertools import islice
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from acrawl.base import urls
from acrawl.content.html.document import Document
from acrawl.content.markdown.escape import escape_url

#: The characters of URLs on one page. A long base in each of many short links would have no bound.
MAX_URL_TOTAL = 20_000_000

_SCHEMES_WITH_HOST = (*urls.WEB_SCHEMES, "ftp://")
_PLAIN_FRAGMENT = re.compile(r"[\w.:%-]*+(?:\([\w.,%]*+\))?", re.ASCII)
_SCHEMES = (*_SCHEMES_WITH_HOST, "mailto:", "tel:", "sms:")
_PERMALINK_SIGNS = "#¶§🔗⚓∞\ufe0e\ufe0f\u200b\uf0c1 \n\t\xa0"
_PERMALINK_CLASS = re.compile("anchor|permalink|headerlink|hash-link", re.IGNORECASE)
#: How many nodes are looked at, in each direction, for a heading's anchor.
_NEARBY = 8
_MAX_ICON_NODES = 64


class Targets:
    """The URLs of one page, absolute and written for Markdown."""

    def __init__(self, doc: Document) -> None:
        self._doc = doc
        self._known: dict[str, str] = {}
        self._room = MAX_URL_TOTAL

    def get(self, href: str) -> str:
        """The URL, or an empty string if it is invalid or not safe to click."""
        if self._room < 0:
            return ""
        # A page links many places in few documents, and a plain fragment needs no resolving.
        cut = href.find("#") + 1
        if not cut or not _PLAIN_FRAGMENT.fullmatch(href, cut):
            cut = len(href)
        if (target := self._known.get(key := href[:cut])) is None:
            target = self._known[key] = self._resolve(key)
        self._room -= len(target)
        return target and target + href[cut:]

    def _resolve(self, href: str) -> str:
        if url := self._doc.targets.get(href):
            return escape_url(url + "#" if href[-1:] == "#" else url)
        url = urls.join(self._doc.base, self._doc.encoded(href))
        if url is None or not url.startswith(_SCHEMES):
            return ""
        has_login = "@" in url and url.startswith(_SCHEMES_WITH_HOST)
        return escape_url(urls.without_login(url) if has_login else url)


def is_permalink(link: LexborNode, text: str | None, in_heading: bool) -> bool:
    """Whether a link to a fragment is only the sign beside a heading, term or footnote."""
    if not in_heading:
        return text in ("¶", "#", "🔗", "↩", "↩\ufe0e", "↩\ufe0f", "↑")
    nodes = islice(link.traverse(include_text=True), _MAX_ICON_NODES)
    if not any((node.text_content or "").strip(_PERMALINK_SIGNS) for node in nodes):
        # A sign or an icon, unless it is a logo.
        return not any(child.tag == "img" and child.attrs.get("alt") for child in link.iter())
    # Its text is for screen readers, unless the link is wrapped around the heading's own words.
    is_named = _PERMALINK_CLASS.search(link.attrs.get("class") or "")
    return bool(is_named) and (_has_text(link.prev) or _has_text(link.next))


def anchor_of(heading: LexborNode, permalink: str | None) -> str | None:
    """The id of the heading, of an anchor in or just before it, or of the section it opens."""
    if anchor := heading.id or (permalink and unquote(permalink)):
        return anchor
    for node in islice(heading.traverse(), 1, _NEARBY):
        if anchor := _name_of(node):
            return anchor
    return _anchor_before(heading)


def _anchor_before(node: LexborNode) -> str | None:
    for _ in range(2 * _NEARBY):
        if (previous := node.prev) is None:
            if (parent := node.parent) is None or parent.tag == "body":
                return None
            node, anchor = parent, _name_of(parent)
        elif _has_text(previous):
            return None
        else:
            node, anchor = previous, _empty_anchor(previous)
        if anchor:
            return anchor
    return None


def _empty_anchor(node: LexborNode) -> str | None:
    if not node.is_element_node:
        return None
    inside = (child for child in islice(node.traverse(), _NEARBY) if child.tag in ("a", "span"))
    return next(filter(None, map(_name_of, inside)), node.id if node.tag == "div" else None)


def _name_of(node: LexborNode) -> str | None:
    return node.id or (node.attrs.get("name") if node.tag == "a" else None)


def _has_text(node: LexborNode | None) -> bool:
    """Whether a node has text, or is too large to be a mere anchor."""
    if node is None or not node.is_element_node:
        return node is not None and bool((node.text_content or "").strip())
    return any(
        count == _NEARBY or (inner.text_content or "").strip()
        for count, inner in enumerate(node.traverse(include_text=True))
    )
