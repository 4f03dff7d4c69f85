"""Words joined into lines, and lines into text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import groupby, pairwise
from operator import attrgetter

from msgspec.structs import replace

from acrawl.content.documents.pdf.layout import LINE_END_HYPHEN, Box, Font, Line, Link, Span, Word

#: A gap wider than this many font sizes may part two cells.
WIDE_GAP = 0.85
#: More dots than this on a page are those of a chart.
MAX_BULLETS = 100

# Chinese and Japanese break a line anywhere, and have no space at the break.
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")
_OPEN_URL = re.compile(r"(?:https?:|ftp:|www\.)\S*$")
_URL_TAIL = re.compile(r"[^\s(]*[/.=_]\w")


def add_links(words: list[Word], links: Iterable[tuple[Box, str]]) -> None:
    """Give each word the URL of the link that lies over most of it."""
    baseline = attrgetter("baseline")
    downwards = sorted(words, key=baseline)
    for box, url in links:
        first = bisect_right(downwards, box.top + 2, key=baseline)
        for word in downwards[first : bisect_left(downwards, box.bottom + 2, key=baseline)]:
            if box.left < (word.left + word.right) / 2 < box.right:
                word.url = url


def with_bullets(words: list[Word], dots: list[Box]) -> list[Word]:
    """The words, with a bullet before each line that has a drawn dot there, as a browser prints."""
    if not dots or len(dots) > MAX_BULLETS:
        return words
    marked: list[Word] = []
    for word in words:
        if not marked or word.baseline != marked[-1].baseline:
            beside = [dot for dot in dots if 0 < word.left - dot.right < 1.5 * word.size]
            if dot := next((d for d in beside if 0 < word.baseline - d.top < word.size), None):
                marked.append(replace(word, text="•", left=dot.left, right=dot.right, url=None))
        marked.append(word)
    return marked


def to_lines(words: list[Word]) -> list[Line]:
    """A line is the words that are drawn one after another at the same height."""
    cuts = [
        at
        for at, (last, word) in enumerate(pairwise(words), 1)
        if word.baseline != last.baseline and _is_on_another_line(word, last)
    ]
    edges = pairwise([0, *cuts, len(words)])
    return [_line(words[start:end]) for start, end in edges] if words else []


def _is_on_another_line(word: Word, last: Word) -> bool:
    step, size = abs(word.baseline - last.baseline), max(word.size, last.size)
    is_next_to_it = abs(word.left - last.right) < size  # an index or an exponent may be far off
    return step > (0.9 * size if is_next_to_it else 0.45 * min(word.size, last.size) + 1)


def _line(words: list[Word]) -> Line:
    texts, fonts = [word.text for word in words], {word.font for word in words}
    longest = words[texts.index(max(texts, key=len))]
    if len(fonts) > 1:
        fonts = {word.font for word in words if any(map(str.isalnum, word.text))} or fonts
    font = Font(*map(all, zip(*fonts, strict=True)))
    size = sorted([word.size for word in words])[len(words) // 2]
    spans = _spans(words, texts, WIDE_GAP * size)
    left, right = min([span.left for span in spans]), max([span.right for span in spans])
    return Line(" ".join(texts), spans, left, right, longest.baseline, size, font, _links(words))


def _spans(words: list[Word], texts: list[str], wide: float) -> list[Span]:
    lefts, rights = [word.left for word in words], [word.right for word in words]
    cuts = [
        at
        for at in range(1, len(words))
        if lefts[at] - rights[at - 1] > wide or lefts[at - 1] - rights[at] > 2 * wide
    ]
    return [
        Span(" ".join(texts[start:end]), min(lefts[start:end]), max(rights[start:end]))
        for start, end in pairwise([0, *cuts, len(words)])
    ]


def _links(words: list[Word]) -> list[Link]:
    runs = groupby(words, attrgetter("url"))
    return [Link(" ".join([word.text for word in run]), url) for url, run in runs if url]


def join(texts: Iterable[str]) -> str:
    """The lines of a paragraph or cell as one. Their hyphens are left for `Hyphens` to decide."""
    pieces: list[str] = []
    for text in texts:
        if pieces and not _runs_on(pieces[-1], text):
            pieces.append(" ")
        pieces.append(text)
    return "".join(pieces)


def _runs_on(line: str, following: str) -> bool:
    end = line[-1]
    if end == "-" and line[-2:-1].isalnum():
        return True
    if end in "/_=?&#:-." and _OPEN_URL.search(line.rpartition(" ")[2]):
        return _URL_TAIL.match(following) is not None
    return end == LINE_END_HYPHEN or bool(_UNSPACED.match(end + following[0]))
