"""A site's template: the blocks that most of its pages repeat."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Set
from itertools import groupby
from typing import TypeVar

from acrawl.content.outline import Block, Part

#: Two pages that share a block are chance, not a template.
MIN_PAGES = 3
#: Amid a page's own text, a shorter repeat is a label or a fact: "Returns", "In stock".
MIN_LENGTH = 40
#: How far up a relative link is recognised. Each folder costs a pass over the text.
MAX_FOLDERS = 8

_LABEL = re.compile(r"\*\*[^*\n]{1,40}\*\*|.{1,40}:")


K = TypeVar("K", bound=Hashable)


def relative_to(text: str, url: str) -> str:
    """The text with its links to places on the page itself made relative."""
    return text.replace(f"({url}#", "(#")


def fingerprint(text: str, url: str) -> int:
    """Equal for equal text on two pages, also where each links to a place on itself."""
    digest = hashlib.sha1(relative_to(text, url).encode(), usedforsecurity=False).digest()
    return int.from_bytes(digest[:8], signed=True)


def relative_fingerprint(text: str, url: str) -> int:
    """Equal for one file served in two folders, whose relative links lead to different places."""
    text = relative_to(text, url)
    folder = url.partition("?")[0]
    for up in range(min(folder.count("/") - 2, MAX_FOLDERS)):
        folder = folder.rpartition("/")[0]
        text = text.replace(f"]({folder}/", "](" + "../" * up)
    return fingerprint(text, url)


def on_most_pages(pages: Callable[[], Iterable[Iterable[K]]]) -> set[K]:
    """The keys that more than half of the pages have. It calls `pages` twice."""
    # A majority vote: a page with a key is a vote for it, and a page without it one against. Only
    # keys that are ahead are remembered, and one that most pages have always ends ahead.
    lead: dict[K, int] = {}
    for keys in map(set, pages()):
        behind = {key: votes - 1 for key, votes in lead.items() if votes > 1}
        lead = behind | {key: lead.get(key, 0) + 1 for key in keys}
    candidates, counts, total = set(lead), Counter[K](), 0
    for page in pages():
        counts.update(candidates.intersection(page))
        total += 1
    return {key for key, count in counts.items() if count >= MIN_PAGES and 2 * count > total}


def without_template(parts: list[Part], url: str, template: Set[str]) -> list[Part]:
    """The page less these blocks, which are written `relative_to` their pages."""
    texts = {text.replace("(#", f"({url}#") for text in template}.union(template)
    blocks = [block for part in parts for block in part.blocks]
    repeats = [block.text in texts for block in blocks]
    if not any(repeats):
        return parts
    kept = iter(_with_headings(blocks, list(_own(blocks, repeats))))
    parts = [part._replace(blocks=list(_only(part.blocks, kept))) for part in parts]
    return [part for part in parts if part.blocks]


def _own(blocks: list[Block], repeats: list[bool]) -> Iterator[bool]:
    """Whether each block is the page's own, or is needed to read what is."""
    end = 0
    for repeated, run in groupby(repeats):
        start, end = end, end + len(list(run))
        amid = start > 0 and end < len(blocks)
        if not repeated or (amid and sum(len(b.text) for b in blocks[start:end]) < MIN_LENGTH):
            yield from [True] * (end - start)
        else:
            yield from [False] * (end - start - 1)
            leads_on = end < len(blocks) and not blocks[end].level
            yield leads_on and _LABEL.fullmatch(blocks[end - 1].text) is not None


def _with_headings(blocks: list[Block], kept: list[bool]) -> list[bool]:
    """`kept`, and also every heading that stands over a kept block."""
    wanted = 0  # headings of a level below this
    for at in reversed(range(len(blocks))):
        level = blocks[at].level
        if kept[at] or 0 < level < wanted:
            kept[at], wanted = True, level or 7
    return kept


def _only(blocks: list[Block], kept: Iterator[bool]) -> Iterator[Block]:
    apart = False  # whether a blank line went with the blocks just dropped
    for block in blocks:
        keep = next(kept)
        if keep:
            yield Block(block.text) if apart else block
        apart = not keep and (apart or block.gap != "\n")
