"""The result of rendering a page."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rendered:
    #: The page as its scripts left it.
    body: bytes | None = None
    truncated: bool = False
    #: One sentence on what went wrong.
    problem: str | None = None
    #: Another page may have caused the problem, as by crashing the browser.
    may_retry: bool = False
    #: Where a script or a meta refresh navigated to, with its fragment.
    navigated_to: str | None = None
