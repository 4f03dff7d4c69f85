"""Pages as the main-content model learns from them: a label and a weight for each block."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from acrawl.content.html.document import Document
from acrawl.content.html.text import block_text, squeeze
from acrawl.content.main.features import Survey
from acrawl.content.main.prune import read_layout
from benchmarks.quality import wcxb

#: What a block with an annotated passage weighs. A WCXB page weighs about 1 in all.
PASSAGE = 0.2
#: How far a label is trusted that only follows from where the passages lie.
INFERRED = 0.5
_STRUCTURE = frozenset({"h2", "h3", "ul", "ol", "table", "pre"})

Page = dict[str, Any]


@dataclass
class Example:
    page: Page
    survey: Survey
    meta: dict[str, str]
    texts: list[str]
    labels: list[float]
    weights: list[float]


def example_of(page: Page) -> Example:
    """A page of either corpus."""
    doc = Document(page.pop("html"), page["url"] or "")
    survey = Survey(read_layout(doc), doc)
    texts = [squeeze(block_text(block.nodes)) for block in survey.layout.blocks]
    judge = by_passages if "with" in page else by_reference
    return Example(page, survey, doc.meta, texts, *judge(page, survey, texts))


def costs(sizes: list[float], labels: list[float], wanted: float) -> list[float]:
    """About what a mistake on each block costs the page's F1. Sizes are in words."""
    scale, clutter = wanted + 50, 0.3 * (sum(sizes) + len(sizes))
    return [
        min(0.15, (size + 1) / (scale if label > 0.5 else scale + clutter))
        for size, label in zip(sizes, labels, strict=True)
    ]


def by_passages(page: Page, survey: Survey, texts: list[str]) -> tuple[list[float], list[float]]:
    """Labels and weights where only a few passages are known to be content, and a few not to be."""
    good = {held[0] for p in page["with"] if len(held := holders(p, texts)) == 1}
    if not good:
        return [0.0] * len(texts), [0.0] * len(texts)
    title = survey.title.start if survey.title else None
    # The annotators disagree on titles, which a rule keeps anyway.
    junk = (holders(passage, texts) for passage in page["without"])
    bad = {n: 1 / len(held) for held in junk for n in held if n not in good and n != title}
    known = inferred(survey, good, set(bad)) | dict.fromkeys(bad, 0.0) | dict.fromkeys(good, 1.0)
    labels = [known.get(n, 0.0) for n in range(len(texts))]
    sizes = [block.size / 6 for block in survey.layout.blocks]
    wanted = 50 + sum(size * label for size, label in zip(sizes, labels, strict=True))
    return labels, [
        INFERRED * cost * (n in known) + PASSAGE * bad.get(n, n in good)
        for n, cost in enumerate(costs(sizes, labels, wanted))
    ]


def holders(passage: str, texts: list[str]) -> list[int]:
    return [n for n, text in enumerate(texts) if squeeze(passage) in text]


def inferred(survey: Survey, good: set[int], bad: set[int]) -> dict[int, float]:
    """The like of good blocks between them is good. A box beyond them with a bad block is bad."""
    first, last = min(good), max(good)
    top = min(first, survey.title.start) if survey.title else first
    labels: dict[int, float] = {}
    for box in survey.layout.boxes:
        own = [part for part in box.children if not part.children and first <= part.start <= last]
        if kinds := {block.names for block in own if block.start in good}:
            alike = (block for block in own if block.names in kinds or block.tag in _STRUCTURE)
            labels |= {block.start: 1.0 for block in alike if not block.is_link}
        if (box.start > last or box.end <= top) and any(box.start <= n < box.end for n in bad):
            labels |= dict.fromkeys(range(box.start, box.end), 0.0)
    return labels


def by_reference(page: Page, _: Survey, texts: list[str]) -> tuple[list[float], list[float]]:
    """Labels and weights where the whole content is known."""
    blocks, wanted = [*map(wcxb.words, texts)], wcxb.words(page["content"])
    labels = labels_of(blocks, wanted)
    return labels, costs([*map(len, blocks)], labels, len(wanted))


def labels_of(blocks: list[list[str]], wanted: list[str]) -> list[float]:
    """The share of each block that the reference has. Each of its words is given out once."""
    matches = [*matches_of(blocks, wanted)]
    sure = [len(b) * (len(b) > 5 and m > 0.7) for b, m in zip(blocks, matches, strict=True)]

    def claim(n: int) -> tuple[bool, bool, float]:
        """Of two blocks with the same words, the one nearer to sure content gets them."""
        near = range(max(0, n - 12), min(len(blocks), n + 13))
        return (
            sure[n] > 0,
            matches[n] > 0.7,
            sum(sure[k] / (1 + abs(k - n)) for k in near if k != n),
        )

    left, labels = Counter(wanted), [0.0] * len(blocks)
    for n in sorted((n for n, match in enumerate(matches) if match > 0.3), key=claim, reverse=True):
        common = Counter(blocks[n]) & left
        if (share := common.total() / len(blocks[n])) > 0.4:
            labels[n] = share
            left.subtract(common)
    return labels


def matches_of(blocks: list[list[str]], wanted: list[str]) -> Iterator[float]:
    """The share of each block's words that are in a run of three that the reference has too."""
    runs = {tuple(wanted[n : n + 3]) for n in range(len(wanted))}
    joined = f" {' '.join(wanted)} "
    for words in blocks:
        if len(words) < 4:
            yield float(bool(words) and f" {' '.join(words)} " in joined)
        else:
            starts = [n for n in range(len(words)) if tuple(words[n : n + 3]) in runs]
            yield len({n + k for n in starts for k in range(3)}) / len(words)
