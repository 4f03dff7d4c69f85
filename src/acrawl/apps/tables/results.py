"""Fetching a table's URLs, and keeping what came on disk until each row asks for it."""

import re
import tempfile
from collections.abc import AsyncIterable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from acrawl.apps.tables.columns import Columns, Values
from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.errors import OptionError, OutputError
from acrawl.base.page import Page
from acrawl.inputs.delimited import is_address

_SECOND_URL = re.compile(r"[^\s.:]*[.:]\S+\s.*?(?<=\s)(?:https?://|www\.)", re.I | re.S)


def table_config(config: Config, meta: bool) -> Config:
    """The options of the crawl that reads a table."""
    for name in ("output", "since", "check_links", "check_assets", "max_depth"):
        if getattr(config, name):
            raise OptionError(name, "does not apply to a table, whose URLs alone are read")
    omit = [*config.omit, *([] if meta else ["meta"])]
    return config.replace(max_depth=0, omit=omit).with_documents()


def seeds_of(cells: Iterable[str]) -> Iterator[str]:
    """The cells that are worth a request."""
    return (text for text in cells if _url_of(text))


def _url_of(text: str, routes: bool = False) -> str | None:
    if _SECOND_URL.match(text):  # the two would parse as one, with a long path
        return None
    # `n/a`, `TBD` and `ann@example.com` would all parse as hosts.
    url = None if urls.is_bare(text) and not is_address(text) else urls.seed_url(text, routes)
    return url and urls.without_login(url)


class Results:
    """The new cells of every URL. Only their places in a temporary file are held in memory."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.finished = False
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._end = 0
        self._by_url: dict[str, int] = {}
        self._by_final_url: dict[str, int] = {}
        self._duplicates: dict[str, str] = {}
        self._reseeded: dict[str, str] = {}

    async def collect(self, pages: AsyncIterable[Page]) -> None:
        async for page in pages:
            self._add(page)
        self.finished = True

    def cells(self, text: str) -> list[Any]:
        """The new cells of a row whose URL column holds this."""
        values = self._values(text)
        return [values.get(key) for key in self.columns.keys]

    def reason(self, text: str) -> str | None:
        """In one word, why such a row is left empty; None if it is filled."""
        error: str | None = self._values(text)["error"]
        return error and error.partition(":")[0]

    def close(self) -> None:
        # Closing flushes, which fails again if the disk was full.
        with suppress(OSError):
            self._file.close()

    def _add(self, page: Page) -> None:
        place = self._store(self.columns.values(page))
        # A bare host's `url` is the spelling that answered; `seed` is the one that was asked for.
        url = page.seed or page.url
        self._by_url[url] = place
        if page.skipped == "duplicate":
            self._duplicates[url] = page.final_url
        elif page.redirect_to:
            if self.columns.config.reseed and page.skipped == "offsite_redirect":
                self._reseeded[url] = page.redirect_to
        elif page.ok or page.final_url not in self._by_final_url:
            self._by_final_url[page.final_url] = place

    def _store(self, values: Values) -> int:
        place, line = self._end, msgspec.json.encode(values) + b"\n"
        try:
            self._file.write(line)
            self._file.flush()
        except OSError as error:
            raise OutputError(f"Cannot write in {tempfile.gettempdir()}: {error}.") from error
        self._end += len(line)
        return place

    def _values(self, text: str) -> Values:
        if not text:
            return {"error": "invalid_url: This row has no URL."}
        if (url := _url_of(text, self.columns.config.renders)) is None:
            if _SECOND_URL.match(text):
                return {"error": "invalid_url: This cell has several URLs. Give each its own row."}
            return {"error": "invalid_url: This is not an http(s) URL or a domain."}
        if (target := self._reseeded.get(url, "")) in self._by_url:
            url = target
        if (place := self._by_url.get(url)) is None:
            return {"error": self._why_unread()}
        self._file.seek(self._by_final_url.get(self._duplicates.get(url, ""), place))
        return msgspec.json.decode(self._file.readline(), type=Values)

    def _why_unread(self) -> str:
        if self.finished:
            return "max_pages: The page limit was reached before this URL was read."
        return "interrupted: The run stopped before this URL was read."
