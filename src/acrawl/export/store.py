"""The pages of one or two crawls, sorted on disk. A page that both hold is stored once."""

import hashlib
import shlex
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

import msgspec
from msgspec import Raw

from acrawl.base import urls
from acrawl.base.errors import InputError
from acrawl.base.page import Change, FetchInfo, Page, Section
from acrawl.content.excerpts import excerpt_sources
from acrawl.content.template import fingerprint
from acrawl.export.spool import spool
from acrawl.storage.evidence import gone_urls, owner_of, place_of

#: A title or a heading is written with every chunk under it, so it must not be a page long.
MAX_LABEL = 500

#: `bodies` says where each distinct `Body` lies in a file, and what `study` found in it.
#: Of two lines for one URL, `newness` picks the one that was read, and then the later.
#: `rank` picks among pages with the same content: a canonical URL, else the shortest.
#: `owners` has the URLs that each page stands or falls with.
#: `answered` has the URLs of which a crawl tells what they hold now, be that nothing.
_SCHEMA = """
CREATE TABLE bodies (digest PRIMARY KEY, offset, length, content, sources) WITHOUT ROWID;
CREATE TABLE pages (
    crawl, host, url, newness, digest, title, rank, noindex, is_html, left_out,
    PRIMARY KEY (crawl, host, url)
) WITHOUT ROWID;
CREATE TABLE owners (crawl, url, owner, PRIMARY KEY (crawl, url, owner)) WITHOUT ROWID;
CREATE TABLE answered (crawl, url, PRIMARY KEY (crawl, url)) WITHOUT ROWID;
"""
_ADD = """
INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)
ON CONFLICT DO UPDATE SET (newness, digest, title, rank, noindex, is_html) = (
    excluded.newness, excluded.digest, excluded.title, excluded.rank, excluded.noindex,
    excluded.is_html
) WHERE (excluded.newness, excluded.digest) > (newness, digest)
"""
_DROP_OUTDATED = """
DELETE FROM pages WHERE crawl = ?1 AND newness < '1'
AND url IN (SELECT url FROM answered WHERE crawl = ?1)
"""
_ABSENT, _NULL = Raw(), Raw(b"null")


class Line(FetchInfo, kw_only=True):
    """What the text exports need of a line. Its text is decoded only where it is used."""

    title: str | None = None
    description: str | None = None
    lang: str | None = None
    author: str | None = None
    published: str | None = None
    canonical: str | None = None
    noindex: bool = False
    change: Change | None = None
    text: Raw = _ABSENT
    content: Raw = _ABSENT
    markdown: Raw = _ABSENT
    sections: Raw = _ABSENT


class Body(msgspec.Struct, array_like=True, gc=False):
    """A page's own part of a line."""

    url: str
    title: str | None
    description: str | None
    lang: str | None
    author: str | None
    published: str | None
    #: Whether the page was Markdown to begin with. It then comes as one section.
    is_markdown: bool
    #: Sections, or else Markdown.
    text: list[Section] | str | None
    #: The visible text of a page that has neither.
    plain: str | None

    @property
    def markdown(self) -> str:
        if isinstance(self.text, list):
            return "\n\n".join([section["markdown"] for section in self.text])
        return self.text or ""

    @property
    def any_text(self) -> str:
        return self.markdown or self.plain or ""


class Entry(NamedTuple):
    url: str
    digest: bytes


decode_line = msgspec.json.Decoder(Line, strict=False).decode
_decode_body = msgspec.json.Decoder(Body, strict=False).decode


def lines_of(pages: Iterable[Page]) -> Iterator[Line]:
    return (decode_line(page.to_json()) for page in pages)


def decode_body(packed: bytes) -> Body:
    try:
        return _decode_body(packed)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"A line of the crawl is damaged in its text ({error}).") from None


@contextmanager
def page_store(needs_markdown: bool) -> Iterator["PageStore"]:
    with spool(_SCHEMA) as db:
        file = tempfile.TemporaryFile(buffering=2**18)  # noqa: SIM115
        try:
            yield PageStore(db, file, needs_markdown)
        finally:
            with suppress(OSError):  # on a full disk it fails again to write what it holds
                file.close()


class PageStore:
    def __init__(self, db: sqlite3.Connection, file: IO[bytes], needs_markdown: bool) -> None:
        self.db = db
        self._file = file
        self._needs_markdown = needs_markdown
        self._size = 0

    def add(self, crawl: int, lines: Iterable[Line], counts: Counter[str]) -> None:
        """Take in a crawl under a number. All crawls are added before any body is read."""
        for line in lines:
            counts["lines"] += 1
            has_page = _holds_page(line) and self._add_page(crawl, line)
            if has_page or (line.skipped == "duplicate" and _url_of(line)):
                owner = (crawl, _url_of(line), owner_of(line))
                self.db.execute("INSERT OR IGNORE INTO owners VALUES (?, ?, ?)", owner)
            answered = [(crawl, url) for url in _answered(line, has_page)]
            self.db.executemany("INSERT OR IGNORE INTO answered VALUES (?, ?)", answered)
        self.db.execute(_DROP_OUTDATED, (crawl,))
        query = "SELECT count(*) FROM pages WHERE crawl = ?"
        (counts["readable"],) = self.db.execute(query, (crawl,)).fetchone()

    def _add_page(self, crawl: int, line: Line) -> bool:
        text = _first_filled(line.sections, line.markdown)
        if self._needs_markdown and text is _NULL:
            _check_markdown(line)
            return False
        if not (url := _url_of(line)):
            return False
        title = line.title and line.title[:MAX_LABEL]
        facts = (url, title, line.description, line.lang, line.author, line.published)
        plain = _first_filled(line.content, line.text) if text is _NULL else _NULL
        digest = self._keep((*facts, line.content_type == "text/markdown", text, plain))
        newness, rank = f"{line.ok:d}{line.fetched_at or ''}", len(url) * (line.canonical != url)
        is_html = "html" in (line.content_type or "html")
        row = (crawl, urls.host_of(url), url, newness, digest, title, rank, line.noindex, is_html)
        self.db.execute(_ADD, row)
        return True

    def _keep(self, body: tuple[object, ...]) -> bytes:
        packed = msgspec.json.encode(body)
        digest = hashlib.sha1(packed, usedforsecurity=False).digest()
        add = "INSERT OR IGNORE INTO bodies VALUES (?, ?, ?, NULL, NULL)"
        if self.db.execute(add, (digest, self._size, len(packed))).rowcount:
            self._size += self._file.write(packed)
        return digest

    def packed(self, digest: bytes) -> bytes:
        query = "SELECT offset, length FROM bodies WHERE digest = ?"
        offset, length = self.db.execute(query, (digest,)).fetchone()
        self._file.seek(offset)
        return self._file.read(length)

    def body(self, digest: bytes) -> Body:
        return decode_body(self.packed(digest))

    def study(self, crawl: int, host: str) -> None:
        """Find the fingerprint of each of a host's bodies, and the pages that it may quote."""
        query = (
            "SELECT digest FROM pages JOIN bodies USING (digest) "
            "WHERE crawl = ? AND host = ? AND content IS NULL"
        )
        for (digest,) in self.db.execute(query, (crawl, host)):
            body = self.body(digest)
            markdown = body.markdown
            content = fingerprint(markdown or body.plain or body.url, body.url)
            sources = " ".join(excerpt_sources(markdown, body.url))
            update = "UPDATE bodies SET content = ?, sources = ? WHERE digest = ?"
            self.db.execute(update, (content, sources, digest))

    def hosts(self) -> Iterator[str]:
        return (host for (host,) in self.db.execute("SELECT DISTINCT host FROM pages ORDER BY 1"))

    @property
    def size(self) -> int:
        """The bytes of all bodies."""
        return self._size


def _url_of(line: Line) -> str | None:
    return urls.normalize(place_of(line), routes=True)


def _first_filled(*values: Raw) -> Raw:
    """The first that is not absent, `null`, `""` or `[]`."""
    return next((value for value in values if len(value) > 2 and value != _NULL), _NULL)


def _holds_page(line: Line) -> bool:
    """Whether a page was read, or a recrawl has carried one forward."""
    if line.ok:
        return line.size != 0 and line.status not in (204, 205)
    has_text = line.title or _first_filled(line.sections, line.markdown) is not _NULL
    return line.change == "unknown" and bool(has_text)


def _answered(line: Line, has_page: bool) -> list[str]:
    if line.change == "unknown":
        return []
    is_file = line.skipped == "not_html" and not line.error
    return [*gone_urls(line), *([line.final_url] if has_page or is_file else [])]


def _check_markdown(line: Line) -> None:
    if not (line.markdown or line.sections):
        raise InputError(
            "This export needs the pages' Markdown, which the crawl lacks. Crawl again with: "
            f"acrawl run {shlex.quote(line.seed or line.url)} --extract sections -o new.jsonl"
        )
