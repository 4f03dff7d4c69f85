"""The shapes of the `design` part and of its summary over a site."""

from typing import TypedDict


class Color(TypedDict):
    color: str  # always #rrggbb
    share: float  # of all use of colour, 0 to 1


class Font(TypedDict):
    font: str  # the site's own text
    share: float  # of the text that has a font, 0 to 1


class Images(TypedDict):
    total: int
    missing_alt: int
    types: dict[str, int]  # jpeg, png, svg... or other; commonest first


class Design(TypedDict):
    """One page."""

    colors: list[Color]  # top 5
    fonts: list[Font]  # top 3
    other_colors: list[str]
    other_fonts: list[str]
    responsive: bool
    columns: int
    sections: int
    images: Images
    unread_stylesheets: int


class SiteColor(Color):
    pages: int


class SiteFont(Font):
    pages: int


class DesignSummary(TypedDict):
    """A site. `pages` is 0 where the crawl did not have the part."""

    pages: int
    colors: list[SiteColor]  # top 10
    fonts: list[SiteFont]  # top 3
    responsive_pages: int
    columns: dict[str, int]  # a number of columns to the pages that have it, by number
    sections_per_page: float
    images: Images
    pages_with_unread_stylesheets: int
