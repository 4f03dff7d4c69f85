"""Recognising a page whose content only its scripts would bring."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from acrawl.content.html.document import Document

#: A page with more links or text than this is not empty, whatever its scripts add.
MAX_LINKS = 25
MAX_TEXT = 600

_UNSEEN = "script,style,noscript,iframe,svg,[hidden]"
_SCRIPTS = 'script:is(:not([type]),[type=""],[type="module"],[type*="javascript" i])'
_MOUNTS = (
    ":is(main,[ng-view],[ui-view],div:is(#__next,#__nuxt,#___gatsby,#svelte,#content,#main,"
    "[id$=root i],[id$=app i],[id^=app i]))"
)
_PLACEHOLDER = re.compile(
    r"\bloading\b|please wait|(?:enable|requires?|needs?) javascript|javascript enabled",
    re.IGNORECASE,
)
_WRITES = re.compile(r"document\.write|\.innerHTML\s*\+?=|insertAdjacentHTML|\.html\(")
_DATA = re.compile(r"""\[\s*\{\s*["']?\w+["']?\s*:|\batob\(|\bfetch\(|\$\.(?:ajax|get)""")


def is_nearly_empty(doc: Document) -> bool:
    """Every page passes through here, so most are settled without the walk that finds all text."""
    may_be_empty = _has_fallback(doc) or (len(doc.hrefs) <= MAX_LINKS and not _has_prose(doc))
    return may_be_empty and len(doc.text) <= MAX_TEXT


def _has_fallback(doc: Document) -> bool:
    """Whether its links and paragraphs may be only for visitors without scripts, as in forums."""
    body = doc.tree.body if doc.elements["noscript"] else None
    for node in islice(body.iter(), 8) if body else ():
        if node.tag == "noscript" and any(inner.tag == "a" for inner in node.traverse()):
            return True
    return False


def _has_prose(doc: Document) -> bool:
    if (body := doc.tree.body) is None:
        return False
    unseen = sum(len(node.text(strip=True)) for node in body.css(_UNSEEN))
    return len(body.text(strip=True)) - unseen > MAX_TEXT


def is_shell(doc: Document) -> bool:
    """For a page that is nearly empty."""
    tree = doc.tree
    if not (scripts := tree.css(_SCRIPTS)) or tree.body is None:
        return False
    return (
        not doc.text
        or _PLACEHOLDER.search(doc.text) is not None
        or any(map(_stands_in, tree.tags("noscript")))
        or any(map(_writes_data, scripts))
        or any(map(_is_bare, tree.css(_MOUNTS)))
        or any("-" in (node.tag or "")[1:] and _is_bare(node) for node in tree.body.iter())
    )


def _stands_in(noscript: LexborNode) -> bool:
    text = noscript.text(strip=True)
    return len(text) > MAX_TEXT or _PLACEHOLDER.search(text) is not None


def _writes_data(script: LexborNode) -> bool:
    code = script.text()
    return bool(_WRITES.search(code) and _DATA.search(code))


def _is_bare(node: LexborNode) -> bool:
    return not node.text(strip=True)
