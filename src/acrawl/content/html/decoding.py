"""From a body to its text, in the encoding that a browser would choose."""

from w3lib.encoding import html_to_unicode


def decode(body: bytes, content_type: str | None) -> str:
    # On a body that ends just there, w3lib's detector panics and writes to stderr.
    return html_to_unicode(content_type, body + b" " if body[-5:].lower() == b"<meta" else body)[1]
