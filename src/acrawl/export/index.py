"""Chunks for a search index, and what must change in an index that holds an older crawl's."""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec

from acrawl.base.errors import OptionError
from acrawl.base.page import Page, Record
from acrawl.content.chunks import chunks_of
from acrawl.export.corpus import Article, Corpus, has_content
from acrawl.export.spool import spool

CHUNK_SIZE = 2000

_SCHEMA = """
CREATE TABLE indexed (id PRIMARY KEY, url, digest) WITHOUT ROWID;
CREATE TABLE old (url, final_url, linked, links);
CREATE INDEX old_url ON old (url);
CREATE TABLE answered (url PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE expected (url PRIMARY KEY) WITHOUT ROWID;
"""
#: The old pages of which the new crawl has no news, though it might have had: it failed on them,
#: or saw a link to them, or they never needed a link; and those that only such pages lead to.
_HIDDEN = """
CREATE TABLE hidden AS WITH RECURSIVE unseen (url) AS (
    SELECT url FROM old WHERE url NOT IN answered AND (url IN expected OR NOT linked)
    UNION
    SELECT link.value FROM unseen JOIN old USING (url), json_each(
        json_insert(old.links, '$[#]', old.final_url)
    ) AS link WHERE link.value NOT IN answered
) SELECT url FROM unseen
"""
_GONE = "SELECT id, url FROM indexed WHERE url NOT IN hidden ORDER BY url, id"


def chunks(
    pages: Iterable[Page],
    *,
    chunk_size: int = CHUNK_SIZE,
    overlap: int = 0,
    keep_repeats: bool = False,
) -> Iterator[Record]:
    """The chunks of a crawl that has `sections` or `markdown`."""
    return Chunker(chunk_size, overlap, keep_repeats).chunks(pages)


def changes(
    pages: Iterable[Page],
    since: Iterable[Page],
    *,
    chunk_size: int = CHUNK_SIZE,
    overlap: int = 0,
    keep_repeats: bool = False,
    delete_missing: bool = False,
) -> Iterator[Record]:
    """The upserts, then the deletes, that turn the chunks of `since` into those of `pages`."""
    return Chunker(chunk_size, overlap, keep_repeats).changes(pages, since, delete_missing)


class Chunker:
    """The options of one export, and its counts."""

    def __init__(self, size: int, overlap: int, keep_repeats: bool) -> None:
        if size < 1:
            raise OptionError("chunk_size", "must be 1 or more")
        if not 0 <= overlap <= size // 2:
            raise OptionError("overlap", f"must be from 0 to half the chunk size ({size // 2})")
        self.size, self.overlap = size, overlap
        self.corpus = Corpus(keep_repeats=keep_repeats)
        #: Those of the corpus, and `chunks`, `upsert`, `delete` and the `hidden` pages.
        self.counts = self.corpus.counts

    def chunks(self, pages: Iterable[Page]) -> Iterator[Record]:
        for article in self.corpus.articles(pages):
            for chunk in self._of_article(article):
                self.counts["chunks"] += 1
                yield chunk

    def _of_article(self, article: Article) -> Iterator[Record]:
        # An id names a place, so that an edit changes no id outside its section. Anchors are no
        # part of it: many are numbered through the page.
        under: Counter[tuple[str, ...]] = Counter()
        for path, anchor, text in chunks_of(article.parts, self.size, self.overlap):
            under[tuple(path)] += 1
            yield {
                "id": _digest(msgspec.json.encode([article.url, path, under[tuple(path)]])),
                "hash": _digest(text.encode()),
                "url": article.url,
                "title": article.title,
                "path": path,
                "anchor": anchor,
                "text": text,
            }

    def changes(
        self, pages: Iterable[Page], since: Iterable[Page], delete_missing: bool
    ) -> Iterator[Record]:
        # Both crawls are exported in full and compared, since a page that did not change may still
        # gain or lose the kept copy of the template, or become the twin of another.
        with spool(_SCHEMA) as db:
            before = chunks(
                _noting_old(since, db),
                chunk_size=self.size,
                overlap=self.overlap,
                keep_repeats=self.corpus.keep_repeats,
            )
            for chunk in before:
                db.execute("INSERT INTO indexed VALUES (?, ?, ?)", _entry(chunk))
            for chunk in self.chunks(_noting_new(pages, db)):
                same = "DELETE FROM indexed WHERE (id, url, digest) = (?, ?, ?)"
                if not db.execute(same, _entry(chunk)).rowcount:
                    db.execute("DELETE FROM indexed WHERE id = ?", (chunk["id"],))
                    self.counts["upsert"] += 1
                    yield {"op": "upsert", **chunk}
            yield from self._deletes(db, delete_missing)

    def _deletes(self, db: sqlite3.Connection, delete_missing: bool) -> Iterator[Record]:
        db.execute("CREATE TABLE hidden (url)" if delete_missing else _HIDDEN)
        (self.counts["hidden"],) = db.execute(
            "SELECT count(DISTINCT url) FROM indexed WHERE url IN hidden"
        ).fetchone()
        for id_, url in db.execute(_GONE):
            self.counts["delete"] += 1
            blank: Record = {"title": None, "path": [], "anchor": None, "text": None}
            yield {"op": "delete", "id": id_, "hash": None, "url": url, **blank}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _entry(chunk: Record) -> tuple[str, str, str]:
    return chunk["id"], chunk["url"], _digest(msgspec.json.encode(chunk))


def _noting_old(pages: Iterable[Page], db: sqlite3.Connection) -> Iterator[Page]:
    for page in pages:
        links = msgspec.json.encode(page.links).decode()
        for url in {page.url, page.final_url}:
            linked = page.source == "link" or url != page.url
            db.execute("INSERT INTO old VALUES (?, ?, ?, ?)", (url, page.final_url, linked, links))
        yield page


def _noting_new(pages: Iterable[Page], db: sqlite3.Connection) -> Iterator[Page]:
    for page in pages:
        named = [page.url, page.final_url, *page.links]
        for table, found in (("answered", _answered(page)), ("expected", named)):
            add = f"INSERT OR IGNORE INTO {table} SELECT value FROM json_each(?)"
            db.execute(add, (msgspec.json.encode(found).decode(),))
        yield page


def _answered(page: Page) -> list[str]:
    """The URLs of which the line tells what they hold now, be that nothing."""
    moved = [hop["url"] for hop in page.redirects]
    if page.skipped == "duplicate":
        return moved  # its last URL has a line of its own
    # A skip for robots.txt is no answer: that also forbids everything while it is down.
    replied = page.error is None and page.skipped != "robots"
    if replied or has_content(page) or page.change == "removed" or page.status in (404, 410):
        return [page.url, *moved, page.final_url]
    return []
