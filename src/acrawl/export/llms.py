"""llms.txt, a site's table of contents for language models, and llms-full.txt, all of its text."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import takewhile
from urllib.parse import quote, unquote

from acrawl.base import urls
from acrawl.base.cells import plain_cell
from acrawl.base.wording import clipped
from acrawl.content.outline import markdown_of, plain
from acrawl.content.template import MIN_PAGES
from acrawl.export.corpus import Article
from acrawl.export.spool import spool

MAX_NOTE = 200

_SCHEMA = "CREATE TABLE pages (host, path, url, title, site_name, note)"
_MARKUP = re.compile(r"[\\`*\[\]<~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#>+-]|#$")
_SITE_NAME = re.compile(r".+( [|·•»–—-] .+)")


def llms_txt(articles: Iterable[Article]) -> Iterator[str]:
    """The file in pieces: a name, a summary, and a list of links for each folder or site."""
    with spool(_SCHEMA) as db:
        db.executemany("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?)", map(_row, articles))
        (hosts,) = db.execute("SELECT count(DISTINCT host) FROM pages").fetchone()
        if hosts == 1:
            yield from _one_site(db)
        else:
            yield f"# {hosts:,} sites\n"
            yield from _lists(db, "host")


def llms_full(articles: Iterable[Article]) -> Iterator[str]:
    """Each page under its title and URL."""
    for at, article in enumerate(articles):
        blocks = article.parts[0].blocks
        # The page's own first heading takes the title's place, rather than following it.
        heading = blocks.pop(0).text if blocks[0].level == 1 else f"# {_text(_name(article))}"
        page = f"{heading}\n\nSource: <{article.url}>\n\n{markdown_of(article.parts)}".rstrip()
        yield "\n" * (at > 0) + plain_cell(page) + "\n"


def _name(article: Article) -> str:
    return article.title or unquote(urls.path_of(article.url))


def _row(article: Article) -> tuple[str, ...]:
    name = _name(article)
    site_name = found[1] if (found := _SITE_NAME.fullmatch(name)) else ""
    note = clipped(article.description or _first_sentence(article), MAX_NOTE)
    path = urls.path_with_route(article.url).partition("?")[0]
    return urls.host_of(article.url), path, article.url, name, site_name, note


def _first_sentence(article: Article) -> str:
    for part in article.parts:
        for block in part.blocks:
            if block.text[0].isalpha() and (
                sentence := re.match(r".{20,}?(?:[.!?](?= |$)|。)", plain(block.text[:2000]))
            ):
                return sentence[0]
    return ""


def _one_site(db: sqlite3.Connection) -> Iterator[str]:
    root = _common_folder(*db.execute("SELECT min(path), max(path) FROM pages").fetchone())
    host, title, note = db.execute(
        "SELECT host, iif(path IN (:root, :root || 'index.html'), title, ''), note FROM pages "
        "ORDER BY path NOT IN (:root, :root || 'index.html'), url LIMIT 1",
        {"root": root},
    ).fetchone()
    # What most pages say is about the site: it is said once, at the top.
    site_name, summary = _of_most_pages(db, "site_name"), _of_most_pages(db, "note")
    db.execute("UPDATE pages SET note = '' WHERE note = ?", (summary,))
    db.execute(
        "UPDATE pages SET title = substr(title, 1, length(title) - length(site_name)) "
        "WHERE site_name = ?",
        (site_name,),
    )
    yield f"# {_text(site_name[3:] or title or host)}\n"
    if summary := summary or (title and note):
        yield f"\n> {_text(summary)}\n"
    db.create_function(
        "folder", 1, lambda path: "".join(re.findall("^[^/]*(?=/)", path[len(root) :]))
    )
    yield from _lists(db, "folder(path)")


def _common_folder(first: str, last: str) -> str:
    pairs = zip(first.split("/")[:-1], last.split("/")[:-1], strict=False)
    return "".join(name + "/" for name, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _of_most_pages(db: sqlite3.Connection, column: str) -> str:
    found = db.execute(
        f"SELECT {column} FROM pages GROUP BY 1 "
        "HAVING count(*) >= ? AND 2 * count(*) > (SELECT count(*) FROM pages)",
        (MIN_PAGES,),
    ).fetchone()
    return found[0] if found else ""


def _lists(db: sqlite3.Connection, group: str) -> Iterator[str]:
    last = None
    for name, url, title, note in db.execute(
        f"SELECT {group}, url, title, note FROM pages ORDER BY 1, 2"
    ):
        if name != last:
            yield f"\n## {_text(unquote(name)) or 'Pages'}\n\n"
        last = name
        link = re.sub(r"[()\\]", lambda found: quote(found[0]), url)
        yield f"- [{_text(title)}]({link}){': ' + _text(note) if note else ''}\n"


def _text(text: str) -> str:
    """A site's text as one line of Markdown that means only itself."""
    return _MARKUP.sub(r"\\\g<0>", plain_cell(" ".join(text.split())))
