"""Scratch space on disk, where a crawl is sorted and read again without being held in memory."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from acrawl.base.files import temporary_folder_errors


@contextmanager
def spool(schema: str) -> Iterator[sqlite3.Connection]:
    """A database in the temporary folder. It is gone when the block or the process ends."""
    # A generator that holds it may be resumed on any thread, though never on two at once.
    with (
        temporary_folder_errors(sqlite3.OperationalError),
        closing(sqlite3.connect("", check_same_thread=False)) as db,
    ):
        db.executescript("PRAGMA journal_mode = OFF;" + schema)
        yield db
