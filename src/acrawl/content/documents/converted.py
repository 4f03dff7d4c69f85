"""What the reader of a document returns, and how it refuses one."""

import msgspec

ENCRYPTED = "It is encrypted, and cannot be read without its password."
DAMAGED = "It is damaged, and cannot be read."


class UnreadableError(Exception):
    """The document gives no text. The message tells the user why."""


class Converted(msgspec.Struct):
    #: A `div` for each page of a PDF, or one for the whole. All text from the document is escaped.
    html: str
    title: str | None = None
    author: str | None = None
    page_count: int | None = None
    #: Tells the user which part could not be read.
    warning: str | None = None
