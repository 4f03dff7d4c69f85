"""Which of a host's pages the text exports leave out whole. Each rule keeps a page's text once."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from acrawl.content.template import relative_fingerprint
from acrawl.export.store import Entry, PageStore

_KEPT = "FROM pages WHERE crawl = :crawl AND host = :host AND left_out IS NULL"
_NOINDEX = (
    f"SELECT url {_KEPT} AND noindex AND EXISTS (SELECT 1 {_KEPT} AND is_html AND NOT noindex)"
)
_TWINS = """
SELECT url FROM (
    SELECT url, row_number() OVER (PARTITION BY content ORDER BY rank, url) AS place
    FROM pages JOIN bodies USING (digest) WHERE crawl = :crawl AND host = :host AND left_out IS NULL
) WHERE place > 1
"""
#: The pages that share a key with another, in groups, each in order of rank.
_GROUPS = f"""
SELECT key, url, digest FROM (
    SELECT {{0}} AS key, count(*) OVER (PARTITION BY {{0}}) AS size, * {_KEPT}
) WHERE size > 1 ORDER BY key, rank, url
"""
_PATH = "substr(url, 1, instr(url || '?', '?') - 1)"
_SEPARATOR = re.compile("[&;]")
_COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")


class Selection:
    def __init__(self, store: PageStore, crawl: int, host: str) -> None:
        self._store = store
        self._where = {"crawl": crawl, "host": host}

    def leave_out_noindex(self) -> int:
        """A host that is all noindex, such as a staging server, was crawled on purpose."""
        return self._leave_out(self._urls(_NOINDEX))

    def leave_out_revisions(self) -> int:
        return self._leave_out(
            old_revisions(self._urls(f"SELECT url {_KEPT} AND url LIKE '%?%'"), self._has)
        )

    def leave_out_copies(self) -> int:
        return (
            self._leave_out(self._urls(_TWINS))
            + self._leave_out(self._in_groups("title", self._in_other_folders))
            + self._leave_out(self._in_groups(_PATH, self._views))
        )

    def _urls(self, query: str) -> list[str]:
        return [url for (url,) in self._store.db.execute(query, self._where)]

    def _has(self, url: str) -> bool:
        query = f"SELECT 1 {_KEPT} AND url = :url"
        return bool(self._store.db.execute(query, {**self._where, "url": url}).fetchone())

    def _leave_out(self, urls: Iterable[str]) -> int:
        update = "UPDATE pages SET left_out = 1 WHERE (crawl, host, url) = (:crawl, :host, :url)"
        rows = [{**self._where, "url": url} for url in urls]
        self._store.db.executemany(update, rows)
        return len(rows)

    def _in_groups(
        self, key: str, copies: Callable[[Iterator[Entry]], Iterator[str]]
    ) -> Iterator[str]:
        rows = self._store.db.execute(_GROUPS.format(key), self._where)
        for _, group in groupby(rows, itemgetter(0)):
            yield from copies(Entry(*row[1:]) for row in group)

    def _in_other_folders(self, namesakes: Iterator[Entry]) -> Iterator[str]:
        """One file served in two folders differs only in where its relative links lead."""
        seen: set[int] = set()
        for url, digest in namesakes:
            body = self._store.body(digest)
            if (key := relative_fingerprint(body.markdown or body.plain or url, url)) in seen:
                yield url
            seen.add(key)

    def _views(self, variants: Iterator[Entry]) -> Iterator[str]:
        """Of the queries of one path, those that only sort or filter what others show.

        Pages with the same parameters may be products that differ in one line, so among those
        only the very same lines make a copy.
        """
        orders: set[int] = set()
        shown: dict[int, set[frozenset[str]]] = {}
        for url, digest in sorted(variants, key=lambda entry: len(_parameters(entry.url))):
            body, names = self._store.body(digest), frozenset(_parameters(url))
            lines = [hash((body.title, line)) for line in _lines(body.markdown or body.plain, url)]
            order = hash(tuple(sorted(lines)))
            is_shown = all(any(other < names for other in shown.get(line, ())) for line in lines)
            if lines and (is_shown or order in orders):
                yield url
                continue
            orders.add(order)
            for line in lines:
                shown.setdefault(line, set()).add(names)


def _lines(text: str | None, url: str) -> list[str]:
    """A page's lines, less the targets of links to its own path, which differ in every view."""
    own_path = re.compile(rf"\]\({re.escape(url.partition('?')[0])}(?:[?#][^\s)]*)?\)")
    return list(filter(None, own_path.sub("]", text or "").splitlines()))


def _parameters(url: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in _SEPARATOR.split(url.partition("?")[2]) if pair)
    return {name: value for name, _, value in pairs}


def old_revisions(queries: list[str], has_page: Callable[[str], bool]) -> list[str]:
    """The URLs that ask for a page as of a commit, where the crawl also has it as it is now.

    A hash may as well be a page's own id. It is a commit if it is asked of several pages.
    """
    commits = {url: found for url in queries if (found := _commits(url))}
    names = {name for found in commits.values() for name in found}

    def page_of(url: str) -> tuple[str, frozenset[tuple[str, str]]]:
        rest = (pair for pair in _parameters(url).items() if pair[0] not in names)
        return url.partition("?")[0], frozenset(rest)

    current = {page_of(url) for url in queries if url not in commits} if names else set()
    revisions: defaultdict[tuple[str, frozenset[tuple[str, str]]], list[str]] = defaultdict(list)
    for url in commits:
        page = page_of(url)
        if page in current or (not page[1] and has_page(page[0])):
            revisions[page].append(url)
    uses = Counter(
        commit
        for urls in revisions.values()
        for commit in {commit for url in urls for commit in commits[url].values()}
    )
    return [
        url
        for urls in revisions.values()
        for url in urls
        if any(uses[commit] > 1 for commit in commits[url].values())
    ]


def _commits(url: str) -> dict[str, str]:
    return {name: value for name, value in _parameters(url).items() if _COMMIT.fullmatch(value)}
