"""Recognising a page whose content only its scripts would bring."""

import re

from acrawl.document import Document

#: A page with more links or text than this is not empty, whatever its scripts add.
MAX_LINKS = 25
MAX_TEXT = 400

_SCRIPTS = 'script:is(:not([type]),[type=""],[type="module"],[type*="javascript" i])'
_MOUNTS = ":is(#root,#app,#__next,#__nuxt,#___gatsby,#svelte,#content,app-root,main,[ng-view])"
_PLACEHOLDER = re.compile(
    r"\bloading\b|please wait|(?:enable|requires?|needs?) javascript", re.IGNORECASE
)


def is_shell(doc: Document, links: int) -> bool:
    if links > MAX_LINKS or doc.tree.css_first(_SCRIPTS) is None or len(doc.text) > MAX_TEXT:
        return False
    if not doc.text or _PLACEHOLDER.search(doc.text):
        return True
    if any(_PLACEHOLDER.search(node.text()) for node in doc.tree.tags("noscript")):
        return True
    return any(not node.text(strip=True) for node in doc.tree.css(_MOUNTS))
