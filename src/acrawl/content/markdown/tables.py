"""GFM tables from data tables; the blocks of a table that only lays out a page."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import msgspec

from acrawl.content.markdown.blocks import RULE, Block, Fence, Heading, List, Quote, Table, as_lines

#: A table that would have more empty places than this for each real cell is unwrapped.
MAX_PADDING = 20
#: A cell of several blocks and more characters than this is a column of a page.
MAX_DATA_CELL = 1000
#: A cell that spans rows or columns is repeated in each, if it has no more characters than this.
MAX_REPEATED_CELL = 300
#: Nor may the repeats be more than this many times the table's own text.
MAX_GROWTH = 10
MAX_HEADER_ROWS = 4

_NUMBER = re.compile(r"\s*\+?([0-9]{1,9})")
_CONTAINER_SIGNS = re.compile(r"^[ >]*(?:#{1,6} )?", re.MULTILINE)
# No block can open inside a cell, so "-" and "1." need no backslash there.
_ESCAPED_START = re.compile(r"^(\d*)\\(?=[-+#=.):>])")


#: The text at each place of a table; None where the cell to the left goes on.
Grid = list[list[str | None]]


class Cell(msgspec.Struct):
    blocks: list[Block]
    is_header: bool
    colspan: int
    rowspan: int


class Row(msgspec.Struct):
    cells: list[Cell]
    #: Which `thead`, `tbody` or `tfoot` it is in. No cell spans two.
    group: int
    in_head: bool


def number(value: str | None, default: int) -> int:
    """An attribute that holds a whole number, read as browsers do."""
    match = _NUMBER.match(value) if value else None
    return int(match[1]) if match else default


def cell(blocks: list[Block], is_header: bool, attributes: dict[str, str | None]) -> Cell:
    colspan, rowspan = attributes.get("colspan"), attributes.get("rowspan")
    if colspan is None and rowspan is None:
        return Cell(blocks, is_header, 1, 1)
    return Cell(blocks, is_header, number(colspan, 1) or 1, number(rowspan, 1))


def table(rows: list[Row], has_tables: bool) -> list[Block]:
    longest = _longest_repeat(rows)
    grid = None if _is_layout(rows, has_tables) else _grid(rows, longest)
    if grid is None:
        return [block for row in rows for cell in row.cells for block in cell.blocks]
    count = _count_header_rows(rows, grid)
    _repeat_across(grid, count, longest)
    header = [_stacked(row[column] for row in grid[:count]) for column in range(len(grid[0]))]
    body = [*filter(any, ([text or "" for text in row] for row in grid[count:]))]
    block = Table("\n".join(map(_line, [header, ["---"] * len(header), *body])))
    block.rows = [header, *body]
    return [block]


def _longest_repeat(rows: list[Row]) -> int:
    cells = [cell for row in rows for cell in row.cells]
    places = sum(
        min(cell.rowspan or len(rows), len(rows)) * min(cell.colspan, len(cells)) - 1
        for cell in cells
    )
    room = places and MAX_GROWTH * _size(cell.blocks for cell in cells) // places
    return min(room, MAX_REPEATED_CELL)


def _line(texts: list[str]) -> str:
    return "| " + " | ".join([text.replace("|", "\\|") for text in texts]) + " |"


def _count_header_rows(rows: list[Row], grid: Grid) -> int:
    if not (_is_header(rows[0]) or _is_bold(grid[0])):
        return 0
    count = 1
    while count < min(len(rows) - 1, MAX_HEADER_ROWS):
        row, above = rows[count], rows[count - 1]
        # Further down, one cell across the table is the title of the rows under it.
        goes_on = len(row.cells) > 1 and any(cell.colspan > 1 for cell in above.cells)
        if not (row.in_head or (goes_on and (_is_header(row) or _is_bold(grid[count])))):
            break
        count += 1
    return count


def _repeat_across(grid: Grid, header_rows: int, longest: int) -> None:
    """Fill the places that a cell spans, unless it is a title across the whole table."""
    for y, row in enumerate(grid):
        if None in row and (row.count(None) < len(row) - 1 or y < header_rows - 1):
            for x in range(1, len(row)):
                if row[x] is None and len(row[x - 1] or "") <= longest:
                    row[x] = row[x - 1]


def _stacked(headers: Iterable[str | None]) -> str:
    """Markdown has one header row, so a column's headers share a cell."""
    return "<br>".join(dict.fromkeys(filter(None, headers)))


def _is_header(row: Row) -> bool:
    filled = [cell for cell in row.cells if cell.blocks]
    return row.in_head or (bool(filled) and all(map(_is_label, filled)))


def _is_label(cell: Cell) -> bool:
    first = cell.blocks[0]
    return cell.is_header or (len(cell.blocks) == 1 and type(first) is Heading and first.level > 2)


def _is_bold(texts: list[str | None]) -> bool:
    return all(text.startswith("**") and text.endswith("**") for text in texts if text)


def _is_layout(rows: list[Row], has_tables: bool) -> bool:
    cells = [cell.blocks for row in rows for cell in row.cells if cell.blocks]
    if not cells or not all(map(_fits_a_cell, chain.from_iterable(cells))):
        return True
    if Table in map(type, chain.from_iterable(cells)):
        return len(rows) < 2 or len(rows[0].cells) < 2 or not _is_header(rows[0])
    if all(len(row.cells) < 2 for row in rows):
        return len(cells) < 2 or not _is_header(rows[0]) or any(len(cell) > 1 for cell in cells)
    if len(rows) > 1 and any(cell.is_header or row.in_head for row in rows for cell in row.cells):
        return False
    return has_tables or len(cells) < 2 or 3 * _size(filter(_is_page_column, cells)) > _size(cells)


def _size(cells: Iterable[list[Block]]) -> int:
    return sum(map(len, chain.from_iterable(cells)))


def _fits_a_cell(block: Block) -> bool:
    return type(block) not in (List, Quote) or "| --- |" not in block


def _is_page_column(blocks: list[Block]) -> bool:
    first = blocks[0]
    if len(blocks) == 1 and "\n" not in first:
        return type(first) is Heading and first.level <= 2
    has_structure = any(isinstance(block, Heading | Fence) for block in blocks)
    return has_structure or _size([blocks]) > MAX_DATA_CELL


def _grid(rows: list[Row], longest_repeat: int) -> Grid | None:
    """The texts, in the columns where some cell starts."""
    widest = MAX_PADDING * sum(len(row.cells) for row in rows) // len(rows) + MAX_PADDING
    placed: list[dict[int, tuple[str, int]]] = []
    columns: set[int] = set()
    for texts in _place(rows, longest_repeat):
        placed.append(texts)
        columns.update(texts)
        if len(columns) > widest:
            return None
    order = sorted(columns)
    return [[*_row(texts, order)] for texts in placed]


def _row(texts: dict[int, tuple[str, int]], columns: list[int]) -> Iterator[str | None]:
    end = 0
    for column in columns:
        if column in texts:
            text, end = texts[column]
            yield text
        else:
            yield None if column < end else ""


def _place(rows: list[Row], longest_repeat: int) -> Iterator[dict[int, tuple[str, int]]]:
    """For each row, the columns where a cell starts, with its text and the column after it."""
    # The same for the cells that hang into later rows, each with the row where it ends.
    hanging: dict[int, tuple[tuple[str, int], int]] = {}
    for y, row in enumerate(rows):
        if row.group != rows[y - 1].group:
            hanging.clear()
        texts, x = {start: above for start, (above, end) in hanging.items() if y < end}, 0
        for cell in row.cells:
            while x in texts:
                x = texts[x][1]
            text, after = texts[x] = _cell_text(cell.blocks), x + cell.colspan
            if cell.rowspan != 1:
                repeated = text if len(text) <= longest_repeat else ""
                hanging[x] = (repeated, after), y + (cell.rowspan or len(rows))
            x = after
        yield texts


def _cell_text(blocks: list[Block]) -> str:
    is_simple = len(blocks) == 1 and type(blocks[0]) is str
    text = blocks[0] if is_simple else "\n".join(chain.from_iterable(map(as_lines, blocks)))
    if "\n" in text or text.startswith(">"):
        lines = _CONTAINER_SIGNS.sub("", text).split("\n")
        text = "<br>".join([line.rstrip() for line in lines if line and line != RULE])
    if "\\" in text:
        text = _ESCAPED_START.sub(r"\1", text)
    return text
