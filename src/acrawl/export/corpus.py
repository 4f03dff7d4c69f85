"""What every text export starts from: a crawl's pages in a fixed order, each thing said once."""

import shlex
import sqlite3
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

import msgspec

from acrawl.base import urls
from acrawl.base.errors import InputError
from acrawl.base.page import Page
from acrawl.content import outline
from acrawl.content.template import (
    Template,
    fingerprint,
    fingerprints,
    on_most_pages,
    relative_fingerprint,
)
from acrawl.export.spool import spool

#: A title or a heading is written with every chunk under it, so it must not be a page long.
MAX_LABEL = 500

#: Of two lines for one URL, `newness` picks the one that was read, and then the later.
#: `rank` picks among pages with the same content: a canonical URL, else the shortest.
_SCHEMA = """
CREATE TABLE pages (host, url UNIQUE, newness, content, source, rank, keys, article);
CREATE INDEX in_order ON pages (host, url);
CREATE TABLE twins (id INTEGER PRIMARY KEY);
"""
_ADD = """
REPLACE INTO pages
SELECT * FROM (SELECT ?, ? AS url, ? AS newness, ?, ?, ?, ?, ? AS article) AS new
WHERE NOT EXISTS (
    SELECT 1 FROM pages WHERE url = new.url AND (newness, article) >= (new.newness, new.article)
)
"""
_FIND_TWINS = """
INSERT INTO twins SELECT id FROM (
    SELECT rowid AS id, row_number() OVER (PARTITION BY host, {} ORDER BY rank, url) AS place
    FROM pages WHERE rowid NOT IN twins
) WHERE place > 1
"""
_OF_HOST = "FROM pages WHERE host = ? AND rowid NOT IN twins ORDER BY url"


class Article(msgspec.Struct, array_like=True):
    """A page as the text exports see it."""

    url: str
    title: str | None
    description: str | None
    lang: str | None
    author: str | None
    published: str | None
    noindex: bool
    parts: list[outline.Part]


_decode = msgspec.msgpack.Decoder(Article).decode


class Corpus:
    """Turns lines into articles, and counts what it leaves out."""

    def __init__(self, *, keep_repeats: bool = False, needs_markdown: bool = True) -> None:
        self.keep_repeats = keep_repeats
        self.needs_markdown = needs_markdown
        #: `lines` read; of them `readable`, `same_content` and `pages` given; and the characters
        #: of the `template` that were dropped from those pages' `text`.
        self.counts: Counter[str] = Counter()

    def articles(self, pages: Iterable[Page]) -> Iterator[Article]:
        """By host, then by URL. All of `pages` is read before the first is given."""
        with spool(_SCHEMA) as db:
            for page in pages:
                self.counts["lines"] += 1
                if row := self._row(page):
                    db.execute(_ADD, row)
            (self.counts["readable"],) = db.execute("SELECT count(*) FROM pages").fetchone()
            for column in () if self.keep_repeats else ("content", "source"):
                self.counts["same_content"] += db.execute(_FIND_TWINS.format(column)).rowcount
            for (host,) in db.execute("SELECT DISTINCT host FROM pages ORDER BY host"):
                yield from self._of_host(db, host)

    def _row(self, page: Page) -> tuple[object, ...] | None:
        # Content that was carried through an outage belongs where the URL used to lead.
        if not has_content(page) or not (url := urls.normalize(page.redirect_to or page.final_url)):
            return None
        parts = _parts(page)
        if self.needs_markdown and not parts:
            _check_markdown(page)
            return None
        title = page.title and page.title[:MAX_LABEL]
        body = outline.markdown_of(parts) or page.content or page.text or url
        facts = page.description, page.lang, page.author, page.published, page.noindex
        return (
            urls.host_of(url),
            url,
            f"{page.ok:d}{page.fetched_at or ''}",
            fingerprint(body, url),
            relative_fingerprint(f"{title}\n{body}", url),
            len(url) if page.canonical != url else 0,
            array("q", fingerprints(parts, url)).tobytes(),
            msgspec.msgpack.encode(Article(url, title, *facts, parts)),
        )

    def _of_host(self, db: sqlite3.Connection, host: str) -> Iterator[Article]:
        template = Template(set() if self.keep_repeats else on_most_pages(partial(_keys, db, host)))
        for keys, packed in db.execute(f"SELECT keys, article {_OF_HOST}", (host,)):
            article = _decode(packed)
            whole = _length(article)
            article.parts = template.strip(article.parts, array("q", keys).tolist())
            self.counts.update(text=whole, template=whole - _length(article))
            if article.parts or not whole:
                self.counts["pages"] += 1
                yield article


def has_content(page: Page) -> bool:
    """Whether a line holds a page: one that was read, or that a recrawl kept through an outage."""
    carried = page.title or page.markdown or page.sections
    return page.ok or (page.change == "unknown" and bool(carried))


def _parts(page: Page) -> list[outline.Part]:
    # A body that was Markdown to begin with comes as one section, whatever its headings.
    if page.sections and page.content_type != "text/markdown":
        parts = outline.from_sections(page.sections)
    else:
        whole = page.markdown or "\n\n".join(section["markdown"] for section in page.sections)
        parts = outline.from_markdown(whole)
    return [part._replace(path=[name[:MAX_LABEL] for name in part.path]) for part in parts]


def _check_markdown(page: Page) -> None:
    if not page.to_dict().keys() & {"markdown", "sections"}:
        raise InputError(
            "This export needs the pages' Markdown, which the crawl lacks. Crawl again with: "
            f"acrawl run {shlex.quote(page.seed or page.url)} --extract sections -o new.jsonl"
        )


def _keys(db: sqlite3.Connection, host: str) -> Iterator[Iterable[int]]:
    return (array("q", keys) for (keys,) in db.execute(f"SELECT keys {_OF_HOST}", (host,)))


def _length(article: Article) -> int:
    return sum(len(block.text) for part in article.parts for block in part.blocks)
