"""The pattern that each of a host's unread URLs belongs to."""

from collections.abc import Sequence
from typing import NamedTuple

from acrawl.base import urls
from acrawl.frontier.learning import patterns
from acrawl.frontier.learning.evidence import PatternRecord
from acrawl.frontier.learning.patterns import Classifier, Pattern

#: Past so many patterns, a host's new ones are lumped together by their kind.
MAX_PATTERNS = 1000
#: A host is an application while it has a link with parameters or an id for every so many pages,
#: and at least so many. All its pages are then compared in full.
PAGES_PER_VARYING_URL, FEWEST_VARYING_URLS, MOST_VARYING_URLS = 50, 4, 1000
#: A host's first so many pages are all given their pattern.
EARLY_PAGES = 256


class Place(NamedTuple):
    record: PatternRecord
    #: How many pages in a row with nothing new led to the URL.
    distance: int = 0


class Places:
    def __init__(self, classifier: Classifier) -> None:
        #: How many lines the host has got.
        self.lines = 0
        self._classifier = classifier
        self._records: dict[Pattern, PatternRecord] = {}
        #: A URL near content and without parameters is added only once its turn comes.
        self._unread: dict[str, Place] = {}
        self._varying_urls: set[str] = set()

    @property
    def is_application(self) -> bool:
        needed = FEWEST_VARYING_URLS + self.lines // PAGES_PER_VARYING_URL
        return len(self._varying_urls) >= min(needed, MOST_VARYING_URLS)

    def is_routine(self, url: str) -> bool:
        """Whether this is a plain page of a large static site, which is read in its turn."""
        return self.lines > EARLY_PAGES and url not in self._unread and not self.is_application

    def count_varying(self, page: str, links: Sequence[str]) -> None:
        """Count a page's links to its own host that have parameters or an id."""
        if len(self._varying_urls) < MOST_VARYING_URLS:
            own = urls.origin_of(page) + "/"
            self._varying_urls.update(
                url for url in links if url.startswith(own) and patterns.may_vary(url)
            )

    def add(self, url: str, distance: int, parent: str, parent_place: Place) -> None:
        """Place a new URL, of which `parent` has the first link."""
        if patterns.may_vary(url):
            self.count_varying(parent, [url])
            kind = parent_place.record.pattern.kind
            pattern = self._classifier.pattern(url, distance, parent, kind)
        else:
            pattern = self._page_pattern(url, distance)
        self._unread[url] = self._new_place(pattern, distance)

    def of(self, url: str) -> Place:
        """A URL's place. One that was never added is taken to be a page near content."""
        place = self._unread.get(url)
        if place is None:
            place = self._unread[url] = self._new_place(self._page_pattern(url, 0), 0)
        return place

    def get(self, url: str) -> Place | None:
        return self._unread.get(url)

    def pop(self, url: str) -> Place | None:
        return self._unread.pop(url, None)

    def _page_pattern(self, url: str, distance: int) -> Pattern:
        classifier = self._classifier
        special = self.is_application and (
            classifier.pager_pattern(url, distance) or classifier.twin_pattern(url)
        )
        return special or classifier.page_pattern(url, distance)

    def _new_place(self, pattern: Pattern, distance: int) -> Place:
        if pattern not in self._records:
            if len(self._records) >= MAX_PATTERNS:
                pattern = pattern._replace(text="*")
            self._records.setdefault(pattern, PatternRecord(pattern))
        self._records[pattern].known += 1
        return Place(self._records[pattern], distance)
