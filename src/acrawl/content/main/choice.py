"""Which blocks to keep: the model's opinion, within rules that hold on every page."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, compress, count

from acrawl.content.main import labels
from acrawl.content.main.features import Survey
from acrawl.content.main.layout import HEADINGS, TEXT_TAGS, Part, covered
from acrawl.content.main.manual import is_manual
from acrawl.content.main.names import MUCH, PLAIN, UNWANTED, rank

#: A box is an article if this much of its text is kept.
_NEARLY_ALL = 0.8
_LISTS = frozenset({"ul", "ol", "dl", "tbody"})
#: A page with no more than these blocks, or this size, has little room for anything but content.
_FEW_BLOCKS, _TINY = 20, 400
#: The blocks at the end in which a plea is looked for.
_LAST_FEW = 4
#: Code and definitions are a sign of a manual that does not name its generator.
_TECHNICAL = frozenset({"pre", "dt"})


def choose(survey: Survey, chances: list[float], meta: Mapping[str, str]) -> list[bool]:
    """Whether to keep each block."""
    blocks = survey.layout.blocks
    frame = _frame(survey)
    standing = _standing(survey, chances, frame)
    keep = _likely(survey, chances, standing)
    if is_manual(meta):
        whole = _whole(survey, keep, frame)
        # Within the body of a manual, `related` and `sidebar` name parts of the text.
        is_body = frame or whole.stop < len(blocks)
        _fill(keep, whole, standing, (PLAIN, UNWANTED) if is_body else (PLAIN,))
    else:
        _fill(keep, _missing(survey, keep, frame, meta), standing)
    _fill(keep, [*_lost_items(survey, keep), *_lost_tables(survey, keep)], standing)
    # A heading goes with what follows it.
    for block in reversed(blocks[survey.title.start if survey.title else 0 : -1]):
        if keep[block.end] and block.tag in HEADINGS:
            keep[block.start] |= standing[block.start] == PLAIN
    if not is_manual(meta):
        _trim(survey, keep)
    return keep


def _likely(survey: Survey, chances: list[float], standing: list[int]) -> list[bool]:
    """The model's choice among the blocks that are not furniture, and the title."""
    if min(standing) < UNWANTED:
        chances = [p * (own < UNWANTED) for p, own in zip(chances, standing, strict=True)]
    least = _threshold(survey.layout.blocks, chances)
    keep = [chance >= least for chance in chances]
    if survey.title:
        keep[survey.title.start] = True
    return keep


def _fill(
    keep: list[bool], gaps: Iterable[int], standing: list[int], ranks: tuple[int, ...] = (PLAIN,)
) -> None:
    """Keep these blocks whatever their chances, if they are of one of the ranks."""
    for number in gaps:
        keep[number] |= standing[number] in ranks


def _missing(
    survey: Survey, keep: list[bool], frame: Part | None, meta: Mapping[str, str]
) -> Iterable[int]:
    """The blocks that belong with those that the model chose."""
    blocks = survey.layout.blocks
    if _is_promoted(meta) and survey.before[-1] >= _TINY:
        return _gaps(survey, keep)
    whole = _whole(survey, keep, frame)
    if frame or len(blocks) <= _FEW_BLOCKS or any(block.tag in _TECHNICAL for block in blocks):
        return whole
    paragraphs = [n for n in whole if _is_paragraph(blocks[n]) or _ends_text(blocks, keep, n)]
    return _gaps(survey, keep) + paragraphs


def _ends_text(blocks: list[Part], keep: list[bool], number: int) -> bool:
    """A short line after the last paragraph may be all that tells one product from the next."""
    block, before = blocks[number], blocks[number - 1]
    return number > 0 and keep[number - 1] and block.tag == before.tag == "p" and not block.linked


def _is_paragraph(block: Part) -> bool:
    return block.size > labels.LONGEST and block.tag in TEXT_TAGS and not block.is_link


def _trim(survey: Survey, keep: list[bool]) -> None:
    """Drop what announces itself as no part of the text, and then a heading left at the end."""
    blocks = survey.layout.blocks
    kept = [block for block in compress(blocks, keep) if block is not survey.title]
    junk = {*labels.interruptions(kept), *filter(labels.is_plea, kept[1:][-_LAST_FEW:])}
    if not (rest := [block for block in kept if block not in junk]):
        return
    last = rest[-1]
    if len(rest) > 1 and last.tag in HEADINGS and not last.is_link and last is not blocks[-1]:
        junk.add(last)
    for block in junk:
        keep[block.start] = False


def _is_promoted(meta: Mapping[str, str]) -> bool:
    """Pages made to be shared have promotions between their parts. Others can be taken whole."""
    return any(name.startswith(("og:", "twitter:")) for name in meta)


def _frame(survey: Survey) -> Part | None:
    """What the page itself marks as its content: its `main`, or its only `article`."""
    landmarks = survey.layout.landmarks
    if landmarks["main"]:
        return max(landmarks["main"], key=survey.size)
    return landmarks["article"][0] if len(landmarks["article"]) == 1 else None


def _standing(survey: Survey, chances: list[float], frame: Part | None) -> list[int]:
    """For each block, the worst rank among the names around it."""
    blocks, boxes = survey.layout.blocks, survey.layout.boxes
    mass = [0.0, *accumulate([b.size * p for b, p in zip(blocks, chances, strict=True)])]
    # On a page that says next to nothing, one line of a sidebar is a large share.
    much = min(max(MUCH * mass[-1], labels.LONGEST), _NEARLY_ALL * mass[-1])
    standing = [PLAIN] * len(blocks)
    ranks = {boxes[0]: PLAIN}
    for box in boxes:
        outer = ranks[box]
        for part in box.children:
            own = outer if outer == UNWANTED else rank(part.names)
            # Names such as `has-sidebar` and `tag-cookies` are put on the content itself.
            if (
                own <= outer
                or part.holds(survey.title)
                or (
                    mass[part.end] - mass[part.start] > much
                    and (frame is None or frame.holds(part) or part.holds(frame))
                )
            ):
                own = outer
            if part.children:
                ranks[part] = own
            else:
                standing[part.start] = UNWANTED if survey.aside[part.start] else own
    return standing


def _threshold(blocks: list[Part], chances: list[float]) -> float:
    """The least chance worth keeping: the one that gives the best expected F1.

    It is lower where nothing looks much like content, so a page of links keeps its links.
    """
    sizes = [block.size for block in blocks]
    ranked = sorted(compress(zip(chances, sizes, strict=True), chances), reverse=True)
    expected = sum([chance * size for chance, size in ranked])
    hits = taken = 0.0
    least = 1.0
    for chance, size in ranked:
        if chance * (taken + expected) <= hits:
            break
        hits, taken, least = hits + chance * size, taken + size, chance
    return least


def _gaps(survey: Survey, keep: list[bool]) -> list[int]:
    """The text that would be missing from the middle of an article."""
    blocks = survey.layout.blocks
    kept_before = [0, *accumulate([b.size * kept for b, kept in zip(blocks, keep, strict=True)])]
    gaps: list[int] = []
    done = 0
    for box in sorted(survey.layout.boxes, key=lambda box: box.start):
        kept = kept_before[box.end] - kept_before[box.start]
        if box.start >= done and kept >= _NEARLY_ALL * survey.size(box):
            gaps += [n for n in _kept_span(keep, box) if not keep[n] and blocks[n].tag in TEXT_TAGS]
            done = box.end
    # Dates, credits and captions stand between the title and the story, so the model decides there.
    story = (block for block in compress(blocks, keep) if block.tag not in HEADINGS)
    first = next((block.start for block in story if block.size > labels.LONGEST), 0)
    return [n for n in gaps if n > first or not _is_small_print(blocks[n])]


def _is_small_print(block: Part) -> bool:
    return labels.is_caption(block) or (block.tag == "p" and block.size <= labels.LONGEST)


def _kept_span(keep: list[bool], box: Part) -> range:
    within = keep[box.start : box.end]
    if True not in within:
        return range(box.start, box.end)
    return range(box.start + within.index(True), box.end - within[::-1].index(True))


def _lost_items(survey: Survey, keep: list[bool]) -> Iterator[int]:
    """The blocks of the few items or rows that would be missing from a list or a table."""
    kept_before = [0, *accumulate(keep)]
    for box in survey.layout.boxes:
        if box.tag in _LISTS:
            lost = [
                item for item in box.children if kept_before[item.start] == kept_before[item.end]
            ]
            if len(lost) < (1 - _NEARLY_ALL) * len(box.children):
                for item in lost:
                    yield from range(item.start, item.end)


def _lost_tables(survey: Survey, keep: list[bool]) -> Iterator[int]:
    """The blocks of the tables that stand between two kept paragraphs, however large they are."""
    blocks = survey.layout.blocks
    tables = [
        box
        for box in survey.layout.boxes
        if box.tag == "tbody" and 0 < box.start < box.end < len(blocks)
        if all(keep[n] and blocks[n].tag in TEXT_TAGS for n in (box.start - 1, box.end))
    ]
    return compress(count(), covered(tables, len(blocks)))


def _whole(survey: Survey, keep: list[bool], frame: Part | None) -> range:
    """All of a page's frame or, without one, of the smallest box around what is kept."""
    if frame:
        return range(frame.start, frame.end)
    blocks, boxes = survey.layout.blocks, survey.layout.boxes
    span = _kept_span(keep, boxes[0])
    around = [box for box in boxes if box.start <= span.start and span.stop <= box.end]
    if survey.title:
        return range(span.start, around[-1].end)
    box = around[0] if len(blocks) <= _FEW_BLOCKS else around[-1]
    # Links ahead of all text are a menu.
    unlinked = (b.start for b in blocks[box.start : span.start] if b.linked < b.size / 2)
    return range(next(unlinked, span.start), box.end)
