"""One host's URLs, held back and released by what their patterns have yielded.

The frontier offers each URL before it is fetched (`holds`), and asks for more when the host's queue
is empty (`release`). What is still held when the host closes is left out.
"""

import itertools
from collections.abc import Iterable, Iterator

from acrawl.base.stats import LeftOutPattern
from acrawl.frontier.learning.evidence import PatternRecord
from acrawl.frontier.learning.places import Place, Places
from acrawl.frontier.queues import Entry

#: A pattern goes after the others if its pages give less than this share of the best one's words.
LOW_YIELD = 0.3
#: The best yield shrinks by this factor with each page, since its pattern may have run out.
FADING = 0.98
#: URLs that are released at a time.
BATCH = 8
_GOLDEN_RATIO = 0.618034


class Backlog:
    def __init__(self, places: Places, reorders: bool) -> None:
        """Unless it `reorders`, it holds back only the URLs of patterns that are spent."""
        #: The URLs that may have to wait but are never left out, as an ordered set.
        self.exempt: dict[str, None] = {}
        self._places = places
        self._reorders = reorders
        #: The patterns that have URLs held back, as an ordered set.
        self._holding: dict[PatternRecord, None] = {}
        #: The URLs that were let through and have no line yet.
        self._pending: set[str] = set()
        self._best_yield = 0.0

    def note_yield(self, words: float) -> None:
        """Take in the new words per page of the pattern that was judged last."""
        self._best_yield = max(words, FADING * self._best_yield)

    @property
    def held(self) -> int:
        """How many URLs are held back."""
        return sum(len(record.held) for record in self._holding)

    def holds(self, entry: Entry) -> bool:
        """Whether this URL waits for better ones. If not, `forget` must follow."""
        url, provenance = entry
        if url in self._pending or provenance is None or provenance.source != "link":
            return False
        if self._places.is_routine(url):
            return False
        place = self._places.of(url)
        if self._should_wait(url, place):
            place.record.held[url] = entry
            self._holding[place.record] = None
            return True
        self._start(url, place.record)
        return False

    def _should_wait(self, url: str, place: Place) -> bool:
        record = place.record
        if record.allowance <= 0:
            return self._reorders or url not in self.exempt
        if not self._reorders:
            return False
        if record.read:
            return record.words < LOW_YIELD * self._best_yield
        # Nothing is known of its pattern yet, so a doubtful one is tried with a single URL.
        return place.distance > 0 or (record.pending > 0 and record.pattern.kind != "page")

    def release(self, is_idle: bool) -> list[Entry]:
        """The best of the URLs that are held back; once the host `is_idle`, samples of the rest."""
        if unspent := [record for record in self._holding if record.allowance > 0]:
            best = max(unspent, key=lambda record: record.words if record.read else 1)
            count = int(min(best.allowance, BATCH if best.read else 1))
            return self._take(best, list(itertools.islice(best.held, count)))
        if exempt := list(itertools.islice(self._held_exempt(), BATCH)):
            return [entry for url in exempt for entry in self.insist(url)]
        records = list(self._holding) if is_idle else []
        return [entry for record in records for entry in self._take(record, _samples(record))]

    @property
    def has_more(self) -> bool:
        is_open = any(record.allowance > 0 or record.samples_left for record in self._holding)
        return is_open or any(self._held_exempt())

    def _held_exempt(self) -> Iterator[str]:
        places = ((url, self._places.get(url)) for url in self.exempt)
        return (url for url, place in places if place and url in place.record.held)

    def insist(self, url: str) -> list[Entry]:
        """Release a URL, if it is held back, whatever its pattern has shown."""
        return self._take(place.record, [url]) if (place := self._places.get(url)) else []

    def forget(self, url: str) -> None:
        """Note that a URL has got its line, or never will."""
        place = self._places.pop(url)
        self.exempt.pop(url, None)
        if place and url in self._pending:
            self._pending.remove(url)
            place.record.pending -= 1

    def held_urls(self) -> Iterator[str]:
        return (url for record in self._holding for url in record.held)

    def left_out(self) -> Iterator[LeftOutPattern]:
        for record in self._holding:
            [(reason, count)] = record.reasons.most_common(1)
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
            self._start(url, record)
        return entries

    def _start(self, url: str, record: PatternRecord) -> None:
        self._pending.add(url)
        record.pending += 1


def _samples(record: PatternRecord) -> list[str]:
    """URLs spread evenly over those that are held, in no period that a site's ids could have."""
    held = list(record.held) if record.samples_left else []
    steps = range(record.samples + 1, record.samples + 1 + min(record.samples_left, BATCH))
    return [held[int(step * _GOLDEN_RATIO % 1 * len(held))] for step in steps]
