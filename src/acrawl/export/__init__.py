"""A crawl in the shape that the next tool wants."""

from acrawl.export.feed import changes
from acrawl.export.index import chunks

__all__ = ["changes", "chunks"]
