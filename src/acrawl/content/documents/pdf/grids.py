"""Tables whose columns are parted by drawn lines."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import NamedTuple

from acrawl.content.documents.pdf.layout import Block, Box, Line, Word
from acrawl.content.documents.pdf.lines import to_lines
from acrawl.content.documents.pdf.tables import Row, table

#: Lines that come this close touch, or are one.
NEAR = 3.0
#: A page with more lines than this in one direction is a drawing.
MAX_RULES = 500


class Rule(NamedTuple):
    """A horizontal line at height `at`, or a vertical line at that distance from the left."""

    at: float
    start: float
    end: float

    def reaches(self, place: float) -> bool:
        return self.start - NEAR <= place <= self.end + NEAR


class Grid:
    """Rules that touch each other. The outer ones may be missing."""

    def __init__(self, across: list[Rule], down: list[Rule]) -> None:
        self._down = down
        self._xs, self._ys = _edges(down, across), _edges(across, down)
        self.box = Box(self._xs[0], self._ys[0], self._xs[-1], self._ys[-1])

    def to_table(self, words: list[Word], page: int) -> Block | None:
        """None where the grid is only a frame or a chart."""
        bands: dict[int, list[Word]] = defaultdict(list)
        for word in words:
            bands[bisect(self._ys, word.baseline - 0.3 * word.size)].append(word)
        rows = [self._cells(bands[band]) for band in sorted(bands)]
        if len(rows) <= 3:
            rows = list(chain.from_iterable(map(_unruled_rows, rows)))
        full = sum(len(row) > 1 for row in rows)
        return table(rows, self.box, page) if full >= 2 or (full and len(rows[0]) > 2) else None

    def _cells(self, words: list[Word]) -> Row:
        """The lines in each column. A cell that spans several is in the first."""
        height = words[0].baseline - 0.3 * words[0].size
        walls = [self._xs[0], *sorted(rule.at for rule in self._down if rule.reaches(height))]
        cells: dict[int, list[Word]] = defaultdict(list)
        for word in words:
            wall = walls[max(bisect(walls, word.left + NEAR / 2) - 1, 0)]
            cells[bisect(self._xs, wall + NEAR)].append(word)
        return {column: to_lines(inside) for column, inside in cells.items()}


def _unruled_rows(cells: Row) -> list[Row]:
    """Where only the head of a table is ruled off, each line of the body is a row."""
    rows: list[Row] = []
    height = 0.0
    placed = [(column, line) for column, lines in cells.items() for line in lines]
    for column, line in sorted(placed, key=lambda each: each[1].baseline):
        if not rows or line.baseline - height > line.size / 2:
            rows.append({})
            height = line.baseline
        rows[-1].setdefault(column, []).append(line)
    is_table = len(rows) > 2 and all(min(cells) in row and len(row) > 1 for row in rows)
    return rows if is_table else [cells]


def _edges(rules: list[Rule], crossing: list[Rule]) -> list[float]:
    ends = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
    edges: list[float] = []
    for place in sorted([*ends, *(rule.at for rule in rules)]):
        if not edges or place - edges[-1] > NEAR:
            edges.append(place)
    return edges


def to_flow(words: list[Word], drawn: list[Box], page: int) -> list[Line | Block]:
    """The page's lines, with a table in the place of the words of each grid."""
    tables: list[Block] = []
    owner: dict[int, int] = {}
    for grid in sorted(_grids(drawn), key=lambda grid: grid.box.bottom - grid.box.top):
        left, top, right, bottom = grid.box
        level = [word for word in words if top < word.baseline - 0.3 * word.size < bottom]
        inside = [w for w in level if left - NEAR < w.left < right and id(w) not in owner]
        if inside and (found := grid.to_table(inside, page)):
            owner.update(dict.fromkeys(map(id, inside), len(tables)))
            tables.append(found)
    if not tables:
        return list(to_lines(words))
    flow: list[Line | Block] = []
    unplaced = dict(enumerate(tables))
    for number, run in groupby(words, lambda word: owner.get(id(word))):
        if number is None:
            flow += to_lines(list(run))
        elif number in unplaced:
            flow.append(unplaced.pop(number))
    return flow


def _grids(drawn: list[Box]) -> Iterator[Grid]:
    flat = [box for box in drawn if box.right - box.left > box.bottom - box.top]
    tall = [box for box in drawn if box.right - box.left < box.bottom - box.top]
    across = _merged(Rule((box.top + box.bottom) / 2, box.left, box.right) for box in flat)
    down = _merged(Rule((box.left + box.right) / 2, box.top, box.bottom) for box in tall)
    if max(len(across), len(down)) > MAX_RULES:
        return
    groups: list[tuple[set[Rule], list[Rule]]] = []
    for rule in down:
        met = {other for other in across if other.reaches(rule.at) and rule.reaches(other.at)}
        joined = [group for group in groups if not met.isdisjoint(group[0])]
        groups = [group for group in groups if met.isdisjoint(group[0])]
        if met:
            walls = [rule, *chain.from_iterable(group[1] for group in joined)]
            groups.append((met.union(*(group[0] for group in joined)), walls))
    yield from (Grid(list(floors), walls) for floors, walls in groups)


def _merged(pieces: Iterable[Rule]) -> list[Rule]:
    """Whole rules from the pieces in which they are drawn, often one for each cell."""
    levels: list[list[Rule]] = []
    for piece in sorted(pieces):
        if not levels or piece.at - levels[-1][0].at > NEAR:
            levels.append([])
        levels[-1].append(piece._replace(at=(levels[-1] or [piece])[0].at))
    rules: list[Rule] = []
    for piece in chain.from_iterable(map(sorted, levels)):
        if rules and rules[-1].at == piece.at and rules[-1].reaches(piece.start):
            rules[-1] = rules[-1]._replace(end=max(rules[-1].end, piece.end))
        else:
            rules.append(piece)
    return rules
