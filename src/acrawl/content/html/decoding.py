"""From a body to its text, in the encoding that a browser would choose."""

from codecs import BOM_UTF8

from w3lib.encoding import html_encoding, html_to_unicode

from acrawl.content.media_types import media_type, reader_of


def decode(body: bytes, content_type: str | None) -> str:
    if content_type and reader_of(media_type(content_type, "")) == "text":
        # Plain text and JSON may quote a declaration, but have none of their own.
        encoding = html_to_unicode(content_type, body.replace(b"<", b" "))[0]
        content_type = f"text/plain; charset={encoding}"
    return html_to_unicode(content_type, _safe_to_sniff(body))[1]


def encoding_of(body: bytes, content_type: str | None) -> str:
    """The name of a page's codec."""
    return html_encoding(content_type, _safe_to_sniff(body))


def as_utf8(body: bytes, content_type: str | None) -> tuple[bytes, str]:
    """A page for the parser, and the codec that it came in. Most need no decoding at all.

    Invalid UTF-8 stays, since the parser replaces it wherever it is read.
    """
    encoding = encoding_of(body, content_type)
    if encoding == "utf-8":
        return body.removeprefix(BOM_UTF8), encoding
    return decode(body, f"text/html; charset={encoding}").encode("utf-8", "replace"), encoding


def _safe_to_sniff(body: bytes) -> bytes:
    # On a body that ends just there, w3lib's detector panics and writes to stderr.
    return body + b" " if body[-5:].lower() == b"<meta" else body
