"""From a body to its text, in the encoding that a browser would choose."""

from w3lib.encoding import html_to_unicode

from acrawl.content.media_types import media_type, reader_of


def decode(body: bytes, content_type: str | None) -> str:
    if content_type and reader_of(media_type(content_type, "")) == "text":
        # Plain text and JSON may quote a declaration, but have none of their own.
        encoding = html_to_unicode(content_type, body.replace(b"<", b" "))[0]
        content_type = f"text/plain; charset={encoding}"
    # On a body that ends just there, w3lib's detector panics and writes to stderr.
    return html_to_unicode(content_type, body + b" " if body[-5:].lower() == b"<meta" else body)[1]
