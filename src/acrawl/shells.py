"""Recognising a page whose content only its scripts would bring."""

import re
from itertools import accumulate

from acrawl.document import Document

#: A page with more links or text than this is not empty, whatever its scripts add.
MAX_LINKS = 25
MAX_TEXT = 600

_SCRIPTS = 'script:is(:not([type]),[type=""],[type="module"],[type*="javascript" i])'
_MOUNTS = ":is(#root,#app,#__next,#__nuxt,#___gatsby,#svelte,#content,app-root,main,[ng-view])"
_PLACEHOLDER = re.compile(
    r"\bloading\b|please wait|(?:enable|requires?|needs?) javascript", re.IGNORECASE
)


def is_nearly_empty(doc: Document) -> bool:
    if len(doc.hrefs) > MAX_LINKS:
        return False
    # Most pages are settled by their paragraphs, without the walk that finds all text.
    lengths = (len(node.text(strip=True)) for node in doc.tree.tags("p")[:20])
    return all(total <= MAX_TEXT for total in accumulate(lengths)) and len(doc.text) <= MAX_TEXT


def is_shell(doc: Document) -> bool:
    """For a page that is nearly empty."""
    if doc.tree.css_first(_SCRIPTS) is None:
        return False
    if not doc.text or _PLACEHOLDER.search(doc.text):
        return True
    if any(_PLACEHOLDER.search(node.text()) for node in doc.tree.tags("noscript")):
        return True
    return any(not node.text(strip=True) for node in doc.tree.css(_MOUNTS))
