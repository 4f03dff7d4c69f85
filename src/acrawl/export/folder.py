"""A folder of Markdown files that mirrors the site."""

import hashlib
import json
import re
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from urllib.parse import unquote

from acrawl.base import urls
from acrawl.base.cells import plain_cell
from acrawl.base.errors import InputError, OutputError
from acrawl.base.names import MAX_PATH, clip_bytes, safe_name
from acrawl.content.outline import markdown_of
from acrawl.export.corpus import Article
from acrawl.export.spool import spool

#: Lists the files written, so that the next export removes those and nothing else.
MANIFEST = ".acrawl-export"

_FRONT_MATTER = ("url", "title", "description", "lang", "author", "published")
_PAGE_SUFFIX = re.compile(r"\.(?:[sx]?html?|php|aspx?|jsp|md)$", re.IGNORECASE)


def check_folder(folder: Path, overwrite: bool) -> None:
    """Refuse, before the work starts, a folder that holds something or cannot be made."""
    if not folder.parent.is_dir():
        raise InputError(f"Cannot write {folder}: there is no folder {folder.parent}.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder.")
    if not overwrite and any(folder.glob("*")):
        raise InputError(f"{folder} is not empty. Replace the export in it with --overwrite.")


def write_folder(articles: Iterable[Article], folder: Path) -> None:
    try:
        folder.mkdir(exist_ok=True)
        _remove_last_export(folder)
        with (
            spool("CREATE TABLE taken (name PRIMARY KEY) WITHOUT ROWID") as db,
            (folder / MANIFEST).open("w", encoding="utf-8") as manifest,
        ):
            for article in articles:
                name = next(name for name in _names(article.url) if _take(name, db))
                print(name, file=manifest, flush=True)
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(_file(article).encode())
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(f"Cannot write {error.filename or folder}: {error.strerror}.") from error


def _remove_last_export(folder: Path) -> None:
    root = folder.resolve()
    with suppress(FileNotFoundError), (root / MANIFEST).open(encoding="utf-8") as names:
        for name in names:
            file = root / name.rstrip("\n")
            if file.suffix == ".md" and file.parent.resolve().is_relative_to(root):
                file.unlink(missing_ok=True)
                with suppress(OSError):  # the first folder that is not empty ends it
                    for parent in file.relative_to(root).parents[:-1]:
                        (root / parent).rmdir()


def _file(article: Article) -> str:
    # A JSON string on one line, without control characters, is a YAML string.
    facts = "".join(
        f"{key}: {json.dumps(plain_cell(' '.join(value.split())), ensure_ascii=False)}\n"
        for key in _FRONT_MATTER
        if (value := getattr(article, key))
    )
    return f"---\n{facts}---\n\n{markdown_of(article.parts)}\n"


def _take(name: str, db: sqlite3.Connection) -> bool:
    """Claim a name, as a file system that ignores case would see it."""
    folded = unicodedata.normalize("NFD", name.upper().casefold())
    return db.execute("INSERT OR IGNORE INTO taken VALUES (?)", (folded,)).rowcount > 0


def _names(url: str) -> Iterator[str]:
    """Relative paths for a page, best first."""
    path, _, query = urls.path_with_route(url).partition("?")
    *folders, name = map(unquote, path.split("/"))
    # No folder ends in .md, so none has the name of a file.
    folders = [
        re.sub(r"(?i)\.(md)$", r"_\1", safe_name(f)) for f in (urls.host_of(url), *folders) if f
    ]
    name = _PAGE_SUFFIX.sub("", name) or "index"
    name = safe_name(f"{name}_{unquote(query)}" if query else name)
    stem = clip_bytes("/".join(folders), MAX_PATH - len(name.encode())).rstrip("/.")
    if stem != "/".join(folders):
        stem += "_"  # what is left of the last folder may be any name
    yield f"{stem}/{name}.md"
    for attempt in count():
        yield f"{stem}/{name}-{hashlib.sha256(f'{attempt}{url}'.encode()).hexdigest()[:8]}.md"
