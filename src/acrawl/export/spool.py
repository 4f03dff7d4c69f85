"""Scratch space on disk, where a crawl is sorted and read again without being held in memory."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from acrawl.base.errors import OutputError


@contextmanager
def spool(schema: str) -> Iterator[sqlite3.Connection]:
    """A database in the temporary folder. It is gone when the block or the process ends."""
    try:
        # A generator that holds it may be resumed on any thread, though never on two at once.
        with closing(sqlite3.connect("", check_same_thread=False)) as db:
            db.executescript("PRAGMA journal_mode = OFF;" + schema)
            yield db
    except sqlite3.OperationalError as error:
        raise OutputError(
            f"Cannot use the temporary folder: {error}. Set TMPDIR to one with room for the crawl."
        ) from error
