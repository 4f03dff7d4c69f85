"""What came of rendering a page."""

from dataclasses import dataclass

from acrawl.wording import clipped


@dataclass(frozen=True)
class Rendered:
    #: The page as its scripts left it.
    body: bytes | None = None
    truncated: bool = False
    #: One sentence on what went wrong.
    problem: str | None = None
    #: The problem may be another page's doing.
    is_blameless: bool = False
    #: The URL that a script went to.
    left_for: str | None = None


def first_line(error: BaseException | None) -> str:
    """Playwright's messages go on with a log, and a page's can be anything."""
    return clipped(str(error).partition("\n")[0].encode("utf-8", "replace").decode(), 200)
