"""Markdown read back as blocks under headings: what chunks and the site template are made of."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from acrawl.base.page import Section

_MARKER = r"(?:[-+*]|\d{1,9}[.)])(?:[ ]|$)"
_OPENER = r"(?:`{3,}[^`\n]*$|~{3,}|\#{1,6}(?:[ ]|$))"
_BLOCK = re.compile(
    rf"""
    (?P<gap>(?:[ \t]*\n)*)
    (?P<text>
        [ ]{{0,3}}(?P<fence>`{{3,}}(?=[^`\n]*$)|~{{3,}}).*                  # code,
            (?:\n(?![ ]{{0,3}}(?P=fence)[`~]*[ \t]*$).*)*(?:\n.*)?
      | \#{{1,6}}(?:[ ].*|$)                                                # a heading,
      | {_MARKER}.*(?:\n(?:[ \t]*\n)*(?:[ ][ ]|\t)[ \t]*\S.*                # a list's item,
            |\n(?!{_MARKER}|{_OPENER}|>|[ \t]*$).*)*
      | .+(?:\n(?!{_MARKER}|[ ]{{0,3}}{_OPENER}|[ \t]*$).*)*                # or anything else
    )""",
    re.VERBOSE | re.MULTILINE,
)
_HEADING = re.compile(r"(#{1,6})(?: |$)")
_MARKUP = re.compile(r"\\([!-/:-@\[-`{-~])|`([^`]+)`|!?\[|\](?:\([^\s\]]*\))?|\*+")


class Block(Struct, frozen=True, gc=False):
    """A paragraph, heading, table, quote, fenced code or list item, and the line ends before it."""

    text: str
    gap: str = "\n\n"

    @property
    def level(self) -> int:
        """1 to 6 for a heading, else 0."""
        heading = self.text.startswith("#") and _HEADING.match(self.text)
        return len(heading[1]) if heading else 0


class Part(NamedTuple):
    """A section as blocks, of which the first is its heading."""

    path: list[str]
    anchor: str | None
    blocks: list[Block]


def blocks_of(markdown: str) -> list[Block]:
    return [
        Block(text, gap if gap == "\n" else "\n\n")
        for gap, text, _ in _BLOCK.findall(markdown.replace("\r\n", "\n").rstrip())
    ]


def joined(blocks: Iterable[Block]) -> str:
    return "".join([block.gap + block.text for block in blocks]).lstrip("\n")


def markdown_of(parts: Iterable[Part]) -> str:
    return joined(block for part in parts for block in part.blocks)


def from_sections(sections: Iterable[Section]) -> list[Part]:
    parts = (Part(each["path"], each["anchor"], blocks_of(each["markdown"])) for each in sections)
    return [part for part in parts if part.blocks]


def from_markdown(markdown: str) -> list[Part]:
    """The sections of Markdown that came without them. They have no anchors."""
    parts = [Part([], None, [])]
    above: dict[int, str] = {}
    for block in blocks_of(markdown):
        if level := block.level:
            above = {higher: text for higher, text in above.items() if higher < level}
            above[level] = plain(block.text[level:])
            parts.append(Part(list(above.values()), None, []))
        parts[-1].blocks.append(block)
    return [part for part in parts if part.blocks]


def plain(markdown: str) -> str:
    """A heading or paragraph on one line, less its links, emphasis and escapes."""
    return " ".join(_MARKUP.sub(r"\1\2", markdown).split())
