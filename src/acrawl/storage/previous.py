"""The previous crawl: what it held, what to ask conditionally, and what is still to be found out.

Content belongs to a *place*, the URL that gave it. Each old place ends the night with a new
answer, with proof that it is gone, or with its old content carried forward.
"""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec

from acrawl.base import lines, urls
from acrawl.base.config import Config
from acrawl.base.files import temporary_folder_errors
from acrawl.base.page import FetchInfo, Page, Record, Source, blank_record
from acrawl.base.stats import Stats
from acrawl.base.wording import clipped, counted
from acrawl.content.sniffing import DOCUMENT_TYPES
from acrawl.net.messages import PageRequest, Request
from acrawl.storage.evidence import (
    GONE,
    gone_urls,
    has_failed,
    is_carried,
    is_temporary,
    owner_of,
    place_of,
)
from acrawl.storage.records import load
from acrawl.storage.settings import made_by

_UNFOLLOWED = ("redirect", "offsite_redirect", "excluded")


class OldUrl(NamedTuple):
    url: str
    source: Source
    depth: int
    parent: str | None


class _Copy(NamedTuple):
    """Where a page's old record lies in the spool."""

    offset: int
    length: int
    etag: str | None
    last_modified: str | None
    #: It is what this crawl would make of the same response, so a 304 would be enough.
    suffices: bool


class PreviousCrawl:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.made_by = made_by(config)
        self._keys = lines.content_keys(config.keys)
        # The old crawl may be compressed or a pipe, and records are needed in no fixed order.
        with temporary_folder_errors():
            self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._copies: dict[str, _Copy] = {}
        self._places: defaultdict[str, list[str]] = defaultdict(list)
        #: Each old URL to where it led; None if it has only ever failed.
        self.destinations: dict[str, str | None] = {}
        #: Each seed's host to the other hosts that were crawled from it.
        self._neighbours: defaultdict[str, set[str]] = defaultdict(set)
        #: For each host: its old lines' URLs, and then the places that only redirects led to.
        self._urls: defaultdict[str, list[OldUrl]] = defaultdict(list)
        self._targets: defaultdict[str, list[OldUrl]] = defaultdict(list)
        #: The places that no line of this crawl has accounted for.
        self._unseen: set[str] = set()
        #: For each place, the old URLs that it stands or falls with and that have no line yet.
        self._owners: defaultdict[str, set[str]] = defaultdict(set)
        #: The URLs whose own line in this crawl is no answer.
        self.failed: set[str] = set()
        #: How many pages were sent to each URL, less its query, for the time being.
        self._landings: Counter[str] = Counter()
        #: For each host, those of them that looked like pages.
        self._diversions: defaultdict[str, list[OldUrl]] = defaultdict(list)
        #: This crawl's lines, as `page`, `stand_in` or `other`, and the first stand-in among them.
        self._outcomes: Counter[str] = Counter()
        self._first_stand_in: FetchInfo | None = None

    # The old crawl

    def read(self) -> Iterator[None]:
        """Read the old crawl, a line for each step."""
        assert self._config.since is not None
        wanted = set(self._keys) - {"change", "page_count", "saved_as"}
        gone: set[str] = set()
        with temporary_folder_errors():
            for page in load(self._config.since):
                if (
                    page.error != "invalid_url"
                    and urls.normalize(page.url, routes=True) == page.url
                ):
                    self._add(page, wanted)
                    gone.update(gone_urls(page) if page.change != "unknown" else ())
                yield
            self._spool.flush()
        for url in gone & self._copies.keys():
            del self._copies[url]
        self._unseen -= gone

    def _add(self, page: Page, wanted: set[str]) -> None:
        place, has_copy = place_of(page), is_carried(page, page.change)
        is_answer = not page.error and page.skipped not in ("robots", "stand_in")
        self.destinations[page.url] = place if has_copy or page.redirect_to or is_answer else None
        is_listed = has_copy or (page.source != "check" and page.status not in GONE)
        if is_listed:
            self._list(page)
            self._owners[place].add(owner_of(page))
        if has_copy and place in self._copies:
            return
        if has_copy or (is_answer and page.skipped in (None, "not_html")):
            # A carried line does not tell how the page was made when it was last read.
            self._keep(place, page, suffices=not has_copy and self._suffices(page, wanted))
            if is_listed:
                self._list_place(place, page)

    def _suffices(self, page: Page, wanted: set[str]) -> bool:
        config = self._config
        # A handler needs the page itself, and may be a new one.
        if page.made_by != self.made_by or page.source == "check" or config.handlers:
            return False
        is_too_large = page.skipped is None and (page.size or 0) > config.max_size
        if page.truncated or is_too_large or page.answer_error:
            return False
        keys = msgspec.json.decode(page.to_json(), type=dict[str, msgspec.Raw]).keys()
        return wanted <= keys and not self._needs_file(page, "page_count" in keys)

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
        self._urls[host].append(_old_url(page.url, page))
        if (seed := urls.normalize(page.seed or "")) and (home := urls.host_of(seed)) != host:
            self._neighbours[home].add(host)
            self._urls.setdefault(home, [])

    def _list_place(self, place: str, page: Page) -> None:
        self._unseen.add(place)
        self._places[urls.host_of(place)].append(place)
        if place != page.url:
            self.destinations.setdefault(place, place)
            self._targets[urls.host_of(page.url)].append(_old_url(place, page))

    def _keep(self, url: str, page: Page, suffices: bool) -> None:
        line, offset = page.to_json(), self._spool.tell()
        self._copies[url] = _Copy(offset, len(line), page.etag, page.last_modified, suffices)
        self._spool.write(line)

    def close(self) -> None:
        with suppress(OSError):  # on a full disk it fails again to write what it holds
            self._spool.close()

    def has_copy(self, url: str | None) -> bool:
        return url in self._copies

    def copy(self, url: str | None) -> Record | None:
        """The old record of what was at a place."""
        if url is None or (copy := self._copies.get(url)) is None:
            return None
        self._spool.seek(copy.offset)
        return msgspec.json.decode(self._spool.read(copy.length), type=Record)

    def sample(self, host: str, size: int) -> list[Record]:
        """Up to `size` old records from all over a host."""
        places = self._places[host]
        return list(filter(None, map(self.copy, places[:: len(places) // size + 1])))

    def nearest(self, url: str) -> list[str]:
        """The other places on a URL's host, those in its own folder first."""
        folder = url.rstrip("/").rpartition("/")[0] + "/"
        others = (other for other in self._places[urls.host_of(url)] if other != url)
        return sorted(others, key=lambda other: not other.startswith(folder))

    def make_conditional(self, request: Request) -> None:
        """Ask for a page only if it has changed, where its old record would do."""
        if not isinstance(request, PageRequest):
            return
        copy, request.headers = self._copies.get(request.target), None
        if copy and copy.suffices and request.provenance.source != "check":
            headers = {"If-None-Match": copy.etag, "If-Modified-Since": copy.last_modified}
            request.headers = {
                name: text for name, text in headers.items() if text and text.isprintable()
            }

    def carry(self, info: FetchInfo, record: Record, old: Record | None) -> None:
        """Give a line the old content in place of its own."""
        keys = [key for key in self._keys if key != "timing"]  # that is of this run's request
        record.update(blank_record(tuple(key for key in keys if key != "headers")))
        info.size = None
        if old:
            record.update({key: old[key] for key in keys if key in old})
            info.content_type, info.size = old["content_type"], old["size"] or 0
            info.etag, info.last_modified = old["etag"], old["last_modified"]
            info.truncated = old["truncated"]

    # This crawl

    def note(self, info: FetchInfo) -> None:
        """Take in a line of this crawl, new or restored."""
        self._unseen.difference_update([info.url, *gone_urls(info)])
        place, is_stand_in = place_of(info), info.skipped == "stand_in"
        is_as_before = place == self.destinations.get(info.url)
        if info.is_answer or (is_as_before and info.skipped not in _UNFOLLOWED):
            self._unseen.discard(place)
        self._end_loan(info)
        if info.is_answer and (is_stand_in or has_failed(info)):
            self.failed.add(info.final_url)
        self._outcomes["stand_in" if is_stand_in else "page" if info.ok else "other"] += 1
        if is_stand_in:
            self._note_stand_in(info)

    def _end_loan(self, info: FetchInfo) -> None:
        """A place that only temporary redirects led to is of no more interest once none does."""
        place = self.destinations.get(info.url)
        if place and info.url in (owners := self._owners[place]):
            owners.remove(info.url)
            if not owners and not is_temporary(info, info.url):
                self._unseen.discard(place)

    def _note_stand_in(self, info: FetchInfo) -> None:
        self._first_stand_in = self._first_stand_in or info
        if info.redirects and info.final_url != info.redirects[-1]["url"]:
            self._landings[_without_query(info.final_url)] += 1

    def add_diversion(self, info: FetchInfo) -> None:
        """Have the end of a temporary redirect crawled later, unless more pages end there."""
        self._diversions[urls.host_of(info.url)].append(_old_url(info.final_url, info))

    @property
    def has_stand_ins(self) -> bool:
        return self._first_stand_in is not None

    def is_landing(self, url: str) -> bool:
        """Whether a page has been sent to this URL for the time being."""
        return _without_query(url) in self._landings

    def has_urls(self, host: str) -> bool:
        return host in self._urls or host in self._targets or host in self._diversions

    def take_neighbours(self, host: str) -> list[str]:
        """The other hosts that were crawled from this one's seeds, and still have old URLs."""
        return sorted(filter(self.has_urls, self._neighbours.pop(host, ())))

    def take_urls(self, host: str) -> list[OldUrl]:
        """The host's next URLs to visit, shallowest first. Ask again once they are done."""
        if host in self._urls:
            found = self._urls.pop(host)
        elif host in self._targets:
            found = [old for old in self._targets.pop(host) if old.url in self._unseen]
        else:
            found = [old for old in self._diversions.pop(host) if self._is_own_target(old.url)]
        return sorted(found, key=lambda old: old.depth)

    def _is_own_target(self, url: str) -> bool:
        """Where one page alone was sent, as `/` is to `/en/`, is a page and no stand-in."""
        return self._landings[_without_query(url)] == 1 and self._outcomes.total() > 1

    def unreached(self, is_wanted: Callable[[str, str], bool]) -> Iterator[bytes]:
        """A line for each old page that the ended crawl has no news of, with its old content."""
        for place in sorted(self._unseen):
            old = self.copy(place)
            if old and is_wanted(place, old["seed"]):
                yield self._unreached_line(place, old)

    def _unreached_line(self, place: str, old: Record) -> bytes:
        owners = self._owners[place]
        url = min(owners) if owners and place not in owners else place
        info = FetchInfo(url, url, skipped="not_reached", max_depth=self._config.max_depth)
        info.redirect_to = None if url == place else place
        info.detail = "This run did not reach it. The content is from an earlier crawl."
        info.seed, info.depth, info.parent = old["seed"], old["depth"], old["parent"]
        info.source, info.fetched_at = old["source"], old["fetched_at"]
        record = blank_record(self._keys)
        self.carry(info, record, old)
        return lines.join(info, lines.encode(record | {"change": "unknown"}))

    def report(self, stats: Stats) -> None:
        """Say what stood in for pages. The crawl has failed if that is most of what it got."""
        if (first := self._first_stand_in) is None:
            return
        count = self._outcomes["stand_in"]
        message = (
            f"Something else came in place of {counted(count, 'page')}; the old content is kept. "
            + clipped(f"{first.url}: {first.detail}", 400)
        )
        if count > self._outcomes["page"] and not stats.stopped:
            stats.stopped = (
                f"The recrawl failed. {message}\nOnce the site is back, run it again with "
                "--resume --retry-failed. If it has changed for good, crawl it without --since."
            )
        else:
            stats.warn(message)


def _old_url(url: str, info: FetchInfo) -> OldUrl:
    source: Source = "sitemap" if info.source == "sitemap" else "link"
    return OldUrl(url, source, info.depth or 1, info.parent)


def _without_query(url: str) -> str:
    return url.partition("?")[0]
