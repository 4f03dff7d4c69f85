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

_NUMBER = re.compile(r"\s*\+?([0-9]{1,9})")
_NESTED_FENCE = re.compile(r"^[ >]*(?:(?:[-*]|\d+[.)]) [ >]*)*`{3,}[^`\n]*$", re.MULTILINE)
_CONTAINER_SIGNS = re.compile(r"^[ >]*(?:#{1,6} )?", re.MULTILINE)
# No block can open inside a cell, so "-" and "1." need no backslash there.
_ESCAPED_START = re.compile(r"^(\d*)\\(?=[-+#=.):>])")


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
    grid = None if _is_layout(rows, has_tables) else _grid(rows)
    if grid is None:
        return [block for row in rows for cell in row.cells for block in cell.blocks]
    width = len(grid[0])
    header = grid.pop(0) if _is_header(rows[0]) or _is_bold(grid[0]) else [""] * width
    lines = [header, ["---"] * width, *filter(any, grid)]
    return [Table("\n".join([f"| {' | '.join(line)} |" for line in lines]))]


def _is_header(row: Row) -> bool:
    filled = [cell for cell in row.cells if cell.blocks]
    return row.in_head or (bool(filled) and all(map(_is_label, filled)))


def _is_label(cell: Cell) -> bool:
    first = cell.blocks[0]
    return cell.is_header or (len(cell.blocks) == 1 and type(first) is Heading and first.level > 2)


def _is_bold(texts: list[str]) -> bool:
    return all(text.startswith("**") and text.endswith("**") for text in texts if text)


def _is_layout(rows: list[Row], has_tables: bool) -> bool:
    cells = [cell.blocks for row in rows for cell in row.cells if cell.blocks]
    if not cells or not all(map(_fits_a_cell, chain.from_iterable(cells))):
        return True
    if all(len(row.cells) < 2 for row in rows):
        return len(cells) < 2 or not _is_header(rows[0]) or any(len(cell) > 1 for cell in cells)
    if len(rows) > 1 and any(cell.is_header or row.in_head for row in rows for cell in row.cells):
        return False
    return has_tables or len(cells) < 2 or 3 * _size(filter(_is_page_column, cells)) > _size(cells)


def _size(cells: Iterable[list[Block]]) -> int:
    return sum(map(len, chain.from_iterable(cells)))


def _fits_a_cell(block: Block) -> bool:
    if type(block) is List or type(block) is Quote:
        return "| --- |" not in block and not ("```" in block and _NESTED_FENCE.search(block))
    return type(block) is not Table


def _is_page_column(blocks: list[Block]) -> bool:
    first = blocks[0]
    if len(blocks) == 1 and "\n" not in first:
        return type(first) is Heading and first.level <= 2
    has_structure = any(isinstance(block, Heading | Fence) for block in blocks)
    return has_structure or _size([blocks]) > MAX_DATA_CELL


def _grid(rows: list[Row]) -> list[list[str]] | None:
    """Each cell's text at its top left place, in the columns where some cell starts."""
    widest = MAX_PADDING * sum(len(row.cells) for row in rows) // len(rows) + MAX_PADDING
    placed: list[dict[int, str]] = []
    columns: set[int] = set()
    for texts in _place(rows):
        placed.append(texts)
        columns.update(texts)
        if len(columns) > widest:
            return None
    order = sorted(columns)
    return [[texts.get(column, "") for column in order] for texts in placed]


def _place(rows: list[Row]) -> Iterator[dict[int, str]]:
    # A column to the column after the cell that hangs into it, and the row where that ends.
    hanging: dict[int, tuple[int, int]] = {}
    for y, row in enumerate(rows):
        if row.group != rows[y - 1].group:
            hanging.clear()
        texts, x = {}, 0
        for cell in row.cells:
            while x in hanging and y < hanging[x][1]:
                x = hanging[x][0]
            texts[x] = _cell_text(cell.blocks)
            if cell.rowspan != 1:
                hanging[x] = (x + cell.colspan, y + (cell.rowspan or len(rows)))
            x += cell.colspan
        yield texts


def _cell_text(blocks: list[Block]) -> str:
    is_simple = len(blocks) == 1 and type(blocks[0]) is str
    text = blocks[0] if is_simple else "\n".join(chain.from_iterable(map(as_lines, blocks)))
    if "\n" in text or text.startswith(">"):
        lines = _CONTAINER_SIGNS.sub("", text).split("\n")
        text = "<br>".join([line.rstrip() for line in lines if line and line != RULE])
    if "\\" in text:
        text = _ESCAPED_START.sub(r"\1", text)
    return text.replace("|", "\\|")
