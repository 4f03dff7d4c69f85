"""A crawl in the shape that the next tool wants."""

from acrawl.export.index import changes, chunks

__all__ = ["changes", "chunks"]
