"""Running headers, running footers and page numbers.

They are known by their place: a height near the edge of the page, apart from the text, at which
most lines repeat those of nearby pages or count the pages.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator

from acrawl.content.documents.pdf.layout import Line, Sheet

#: How much of a page's height, at its top and at its bottom, may be margin.
MARGIN = 0.18
#: A running header has at most this many lines.
MAX_LINES = 3
#: The share of the pages with text at one height on which that text must repeat.
REPEATING = 0.6

_NUMBER = re.compile(r"(?<![\w.,])\d{1,5}(?![\w]|[.,]\d)")
_PAGE_NUMBER = re.compile(
    r"[-–— ]*(?:page )?(?:\d{1,4}|[ivx]{1,6})(?: ?(?:/|of) ?\d{1,4})?[-–— ]*", re.IGNORECASE
)


def drop_margins(sheets: list[Sheet], body_size: float) -> None:
    places: dict[tuple[bool, int], dict[int, list[Line]]] = defaultdict(dict)
    for sheet in sheets:
        for is_top in (True, False):
            for distance, line in _outermost(sheet, is_top, body_size):
                places[is_top, round(distance / 2)].setdefault(sheet.number, []).append(line)
    running = {
        id(line)
        for pages in places.values()
        if _is_running(pages, len(sheets))
        for lines in pages.values()
        for line in lines
    }
    for sheet in sheets:
        sheet.flow = [item for item in sheet.flow if id(item) not in running]


def _outermost(sheet: Sheet, is_top: bool, body_size: float) -> Iterator[tuple[float, Line]]:
    """The lines between the edge and the last blank space near it, with their distances from it."""
    edge, room = sheet.box.top if is_top else sheet.box.bottom, sheet.box.bottom - sheet.box.top
    inward = sorted(((abs(line.baseline - edge), line) for line in sheet.lines), key=lambda x: x[0])
    tables = [item.box for item in sheet.flow if not isinstance(item, Line)]
    text_starts = min((abs(box[1 if is_top else 3] - edge) for box in tables), default=room)
    apart: list[tuple[float, Line]] = []
    heights = set()
    for at, (distance, line) in enumerate(inward):
        heights.add(round(distance / 2))
        if distance > min(MARGIN * room, text_starts) or len(heights) > MAX_LINES:
            return
        if line.level or _looks_like_a_title(line, body_size):
            return
        apart.append((distance, line))
        if _is_space_after(inward[at : at + 3]):
            yield from apart
            apart = []


def _is_space_after(inward: list[tuple[float, Line]]) -> bool:
    """Whether the first of these lines is set off from the others, and is no row of their table."""
    if len(inward) == 1:
        return True
    (start, line), (following, other), (last, _) = inward[0], inward[1], inward[-1]
    is_row = min(len(line.spans), len(other.spans)) > 1 and line.size == other.size
    gap = following - start
    return gap > 1.7 * line.size and not (is_row and gap < 1.4 * (last - following))


def _looks_like_a_title(line: Line, body_size: float) -> bool:
    """Such as "Lesson 1" and "Lesson 2", at the top of one page after another."""
    has_page_number = any(_PAGE_NUMBER.fullmatch(span.text) for span in line.spans)
    return line.size > (1.5 if has_page_number else 1.15) * body_size


def _is_running(pages: dict[int, list[Line]], page_count: int) -> bool:
    """Whether the lines at one height, given by page number, are no part of the text."""
    if all(_PAGE_NUMBER.fullmatch(line.text) for lines in pages.values() for line in lines):
        return len(pages) > 1 or next(iter(pages.values()))[0].text.strip("-–— ") == "1"
    marks = {number: set(_marks(lines, number)) for number, lines in pages.items()}
    repeating = sum(
        any(not own.isdisjoint(marks.get(number + step, ())) for step in (-2, -1, 1, 2))
        for number, own in marks.items()
    )
    return repeating >= max(REPEATING * len(pages), 2 if page_count < 6 else 3)


def _marks(lines: list[Line], page: int) -> Iterator[Hashable]:
    """What running lines share from page to page: their start, or an offset to the page number."""
    yield min(lines, key=lambda line: line.left).text[:12]
    for span in (span for line in lines for span in line.spans):
        yield from (int(number) - page for number in _NUMBER.findall(span.text))
        if _PAGE_NUMBER.fullmatch(span.text) and not _NUMBER.search(span.text):
            yield "a Roman page number"
