"""What the tag, classes and id of an element say about it."""

import re
from functools import lru_cache

#: Ranks, from best to worst.
PLAIN, EXTRA, UNWANTED = range(3)

#: Names of what is never content, unless it holds the page itself.
_FURNITURE = frozenset(
    """ads advert advertisement breadcrumb breadcrumbs consent cookie cookiebanner cookies docnav
    footer gdpr modal nav navbar navfooter navheader navigation newsletter pager pagination popup
    recommended related share sharing sidebar signup social subscribe""".split()  # noqa: SIM905
)
#: Names of what is content only if the model says so.
_EXTRAS = frozenset(
    """ad ariahidden aside author banner bio button byline commentlist comments complementary
    copyright credit cta form hidden logo menu meta promo skip sponsored sr tags teaser toolbar
    widget""".split()  # noqa: SIM905
)
#: Names of what stands beside a text and belongs to it.
_NOTES = frozenset({"admonition", "callout", "footnote", "footnotes", "note", "topic", "warning"})
#: Words that keep their meaning within a longer one, such as `relatedposts`.
_STEMS = re.compile(
    "advert|article|author|banner|breadcrumb|caption|comment(?!ar[iy])|content|copyright|credit"
    "|footer|galler|header|menu|newsletter|promo|recommend|related|sidebar|social|subscri|teaser"
    "|widget"
)
_CAMEL_CASE = re.compile(r"[A-Z]?[a-z]{3,}")
_LETTERS = bytes(c if bytes([c]).isalpha() else 32 for c in range(256))


def _runs(names: str) -> list[bytes]:
    return names.encode().translate(_LETTERS).split()


@lru_cache(4096)
def words(names: str) -> frozenset[str]:
    """The words in a part's names: `div postBody-2` has div, postbody, post and body."""
    return frozenset().union(*map(_words_within, _runs(names)))


@lru_cache(8192)
def _words_within(run: bytes) -> tuple[str, ...]:
    word = run.decode()
    lower = word.lower()
    return (lower, *map(str.lower, _CAMEL_CASE.findall(word)), *_STEMS.findall(lower))


@lru_cache(4096)
def rank(names: str) -> int:
    """How strongly the names suggest that an element is not content."""
    found = words(names)
    # Part of a word is too weak a sign to overrule the model: `isSubscribed`, `noSidebar`.
    if _FURNITURE.isdisjoint(found) and _EXTRAS.isdisjoint(found):
        return PLAIN
    if not _FURNITURE.isdisjoint(map(bytes.decode, _runs(names.lower()))):
        return UNWANTED
    return EXTRA if _NOTES.isdisjoint(found) else PLAIN
