"""Excerpts: text on an archive or listing page that repeats a page which it links to.

A teaser is a run of blocks under a heading that is one link, or a block that ends in an ellipsis
beside a link. It is an excerpt only where the linked page has that text outside its own teasers,
so that two pages never both lose it.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from acrawl.content.outline import Block, Part, blocks_of, plain

#: Texts are compared in runs of so many words, or characters in scripts without spaces.
SHINGLE = 4
#: The share of a block's shingles that the other page must have. "Read more" makes up the rest.
MIN_MATCH = 0.8
#: Beside an excerpt, a block no longer than this is a date or a byline.
MAX_BYLINE = 100
#: A line with fewer characters than this outside its links is a pager or a label.
MAX_NAVIGATION = 20

_LINK = re.compile(r"(?<!!)\[(?:[^\[\]\\\n]|\\.)*\]\((https?://[^\s#]*?)(?:#\S*?)?(?: \".*?\")?\)")
_LINKED_HEADING = re.compile(rf"# (?:\*\*)?{_LINK.pattern}(?:\*\*)?$", re.MULTILINE)
_ELLIPSES = [rf"{dots}(?:\\?[\])])?(?: ?{_LINK.pattern})?$" for dots in ("…", r"\.\.\.")]
_CUT_OFF = re.compile("|".join(_ELLIPSES), re.MULTILINE)
#: Each starts with plain text, which makes a search for it many times faster than for `_CUT_OFF`.
_SIGNS = [_LINKED_HEADING, *(re.compile(pattern, re.MULTILINE) for pattern in _ELLIPSES)]
_LINE_NUMBER = re.compile(r"^\[\s*\d+\]\([^\s)]*#[^\s)]*\)", re.MULTILINE)
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+")


class _Teaser(NamedTuple):
    #: The pages that it may be of, and the numbers of its blocks.
    sources: list[str]
    blocks: range
    #: The number of the first block after those that only name the page.
    text_start: int


def excerpt_sources(markdown: str, url: str) -> list[str]:
    """The pages that a page may hold excerpts of."""
    if not any(sign.search(markdown) for sign in _SIGNS):
        return []
    return sorted({page for each in _teasers(blocks_of(markdown), url) for page in each.sources})


def without_excerpts(
    parts: list[Part], url: str, sources: Mapping[str, str]
) -> tuple[list[Part], int]:
    """A page less its excerpts of these pages' Markdown, and how many there were."""
    blocks = [block for part in parts for block in part.blocks]
    texts = {source: _own_shingles(markdown, source) for source, markdown in sources.items()}
    found = [list(_repeats(teaser, blocks, texts)) for teaser in _teasers(blocks, url)]
    if not (dropped := {number for numbers in found for number in numbers}):
        return parts, 0
    count = sum(map(bool, found))
    if all(number in dropped or _is_navigation(block) for number, block in enumerate(blocks)):
        return [], count
    kept = (number not in dropped for number in range(len(blocks)))
    parts = [part._replace(blocks=[b for b in part.blocks if next(kept)]) for part in parts]
    return [part for part in parts if part.blocks], count


def is_within(text: str, other: str) -> bool:
    """Whether the other page has every word of a text, in the same order."""
    return _shingles(text) <= _shingles(_LINE_NUMBER.sub("", other))


def _teasers(blocks: Sequence[Block], url: str) -> Iterator[_Teaser]:
    at = 0
    while at < len(blocks):
        block, end = blocks[at], at + 1
        if source := _heading_link(block, url):
            while end < len(blocks) and not _ends_teaser(blocks[end], block.level, url):
                end += 1
            yield _Teaser([source], range(at, end), at + 1)
        elif any(sign.search(block.text.rpartition("\n")[2]) for sign in _SIGNS[1:]):
            near = blocks[max(0, at - 2) : at + 2]
            links = (link for each in near for link in _LINK.findall(each.text) if link != url)
            yield _Teaser(list(dict.fromkeys(links))[:8], range(at, end), at)
        at = end


def _heading_link(block: Block, url: str) -> str | None:
    found = block.level and _LINKED_HEADING.match(block.text, block.level - 1)
    return found[1] if found and found[1] != url else None


def _ends_teaser(block: Block, level: int, url: str) -> bool:
    # An archive may show whole posts, whose own headings are as high as their titles.
    return 0 < block.level < max(level, 2) or _heading_link(block, url) is not None


def _own_shingles(markdown: str, url: str) -> set[int]:
    blocks = blocks_of(markdown)
    teasers = {number for teaser in _teasers(blocks, url) for number in teaser.blocks}
    own = [block.text for number, block in enumerate(blocks) if number not in teasers]
    # An excerpt may run the first paragraphs together.
    return _shingles(" ".join(own)).union(*map(_shingles, own))


def _shingles(markdown: str) -> set[int]:
    words = _WORD.findall(plain(markdown).lower())
    starts = range(max(1, len(words) - SHINGLE + 1))
    return {hash(tuple(words[start : start + SHINGLE])) for start in starts}


def _repeats(
    teaser: _Teaser, blocks: Sequence[Block], texts: Mapping[str, set[int]]
) -> Iterator[int]:
    """The numbers of a teaser's blocks that can go. None, unless most of its text is a repeat."""
    body = range(teaser.text_start, teaser.blocks.stop)
    sizes = {number: len(_without_links(blocks[number].text)) for number in body}
    for text in (texts[source] for source in teaser.sources if source in texts):
        held = {number for number in body if _is_held(blocks[number], text)}
        small = {number for number in body if sizes[number] <= MAX_BYLINE} - held
        if sum(sizes[number] for number in held) > sum(sizes[number] for number in small):
            is_all = len(held) + len(small) == len(body)
            yield from teaser.blocks if is_all else held
            return


def _is_held(block: Block, text: set[int]) -> bool:
    shingles = _shingles(_CUT_OFF.sub("", block.text))
    return len(shingles & text) >= MIN_MATCH * len(shingles)


def _without_links(markdown: str) -> str:
    return plain(_LINK.sub("", markdown))


def _is_navigation(block: Block) -> bool:
    is_linked = _LINK.search(block.text) is not None or len(_WORD.findall(block.text)) < 3
    return bool(block.level) or (is_linked and len(_without_links(block.text)) < MAX_NAVIGATION)
