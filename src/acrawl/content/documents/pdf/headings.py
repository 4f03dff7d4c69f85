"""Which text is a heading, and of what level: by the bookmarks, and else by its type."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from acrawl.content.documents.pdf.layout import Block, Bookmark, Line, Sheet
from acrawl.content.documents.pdf.lines import join
from acrawl.content.documents.pdf.paragraphs import LEADERS, Body

MAX_LINES = 3
MAX_LENGTH = 200
#: Body-sized bold text that stands alone more often than this is a label, such as "Note".
MAX_REPEATS = 3

#: A size, and whether it is bold.
Style = tuple[float, bool]

_NOT_A_LETTER = re.compile(r"[\W_]+")
_LABEL = r"(?:\w+ )?(?:\d+|[A-Z]|[IVXL]+)(?:\.\d+)*"
#: What a page may show before a bookmark's title: "2.1", "Appendix B:".
_PREFIX = re.compile(rf"{_LABEL}[.:)]?(?: [-–—])? ")
_SECTION_NUMBER = re.compile(r"(?:\d{1,2}|[A-Z](?=\.\d))((?:\.\d+)*)\.? (?=\D)")
_ROMAN_SECTION = re.compile(r"[IVX]+\. [^a-z]{4,}")
_CAPTION = re.compile(r"(?:fig(?:ure|\.)|table|listing|example) [\dIVX]", re.IGNORECASE)


def mark_bookmarked(sheets: list[Sheet], bookmarks: list[Bookmark]) -> None:
    """Make one line, which has a level, of the lines that each bookmark names."""
    for bookmark in bookmarks:
        sheet, title = sheets[bookmark.page - 1], _letters(bookmark.title)
        runs = list(_named(sheet.flow, title)) if title else []
        if runs:
            at, run = max(runs, key=lambda each: (each[1][0].size, each[1][0].font.is_bold))
            first = run[0]
            first.text, first.level = join(line.text for line in run), bookmark.level
            del sheet.flow[at + 1 : at + len(run)]


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKD", text)).casefold()


def _named(flow: list[Line | Block], title: str) -> Iterator[tuple[int, list[Line]]]:
    """The runs of lines that read as the title, with or without a number before it."""
    for at, first in enumerate(flow):
        if not isinstance(first, Line) or first.level or len(first.text) > 2 * len(title) + 30:
            continue
        prefix = _PREFIX.match(first.text)
        starts = {_letters(first.text), _letters(first.text[prefix.end() :]) if prefix else ""}
        for text in filter(None, starts):
            run = [first]
            for line in flow[at + 1 : at + MAX_LINES]:
                if text == title or not title.startswith(text) or not isinstance(line, Line):
                    break
                run.append(line)
                text += _letters(line.text)
            if text == title:
                yield at, run


def mark_headings(blocks: list[Block], body: Body) -> None:
    """Make headings of the blocks that look like one, though no bookmark names them."""
    named = [block for block in blocks if block.kind == "heading"]
    found = _without_bylines(list(_look_like_headings(blocks, body, bool(named))), named, blocks)
    levels, depths = _levels(found, named), _least_depths(found + named)
    for block in found:
        style = _style(block)
        block.kind, block.level = "heading", levels[style] + max(_depth(block) - depths[style], 0)


def _style(block: Block) -> Style:
    return round(block.lines[0].size * 2) / 2, block.lines[0].font.is_bold


def _look_like_headings(blocks: list[Block], body: Body, has_bookmarks: bool) -> Iterator[Block]:
    texts = [join(line.text for line in block.lines[: MAX_LINES + 1]) for block in blocks]
    repeats = Counter(texts)
    for at, (block, text) in enumerate(zip(blocks, texts, strict=True)):
        if not _could_be_heading(block, text):
            continue
        line, after = block.lines[0], blocks[at + 1 : at + 3]
        if line.size > 1.15 * body.size or _ROMAN_SECTION.fullmatch(text):
            is_heading = not any(_is_title_below(each, block) for each in after)
        elif _is_bold(line, body) and repeats[text] <= MAX_REPEATS and text[-1] != ".":
            is_heading = _depth(block) > 0 or (not has_bookmarks and _leads_into_text(text, after))
        else:
            continue
        if is_heading:
            yield block


def _is_bold(line: Line, body: Body) -> bool:
    return line.font.is_bold and not body.is_bold and line.size > 0.87 * body.size


def _leads_into_text(text: str, after: list[Block]) -> bool:
    return len(text) < 80 and text[-1] != ":" and bool(after) and not after[0].lines[0].font.is_bold


def _is_title_below(other: Block, block: Block) -> bool:
    """Whether the block is a label such as "Chapter 2", above a title that a bookmark names."""
    return other.level == 1 and other.page == block.page and len(block.lines[0].text) < 15


def _could_be_heading(block: Block, text: str) -> bool:
    if block.kind not in ("paragraph", "item") or len(block.lines) > MAX_LINES:
        return False
    if len(text) > MAX_LENGTH or sum(map(str.isalpha, text)) < 2 or text[-1] in ",;":
        return False
    spans = block.lines[-1].spans
    is_in_contents = LEADERS.search(text) or (len(spans) > 1 and spans[-1].text.isdigit())
    is_bullet = block.kind == "item" and not text[0].isalnum()
    return not (is_in_contents or is_bullet or _CAPTION.match(text))


def _without_bylines(found: list[Block], named: list[Block], blocks: list[Block]) -> list[Block]:
    """Large type that comes only before the text is the title, or else a subtitle or an author."""
    front = {id(block) for block in takewhile(_is_front_matter, blocks)}
    later = {_style(block) for block in found if id(block) not in front} | set(map(_style, named))
    if not later:
        return found
    kept = later | {max(map(_style, found + named))}
    return [block for block in found if _style(block) in kept or _depth(block)]


def _is_front_matter(block: Block) -> bool:
    is_sentence = block.kind == "paragraph" and block.lines[-1].text.endswith(".")
    return block.page == 1 and not (is_sentence and len(block.lines) > 1)


def _depth(block: Block) -> int:
    """How many numbers it starts with: 2 for "4.1 Prices"."""
    number = _SECTION_NUMBER.match(block.lines[0].text)
    return number[1].count(".") + 1 if number else 0


def _least_depths(blocks: list[Block]) -> dict[Style, int]:
    """For each style, the depth of its highest numbered heading."""
    downwards = sorted(blocks, key=lambda block: _depth(block) or 99, reverse=True)
    return {_style(block): _depth(block) for block in downwards}


def _levels(found: list[Block], named: list[Block]) -> dict[Style, int]:
    """A style has the level that its bookmarks have. Else, the smaller the type, the deeper."""
    known = {_style(block): block.level for block in sorted(named, key=lambda b: -b.level)}
    levels, level = {}, 0
    for style in sorted({*known, *map(_style, found)}, reverse=True):
        below = [each for smaller, each in known.items() if smaller < style]
        levels[style] = level = known.get(style) or min([level + 1, *below])
    return levels
