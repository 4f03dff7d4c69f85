"""The previous crawl: what to revisit, what to ask conditionally, and what has changed."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from acrawl.base import lines, urls
from acrawl.base.config import Config
from acrawl.base.page import STAGE_KEYS, Change, FetchInfo, Page, Record, Source
from acrawl.content.sniffing import DOCUMENT_TYPES
from acrawl.net.messages import PageRequest, Request
from acrawl.storage.records import load

#: These differ between two fetches of the same page, or are not the page's own.
_UNCOMPARED = frozenset(("headers", "html", "design", "meta", "needs_js")).union(
    *STAGE_KEYS.values()
)


class _Copy(NamedTuple):
    """Where a page's old record lies in the spool."""

    offset: int
    length: int
    etag: str | None
    last_modified: str | None
    #: It has every key that this crawl wants, so a 304 would be enough.
    suffices: bool


class PreviousCrawl:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._keys = lines.content_keys(config.keys)
        # The old crawl may be compressed or a pipe, and records are needed in no fixed order.
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._copies: dict[str, _Copy] = {}
        #: Each old URL to where it led; None if it has only ever failed.
        self._destinations: dict[str, str | None] = {}
        #: Each seed's host to the other hosts that were crawled from it.
        self._neighbours: defaultdict[str, set[str]] = defaultdict(set)
        self._urls: defaultdict[str, list[tuple[str, Source, int, str | None]]] = defaultdict(list)

    def read(self) -> Iterator[None]:
        """Read the old crawl, a line for each step."""
        assert self._config.since is not None
        wanted = set(self._keys) - {"change", "page_count", "saved_as"}
        for page in load(self._config.since):
            if page.error != "invalid_url" and urls.normalize(page.url) == page.url:
                self._add(page, wanted)
            yield

    def _add(self, page: Page, wanted: set[str]) -> None:
        led_to = page.redirect_to or page.final_url
        has_failed = bool(page.error) or page.skipped == "robots"
        is_carried = has_failed and page.change == "unknown" and page.size is not None
        is_placed = is_carried or page.redirect_to or not has_failed
        self._destinations[page.url] = led_to if is_placed else None
        if page.source != "check" and page.status not in (404, 410):
            self._list(page)
        if not has_failed and page.skipped in (None, "not_html"):
            keys = msgspec.json.decode(page.to_json(), type=dict[str, msgspec.Raw]).keys()
            is_whole = wanted <= keys and not page.truncated and page.source != "check"
            is_whole = is_whole and not self._needs_file(page, "page_count" in keys)
            # A handler needs the page itself, and may be a new one.
            self._keep(led_to, page, is_whole and not self._config.handlers)
        elif is_carried and led_to not in self._copies:
            # Its line does not tell which parts the page had when it was last read.
            self._keep(led_to, page, suffices=False)

    def _needs_file(self, page: Page, read_documents: bool) -> bool:
        """Whether this crawl may read or save a file that the old one did not."""
        config = self._config
        if page.skipped is None and page.content_type not in DOCUMENT_TYPES:
            return False
        if config.reads_documents != read_documents:
            return True
        folder = config.save_files
        return folder is not None and not (page.saved_as and (folder / page.saved_as).is_file())

    def _list(self, page: Page) -> None:
        host = urls.host_of(page.url)
        source: Source = "sitemap" if page.source == "sitemap" else "link"
        self._urls[host].append((page.url, source, page.depth or 1, page.parent))
        if (seed := urls.normalize(page.seed or "")) and (home := urls.host_of(seed)) != host:
            self._neighbours[home].add(host)
            self._urls.setdefault(home, [])

    def _keep(self, url: str, page: Page, suffices: bool) -> None:
        line, offset = page.to_json(), self._spool.tell()
        self._copies[url] = _Copy(offset, len(line), page.etag, page.last_modified, suffices)
        self._spool.write(line)

    def close(self) -> None:
        self._spool.close()

    def has_urls(self, host: str) -> bool:
        return host in self._urls

    def take_neighbours(self, host: str) -> list[str]:
        """The other hosts that were crawled from this one's seeds, and still have old URLs."""
        return sorted(filter(self.has_urls, self._neighbours.pop(host, ())))

    def take_urls(self, host: str) -> list[tuple[str, Source, int, str | None]]:
        """The host's old URLs with their source, depth and parent, shallowest first."""
        return sorted(self._urls.pop(host), key=lambda old: old[2])

    def make_conditional(self, request: Request) -> None:
        """Ask for a page only if it has changed, where its old record would do."""
        if not isinstance(request, PageRequest):
            return
        copy, request.headers = self._copies.get(request.target), None
        if copy and copy.suffices:
            headers = {"If-None-Match": copy.etag, "If-Modified-Since": copy.last_modified}
            request.headers = {
                name: text for name, text in headers.items() if text and text.isprintable()
            }

    def _old(self, url: str) -> Record | None:
        if (copy := self._copies.get(url)) is None:
            return None
        self._spool.seek(copy.offset)
        return msgspec.json.decode(self._spool.read(copy.length), type=Record)

    def compare(self, info: FetchInfo, record: Record) -> None:
        """Set `change`. A 304 or a failure carries the old record forward."""
        led_to, leads_to = self._destinations.get(info.url), info.redirect_to or info.final_url
        has_moved = bool(info.redirects and led_to) and leads_to not in (info.url, led_to)
        is_hidden = info.skipped == "robots" and led_to in self._copies and not has_moved
        is_read = info.skipped in (None, "not_html")
        change: Change
        if info.url not in self._destinations and not (is_read and leads_to in self._copies):
            change = "new"
        elif info.status in (404, 410):
            change = "removed"
        elif info.error or is_hidden or (info.status or 0) >= 400:
            change = "unknown"
            self._carry_through(info, record, leads_to if leads_to in self._copies else led_to)
        else:
            if is_read:
                change = self._compare_answer(info, record, self._old(leads_to))
            else:
                change = "unchanged" if led_to or info.skipped == "robots" else "new"
            if has_moved:
                change = "removed" if led_to == info.url else "changed"
            elif is_read and led_to not in (None, leads_to):
                change = "changed"  # a redirect has become a page
        record["change"] = change

    def _carry_through(self, info: FetchInfo, record: Record, place: str | None) -> None:
        """Keep, on a failed line, what was at `place` and that the URL led there."""
        if info.skipped == "duplicate":
            return
        self._carry(info, record, self._old(place) if place else None)
        if place and place != (info.redirect_to or info.final_url):
            info.redirect_to = place

    def _compare_answer(self, info: FetchInfo, record: Record, old: Record | None) -> Change:
        if old is None or (old["source"] == "check" and info.source != "check"):
            return "new"
        if info.status == 304:
            self._carry(info, record, old)
            info.status = 200 if old["error"] or old["skipped"] == "robots" else old["status"]
            if not old["error"] and old["skipped"] != "robots":
                info.skipped, info.detail = old["skipped"], old["detail"]
            return "unchanged"
        return "unchanged" if _is_same(info, record, old) else "changed"

    def _carry(self, info: FetchInfo, record: Record, old: Record | None) -> None:
        info.size = None
        if old:
            record.update({key: old[key] for key in self._keys if key in old})
            info.content_type, info.size = old["content_type"], old["size"] or 0
            info.etag, info.last_modified = old["etag"], old["last_modified"]
            info.truncated = old["truncated"]


def _is_same(info: FetchInfo, record: Record, old: Record) -> bool:
    shared = (record.keys() & old.keys()) - _UNCOMPARED
    if old.get("change") == "unknown":  # a part that it never had was carried as empty
        shared = {key for key in shared if old[key]}
    if any(record[key] != old[key] for key in shared):
        return False
    if info.skipped is None and not shared.isdisjoint(("text", "content", "markdown", "sections")):
        return True
    # With no text to compare, what the server says about the body has to do.
    is_alike = (info.size or 0) == (old["size"] or 0) and info.etag == old["etag"]
    return bool(is_alike and info.last_modified == old["last_modified"])
