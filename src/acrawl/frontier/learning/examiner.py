"""Reading a page's line for what it adds to the pages that its host has already given."""

from collections.abc import Sequence

import msgspec

from acrawl.base import urls
from acrawl.base.page import FetchInfo
from acrawl.content.media_types import reader_of
from acrawl.frontier.learning import patterns
from acrawl.frontier.learning.evidence import Finding
from acrawl.frontier.learning.memory import Facts, Memory
from acrawl.frontier.learning.novelty import ENOUGH_WORDS, HostText, Novelty
from acrawl.frontier.learning.places import Place

#: noindex and canonical are believed once so many pages with content have had neither.
PLAIN_PAGES = 3


class _Content(msgspec.Struct):
    title: str | None = None
    text: str | None = None
    content: str | None = None
    markdown: str | None = None
    noindex: bool = False
    canonical: str | None = None
    items: tuple[msgspec.Raw, ...] = ()


_decode = msgspec.json.Decoder(_Content, strict=False).decode


class Examiner:
    def __init__(self, memory: Memory, host: str) -> None:
        #: The URLs of the pages with content.
        self.good_urls = Facts(memory, host, "urls")
        #: The names in those URLs, by which an edit form or a history says what it is about.
        self._subjects = Facts(memory, host, "subjects")
        self._items = Facts(memory, host, "items")
        self._text = HostText(memory, host)
        self._plain_pages = 0

    def note_content(self, info: FetchInfo) -> None:
        """Remember a page that was judged to have content."""
        self.good_urls.add(info.url)
        for name in patterns.names_in(info.final_url):
            self._subjects.add(name)

    def examine(
        self, info: FetchInfo, line: bytes, links: Sequence[str], place: Place, size: int
    ) -> Finding | None:
        """Compare up to `size` characters. None for a line that tells nothing, as a timeout's."""
        if info.skipped == "duplicate" or info.status in (404, 410):
            return Finding(Novelty(is_copy=True), distance=place.distance)
        if info.ok:
            return self._examine_page(info, _decode(line), links, place, size)
        is_download = info.skipped == "not_html"
        is_export = is_download and place.record.pattern.kind in ("view", "version")
        return Finding(Novelty(), distance=place.distance) if is_export else None

    def _examine_page(
        self, info: FetchInfo, page: _Content, links: Sequence[str], place: Place, size: int
    ) -> Finding:
        text = f"{page.title}\n{page.text or page.content or page.markdown or ''}"
        is_marked = page.noindex or _names_other_url(page.canonical, info.final_url)
        is_disowned = is_marked and self._plain_pages >= PLAIN_PAGES
        middle = text[max(0, len(text) - size) // 2 :][:size]
        kind, is_raw = place.record.pattern.kind, reader_of(info.content_type) == "text"
        is_view = is_raw or is_disowned or patterns.has_commit_id(info.url)
        is_page = kind in ("page", "twin", "item") and not is_view
        novelty = self._text.compare(middle, [info.url, *links], is_page)
        if sum(self._items.add(bytes(item)) for item in page.items):  # what `--fields` is after
            return Finding(Novelty(True, max(novelty.words, ENOUGH_WORDS), 1.0))
        self._plain_pages += novelty.has_content and not is_marked
        names_a_page = is_disowned and any(n in self._subjects for n in patterns.names_in(info.url))
        novelty = novelty._replace(is_copy=self._text.is_copy(text))
        is_export = is_raw and info.url.rpartition(".")[0] in self.good_urls
        return Finding(novelty, is_disowned, names_a_page, is_export, place.distance)


def _names_other_url(canonical: str | None, url: str) -> bool:
    """A canonical on another host says nothing about which of this host's pages matter."""
    if not canonical or not canonical.startswith(urls.WEB_SCHEMES):
        return False
    is_same_host = urls.host_of(canonical) == urls.host_of(url)
    return is_same_host and urls.path_of(canonical) != urls.path_of(url)
