"""An earlier crawl: what to revisit, what to ask conditionally, and what has changed."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from acrawl import lines, urls
from acrawl.config import Config
from acrawl.lines import Head
from acrawl.page import Change, Page, Record, Source
from acrawl.records import load

#: These differ between two fetches of the same page, or are not the page's own.
_UNCOMPARED = frozenset(
    ("headers", "html", "design", "meta", "change", "answer", "answer_error", "needs_js")
) | {"kind", "data", "follow", "handler_error"}


class _Copy(NamedTuple):
    """Where a page's old record lies in the spool."""

    offset: int
    length: int
    etag: str | None
    last_modified: str | None
    #: It has every key that this crawl wants, so a 304 would be enough.
    suffices: bool


class Earlier:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._keys = lines.content_keys(config.keys)
        # The old crawl may be compressed or a pipe, and records are needed in no fixed order.
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._copies: dict[str, _Copy] = {}
        #: Each old URL to where it led.
        self._destinations: dict[str, str] = {}
        self._urls: defaultdict[str, list[tuple[str, Source, int, str | None]]] = defaultdict(list)

    def read(self) -> Iterator[None]:
        """Read the old crawl, a line for each step."""
        assert self._config.since is not None
        wanted = set(self._keys) - {"change"}
        for page in load(self._config.since):
            if page.error != "invalid_url" and urls.normalize(page.url) == page.url:
                self._add(page, wanted)
            yield

    def _add(self, page: Page, wanted: set[str]) -> None:
        self._destinations[page.url] = page.redirect_to or page.final_url
        if page.source != "check" and page.status not in (404, 410):
            source: Source = "sitemap" if page.source == "sitemap" else "link"
            self._urls[urls.host_of(page.url)].append(
                (page.url, source, page.depth or 1, page.parent)
            )
        is_carried = page.change == "unknown" and page.size is not None
        if is_carried or (page.error is None and page.skipped in (None, "not_html")):
            line = page.to_json()
            has_keys = wanted <= msgspec.json.decode(line, type=dict[str, msgspec.Raw]).keys()
            # A handler needs the page itself, and may be a new one.
            suffices = has_keys and not page.truncated and not self._config.handlers
            copy = _Copy(self._spool.tell(), len(line), page.etag, page.last_modified, suffices)
            self._copies[page.final_url] = copy
            self._spool.write(line)

    def close(self) -> None:
        self._spool.close()

    def has_urls(self, host: str) -> bool:
        return host in self._urls

    @property
    def hosts(self) -> list[str]:
        return list(self._urls)

    def take_urls(self, host: str) -> list[tuple[str, Source, int, str | None]]:
        """The host's old URLs with their source, depth and parent, shallowest first."""
        return sorted(self._urls.pop(host), key=lambda old: old[2])

    def conditions(self, url: str) -> dict[str, str] | None:
        copy = self._copies.get(url)
        if copy is None or not copy.suffices:
            return None
        headers = {"If-None-Match": copy.etag, "If-Modified-Since": copy.last_modified}
        return {name: value for name, value in headers.items() if value and value.isprintable()}

    def _old(self, url: str) -> Record | None:
        if (copy := self._copies.get(url)) is None:
            return None
        self._spool.seek(copy.offset)
        return msgspec.json.decode(self._spool.read(copy.length), type=Record)

    def compare(self, head: Head, record: Record) -> None:
        """Set `change`. A 304 or a failure carries the old record forward."""
        led_to = self._destinations.get(head.url)
        old = self._old(head.final_url)
        change: Change
        if led_to is None and old is None:
            change = "new"
        elif head.status in (404, 410):
            change = "removed"
        elif head.error or (head.skipped == "robots" and old):
            change = "unknown"
            self._carry(head, record, old or self._old(led_to or head.url))
        else:
            change = self._compare_answer(head, record, old)
            leads_to = head.redirect_to or head.final_url
            if head.redirects and leads_to != head.url and led_to not in (None, leads_to):
                change = "removed" if led_to == head.url else "changed"
        record["change"] = change

    def _compare_answer(self, head: Head, record: Record, old: Record | None) -> Change:
        if head.skipped not in (None, "not_html"):
            return "unchanged"
        if old is None:
            return "new"
        if head.status == 304:
            self._carry(head, record, old)
            head.status = 200 if old["error"] or old["skipped"] == "robots" else old["status"]
            if old["skipped"] == "not_html":
                head.skipped, head.detail = "not_html", old["detail"]
            return "unchanged"
        return "unchanged" if _is_same(head, record, old) else "changed"

    def _carry(self, head: Head, record: Record, old: Record | None) -> None:
        head.size = None
        if old:
            record.update({key: old[key] for key in self._keys if key in old})
            head.content_type, head.size = old["content_type"], old["size"] or 0
            head.etag, head.last_modified = old["etag"], old["last_modified"]


def _is_same(head: Head, record: Record, old: Record) -> bool:
    shared = (record.keys() & old.keys()) - _UNCOMPARED
    if any(record[key] != old[key] for key in shared):
        return False
    if head.skipped is None and not shared.isdisjoint(("text", "content", "markdown", "sections")):
        return True
    # With no text to compare, what the server says about the body has to do.
    is_alike = head.size == old["size"] and head.etag == old["etag"]
    return bool(is_alike and head.last_modified == old["last_modified"])
