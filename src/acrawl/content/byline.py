"""Who wrote a page, and when."""

from acrawl.document import Document


def byline(doc: Document) -> tuple[str | None, str | None]:
    """The author, and the date of publication in ISO 8601."""
    return doc.meta.get("author"), doc.meta.get("article:published_time")
