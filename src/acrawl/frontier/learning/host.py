"""One host's URLs, held back and released by what their patterns have yielded.

The frontier reports each line (`note`), offers each URL before it is fetched (`holds`), and asks
for more when the host's queue is empty (`release`). All of it follows from the lines and their
order, so a resumed crawl learns the same from its file.
"""

import itertools
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from acrawl.base import urls
from acrawl.base.page import FetchInfo
from acrawl.base.stats import LeftOutPattern
from acrawl.content.media_types import reader_of
from acrawl.frontier.learning import patterns
from acrawl.frontier.learning.evidence import Finding, PatternRecord, Verdict, judge
from acrawl.frontier.learning.memory import Facts, Memory
from acrawl.frontier.learning.novelty import ENOUGH_WORDS, PLENTY_OF_WORDS, HostText, Novelty
from acrawl.frontier.learning.patterns import Classifier, Pattern
from acrawl.frontier.queues import Entry

#: Past so many patterns, a host's new ones are lumped together by their kind.
MAX_PATTERNS = 1000
#: A host is an application while it has a link with parameters or an id for every so many pages,
#: and at least so many. All its pages are then compared in full.
PAGES_PER_VARYING_URL, FEWEST_VARYING_URLS, MOST_VARYING_URLS = 50, 4, 1000
#: Of another host, one page in so many is compared, by so many characters.
SPOT_CHECK, SPOT_CHECK_SIZE = 32, 2000
#: Among a host's first so many pages, the first two of each pattern are compared too.
EARLY_PAGES = 256
MAX_TEXT, COUNTED_LINKS = 200_000, 100
#: noindex and canonical are believed once so many pages with content have had neither.
PLAIN_PAGES = 3
#: A pattern goes after the others if its pages give less than this share of the best one's words.
LOW_YIELD = 0.3
#: URLs that are released at a time.
BATCH = 8
_GOLDEN_RATIO = 0.618034


class _Content(msgspec.Struct):
    title: str | None = None
    text: str | None = None
    content: str | None = None
    markdown: str | None = None
    noindex: bool = False
    canonical: str | None = None
    items: tuple[msgspec.Raw, ...] = ()


_decode = msgspec.json.Decoder(_Content, strict=False).decode


class _Place(NamedTuple):
    record: PatternRecord
    #: Pages with nothing new, in a row, that led to the URL.
    distance: int = 0


class HostLearner:
    def __init__(self, host: str, memory: Memory, seen: Container[str], reorders: bool) -> None:
        """Unless it `reorders`, it holds back only the URLs of patterns that are spent."""
        self._reorders = reorders
        self._classifier = Classifier(memory, host, seen)
        self._text = HostText(memory, host)
        #: The URLs of pages with content, what they are about, and which pattern has listed each.
        self._good_urls = Facts(memory, host, "urls")
        self._subjects = Facts(memory, host, "subjects")
        self._listed = Facts(memory, host, "listed")
        self._items = Facts(memory, host, "items")
        self._records: dict[Pattern, PatternRecord] = {}
        self._holding: dict[PatternRecord, None] = {}
        #: The URLs that are yet to be judged. One near content with no parameters has no entry.
        self._places: dict[str, _Place] = {}
        self._pending: set[str] = set()
        #: The URLs that are fetched whatever their pattern has shown.
        self._exempt: set[str] = set()
        #: The pages without content that first linked to a URL, each with its own parent.
        self._lists: dict[str, tuple[PatternRecord, str | None]] = {}
        self._varying_urls: set[str] = set()
        self._lines = self._plain_pages = 0
        self._most_words = 0.0

    @property
    def held(self) -> int:
        """How many URLs are held back."""
        return sum(len(record.held) for record in self._holding)

    # Choosing URLs

    def holds(self, entry: Entry) -> bool:
        """Whether this URL waits for better ones. If not, `note` or `forget` must follow."""
        url, provenance = entry
        if url in self._pending or provenance is None or provenance.source != "link":
            return False
        place = self._places[url] = self._place(url)
        if url not in self._exempt and self._should_wait(place):
            place.record.held[url] = entry
            self._holding[place.record] = None
            return True
        self._start(url)
        return False

    def _should_wait(self, place: _Place) -> bool:
        record = place.record
        if record.allowance <= 0:
            return True
        if not self._reorders:
            return False
        if record.read:
            return record.words < LOW_YIELD * self._most_words
        return place.distance > 0 or (record.pending > 0 and record.pattern.kind != "page")

    def release(self, is_idle: bool) -> list[Entry]:
        """The best of the URLs that are held back; once the host `is_idle`, samples of the rest."""
        if open_ := [record for record in self._holding if record.allowance > 0]:
            best = max(open_, key=lambda record: record.words if record.read else 1)
            count = int(min(best.allowance, BATCH if best.read else 1))
            return self._take(best, list(itertools.islice(best.held, count)))
        records = list(self._holding) if is_idle else []
        return [entry for record in records for entry in self._take(record, _samples(record))]

    @property
    def has_more(self) -> bool:
        return any(record.allowance > 0 or record.samples_left for record in self._holding)

    def insist(self, url: str) -> list[Entry]:
        """Release a URL, if it is held back, whatever its pattern has shown."""
        return self._take(self._places[url].record, [url]) if url in self._places else []

    def forget(self, url: str) -> None:
        """Note that a URL is not going to be judged."""
        place = self._places.pop(url, None)
        self._exempt.discard(url)
        if place and url in self._pending:
            self._pending.remove(url)
            place.record.pending -= 1

    def held_urls(self) -> Iterator[str]:
        return (url for record in self._holding for url in record.held)

    def left_out(self) -> Iterator[LeftOutPattern]:
        for record in self._holding:
            reason, count = max(record.reasons.items(), key=lambda item: item[1])
            yield LeftOutPattern(
                pattern=record.pattern.text,
                left_out=len(record.held),
                evidence=f"{count:,} of the {record.read:,} that were read {reason}",
                example=next(iter(record.held)),
            )

    def _take(self, record: PatternRecord, urls: Iterable[str]) -> list[Entry]:
        entries = [record.held.pop(url) for url in urls if url in record.held]
        if not record.held:
            self._holding.pop(record, None)
        for url, _ in entries:
            self._start(url)
        return entries

    def _start(self, url: str) -> None:
        self._pending.add(url)
        self._places[url].record.pending += 1

    def _place(self, url: str) -> _Place:
        return self._places.get(url) or self._new_place(self._page_pattern(url, 0), 0)

    def _page_pattern(self, url: str, distance: int) -> Pattern:
        twin = self._is_application and self._classifier.twin_pattern(url)
        return twin or self._classifier.page_pattern(url, distance)

    def _pattern(self, url: str, distance: int, parent: str, place: _Place) -> Pattern:
        if not patterns.may_vary(url):
            return self._page_pattern(url, distance)
        return self._classifier.pattern(url, distance, parent, place.record.pattern.kind)

    def _new_place(self, pattern: Pattern, distance: int) -> _Place:
        if pattern not in self._records:
            if len(self._records) >= MAX_PATTERNS:
                pattern = pattern._replace(text="*")
            self._records.setdefault(pattern, PatternRecord(pattern))
        self._records[pattern].known += 1
        return _Place(self._records[pattern], distance)

    # Learning from pages

    def note(self, info: FetchInfo, line: bytes, links: Sequence[str], new: Sequence[str]) -> None:
        """Take in a line with its `links`, of which the `new` ones are on this host and queued."""
        place, distance = self._place(info.url), 0
        self.forget(info.url)
        self._lines += 1
        if self._is_worth_a_look(info, place, new):
            finding = self._examine(info, line, links, place)
            verdict = judge(place.record.pattern, finding) if finding else Verdict(False)
            if finding:
                self._count(info, place.record, finding, verdict)
            if not verdict.has_content and info.source != "seed":
                distance = place.distance + 1
                if new:
                    self._lists[info.url] = (place.record, info.parent)
            self._count_varying(info.url, links[-COUNTED_LINKS:])
            self._exempt_next_pages(info, place.record, links, new)
        for url in new:
            if distance or patterns.may_vary(url):
                self._count_varying(info.url, [url])
                away = 0 if url in self._exempt else distance
                self._places[url] = self._new_place(self._pattern(url, away, info.url, place), away)

    def _is_worth_a_look(self, info: FetchInfo, place: _Place, new: Sequence[str]) -> bool:
        """On a static site nearly every page has content, and comparing all would cost speed."""
        record = place.record
        if (
            self._is_application
            or place.distance
            or record.reasons
            or record.pattern.kind != "page"
        ):
            return True
        is_suspect = record.words < ENOUGH_WORDS or info.url.count("/") > self._classifier.deepest
        is_early = self._lines < EARLY_PAGES and record.read < 2
        return is_early or self._lines % SPOT_CHECK == 0 or (is_suspect and len(new) > 0)

    @property
    def _is_application(self) -> bool:
        needed = FEWEST_VARYING_URLS + self._lines // PAGES_PER_VARYING_URL
        return len(self._varying_urls) >= min(needed, MOST_VARYING_URLS)

    def _count_varying(self, page: str, links: Sequence[str]) -> None:
        if len(self._varying_urls) < MOST_VARYING_URLS:
            own = urls.origin_of(page) + "/"
            self._varying_urls.update(
                url for url in links if url.startswith(own) and patterns.may_vary(url)
            )

    def _examine(
        self, info: FetchInfo, line: bytes, links: Sequence[str], place: _Place
    ) -> Finding | None:
        """None for a line that says nothing of its pattern, such as a timeout's."""
        if info.skipped == "duplicate" or info.status in (404, 410):
            return Finding(Novelty(is_copy=True), distance=place.distance)
        if not info.ok:
            is_export = info.skipped == "not_html" and place.record.pattern.kind in (
                "view",
                "version",
            )
            return Finding(Novelty(), distance=place.distance) if is_export else None
        page = _decode(line)
        text = f"{page.title}\n{page.text or page.content or page.markdown or ''}"
        is_marked = page.noindex or _names_other_url(page.canonical, info.final_url)
        is_disowned = is_marked and self._plain_pages >= PLAIN_PAGES
        size = MAX_TEXT if self._is_application or place.distance else SPOT_CHECK_SIZE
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
        is_export = is_raw and info.url.rpartition(".")[0] in self._good_urls
        return Finding(novelty, is_disowned, names_a_page, is_export, place.distance)

    def _count(
        self, info: FetchInfo, record: PatternRecord, finding: Finding, verdict: Verdict
    ) -> None:
        record.note(verdict, min(finding.novelty.words, 2 * PLENTY_OF_WORDS))
        self._most_words = max(record.words, 0.98 * self._most_words)
        if not verdict.has_content:
            return
        self._classifier.deepest = max(self._classifier.deepest, info.url.count("/"))
        self._good_urls.add(info.url)
        for name in patterns.names_in(info.final_url):
            self._subjects.add(name)
        parent, leads = info.parent, set()
        while parent in self._lists:  # the lists that led here have paid off
            lead, parent = self._lists.pop(parent)
            leads.add(lead)
        for lead in leads - {record}:
            lead.note_lead()

    def _exempt_next_pages(
        self, info: FetchInfo, record: PatternRecord, links: Sequence[str], new: Sequence[str]
    ) -> None:
        """A pager is walked for as long as it lists pages that its pattern has not yet listed."""
        if next_pages := patterns.next_pages(info.final_url, new):
            good = [url for url in links if url in self._good_urls]
            if self._listed.new_among(f"{record.pattern} {url}" for url in good):
                self._exempt.update(next_pages)


def _names_other_url(canonical: str | None, url: str) -> bool:
    """A canonical on another host says nothing about which of this host's pages matter."""
    if not canonical or not canonical.startswith(urls.WEB_SCHEMES):
        return False
    return urls.host_of(canonical) == urls.host_of(url) and urls.path_of(canonical) != urls.path_of(
        url
    )


def _samples(record: PatternRecord) -> list[str]:
    """URLs spread evenly over those that are held, in no period that a site's ids could have."""
    held = list(record.held) if record.samples_left else []
    steps = range(record.samples + 1, record.samples + 1 + min(record.samples_left, BATCH))
    return [held[int(step * _GOLDEN_RATIO % 1 * len(held))] for step in steps]
