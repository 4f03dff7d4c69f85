"""The things on a PDF page, from words up to blocks.

Lengths are in points. The page is turned so that its text is upright, and y grows downwards.
"""

from typing import Literal, NamedTuple

from msgspec import Struct

#: Stands for a hyphen at the end of a line, which may or may not belong to the word.
LINE_END_HYPHEN = "\xad"


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class Font(NamedTuple):
    is_bold: bool
    is_mono: bool


class Word(Struct, gc=False):
    text: str
    left: float
    right: float
    baseline: float
    size: float
    font: Font
    url: str | None = None


class Graphics(Struct):
    #: Horizontal and vertical lines.
    rules: list[Box]
    dots: list[Box]
    picture_area: float = 0


class Span(Struct, gc=False):
    """Words with no more than a space between them."""

    text: str
    left: float
    right: float


class Link(NamedTuple):
    text: str
    url: str


class Line(Struct, gc=False):
    text: str
    spans: list[Span]
    left: float
    right: float
    baseline: float
    size: float
    #: Whether all of the line is bold, and whether all of it is monospaced.
    font: Font
    links: list[Link]
    #: The level of the bookmark that names this line, or 0.
    level: int = 0

    @property
    def top(self) -> float:
        return self.baseline - 0.7 * self.size

    @property
    def bottom(self) -> float:
        return self.baseline + 0.2 * self.size


class Block(Struct, gc=False):
    kind: Literal["paragraph", "heading", "item", "code", "table"]
    box: Box
    #: The page on which it starts, counted from 1.
    page: int
    #: For a table, the lines that its cells were made from.
    lines: list[Line]
    #: Of a heading, from 1.
    level: int = 0
    rows: list[list[str]] = []
    has_header: bool = False


class Sheet(Struct):
    """One page."""

    number: int
    box: Box
    #: The text in the order in which it is drawn, with the ruled tables in their places.
    flow: list[Line | Block]
    #: Where all of its links lead, also those that are on no text.
    urls: list[str]
    #: Whether pictures cover much of it.
    is_picture: bool

    @property
    def lines(self) -> list[Line]:
        """The lines outside tables."""
        return [item for item in self.flow if isinstance(item, Line)]

    @property
    def all_lines(self) -> list[Line]:
        return [
            line
            for item in self.flow
            for line in ([item] if isinstance(item, Line) else item.lines)
        ]


class Bookmark(NamedTuple):
    title: str
    level: int
    page: int


def box_of(lines: list[Line]) -> Box:
    return Box(
        min([line.left for line in lines]),
        min([line.top for line in lines]),
        max([line.right for line in lines]),
        max([line.bottom for line in lines]),
    )
