"""The HTML parser, set up in one place."""

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser


def parse_html(html: str | bytes) -> LexborHTMLParser:
    """Parse text or UTF-8."""
    # With events on, a long <select> takes quadratic time.
    return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)
