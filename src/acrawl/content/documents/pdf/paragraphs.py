"""Lines grouped into paragraphs, list items and code, in the order of reading."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from acrawl.content.documents.pdf.layout import LINE_END_HYPHEN, Block, Line, Sheet, box_of

#: What starts a list item. Word draws its bullets from the private use area.
MARKER = re.compile(
    r"[•◦▪▫■□●○‣⁃∙·►▶➢➤✓✔❖\ue000-\uf8ff] ?|[-–*∗] |(?P<number>\d{1,3})[.)] |\(?[a-z][.)] |\[\d+\] "
)
#: The dots that lead to a page number in a table of contents.
LEADERS = re.compile(r"\. ?\. ?\. ?\.[. ]*(?= \S+$)|\.{5,}(?=\w+$)")
#: A page with more blocks than this is left in the order in which it is drawn.
MAX_REORDERED = 150

_SENTENCE_END = re.compile(r"[.!?:。！？][\"”’')\]⁰¹²³⁴-⁹]*$")


class Body(NamedTuple):
    """How most of a document's text is set."""

    size: float
    #: From one baseline to the next, in font sizes.
    leading: float
    is_bold: bool
    is_mono: bool


def body_of(sheets: list[Sheet]) -> Body:
    sizes: Counter[float] = Counter()
    leadings: Counter[float] = Counter()
    bold = mono = 0
    for sheet in sheets:
        for line in sheet.all_lines:
            sizes[line.size] += (length := len(line.text))
            bold, mono = bold + length * line.font.is_bold, mono + length * line.font.is_mono
        leadings.update(_leadings(sheet.lines))
    size, leading = max(sizes, key=sizes.__getitem__, default=10), leadings.most_common(1)
    most = 0.85 * sizes.total()
    return Body(size, leading[0][0] if leading else 1.2, bold > most, mono > most)


def _leadings(lines: list[Line]) -> Iterator[float]:
    """The leading wherever a sentence goes on in the next line."""
    for upper, lower in pairwise(lines):
        step = (lower.baseline - upper.baseline) / lower.size
        if 0.9 < step < 2.6 and len(upper.text) > 30 and not _SENTENCE_END.search(upper.text[-5:]):
            yield round(step, 1)


def to_blocks(flow: Iterable[Line | Block], page: int, body: Body) -> list[Block]:
    blocks: list[Block] = []
    for run in _runs(flow, body):
        if isinstance(run, Block):
            blocks.append(run)
        elif run[0].level:
            blocks.append(Block("heading", box_of(run), page, run, run[0].level))
        elif _is_code(run[0], body) and all(line.font.is_mono for line in run):
            blocks.append(Block("code", box_of(run), page, run))
        else:
            for lines in _paragraphs(run, body):
                is_item = MARKER.match(lines[0].text)
                blocks.append(Block("item" if is_item else "paragraph", box_of(lines), page, lines))
    return _in_reading_order(blocks)


def _is_code(line: Line, body: Body) -> bool:
    return line.font.is_mono and not body.is_mono


def _runs(flow: Iterable[Line | Block], body: Body) -> list[list[Line] | Block]:
    """Lines of one style that follow each other down a column without extra space."""
    runs: list[list[Line] | Block] = []
    for item in flow:
        if isinstance(item, Block):
            runs.append(item)
        elif runs and isinstance(run := runs[-1], list) and _follows(item, run, body):
            run.append(item)
        else:
            runs.append([item])
    return runs


def _follows(line: Line, run: list[Line], body: Body) -> bool:
    last = run[-1]
    step = (line.baseline - last.baseline) / max(line.size, last.size)
    if line.level or last.level:
        return False
    if _is_code(run[0], body) and last.font.is_mono:
        return line.font.is_mono and 0 < step < 3.2 * body.leading
    if not 0.5 < step < max(body.leading, 1.2) + 0.22 or line.left > last.right:
        return False
    if last.text.endswith(LINE_END_HYPHEN):
        return True
    if _is_code(line, body):  # a long name may take a whole line of a paragraph
        return not _SENTENCE_END.search(last.text) and line.left < last.left + line.size
    is_same_size = abs(line.size - last.size) < 0.11 * line.size
    if line.font.is_bold != last.font.is_bold:
        return is_same_size and line.text[0].islower()
    return is_same_size and line.right > last.left


def _paragraphs(run: list[Line], body: Body) -> Iterator[list[Line]]:
    """Cut a run where a line ends early, is indented, or starts an item."""
    start = 0
    is_address = len(run) < 7 and all(len(line.text) < 36 for line in run)
    for at in range(1, len(run)):
        last, line = run[at - 1], run[at]
        right = sorted([each.right for each in run[max(at - 3, 0) : at + 3]])[-1 - (len(run) > 4)]
        right = math.inf if is_address else right
        is_title = line.size > 1.15 * body.size and not MARKER.match(line.text)
        if LEADERS.search(last.text) or (not is_title and _starts(line, last, right, run[start])):
            yield run[start:at]
            start = at
    yield run[start:]


def _starts(line: Line, last: Line, right: float, first: Line) -> bool:
    """Whether a line starts a paragraph. `first` starts the one before it."""
    has_ended = _SENTENCE_END.search(last.text[-5:])
    if marker := MARKER.match(line.text):
        is_bullet = marker[0][0] not in "-–([" and not marker[0][0].isalnum()
        if is_bullet or has_ended or len(line.spans) > 1 or MARKER.match(first.text):
            return True
    if last.text.endswith(LINE_END_HYPHEN):
        return False
    first_word = len(line.text.partition(" ")[0]) * (line.right - line.left) / len(line.text)
    if right - last.right > min(first_word, 20 * line.size) + 1.5 * line.size:
        return bool(has_ended or marker) or not line.text[0].islower()
    if has_ended and line.text[0] in "¹²³⁴⁵⁶⁷⁸⁹":
        return True
    shift = (line.left - last.left) / line.size
    if not has_ended or line.text[0].islower() or (last is first and MARKER.match(first.text)):
        return False
    return shift > 0.7 or (shift < -0.7 and last is not first)


def _in_reading_order(blocks: list[Block]) -> list[Block]:
    """The order of drawing, except that no block comes before one that is right above it."""
    if len(blocks) > MAX_REORDERED:
        return blocks
    ordered: list[Block] = []
    waiting = blocks[::-1]
    while waiting:
        left, top, right, _ = waiting[-1].box
        for at in range(len(waiting) - 2, -1, -1):
            box = waiting[at].box
            if box.top < box.bottom <= top and box.left < right and box.right > left:
                waiting.append(waiting.pop(at))
                break
        else:
            ordered.append(waiting.pop())
    return ordered


def join_broken(blocks: Iterable[Block]) -> list[Block]:
    """Join what the end of a column or page has cut. Footnotes and floats there come after it."""
    joined: list[Block] = []
    for block in blocks:
        if joined and _extends_table(block, joined[-1]):
            above = joined[-1]
            above.rows += block.rows[block.rows[0] == above.rows[0] :]
            above.lines += block.lines
            above.box = block.box
        elif start := _start_of(block, joined):
            start.lines += block.lines
            start.box = block.box
        else:
            joined.append(block)
    return joined


def _extends_table(block: Block, above: Block) -> bool:
    if not block.kind == above.kind == "table" or block.box.top > above.box.bottom:
        return False
    is_new = block.rows[0] != above.rows[0] and block.lines[0].font.is_bold and block.has_header
    return block.page > above.page and len(block.rows[0]) == len(above.rows[0]) and not is_new


def _start_of(block: Block, before: list[Block]) -> Block | None:
    """The paragraph whose last sentence goes on in this block."""
    line = block.lines[0]
    if block.kind != "paragraph" or not line.text[0].islower():
        return None
    for other in before[:-8:-1]:
        last = other.lines[-1]
        if other.kind in ("heading", "code"):
            break
        if other.kind != "table" and abs(last.size - line.size) < 0.3:
            is_cut = line.baseline < last.baseline or last.text.endswith(LINE_END_HYPHEN)
            is_open = len(last.text) > 25 and not _SENTENCE_END.search(last.text)
            return other if is_cut and is_open and not LEADERS.search(last.text) else None
    return None
