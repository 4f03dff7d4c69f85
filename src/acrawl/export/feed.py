"""The change feed: what must change in an index that holds an older crawl's chunks.

Only evidence deletes. A page of which the new crawl has no news keeps its chunks.
"""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

import msgspec

from acrawl.base.errors import OutputError
from acrawl.base.page import Page, Record
from acrawl.export.corpus import Corpus, Plan
from acrawl.export.index import CHUNK_SIZE, Chunking, chunks_of_page
from acrawl.export.store import Line, PageStore, lines_of, page_store

#: To delete so many of a host's pages, and more than half of them, needs the user's word.
MASS_DELETE = 10

_OLD, _NEW = 0, 1
_FACTS = "digest, rank, noindex, is_html"
_CHANGED_HOSTS = f"""
SELECT DISTINCT host FROM pages GROUP BY host, url, {_FACTS} HAVING count(*) = 1 ORDER BY host
"""
_HAS_NEWS = f"""
SELECT 1 FROM answered WHERE (crawl, url) = ({_NEW}, ?2)
UNION ALL SELECT 1 FROM pages WHERE (crawl, host, url) = ({_NEW}, ?1, ?2)
UNION ALL SELECT 1 WHERE NOT EXISTS (
    SELECT 1 FROM owners WHERE (crawl, url) = ({_OLD}, ?2)
    AND NOT EXISTS (SELECT 1 FROM answered WHERE (crawl, url) = ({_NEW}, owner))
)
"""


def changes(
    pages: Iterable[Page],
    since: Iterable[Page],
    *,
    chunk_size: int = CHUNK_SIZE,
    overlap: int = 0,
    keep_repeats: bool = False,
    keep_noindex: bool = False,
    delete_missing: bool = False,
    allow_mass_delete: bool = False,
) -> Iterator[Record]:
    """The upserts, then the deletes, that turn the chunks of `since` into those of `pages`.

    Raises `OutputError`, before the first, where most of a host's pages would be deleted.
    """
    how = Chunking(
        chunk_size=chunk_size, overlap=overlap, keep_repeats=keep_repeats, keep_noindex=keep_noindex
    )
    feed = Feed(how, delete_missing, allow_mass_delete)
    return map(msgspec.json.decode, feed.lines(lines_of(pages), lines_of(since)))


@dataclass
class Feed:
    how: Chunking
    delete_missing: bool
    allow_mass_delete: bool
    #: Of `upsert`, `delete`, and the `hidden` pages that keep their chunks for want of news.
    counts: Counter[str] = field(default_factory=Counter)

    def lines(self, new: Iterable[Line], old: Iterable[Line]) -> Iterator[bytes]:
        """The changes as JSON lines. All are worked out before the first is given."""
        with page_store(needs_markdown=True) as store:
            before = Corpus(store, _OLD, old, self.how, Counter())
            after = Corpus(store, _NEW, new, self.how, Counter())
            store.db.execute("CREATE TABLE changes (op, line)")
            for (host,) in store.db.execute(_CHANGED_HOSTS):
                self._compare_host(store, host, before, after)
            for op in ("upsert", "delete"):
                query = "SELECT line FROM changes WHERE op = ? ORDER BY rowid"
                yield from (line for (line,) in store.db.execute(query, (op,)))

    def _compare_host(self, store: PageStore, host: str, before: Corpus, after: Corpus) -> None:
        indexed = deleted = 0
        for url, old_plan, new_plan in _paired(before.plans(host), after.plans(host)):
            if old_plan == new_plan:
                indexed += 1
                continue
            old, new = self._chunks(before, old_plan), self._chunks(after, new_plan)
            indexed += bool(old)
            if self.delete_missing or store.db.execute(_HAS_NEWS, (host, url)).fetchone():
                deleted += bool(old and not new)
                self._write(store, _differences(old, new))
            else:
                self.counts["hidden"] += bool(old)
        if deleted >= MASS_DELETE and 2 * deleted > indexed and not self.allow_mass_delete:
            raise OutputError(
                f"This would delete {deleted:,} of the {indexed:,} pages of {host}, so nothing "
                "was written. If they are really gone, pass --allow-mass-delete."
            )

    def _chunks(self, corpus: Corpus, plan: Plan | None) -> dict[str, Record]:
        found = chunks_of_page(corpus.job(plan), self.how, Counter()) if plan else ()
        return {chunk["id"]: chunk for chunk in found}

    def _write(self, store: PageStore, found: Iterable[Record]) -> None:
        for change in found:
            self.counts[change["op"]] += 1
            row = (change["op"], msgspec.json.encode(change) + b"\n")
            store.db.execute("INSERT INTO changes VALUES (?, ?)", row)


def _paired(
    old: Iterator[Plan], new: Iterator[Plan]
) -> Iterator[tuple[str, Plan | None, Plan | None]]:
    """Each URL with its plan in either crawl. Both come sorted by URL."""
    merged = heapq.merge(((p.url, _OLD, p) for p in old), ((p.url, _NEW, p) for p in new))
    for url, group in groupby(merged, lambda item: item[0]):
        plans = {crawl: plan for _, crawl, plan in group}
        yield url, plans.get(_OLD), plans.get(_NEW)


def _differences(old: dict[str, Record], new: dict[str, Record]) -> Iterator[Record]:
    for id_, chunk in new.items():
        if old.get(id_) != chunk:
            yield {"op": "upsert", **chunk}
    blank: Record = {"title": None, "path": [], "anchor": None, "text": None}
    for id_ in sorted(old.keys() - new.keys()):
        yield {"op": "delete", "id": id_, "hash": None, "url": old[id_]["url"], **blank}
