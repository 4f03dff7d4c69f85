"""Which blocks to keep: the model's opinion, within rules that hold on every page."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate

from acrawl.content.main.features import Survey, words
from acrawl.content.main.layout import HEADINGS, Part

#: Names of what is never content, unless it holds the page itself.
_FURNITURE = frozenset(
    """ads advert advertisement breadcrumb breadcrumbs consent cookie cookiebanner cookies docnav
    footer gdpr modal nav navbar navfooter navheader navigation newsletter pager pagination popup
    recommended related share sharing sidebar signup social subscribe""".split()  # noqa: SIM905
)
#: Names of what is content only if the model says so.
_EXTRAS = frozenset(
    """ad ariahidden aside author banner bio button byline commentlist comments complementary cta
    form hidden logo menu meta promo skip sponsored sr tags toolbar widget""".split()  # noqa: SIM905
)
#: Names of what stands beside a text and belongs to it.
_NOTES = frozenset({"admonition", "callout", "footnote", "footnotes", "note", "topic", "warning"})
_PLAIN, _EXTRA, _UNWANTED = range(3)
_TEXT_TAGS = HEADINGS.union(
    ("p", "pre", "blockquote", "footer", "figcaption"),
    ("table", "td", "th", "ul", "ol", "li", "dt", "dd"),
)
#: A box is an article if this much of its text is kept.
_NEARLY_ALL = 0.8
_LISTS = frozenset({"ul", "ol", "dl", "tbody"})
_FEW_BLOCKS = 20
_MANUAL_MAKERS = re.compile(
    r"doc|sphinx|doxygen|(?:md|git)book|v(?:it|u)epress|antora|publican", re.I
)


def choose(survey: Survey, chances: list[float], meta: Mapping[str, str]) -> list[bool]:
    """Whether to keep each block."""
    blocks = survey.layout.blocks
    frame = _frame(survey)
    standing = _standing(survey, chances, frame)
    if min(standing) < _UNWANTED:
        chances = [p * (rank < _UNWANTED) for p, rank in zip(chances, standing, strict=True)]
    least = _threshold(blocks, chances)
    keep = [chance >= least for chance in chances]
    if survey.title:
        keep[survey.title.start] = True
    gaps, welcome = _filling(survey, keep, frame, meta)
    for number in gaps:
        keep[number] |= standing[number] in welcome
    for number in [*_lost_items(survey, keep)]:
        keep[number] |= standing[number] == _PLAIN
    # A heading goes with what follows it.
    for block in reversed(blocks[survey.title.start if survey.title else 0 : -1]):
        if keep[block.end] and block.tag in HEADINGS:
            keep[block.start] |= standing[block.start] == _PLAIN
    return keep


def _filling(
    survey: Survey, keep: list[bool], frame: Part | None, meta: Mapping[str, str]
) -> tuple[Sequence[int], tuple[int, ...]]:
    """The blocks that stay whatever their chances, if they are of one of these ranks."""
    count = len(keep)
    manual = bool(_MANUAL_MAKERS.search(meta.get("generator", "")))
    if not manual and count > _FEW_BLOCKS and _is_promoted(meta):
        return _gaps(survey, keep), (_PLAIN,)
    whole = _whole(survey, keep, frame)
    # Within the body of a manual, `related` and `sidebar` name parts of the text.
    if manual and (frame or whole.stop < count):
        return whole, (_PLAIN, _UNWANTED)
    return whole, (_PLAIN,)


def _is_promoted(meta: Mapping[str, str]) -> bool:
    """Pages made to be shared have promotions between their parts. Others can be taken whole."""
    return any(name.startswith(("og:", "twitter:")) for name in meta)


def is_plain(names: str) -> bool:
    """Whether nothing in these names suggests that an element is not content."""
    return _rank(names) == _PLAIN


@lru_cache(4096)
def _rank(names: str) -> int:
    found = words(names)
    if not _FURNITURE.isdisjoint(found):
        return _UNWANTED
    return _PLAIN if _EXTRAS.isdisjoint(found) or not _NOTES.isdisjoint(found) else _EXTRA


def _frame(survey: Survey) -> Part | None:
    """What the page itself marks as its content: its `main`, or its only `article`."""
    landmarks = survey.layout.landmarks
    if landmarks["main"]:
        return max(landmarks["main"], key=survey.size)
    return landmarks["article"][0] if len(landmarks["article"]) == 1 else None


def _holds(outer: Part, inner: Part | None) -> bool:
    return inner is not None and outer.start <= inner.start and inner.end <= outer.end


def _standing(survey: Survey, chances: list[float], frame: Part | None) -> list[int]:
    """For each block, the worst rank among the names around it."""
    blocks, boxes = survey.layout.blocks, survey.layout.boxes
    mass = [0.0, *accumulate([b.size * p for b, p in zip(blocks, chances, strict=True)])]
    standing = [_PLAIN] * len(blocks)
    ranks = {boxes[0]: _PLAIN}
    for box in boxes:
        outer = ranks[box]
        for part in box.children:
            rank = outer if outer == _UNWANTED else _rank(part.names)
            # Names such as `has-sidebar` and `tag-cookies` are put on the content itself.
            if (
                rank <= outer
                or _holds(part, survey.title)
                or (
                    mass[part.end] - mass[part.start] > 0.4 * mass[-1]
                    and (frame is None or _holds(frame, part) or _holds(part, frame))
                )
            ):
                rank = outer
            if part.children:
                ranks[part] = rank
            else:
                standing[part.start] = rank
    return standing


def _threshold(blocks: list[Part], chances: list[float]) -> float:
    """The least chance worth keeping: the one that gives the best expected F1.

    It is lower where nothing looks much like content, so a page of links keeps its links.
    """
    ranked = sorted(zip(chances, [block.size for block in blocks], strict=True), reverse=True)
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
            gaps += [
                n for n in _kept_span(keep, box) if not keep[n] and blocks[n].tag in _TEXT_TAGS
            ]
            done = box.end
    return gaps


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
