"""Which of a host's pages the text exports leave out whole. Each rule keeps a page's text once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import PurePosixPath

from acrawl.content.commits import is_log_of_branch, logs, old_revisions
from acrawl.content.excerpts import is_within
from acrawl.content.template import relative_fingerprint
from acrawl.content.views import Variants, parameters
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
#: A file is compared with so many pages of its name.
MAX_NAMESAKES = 8
#: A host's so many shortest URLs are searched for a list of commits.
TOP_PAGES = 16


class Selection:
    def __init__(self, store: PageStore, crawl: int, host: str) -> None:
        self._store = store
        self._where = {"crawl": crawl, "host": host}

    def leave_out_noindex(self) -> int:
        """A host that is all noindex, such as a staging server, was crawled on purpose."""
        return self._leave_out(self._urls(_NOINDEX))

    def leave_out_revisions(self) -> int:
        old = self._leave_out(old_revisions(self._urls(f"SELECT url {_KEPT}"), self._text))
        pages = self._urls(f"SELECT url {_KEPT} AND is_html ORDER BY rank, url")
        # A robots.txt may have kept the crawl from every old revision.
        has_commits = old or any(is_log_of_branch(u, self._text(u)) for u in pages[:TOP_PAGES])
        return old + self._leave_out(logs(pages, self._text)) if has_commits else 0

    def leave_out_copies(self) -> int:
        return (
            self._leave_out(self._urls(_TWINS))
            + self._leave_out(self._in_groups("title", self._in_other_folders))
            + self._leave_out(self._in_groups(_PATH, self._views))
            + self._leave_out(self._other_formats())
        )

    def _urls(self, query: str) -> list[str]:
        return [url for (url,) in self._store.db.execute(query, self._where)]

    def _digest(self, url: str) -> bytes:
        """Empty for a page that is not kept."""
        query = f"SELECT digest {_KEPT} AND url = :url"
        row = self._store.db.execute(query, {**self._where, "url": url}).fetchone()
        return bytes(row[0]) if row else b""

    def _text(self, url: str) -> str:
        return self._store.body(self._digest(url)).any_text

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
            if (key := relative_fingerprint(body.any_text or url, url)) in seen:
                yield url
            seen.add(key)

    def _views(self, queries: Iterator[Entry]) -> Iterator[str]:
        entries = sorted(queries, key=lambda entry: len(parameters(entry.url)))
        variants = Variants(entries[0].url.partition("?")[0])
        for url, digest in entries:
            body = self._store.body(digest)
            if variants.is_view(url, body.title, body.any_text):
                yield url

    def _other_formats(self) -> Iterator[str]:
        """The files that are an HTML page again: an export of its data, or its bare text."""
        files = self._urls(f"SELECT url {_KEPT} AND NOT is_html")
        pages: defaultdict[str, list[str]] = defaultdict(list)
        for url in (
            self._urls(f"SELECT url {_KEPT} AND is_html ORDER BY rank, url") if files else ()
        ):
            for name in {_name_of(url), *parameters(url).values()}:
                pages[name].append(url)
        for url in files:
            namesakes, path = pages.get(_name_of(url), []), url.partition("?")[0]
            if path.endswith(".json") or (path.endswith(".csv") and path != url):
                is_copy = path.rpartition(".")[0] in map(_bare, namesakes)
            else:
                # Where a parameter names the file, it is the one that the fewest pages share.
                named = [pages[value] for value in parameters(url).values() if value in pages]
                namesakes = min(filter(None, [namesakes, *named]), key=len, default=[])
                others = map(self._text, namesakes[:MAX_NAMESAKES])
                is_copy = any(is_within(self._text(url), other) for other in others)
            if is_copy:
                yield url


def _bare(url: str) -> str:
    return url.partition("?")[0].rstrip("/")


def _name_of(url: str) -> str:
    """The end of a URL's path, less its extension."""
    return PurePosixPath(_bare(url)).stem
