"""Cutting a page into chunks that each stand as Markdown.

A block that fits is one piece. A larger one is broken into small pieces: rows, lines of code,
sentences. Pieces are then packed, in order, into chunks as full as they go.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from acrawl.content.outline import Block, Part, blocks_of, joined

#: Lists and quotes nested deeper than this are cut as plain text.
MAX_NESTING = 16

_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`\n]*$)|~{3,})", re.MULTILINE)
_TABLE = re.compile(r"[^|\n]*\|.*\n(?=.*-)(?=.*\|)[ |:-]+(?=\n|$)")
_ITEM = re.compile(r"(?:[-+*]|\d{1,9}[.)])(?: {1,4}|(?=\n))")
_CONTAINER = re.compile(rf" {{0,3}}>|{_ITEM.pattern}")
_LABEL = re.compile(r"\*\*.+\*\*")
_CELL_END = re.compile(r"(?<!\\)\|")

# No cut falls in a link or in inline code, or before what would be markup at the start of a line.
_SPAN = r"\\\S|`[^`\n]+`|\[[^\[\]\n]*\]\("
_NOT_MARKUP = r"(?![\s#>+=|~-]|\*\s|```|\d+[.)]\s)"
_CUTS = (
    re.compile(rf"{_SPAN}|(?P<cut>(?:\n|(?<=[.!?]) |(?<=[。！？])){_NOT_MARKUP})"),
    re.compile(rf"{_SPAN}|(?P<cut>\s{_NOT_MARKUP})"),
    re.compile(r"(?P<cut>\s)"),
)


class Chunk(NamedTuple):
    path: list[str]
    anchor: str | None
    text: str


class _Piece(Struct, frozen=True, gc=False):
    text: str
    #: What stands between it and the piece before.
    glue: str
    #: What opens and closes its block in each chunk: a fence, a table's header, a quote's mark.
    head: str = ""
    foot: str = ""
    #: Whether it is the first of its block.
    opens: bool = False
    #: Whether its end can be read without its start.
    prose: bool = False


def chunks_of(parts: Iterable[Part], size: int, overlap: int = 0) -> Iterator[Chunk]:
    """Chunks of at most `size` characters, none of which spans two sections.

    Within a section, a chunk starts with up to `overlap` characters from the end of the one before.
    """
    for path, anchor, blocks in _with_bare_headings_joined(parts):
        whole = joined(blocks)
        for text in (
            [whole] if len(whole) <= size else _packed(_pieces(blocks, size), size, overlap)
        ):
            yield Chunk(path, anchor, text)


def _with_bare_headings_joined(parts: Iterable[Part]) -> Iterator[Part]:
    """A heading with only subsections under it goes with the first of them."""
    last = None
    for part in parts:
        if last and all(0 < block.level < part.blocks[0].level for block in last.blocks):
            part = part._replace(blocks=last.blocks + part.blocks)
        elif last:
            yield last
        last = part
    if last:
        yield last


def _packed(pieces: Iterable[_Piece], size: int, overlap: int) -> Iterator[str]:
    chunk: list[_Piece] = []
    used = repeated = 0
    for piece in pieces:
        cost = _cost(piece)
        if chunk and used + cost > size:
            room = size - cost
            labels = _last_labels(chunk[repeated:], room) if piece.opens else []
            del chunk[len(chunk) - len(labels) :]
            yield _written(chunk)
            chunk = _tail(chunk, min(overlap, room - sum(map(_cost, labels))))
            repeated = len(chunk)
            chunk += labels
            used = len(_written(chunk)) if chunk else 0
        used += cost if chunk else _alone(piece)
        chunk.append(piece)
    if chunk:
        yield _written(chunk)


def _last_labels(pieces: list[_Piece], room: int) -> list[_Piece]:
    """The bold lines at the end, if they fit: terms or titles, which belong to what follows."""
    start = len(pieces)
    while start and pieces[start - 1].opens and _LABEL.fullmatch(pieces[start - 1].text):
        start -= 1
    # Under an image they are its caption, and a heading must not be left alone.
    stay = not start or pieces[start - 1].text.startswith(("![", "[![", "#"))
    return [] if stay or sum(map(_cost, pieces[start:])) > room else pieces[start:]


def _alone(piece: _Piece) -> int:
    return len(piece.head) + len(piece.text) + len(piece.foot)


def _cost(piece: _Piece) -> int:
    """What a piece adds to a chunk that has others."""
    return len(piece.glue) + (_alone(piece) if piece.opens else len(piece.text))


def _written(pieces: list[_Piece]) -> str:
    out = [pieces[0].head, pieces[0].text]
    for before, piece in pairwise(pieces):
        out += (before.foot, piece.glue, piece.head) if piece.opens else (piece.glue,)
        out.append(piece.text)
    return "".join(out) + pieces[-1].foot


def _tail(pieces: list[_Piece], room: int) -> list[_Piece]:
    """The last pieces that fit in `room`; failing that, the last sentences or words."""
    if room <= 0:
        return []
    if (last := pieces[-1]).prose and _alone(last) > room:
        pieces = [replace(last, text=t, glue=g, opens=False) for g, t in _cut(last.text, room)]
    start, after = len(pieces), 0
    while start and _alone(pieces[start - 1]) + after <= room:
        start -= 1
        after += _cost(pieces[start])
    return pieces[start:]


def _pieces(blocks: list[Block], size: int) -> Iterator[_Piece]:
    # The first block leaves room for the headings, so that they are not a chunk of their own.
    headings = list(takewhile(lambda block: block.level, blocks))
    reserved = min(sum(len(block.text) + 2 for block in headings), size // 2)
    for at, block in enumerate(blocks):
        if at and len(blocks[at - 1].text) > size - reserved:
            block = Block(block.text)  # what came before may be a list's item no more
        room = size - reserved if at == len(headings) else size
        if len(block.text) <= room:  # as nearly all are
            yield _whole(block.text, block.gap)
        else:
            yield from _pieces_of_block(block, room)


def _whole(text: str, gap: str, is_quoted: bool = False) -> _Piece:
    prose = not (is_quoted or "```" in text or "~~~" in text or "|" in text)
    return _Piece(text, gap, "", "", True, prose)


def _pieces_of_block(block: Block, size: int) -> Iterator[_Piece]:
    stack = [(block, "", 0)]
    while stack:
        block, quote, depth = stack.pop()
        text, gap = block.text, block.gap
        room = size - len(quote)
        if len(text) + len(quote) * text.count("\n") <= room:
            yield _quoted(_whole(text, gap, bool(quote)), quote)
        elif _CONTAINER.match(text) and depth < MAX_NESTING and len(quote) < size // 4:
            inner, mark = _unwrapped(text)
            if stack:
                stack[-1] = (Block(stack[-1][0].text), *stack[-1][1:])
            # An item's marker stays on its first paragraph, which must not be unwrapped again.
            for at, child in reversed(list(enumerate(inner))):
                marked = at == 0 and not mark
                stack.append((child, quote + mark, MAX_NESTING if marked else depth + 1))
        else:
            first, *rest = (
                _code(text, room, quote) or _table(text, room, quote) or _prose(text, room)
            )
            yield _quoted(replace(first, glue="\n\n", opens=True), quote)
            yield from (_quoted(piece, quote) for piece in rest)


def _unwrapped(text: str) -> tuple[list[Block], str]:
    """The blocks in a quote or a list's item, and the mark that their lines need."""
    if not (item := _ITEM.match(text)):
        return blocks_of(re.sub(r"(?m)^ {0,3}> ?", "", text)), "> "
    marker = item[0].rstrip()
    inner = blocks_of(re.sub(rf"(?m)^ {{1,{max(item.end(), 2)}}}", "", text[item.end() :]))
    first = inner[0].text if inner else ""
    if _FENCE.match(first) or _TABLE.match(first) or _CONTAINER.match(first):
        return [Block(marker), Block(first), *inner[1:]], ""
    return [Block(f"{marker} {first}"), *inner[1:]], ""


def _quoted(piece: _Piece, quote: str) -> _Piece:
    if not quote:
        return piece
    parts = piece.text, piece.glue, piece.head, piece.foot
    text, glue, head, foot = (part.replace("\n", "\n" + quote) for part in parts)
    glue = piece.glue if piece.opens else glue
    return replace(piece, text=text, glue=glue, head=quote + head, foot=foot)


def _code(text: str, size: int, quote: str) -> list[_Piece]:
    """The lines of fenced code; empty for other text, or if the fence leaves them no room."""
    if not (fence := _FENCE.match(text)):
        return []
    opening, *lines = text.split("\n")
    if lines and lines[-1].strip().startswith(fence[1]):
        lines.pop()
    head, foot = opening + "\n", "\n" + fence[1]
    room = size - len(head) - len(foot) - 2 * len(quote)
    if room <= size // 4:
        return []
    return [
        _Piece(line[at : at + room], "" if at else "\n", head, foot)
        for line in lines
        for at in range(0, len(line) or 1, room)
    ]


def _table(text: str, size: int, quote: str) -> list[_Piece]:
    """The rows of a table; empty for other text, or if the header leaves them no room."""
    header = _TABLE.match(text)
    if not header or (room := size - header.end() - 1 - 2 * len(quote)) <= size // 4:
        return []
    rows = text[header.end() :].split("\n")[1:]
    return [_Piece(part, "\n", header[0] + "\n") for row in rows for part in _row(row, room)]


def _row(row: str, size: int) -> Iterator[str]:
    """A row as rows that fit, each with its text in the right columns."""
    cells = [cell.strip() for cell in _CELL_END.split(row.strip().removeprefix("|"))]
    cells = cells if cells[-1] else cells[:-1]
    room = size - 3 * len(cells) - 1
    if len(row) <= size or room <= size // 8:
        yield from _packed(_prose(row, size), size, 0)
        return
    filled = [""] * len(cells)
    for column, cell in enumerate(cells):
        for text in _packed(_prose(cell, room), room, 0):
            if filled[column] or sum(map(len, filled)) + len(text) > room:
                yield f"| {' | '.join(filled)} |"
                filled = [""] * len(cells)
            filled[column] = text
    yield f"| {' | '.join(filled)} |"


def _prose(text: str, size: int) -> list[_Piece]:
    """Sentences, or less where one is too long. None has a line end: those are in the glue."""
    return [_Piece(part, glue, prose=True) for glue, part in _cut(text, size)]


def _cut(text: str, size: int) -> list[tuple[str, str]]:
    """`(glue, text)` pairs, cut as coarsely as `size` allows: sentences, words, then letters."""
    pairs = [("", text)]
    for pattern in _CUTS:
        pairs = [
            pair
            for glue, part in pairs
            for pair in (
                _split(glue, part, pattern) if len(part) > size or "\n" in part else [(glue, part)]
            )
        ]
    # Small steps let a text without spaces fill its chunks, and overlap.
    step = max(size // 16, 1)
    return [
        ("" if at else glue, part[at : at + step] if len(part) > size else part)
        for glue, part in pairs
        for at in (range(0, len(part), step) if len(part) > size else [0])
    ]


def _split(glue: str, text: str, pattern: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    start = 0
    for found in pattern.finditer(text):
        if found.lastgroup:
            if found.start() > start:
                yield glue, text[start : found.start()]
                glue = ""
            glue, start = glue + found[0], found.end()
    if start < len(text):
        yield glue, text[start:]
