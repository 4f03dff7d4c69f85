"""The `design` part: how a page looks.

`page_design` needs no network and makes a draft. A crawl fetches what the draft links, and
`finish_design` applies it. `SiteDesign` sums up the pages.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, TypedDict, cast

from selectolax.lexbor import LexborNode

from acrawl.base import urls
from acrawl.base.page import Page
from acrawl.content.design.cascade import cascade, usage
from acrawl.content.design.columns import count_columns
from acrawl.content.design.css import MAX_CSS, MAX_RULES, Rule, Sheet, parse_sheet
from acrawl.content.design.css_selectors import Selector
from acrawl.content.design.css_values import on_screen
from acrawl.content.design.outline import Box, outline
from acrawl.content.design.types import (
    Color,
    Design,
    DesignSummary,
    Font,
    Images,
    SiteColor,
    SiteFont,
)
from acrawl.content.html.document import Document

#: Stylesheets of one page, imported ones included.
MAX_SHEETS = 50

_IMAGE_TYPE = re.compile(
    r"(?:^data:image/|\.|\b(?:format|fm)=)(jpe?g|png|gif|webp|avif|svg|ico|bmp)(?![a-z0-9.])"
)


class Draft(TypedDict):
    """Plain JSON, so that it can leave a child process."""

    boxes: list[Box]
    #: In source order: a stylesheet's URL, or those rules of a `<style>` that the page can use.
    styles: list[str | list[Any]]
    responsive: bool
    sections: int
    images: Images


def page_design(doc: Document) -> Draft:
    """All that the page's own HTML says about its design."""
    boxes = outline(doc.tree)
    viewport = doc.meta.get("viewport", "").lower()
    return Draft(
        boxes=boxes,
        styles=list(_styles(doc, _marks(boxes))),
        responsive="device-width" in viewport or "initial-scale" in viewport,
        sections=len(doc.tree.css(":is(section, div.section)") or doc.tree.tags("h2")),
        images=_images(doc),
    )


def finish_design(draft: Draft, sheets: Iterable[Sheet]) -> Design:
    """The record's `design`, from a draft and those of its stylesheets that could be read."""
    by_url = {sheet.url: sheet for sheet in sheets}
    marks = _marks(draft["boxes"])
    rules: list[Rule] = []
    unread = 0
    for style in _with_imports(draft, by_url):
        if not isinstance(style, str):
            rules += [Rule(Selector(*selector), *rest) for selector, *rest in style]
        elif style in by_url:
            rules += by_url[style].used_by(marks)
        else:
            unread += 1
    shown = list(cascade(draft["boxes"], rules))
    color_use, font_use = usage(shown)
    colors = [Color(color=color, share=share) for color, share in _top(color_use, 100)]
    fonts = [Font(font=font, share=share) for font, share in _top(_one_spelling(font_use), 20)]
    return Design(
        colors=colors[:5],
        fonts=fonts[:3],
        other_colors=[color["color"] for color in colors[5:]],
        other_fonts=[font["font"] for font in fonts[3:]],
        responsive=draft["responsive"],
        columns=count_columns(shown),
        sections=draft["sections"],
        images=draft["images"],
        unread_stylesheets=unread,
    )


def untried_sheets(draft: Draft, sheets: Mapping[str, Sheet], tried: set[str]) -> list[str]:
    """The URLs still to fetch for a page, with those that the `sheets` so far import."""
    linked = [style for style in _with_imports(draft, sheets) if isinstance(style, str)]
    return [url for url in linked if url not in tried][: MAX_SHEETS - len(tried)]


def _with_imports(draft: Draft, sheets: Mapping[str, Sheet]) -> Iterator[str | list[Any]]:
    """The draft's styles in cascade order: what a sheet imports comes before it."""
    seen: set[str] = set()
    stack = [(style, False) for style in reversed(draft["styles"])]
    while stack:
        style, expanded = stack.pop()
        if expanded or not isinstance(style, str):
            yield style
        elif style not in seen:
            seen.add(style)
            stack.append((style, True))
            if style in sheets:
                stack += [(url, False) for url in reversed(sheets[style].imports[:MAX_SHEETS])]


def _marks(boxes: list[Box]) -> set[str]:
    return {mark for box in boxes for mark in box["marks"]}


def _styles(doc: Document, marks: set[str]) -> Iterator[str | list[Any]]:
    room, rules = MAX_CSS, 0
    for node in doc.tree.css(":is(style, link[rel]):not(svg *)"):
        if node.tag == "link":
            if _is_stylesheet(node) and (url := doc.resolve(node.attrs.get("href"))):
                yield url
        elif (
            rules < MAX_RULES
            and not _in_noscript(node)
            and on_screen(node.attrs.get("media") or "")
        ):
            text = node.text()[:room]
            room -= len(text)
            # Where nothing is imported the address does not matter, and pages share the parse.
            sheet = _parse_own(text, doc.base if "@import" in text.lower() else "")
            rules += sheet.size
            yield from sheet.imports
            yield [[list(selector), *rest] for selector, *rest in sheet.used_by(marks)]


def _parse_own(text: str, base: str) -> Sheet:
    return (_parse_small if len(text) < 20_000 else _parse_large)(text, base)


_parse_small = lru_cache(maxsize=256)(parse_sheet)
_parse_large = lru_cache(maxsize=8)(parse_sheet)


def _is_stylesheet(link: LexborNode) -> bool:
    attributes = link.attributes
    rel = (attributes.get("rel") or "").lower().split()
    if "onload" in attributes:  # loaded late on purpose, then switched on by that script
        return "stylesheet" in rel or attributes.get("as") == "style"
    is_off = "alternate" in rel or "disabled" in attributes
    return "stylesheet" in rel and not is_off and on_screen(attributes.get("media") or "")


def _in_noscript(node: LexborNode) -> bool:
    return node.parent is not None and node.parent.tag == "noscript"


def _images(doc: Document) -> Images:
    found = [node.attributes for node in doc.tree.tags("img") if not _in_noscript(node)]
    found = [image for image in found if image.get("width") not in ("0", "1")]  # trackers
    return Images(
        total=len(found),
        missing_alt=sum("alt" not in image for image in found),
        types=dict(_ranked(Counter(map(_image_type, found)))),
    )


def _image_type(image: Mapping[str, str | None]) -> str:
    # A lazy image's `src` is a placeholder.
    sources = map(image.get, ("data-src", "data-lazy-src", "src", "srcset", "data-srcset"))
    source = next(filter(None, sources), "").strip()[:2000].lower()
    if source.startswith(urls.WEB_SCHEMES):
        source = source.split("/", 3)[-1]
    types = _IMAGE_TYPE.findall(source)
    return str(types[-1]).replace("jpg", "jpeg") if types else "other"


def _ranked(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def _top(weights: Counter[str], limit: int) -> list[tuple[str, float]]:
    total = weights.total() or 1
    return [(name, round(weight / total, 3)) for name, weight in _ranked(weights)[:limit]]


def _one_spelling(fonts: Counter[str]) -> Counter[str]:
    """Font names ignore case: each is counted under its commonest spelling."""
    spellings: dict[str, str] = {}
    merged: Counter[str] = Counter()
    for font, weight in _ranked(fonts):
        merged[spellings.setdefault(font.lower(), font)] += weight
    return merged


class SiteDesign:
    """The design of a site. Every page counts the same, in whatever order they come."""

    def __init__(self) -> None:
        # Shares are summed as integers, since the sum of floats depends on their order.
        self._colors: Counter[str] = Counter()
        self._fonts: Counter[str] = Counter()
        self._color_pages: Counter[str] = Counter()
        self._font_pages: Counter[str] = Counter()
        self._columns: Counter[int] = Counter()
        self._image_types: Counter[str] = Counter()
        self._totals: Counter[str] = Counter()

    def add(self, page: Page) -> None:
        if not page.ok or not page.design:
            return
        design = cast(Design, page.design)
        for color in design["colors"]:
            self._colors[color["color"]] += round(color["share"] * 1000)
            self._color_pages[color["color"]] += 1
        for font in design["fonts"]:
            self._fonts[font["font"]] += round(font["share"] * 1000)
            self._font_pages[font["font"].lower()] += 1
        # Older crawls have neither list.
        self._color_pages.update(design.get("other_colors", ()))
        self._font_pages.update(font.lower() for font in design.get("other_fonts", ()))
        self._columns[design["columns"]] += 1
        self._image_types.update(design["images"]["types"])
        self._totals.update(
            responsive=int(design["responsive"]),
            sections=design["sections"],
            missing_alt=design["images"]["missing_alt"],
            unread=int(design["unread_stylesheets"] > 0),
        )

    def summary(self) -> DesignSummary:
        pages = self._columns.total()
        return DesignSummary(
            pages=pages,
            colors=[
                SiteColor(color=color, share=share, pages=self._color_pages[color])
                for color, share in _top(self._colors, 10)
            ],
            fonts=[
                SiteFont(font=font, share=share, pages=self._font_pages[font.lower()])
                for font, share in _top(_one_spelling(self._fonts), 3)
            ],
            responsive_pages=self._totals["responsive"],
            columns={str(columns): count for columns, count in sorted(self._columns.items())},
            sections_per_page=round(self._totals["sections"] / (pages or 1), 1),
            images=Images(
                total=self._image_types.total(),
                missing_alt=self._totals["missing_alt"],
                types=dict(_ranked(self._image_types)),
            ),
            pages_with_unread_stylesheets=self._totals["unread"],
        )
