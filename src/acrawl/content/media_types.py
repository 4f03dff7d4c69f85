"""A body's media type, and which reader makes a page of it."""

import mimetypes
from typing import Literal

from acrawl.content.sniffing import DOCUMENT_TYPES

Reader = Literal["html", "text", "document"]

HTML_TYPES = frozenset(("text/html", "application/xhtml+xml"))
_TEXT_TYPES = frozenset(("text/plain", "text/markdown", "text/x-markdown", "application/json"))
_UNKNOWN_TYPES = frozenset(("", "unknown/unknown", "application/unknown", "*/*"))


def media_type(header: str | None, url: str) -> str | None:
    """The Content-Type without parameters; where there is none, what the extension says."""
    if header in HTML_TYPES:
        return header
    # Two Content-Type headers arrive joined by a comma.
    kind = (header or "").partition(";")[0].partition(",")[0].strip().lower()
    if kind not in _UNKNOWN_TYPES and "/" in kind:
        return kind
    guess, packing = mimetypes.guess_type(url.partition("?")[0])
    if packing:
        return f"application/{packing}"
    # A script's extension (.php, .pl) says nothing about what it sends.
    is_script = guess and (guess == "text/plain" or "/x-" in guess or "php" in guess)
    return None if is_script and not url.endswith((".txt", ".tar")) else guess


def reader_of(kind: str | None) -> Reader | None:
    """None for a file that has no text to read."""
    if kind is None or kind in HTML_TYPES:
        return "html"
    if kind in DOCUMENT_TYPES:
        return "document"
    return "text" if kind in _TEXT_TYPES or kind.endswith("+json") else None
