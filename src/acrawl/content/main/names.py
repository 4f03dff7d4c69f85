"""What the tag, classes and id of an element say about it."""

import re
from functools import lru_cache

#: Ranks, from best to worst.
PLAIN, EXTRA, UNWANTED = range(3)

#: Names of what is never content, unless it holds the page itself.
_FURNITURE = frozenset(
    """ads advert advertisement breadcrumb breadcrumbs consent cookie cookiebanner cookies docnav
    footer gdpr modal nav navbar navfooter navheader navigation newsletter pager pagination popup
    postmetadata recommended related share sharing sidebar signup social subscribe""".split()  # noqa: SIM905
)
#: Names of what is content only if the model says so.
_EXTRAS = frozenset(
    """ad ariahidden aside author banner bio button byline commentlist comments complementary
    copyright credit cta form hidden logo menu meta promo skip sponsored sr tags teaser toc
    toolbar widget""".split()  # noqa: SIM905
)
#: Names of what stands beside a text and belongs to it.
_NOTES = frozenset(b"admonition callout footnote footnotes note topic warning".split())
_SUSPECT = _FURNITURE | _EXTRAS
_COMMENT = re.compile("[Cc]omment(?!ar[iy])")
#: Words that keep their meaning within a longer one, such as `relatedposts`.
_STEMS = re.compile(
    "advert|article|author|banner|breadcrumb|caption|comment(?!ar[iy])|content|copyright|credit"
    "|footer|galler|header|menu|newsletter|promo|recommend|related|sidebar|social|subscri|teaser"
    "|widget|cookie|meta(?![lp])|popular|share(?!h)|trending"
)
_CAMEL_CASE = re.compile(r"[A-Z]?[a-z]{3,}")
_LETTERS = bytes(c if bytes([c]).isalpha() else 32 for c in range(256))


@lru_cache(4096)
def runs(names: str) -> frozenset[bytes]:
    """The runs of letters in a part's names: `div postBody-2` has div and postBody."""
    return frozenset(names.encode().translate(_LETTERS).split())


def words(run: bytes) -> set[str]:
    """The words in a run of letters: `postBody` has postbody, post and body."""
    word = run.decode()
    lower = word.lower()
    return {lower, *map(str.lower, _CAMEL_CASE.findall(word)), *_STEMS.findall(lower)}


def is_comment(names: str) -> bool:
    return "omment" in names and _COMMENT.search(names) is not None


@lru_cache(4096)
def rank(names: str) -> int:
    """How strongly the names suggest that an element is not content."""
    worst = max(map(_rank, runs(names)), default=PLAIN)
    if worst == EXTRA and not _NOTES.isdisjoint(runs(names)):
        return PLAIN
    return worst


@lru_cache(8192)
def _rank(run: bytes) -> int:
    if run.decode().lower() in _FURNITURE:
        return UNWANTED
    # Part of a word is too weak a sign to overrule the model: `isSubscribed`, `noSidebar`.
    return EXTRA if words(run) & _SUSPECT else PLAIN
