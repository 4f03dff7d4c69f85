"""Comments and lists of other stories, which can be many times as long as the story before them.

They are found before the model is asked, since it takes the bulk of a page for its content.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, takewhile

from acrawl.content.html.document import Document
from acrawl.content.main import labels
from acrawl.content.main.layout import HEADINGS, Layout, Part, covered
from acrawl.content.main.names import is_comment
from acrawl.content.main.works import works

#: The size of the shortest story, and of a block that counts towards it.
_STORY, _SENTENCE = 150, 50
_SEVERAL, _MANY = 3, 10
_PROSE = HEADINGS | {"p", "pre", "table", ""}
_LISTS = ("ul", "ol")
_COUNT = re.compile(rb"^\d+[^\d.)]|\(\d+\)")
#: How far below its label or its named element a list may lie.
_DEPTH = 4
_DISCUSSION_URL = re.compile(
    r"forum|discuss|/(?:comments|issues?|pulls?|questions?|t|threads?|topic)/|view(?:topic|thread)"
)
_DISCUSSION_TYPES = re.compile("DiscussionForumPosting|QAPage|Question")


def asides(layout: Layout, title: Part | None, doc: Document) -> list[bool]:
    """For each block, whether it is in comments or teasers that follow a story."""
    blocks = layout.blocks
    start = _end_of_shortest_story(blocks, title)
    boxes = [box for box in layout.boxes if box.end > start]
    comments = _named_comments(boxes, start)
    teasers: list[Part] = []
    for top, rest in _labelled(boxes, start, blocks):
        if labels.COMMENTS.fullmatch(labels.label(blocks[top.start])):
            found, into = _comments_among(rest, blocks[top.start]), comments
        else:
            found, into = _teasers_among(rest, blocks), teasers
        into += [top, *found] if found else []
    if comments and (_is_in_comment(layout, title, start - 1) or _is_discussion(doc)):
        comments = []
    return covered(comments + teasers, len(blocks))


def _end_of_shortest_story(blocks: list[Part], title: Part | None) -> int:
    size = 0
    for block in islice(blocks, title.end if title else 0, None):
        if block.size >= _SENTENCE and not block.is_link and block.tag not in HEADINGS:
            size += block.size
            if size >= _STORY:
                return block.end
    return len(blocks)


def _named_comments(boxes: list[Part], start: int) -> list[Part]:
    """The siblings from block `start` on that are named as comments, and are several."""
    named: dict[Part, list[Part]] = {}
    for box in boxes:
        for part in box.children:
            if "omment" in part.names and part.start >= start and is_comment(part.names):
                named.setdefault(box, []).append(part)
    return [part for siblings in named.values() if _is_list(siblings) for part in siblings]


def _labelled(
    boxes: list[Part], start: int, blocks: list[Part]
) -> Iterator[tuple[Part, list[Part]]]:
    """Each label that is a heading or opens a box, with the siblings that come under it.

    A label may share a small box with a link such as "See all".
    """
    for box in boxes:
        parts = box.children
        if box.end - box.start <= _SEVERAL and parts[-1].tag not in _LISTS:
            continue
        for number, part in enumerate(parts):
            is_top = part.tag in HEADINGS or (number == 0 and part.end - part.start <= 2)
            if is_top and part.start >= start and _is_label(blocks[part.start]):
                rest = map(parts.__getitem__, range(number + 1, len(parts)))
                yield part, [*takewhile(partial(_is_under, part), rest)]


def _is_label(block: Part) -> bool:
    label = labels.label(block) if block.size <= labels.LONGEST else ""
    return bool(labels.COMMENTS.fullmatch(label) or labels.ELSEWHERE.fullmatch(label))


def _is_under(label: Part, part: Part) -> bool:
    return part.tag != label.tag or part.tag not in HEADINGS or (part.is_link and not label.is_link)


def _comments_among(rest: list[Part], label: Part) -> list[Part]:
    """A tutorial's chapter on comments has the same heading, but it does not count them."""
    if _COUNT.search(label.text) and all(part.tag != "pre" for part in rest):
        return rest if len(rest) >= _MANY or _is_list(rest) else []
    items = [*takewhile(lambda part: part.tag not in _PROSE or part.size < _SENTENCE, rest)]
    boxes = [part for part in items if part.children and part.tag != "section"]
    return items if _is_list(boxes) or len(items) >= _MANY else []


def _teasers_among(rest: list[Part], blocks: list[Part]) -> list[Part]:
    """The story may go on after them, so they end with the last that is like the first."""
    if not rest or _is_list(rest[:1]):
        alike = items = rest[:1]
    else:
        # A linked heading and its summary may have nothing around them.
        step = 2 if rest[0].is_link and len(rest) > 1 and not rest[1].is_link else 1
        alike = [*takewhile(lambda part: part.tag == rest[0].tag, rest[::step])]
        items = rest[: len(alike) * step] if len(alike) >= _SEVERAL else []
    starts = (blocks[part.start : min(part.end, part.start + _MANY)] for part in alike)
    return items if all(any(b.linked * 5 > b.size for b in start) for start in starts) else []


def _is_list(parts: Sequence[Part]) -> bool:
    """Whether these siblings, or the parts of the largest of them, are several of a kind."""
    for _ in range(_DEPTH):
        kinds = Counter(
            part.names.partition(" ")[0]
            for part in parts
            if part.tag not in _PROSE or part.is_link or is_comment(part.names)
        )
        if not kinds:
            return False
        if max(kinds.values()) >= max(_SEVERAL, len(parts) / 3):
            return True
        largest = max(parts, key=lambda part: (part.end - part.start, part.size))
        if largest.tag in _LISTS:
            return True
        parts = largest.children
    return False


def _is_in_comment(layout: Layout, title: Part | None, number: int) -> bool:
    """Whether what seemed to be the story is the first of the comments."""
    first = title.end if title else 0
    around = (box for box in layout.boxes if first <= box.start <= number < box.end)
    return any(is_comment(part.names) for part in (layout.blocks[number], *around))


def _is_discussion(doc: Document) -> bool:
    """Whether the replies are what the page is for."""
    kinds = " ".join(str(work.get("@type")) for work in works(doc))
    return bool(_DISCUSSION_URL.search(doc.url) or _DISCUSSION_TYPES.search(kinds))
