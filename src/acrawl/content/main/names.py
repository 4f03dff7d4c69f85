"""What the tag, classes and id of an element say about it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from operator import itemgetter

#: Ranks, from best to worst.
PLAIN, EXTRA, UNWANTED = range(3)

#: A part with this share of the content is content, whatever its rank.
MUCH = 0.4

#: Names of what is never content, unless it holds the page itself.
_FURNITURE = frozenset(
    """ads advert advertisement breadcrumb breadcrumbs consent cookie cookiebanner cookies docnav
    footer gdpr modal nav navbar navfooter navheader navigation newsletter pager pagination popup
    postmetadata recommended related share sharing sidebar signup social subscribe""".split()  # noqa: SIM905
)
#: Names of what is content only if the model says so.
_EXTRAS = frozenset(
    """ad ariahidden aside author banner bio button byline commentlist comments complementary
    copyright credit cta form hidden logo menu meta promo skip sponsored sr tags
    toolbar widget""".split()  # noqa: SIM905
)
#: Names of what stands beside a text and belongs to it.
_NOTES = frozenset({"admonition", "callout", "footnote", "footnotes", "note", "topic", "warning"})
_COMMENT = re.compile("[Cc]omment(?!ar[iy])")
_HEAD, _TAIL = itemgetter(slice(6)), itemgetter(slice(-6, None))
_LETTERS = bytes(c if bytes([c]).isalpha() else 32 for c in range(256)).lower()


@lru_cache(256)
def words(names: str) -> frozenset[str]:
    """The words in a part's names: `div post_Body-2` has div, post and body."""
    return frozenset(names.encode().translate(_LETTERS).decode().split())


def stems(found: frozenset[str]) -> Iterator[str]:
    """The two ends of each word, by which the model knows `relatedposts` and `imagecaption`."""
    return chain(map(_HEAD, found), map(_TAIL, found))


def is_comment(names: str) -> bool:
    return _COMMENT.search(names) is not None


@lru_cache(4096)
def rank(names: str) -> int:
    """How strongly the names suggest that an element is not content."""
    found = words(names)
    if not _FURNITURE.isdisjoint(found):
        return UNWANTED
    # These also stand within words, such as `relatedArticles` and `newsTeaser`.
    is_extra = "elated" in names or "easer" in names or not _EXTRAS.isdisjoint(found)
    return EXTRA if is_extra and _NOTES.isdisjoint(found) else PLAIN
