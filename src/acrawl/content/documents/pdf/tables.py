"""Tables whose columns are parted only by white space, and what all tables share."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from statistics import mode
from typing import cast

from msgspec.structs import replace

from acrawl.content.documents.pdf.layout import Block, Box, Line, Span, box_of
from acrawl.content.documents.pdf.lines import join
from acrawl.content.documents.pdf.paragraphs import LEADERS, MARKER

#: The lines in each column of a row.
Row = dict[int, list[Line]]

#: Rows with more blank space between them than this many font sizes are not in one table.
MAX_ROW_GAP = 2.0
#: More lines than this are a column of the page, not a cell.
MAX_WRAPPED = 10

_LABEL = re.compile(r"\d{1,2}(?:\.\d{1,2})*\.?|\W")
_NUMBER = re.compile(r"\W*\d[\d\W]*")


def table(rows: list[Row], box: Box, page: int) -> Block:
    columns = sorted({column for row in rows for column in row})
    texts = [[join(line.text for line in row.get(n, ())) for n in columns] for row in rows]
    lines = [line for row in rows for n in sorted(row) for line in row[n]]
    is_bold = all(line.font.is_bold for cell in rows[0].values() for line in cell)
    is_named = len(columns) > 2 and all(texts[0][1:]) and not any(map(_NUMBER.fullmatch, texts[0]))
    return Block("table", box, page, lines, rows=texts, has_header=is_bold or is_named)


class DrawnRow:
    """Lines as a table's row would be drawn: cell by cell, each of them from top to bottom."""

    def __init__(self, line: Line) -> None:
        self.lines = [line]
        self.cells = [[piece] for piece in _pieces(line)]

    def add(self, line: Line) -> bool:
        """False if the line is not of this row."""
        cell, first = self.cells[-1], line.spans[0]
        if line.level or len(cell) > MAX_WRAPPED or not 0.75 < line.size / cell[0].size < 1.3:
            return False
        step = (line.baseline - cell[-1].baseline) / line.size
        if step < 0.8 and first.left > max([each.right for each in cell]):
            if (self.lines[0].baseline - line.baseline) / line.size > MAX_WRAPPED / 2:
                return False
            self.cells += [[piece] for piece in _pieces(line)]
        elif 0.8 <= step < 1.65 and _overlap(first, cell[-1]) > 0 and self._may_wrap_onto(line):
            wrapped, *others = _pieces(line)
            cell.append(wrapped)
            self.cells += [[piece] for piece in others]
        else:
            return False
        self.lines.append(line)
        return True

    def _may_wrap_onto(self, line: Line) -> bool:
        if len(self.cells) > 1:
            return line.left > self.cells[-2][-1].right
        return len(line.spans) == 1

    @property
    def has_cells(self) -> bool:
        """False too where the gaps are those of a heading, a list item or a table of contents."""
        if len(self.cells) < 2 or self.lines[0].level or LEADERS.search(self.lines[-1].text):
            return False
        first = self.cells[0][0].text
        return len(self.cells) > 2 or not (MARKER.fullmatch(first + " ") or _LABEL.fullmatch(first))


def _pieces(line: Line) -> list[Line]:
    """Each span as a line of its own."""
    if len(line.spans) == 1:
        return [line]
    return [
        replace(
            line,
            text=span.text,
            left=span.left,
            right=span.right,
            links=[link for link in line.links if link.text in span.text],
        )
        for span in line.spans
    ]


def _overlap(one: Span | Line | Box, other: Span | Line | Box) -> float:
    """How much of the page's width both take, or less than 0 by the gap between them."""
    return min(one.right, other.right) - max(one.left, other.left)


def find_tables(flow: list[Line | Block], page: int) -> Iterator[Line | Block]:
    """The flow, with a table in the place of each run of lines that stand in columns."""
    for is_text, items in groupby(flow, lambda item: isinstance(item, Line)):
        if not is_text:
            yield from items
            continue
        for run in _runs(_drawn_rows(cast(Iterator[Line], items))):
            found = _to_table(run, page)
            yield from [found] if found else (line for row in run for line in row.lines)


def _drawn_rows(lines: Iterable[Line]) -> list[DrawnRow]:
    rows: list[DrawnRow] = []
    for line in lines:
        if not rows or not rows[-1].add(line):
            rows.append(DrawnRow(line))
    return rows


def _runs(rows: list[DrawnRow]) -> Iterator[list[DrawnRow]]:
    """Cut the rows into runs that may be a table, and single rows that are not in one."""
    start = 0
    while start < len(rows):
        end = start + 1
        if rows[start].has_cells and not all(line.font.is_mono for line in rows[start].lines):
            for at in range(start + 1, len(rows)):
                if at - end > 2 or not _follows(rows[at], rows[at - 1], rows[end - 1]):
                    break
                if len(rows[at].cells) > 1:
                    end = at + 1
        yield rows[start:end]
        start = end


def _follows(row: DrawnRow, above: DrawnRow, model: DrawnRow) -> bool:
    """Whether a row is close below the one above, and keeps to the columns of `model`."""
    line, box = row.lines[0], box_of(row.cells[0])
    gap = box_of(row.lines).top - box_of(above.lines).bottom
    if line.level or not -1 < gap / line.size < MAX_ROW_GAP:
        return False
    if not 0.75 < line.size / model.lines[0].size < 1.3:
        return False
    crossed = sum(_overlap(box, box_of(cell)) > 0 for cell in model.cells)
    return (row.has_cells and crossed < 3) or (len(row.cells) == 1 and crossed < 2)


def _to_table(run: list[DrawnRow], page: int) -> Block | None:
    counts = [len(row.cells) for row in run if len(row.cells) > 1]
    if len(counts) < 2:
        return None
    usual = mode(sorted(counts, reverse=True))
    columns = _columns([row for row in run if len(row.cells) >= usual])
    # Justified text has wide gaps too, but not one below the other.
    if len(columns) < max(2, 0.7 * usual) or (len(counts) == 2 and counts != [len(columns)] * 2):
        return None
    if len(columns) == 2 and any(len(row.cells) == 1 and len(row.lines) > 1 for row in run):
        return None  # terms with their descriptions
    rows: list[Row] = []
    for drawn in run:
        row = _placed(drawn, columns)
        if rows and len(row) < len(columns) and _continues(row):
            for column, lines in row.items():
                rows[-1].setdefault(column, []).extend(lines)
        else:
            rows.append(row)
    box = box_of([line for row in run for line in row.lines])
    return table(rows, box, page) if len(rows) > 1 else None


def _columns(rows: list[DrawnRow]) -> list[Span]:
    """Where the cells of the fullest rows are. A heading need not stand right above its column."""
    counts = {len(row.cells) for row in rows}
    boxes = [sorted(map(box_of, row.cells)) for row in rows]
    spread = _merged(box for row in boxes for box in row)
    if len(counts) > 1 or len(spread) <= min(counts):
        return spread
    by_place = _merged(
        Box(min(box.left for box in column), 0, max(box.right for box in column), 0)
        for column in zip(*boxes, strict=True)
    )
    return by_place if len(by_place) in counts else spread


def _merged(boxes: Iterable[Box]) -> list[Span]:
    columns: list[Span] = []
    for box in sorted(boxes):
        if columns and box.left < columns[-1].right + 2:
            columns[-1].right = max(columns[-1].right, box.right)
        else:
            columns.append(Span("", box.left, box.right))
    return columns


def _placed(drawn: DrawnRow, columns: list[Span]) -> Row:
    """Each cell in the first column that it touches, or else in the nearest."""
    row: Row = {}
    for cell in drawn.cells:
        box = box_of(cell)
        overlaps = [min(_overlap(box, column), 1) for column in columns]
        row.setdefault(overlaps.index(max(overlaps)), []).extend(cell)
    return row


def _continues(row: Row) -> bool:
    """Whether it is the rest of the row above, in a table that is drawn line by line."""
    return 0 not in row and all(lines[0].text[0].islower() for lines in row.values())
