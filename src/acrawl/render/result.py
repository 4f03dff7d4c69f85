"""What came of rendering a page."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rendered:
    #: The page as its scripts left it.
    body: bytes | None = None
    truncated: bool = False
    #: One sentence on what went wrong.
    problem: str | None = None
    #: The problem may be another page's doing.
    may_retry: bool = False
    #: The URL that a script went to.
    left_for: str | None = None
