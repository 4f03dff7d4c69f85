"""Pages that are only another view of a page: sorted, filtered, or as of an old commit."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from acrawl.content.outline import plain

#: What a view of a table may say of itself, such as "11 rows where kind is pump", in characters.
MAX_CAPTION = 300

_SEPARATOR = re.compile("[&;]")
_COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_LINK = re.compile(r"\[[^\[\]\n]*\]\([^\s)]*\)")
_TABLE_HEAD = re.compile(r"^(\|.*\|)\n\|[ |:-]+$", re.MULTILINE)

#: A path, and its parameters other than those that name a commit.
_Page = tuple[str, frozenset[tuple[str, str]]]


def parameters(url: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in _SEPARATOR.split(url.partition("?")[2]) if pair)
    return {name: value for name, _, value in pairs}


class Variants:
    """The queries of one path, shown to it in order of their number of parameters.

    Pages with the same parameters may be products that differ in one line, so a page is a view
    only if it has no line of its own, or is a table with sort links and has no row of its own.
    """

    def __init__(self, path: str) -> None:
        # The targets of links to the path itself differ in every view.
        self._own_link = re.compile(rf"\]\({re.escape(path)}(?:[?#][^\s)]*)?\)")
        self._orders: set[int] = set()
        #: Each line that is kept, with the parameters of the pages that have it.
        self._shown: defaultdict[int, set[frozenset[str]]] = defaultdict(set)
        self._titles: set[str | None] = set()

    def is_view(self, url: str, title: str | None, markdown: str) -> bool:
        """A page that is not is remembered, as one that others may be views of."""
        names = frozenset(parameters(url))
        lines = list(filter(None, self._own_link.sub("]()", markdown).splitlines()))
        order = hash((title, *sorted(lines)))
        is_part = title in self._titles and all(self._is_in_wider(line, names) for line in lines)
        if lines and (is_part or order in self._orders or self._has_old_rows(lines)):
            return True
        self._orders.add(order)
        self._titles.add(title)
        for line in lines:
            self._shown[hash(line)].add(names)
        return False

    def _is_in_wider(self, line: str, names: frozenset[str]) -> bool:
        return any(other < names for other in self._shown.get(hash(line), ()))

    def _has_old_rows(self, lines: list[str]) -> bool:
        heads = _TABLE_HEAD.findall("\n".join(lines))
        if not (self._orders and any(head.count("]()") > 1 for head in heads)):
            return False
        new = [line for line in lines if hash(line) not in self._shown and line not in heads]
        caption = sum(len(plain(_LINK.sub("", line))) for line in new)
        return caption <= MAX_CAPTION and not any(line.startswith("|") for line in new)


def old_revisions(
    queries: list[str], has_page: Callable[[str], bool], text_of: Callable[[str], str]
) -> list[str]:
    """Those of these URLs that ask for something as of a Git commit.

    A hash may as well name a page or a session. It is a commit where it is asked of several pages
    that the crawl also has as they are now, and some page shows it as text.
    """
    hashes = {url: found for url in queries if (found := _hashes(url))}
    uses = Counter(
        pair for pairs in _hashes_of_current(queries, hashes, has_page) for pair in pairs
    )
    names = {name for (name, _), count in uses.items() if count > 1}
    revisions = [url for url, found in hashes.items() if not names.isdisjoint(found)]
    is_shown = any(_shows(text_of(url), hashes[url]) for url in revisions)
    return revisions if is_shown else []


def _hashes(url: str) -> dict[str, str]:
    return {name: value for name, value in parameters(url).items() if _COMMIT.fullmatch(value)}


def _hashes_of_current(
    queries: list[str], hashes: dict[str, dict[str, str]], has_page: Callable[[str], bool]
) -> Iterator[set[tuple[str, str]]]:
    """For each page that the crawl has without a hash, the hashes that it was also asked with."""
    names = {name for found in hashes.values() for name in found}

    def page_of(url: str) -> _Page:
        rest = (pair for pair in parameters(url).items() if pair[0] not in names)
        return url.partition("?")[0], frozenset(rest)

    current = {page_of(url) for url in queries if url not in hashes} if hashes else set()
    asked: defaultdict[_Page, set[tuple[str, str]]] = defaultdict(set)
    for url, found in hashes.items():
        asked[page_of(url)].update(found.items())
    for page, pairs in asked.items():
        if page in current or (not page[1] and has_page(page[0])):
            yield pairs


def _shows(markdown: str, hashes: dict[str, str]) -> bool:
    return any(re.search(f"(?<![=/]){value}", markdown) for value in hashes.values())
