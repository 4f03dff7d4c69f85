"""How many blocks of text a page sets side by side."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate

from acrawl.content.design.cascade import Styled
from acrawl.content.design.css import Style
from acrawl.content.design.css_values import SCREEN_WIDTH, pixels, tracks_in

MAX_COLUMNS = 6
#: Characters that make a block. Fewer are a button, a badge or a menu item.
MIN_TEXT = 60

_CHROME = frozenset(("header", "footer", "nav", "[role=navigation]", "table", ".footer", "#footer"))


def count_columns(shown: Sequence[Styled]) -> int:
    """The widest row outside the header, the footer, menus and tables."""
    text: Counter[int] = Counter()
    blocks: dict[int, list[Styled]] = defaultdict(list)
    widest = 1
    for styled in reversed(shown):
        at, box, _, look = styled
        text[at] += box["text"]
        text[box["parent"]] += text[at]
        if text[at] >= MIN_TEXT * box["elements"]:
            blocks[box["parent"]].append(styled)
            if look.above.isdisjoint(_CHROME):
                widest = max(widest, _side_by_side(styled, blocks[at]))
    return min(widest, MAX_COLUMNS)


def _side_by_side(row: Styled, blocks: list[Styled]) -> int:
    if (stated := row.style.get("column-count", "")).isdecimal():
        return int(stated)
    widths: list[float] = []
    in_flow = False
    for block in blocks:
        if (width := _width(row.style, block.style)) is None:
            in_flow = True
        else:
            per_row = round(block.box["elements"] / row.box["elements"])
            widths += [width] * min(max(per_row, 1), MAX_COLUMNS)
    if in_flow:  # what is not floated runs beside what is, given room
        widths.append(0.4)
    return sum(total <= 1.02 for total in accumulate(sorted(widths)))


def _width(row: Style, block: Style) -> float | None:
    """The part of the row that a block takes; None where it does not line up with others."""
    display = row.get("display", "")
    if display.endswith("grid"):
        tracks = tracks_in(row.get("grid-template-columns", ""))
        place = block.get("grid-column", "")
        span = re.search(r"span\s+(\d{1,3})", place)
        return 1 if "-1" in place else (int(span[1]) if span else 1) / tracks
    sizes = (pixels(block.get(name, "")) for name in ("flex-basis", "flex", "width", "max-width"))
    stated = next(filter(None, sizes), 0) / SCREEN_WIDTH
    if display.endswith("flex"):
        flow = [row.get(name, "") for name in ("flex-flow", "flex-direction", "flex-wrap")]
        if "column" in (flow[1] or flow[0]):
            return None
        if "wrap" in (flow[2] or flow[0]).split():
            return stated or (0 if block.get("flex", "").startswith("1") else 1)
        return min(stated, 1 / 3)  # they shrink to fit
    is_floated = block.get("float") in ("left", "right")
    return stated if stated and (is_floated or block.get("display") == "inline-block") else None
