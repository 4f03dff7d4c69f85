"""Who wrote a page, and when: from JSON-LD and meta tags, then from what the page shows."""

from acrawl.content.html.document import Document
from acrawl.content.main.author import author
from acrawl.content.main.layout import Layout
from acrawl.content.main.masthead import Masthead
from acrawl.content.main.published import published


def byline(doc: Document, layout: Layout) -> tuple[str | None, str | None]:
    """The author, and the date of publication in ISO 8601. The tree must not be pruned yet."""
    masthead = Masthead(doc, layout)
    return author(masthead), published(masthead)
