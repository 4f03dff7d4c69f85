"""Blocks written as HTML, with the words that the typesetter split made whole."""

import re
import unicodedata
from collections import Counter, deque
from collections.abc import Iterator
from html import escape
from itertools import groupby, pairwise

from acrawl.content.documents.pdf.layout import LINE_END_HYPHEN, Block, Line, Link
from acrawl.content.documents.pdf.lines import join
from acrawl.content.documents.pdf.paragraphs import LEADERS, MARKER

#: The width of a monospaced character, in font sizes.
MONO_WIDTH = 0.6
MAX_INDENT = 120

_LETTERS = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_FIRST_WORD = re.compile(r"[^\W\d_]*")
# TeX draws an accent as a character of its own, before its letter.
_ACCENTS = dict(
    zip("´¨ˆ˜¸ˇ˘˚˝", "\u0301\u0308\u0302\u0303\u0327\u030c\u0306\u030a\u030b", strict=True)
)
_ACCENTED = re.compile(f"([{''.join(_ACCENTS)}])([^\\W\\d_])")


class Hyphens:
    """Decides which hyphens at line ends belong to the word, by how the document spells it."""

    def __init__(self, blocks: list[Block]) -> None:
        words: Counter[str] = Counter()
        for block in blocks:
            words.update(join([line.text for line in block.lines]).lower().split())
        self._counts: Counter[str] = Counter()
        for word, count in words.items():
            for found in () if LINE_END_HYPHEN in word else _LETTERS.findall(word):
                parts = found.split("-")
                for spelling in (*parts, *map("-".join, pairwise(parts))):
                    self._counts[spelling] += count

    def resolve(self, text: str) -> str:
        first, *rest = text.split(LINE_END_HYPHEN)
        pieces = [first]
        for piece in rest:
            pieces += ("-" if self._belongs(pieces[-1], piece) else "", piece)
        return "".join(pieces)

    def _belongs(self, before: str, after: str) -> bool:
        head, tail = _first_word(before[:-50:-1])[::-1], _first_word(after)
        if not head or not tail:
            return True
        counts, start, end = self._counts, head.lower(), tail.lower()
        if counts[start + end] or counts[f"{start}-{end}"]:
            return counts[f"{start}-{end}"] > counts[start + end]
        are_words = counts[start] and counts[end] and min(len(head), len(tail)) > 3
        return bool(are_words) or (tail[0].isupper() and not head.isupper())


def _first_word(text: str) -> str:
    found = _FIRST_WORD.match(text)
    return found[0] if found else ""


def _composed(found: re.Match[str]) -> str:
    letter = unicodedata.normalize("NFC", found[2].replace("ı", "i") + _ACCENTS[found[1]])
    return letter if len(letter) == 1 and found[0] != "´s" else found[0]


class Writer:
    def __init__(self, blocks: list[Block]) -> None:
        self._blocks = blocks
        self._hyphens = Hyphens(blocks)

    def html(self) -> Iterator[str]:
        """A `div` for each page on which a block starts. Its `id`, and a heading's, is `page=N`."""
        for page, blocks in groupby(self._blocks, lambda block: block.page):
            yield f'<div id="page={page}">'
            for is_list, run in groupby(blocks, lambda block: block.kind == "item"):
                alike = list(run)
                yield from self._list(alike) if is_list else map(self._block, alike)
            yield "</div>"

    def text(self, lines: list[Line]) -> str:
        return self._clean(join([line.text for line in lines]))

    def _clean(self, text: str) -> str:
        text = self._hyphens.resolve(text) if LINE_END_HYPHEN in text else text
        return text if text.isascii() else _ACCENTED.sub(_composed, text)

    def _links(self, block: Block) -> deque[Link]:
        """The block's links in order. One that is broken over lines is whole again."""
        runs = groupby((link for line in block.lines for link in line.links), lambda link: link.url)
        return deque(Link(self._clean(join(link.text for link in run)), url) for url, run in runs)

    def _block(self, block: Block) -> str:
        if block.kind == "code":
            return f"<pre>\n{escape(_code(block.lines))}</pre>"
        if block.kind == "table":
            return self._table(block)
        if block.kind == "heading":
            tag = f"h{min(block.level, 6)}"
            return f'<{tag} id="page={block.page}">{escape(self.text(block.lines))}</{tag}>'
        return f"<p>{_linked(LEADERS.sub('… ', self.text(block.lines)), self._links(block))}</p>"

    def _table(self, block: Block) -> str:
        links, rows = self._links(block), []
        for number, row in enumerate(block.rows):
            tag = "th" if block.has_header and not number else "td"
            cells = [f"<{tag}>{_linked(self._clean(cell), links)}</{tag}>" for cell in row]
            rows.append(f"<tr>{''.join(cells)}</tr>")
        return f"<table>{''.join(rows)}</table>"

    def _list(self, items: list[Block]) -> Iterator[str]:
        """Items that are further in are nested. One with a letter or in brackets keeps it."""
        opened: list[tuple[float, str]] = []
        for item in items:
            text, left = self.text(item.lines), item.lines[0].left
            marker = MARKER.match(item.lines[0].text)
            assert marker
            number = marker["number"]
            tag = "ol" if number else "ul"
            while opened and _closes(opened[-1], left, tag, item.lines[0].size):
                yield f"</{opened.pop()[1]}>"
            if not opened or left > opened[-1][0] + item.lines[0].size:
                opened.append((left, tag))
                yield f'<ol start="{number}">' if number else "<ul>"
            is_label = not number and any(map(str.isalnum, marker[0]))
            yield f"<li>{_linked(text if is_label else text[marker.end() :], self._links(item))}"
        yield from (f"</{tag}>" for _, tag in reversed(opened))


def _closes(opened: tuple[float, str], left: float, tag: str, size: float) -> bool:
    """Whether an item ends the open list: it is further out, of another kind, or a column away."""
    shift = (left - opened[0]) / size
    return shift < -1 or shift > 10 or (shift <= 1 and tag != opened[1])


def _linked(text: str, links: deque[Link]) -> str:
    """The text as HTML. The links that it holds are taken off the front of the queue."""
    pieces: list[str] = []
    while links and links[0].text in text:
        link = links.popleft()
        before, label, text = text.partition(link.text)
        label, after = label.rstrip(".,;:"), label[len(label.rstrip(".,;:")) :]
        pieces += (escape(before), f'<a href="{escape(link.url)}">{escape(label)}</a>', after)
    return "".join([*pieces, escape(text)])


def _code(lines: list[Line]) -> str:
    """The lines with their indentation, their columns and the blank lines between them."""
    left, rows = min(line.left for line in lines), []
    steps = [lower.baseline - upper.baseline for upper, lower in pairwise(lines)]
    for line, step in zip(lines, [0.0, *steps], strict=True):
        row = "\n" if step > 1.7 * min(steps, default=0) and step > 1.7 * line.size else ""
        start = len(row)
        for span in line.spans:
            column = min(round((span.left - left) / (MONO_WIDTH * line.size)), MAX_INDENT)
            row = (row + " " if len(row) > start else row).ljust(start + column) + span.text
        rows.append(row.replace(LINE_END_HYPHEN, "-"))
    return "\n".join(rows)
