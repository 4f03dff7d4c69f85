"""Blocks of Markdown, and the lists and quotes that hold others."""

import re
from collections.abc import Callable

from acrawl.content.markdown.escape import escape_start
from acrawl.content.markdown.inline import backticks, code_span, render_line

#: The Markdown of one block. A paragraph is a plain string; other kinds are subclasses.
Block = str

RULE = "---"

_CLOSING_HASHES = re.compile(r"(?<![^ ])#+$")
_NESTED_FENCE = re.compile(
    r"^(?P<margin>[ >]*(?:(?:[-*]|\d+[.)]) [ >]*)*)(?P<ticks>`{3,}+)[^`\n]*\n"
    r"(?P<code>(?s:.*?))\n[ >]*(?P=ticks)$",
    re.MULTILINE,
)
_FILLED_LINE = re.compile(r"\n(?=[^\n])")


class Heading(str):
    level: int
    #: Its text, with the marks of `inline`.
    marked: str
    #: Finds the fragment that leads to it, which only sections need.
    find_anchor: Callable[[], str | None]


class Fence(str):
    code: str


class List(str):
    #: The bullet, or the sign after the number.
    sign: str


class Table(str):
    #: The texts of its cells, before `|` is escaped.
    rows: list[list[str]]


class Quote(str):
    pass


def heading(level: int, marked: str, find_anchor: Callable[[], str | None]) -> list[Block]:
    if not (line := render_line(marked)):
        return []
    if line[-1] == "#":
        line = _CLOSING_HASHES.sub(r"\\\g<0>", line)
    block = Heading(f"{'#' * level} {line}")
    block.level, block.marked, block.find_anchor = level, marked, find_anchor
    return [block]


def fence(code: str, language: str) -> list[Block]:
    if not code or code.isspace():
        return []
    ticks = backticks(code, 3)
    block = Fence(f"{ticks}{language}\n{code}\n{ticks}")
    block.code = code
    return [block]


def quote(blocks: list[Block]) -> list[Block]:
    if not blocks:
        return []
    lines = "\n\n".join(blocks).split("\n")
    return [Quote("\n".join([f"> {line}" if line else ">" for line in lines]))]


def bullet_list(items: list[list[Block]], previous: Block) -> list[Block]:
    """A list; or its items' blocks, where it only lays out sections that have headings."""
    blocks = [block for item in items for block in item]
    if Heading in map(type, blocks):
        return blocks
    sign = _sign("-*", previous)
    return _list([_item(sign + " ", item) for item in items if item], sign)


def numbered_list(items: list[list[Block]], previous: Block, start: int) -> list[Block]:
    sign = _sign(".)", previous)
    lines = [_item(f"{n}{sign} ", item) for n, item in enumerate(items, start) if item]
    return _list(lines, sign)


def _sign(signs: str, previous: Block) -> str:
    # Two lists in a row are read as one, unless their signs differ.
    return signs[isinstance(previous, List) and previous.sign == signs[0]]


def _list(items: list[str], sign: str) -> list[Block]:
    if not items:
        return []
    block = List("\n".join(items))
    block.sign = sign
    return [block]


def _item(marker: str, blocks: list[Block]) -> str:
    text = blocks[0]
    if len(blocks) > 1:
        text += "".join(map(_after, blocks, blocks[1:]))
    return marker + (_FILLED_LINE.sub("\n" + " " * len(marker), text) if "\n" in text else text)


def _after(previous: Block, block: Block) -> str:
    # Only a list that starts with a bullet or at 1 may interrupt a paragraph.
    tight = type(previous) is str and type(block) is List and block.startswith(("-", "1. "))
    return ("\n" if tight else "\n\n") + block


def as_lines(block: Block) -> list[str]:
    """A block as lines of inline Markdown, for a place that cannot hold blocks."""
    if isinstance(block, Fence):
        return _as_spans(block.code.split("\n"))
    if isinstance(block, Table):
        return [", ".join(filter(None, row)) for row in block.rows]
    if isinstance(block, Heading):
        return [escape_start(render_line(block.marked))]
    return [_NESTED_FENCE.sub(_nested_as_spans, block) if "```" in block else block]


def _as_spans(lines: list[str]) -> list[str]:
    return [code_span(line.rstrip()) for line in lines if line.strip()]


def _nested_as_spans(fence: re.Match[str]) -> str:
    lines = [line[len(fence["margin"]) :] for line in fence["code"].split("\n")]
    return fence["margin"] + "\n".join(_as_spans(lines))
