"""Learning from one host's lines: which to examine, and which patterns they count for.

All of it follows from the lines and their order, so a resumed crawl learns the same from its file.
"""

from collections.abc import Container, Sequence

from acrawl.base.page import FetchInfo
from acrawl.frontier.learning import patterns
from acrawl.frontier.learning.backlog import Backlog
from acrawl.frontier.learning.evidence import Finding, PatternRecord, judge
from acrawl.frontier.learning.examiner import Examiner
from acrawl.frontier.learning.memory import Facts, Memory
from acrawl.frontier.learning.novelty import ENOUGH_WORDS, PLENTY_OF_WORDS
from acrawl.frontier.learning.patterns import Classifier
from acrawl.frontier.learning.places import EARLY_PAGES, Place, Places

#: Of a host that is no application, one page in so many is examined, by so many characters.
SPOT_CHECK, SPOT_CHECK_SIZE = 32, 2000
#: The most characters of a page that are compared.
MAX_TEXT = 200_000
#: A page's last so many links count towards its host being an application.
COUNTED_LINKS = 100


class HostLearner:
    def __init__(self, host: str, memory: Memory, seen: Container[str], reorders: bool) -> None:
        self._classifier = Classifier(memory, host, seen)
        self._places = Places(self._classifier)
        self.backlog = Backlog(self._places, reorders)
        self._examiner = Examiner(memory, host)
        #: Which pattern has listed which page with content.
        self._listed = Facts(memory, host, "listed")
        #: The pages without content that first linked to a URL, each with its own parent.
        self._lists: dict[str, tuple[PatternRecord, str | None]] = {}

    def note(self, info: FetchInfo, line: bytes, links: Sequence[str], new: Sequence[str]) -> None:
        """Take in a line with its `links`, of which the `new` ones are on this host and queued."""
        self._places.lines += 1
        if not new and self._places.lines % SPOT_CHECK and self._places.is_routine(info.url):
            return  # no trap starts at a page that leads nowhere new
        place, distance = self._places.of(info.url), 0
        self.backlog.forget(info.url)
        if self._is_worth_a_look(info, place, new):
            if not self._has_content(info, line, links, place) and info.source != "seed":
                distance = place.distance + 1
                if new:
                    self._lists[info.url] = (place.record, info.parent)
            self._places.count_varying(info.url, links[-COUNTED_LINKS:])
            self._exempt_next_pages(info, place.record, links, new)
        for url in new:
            if distance or patterns.may_vary(url):
                self._places.add(
                    url, 0 if url in self.backlog.exempt else distance, info.url, place
                )

    def _is_worth_a_look(self, info: FetchInfo, place: Place, new: Sequence[str]) -> bool:
        """On a static site nearly every page has content, and comparing all would cost speed."""
        record, lines = place.record, self._places.lines
        is_doubted = place.distance or record.reasons or record.pattern.kind != "page"
        if is_doubted or self._places.is_application:
            return True
        is_suspect = record.words < ENOUGH_WORDS or info.url.count("/") > self._classifier.deepest
        is_early = lines < EARLY_PAGES and record.read < 2
        return is_early or lines % SPOT_CHECK == 0 or (is_suspect and len(new) > 0)

    def _has_content(
        self, info: FetchInfo, line: bytes, links: Sequence[str], place: Place
    ) -> bool:
        size = MAX_TEXT if self._places.is_application or place.distance else SPOT_CHECK_SIZE
        finding = self._examiner.examine(info, line, links, place, size)
        return finding is not None and self._judge(info, place.record, finding)

    def _judge(self, info: FetchInfo, record: PatternRecord, finding: Finding) -> bool:
        """Count a page for or against its pattern. True if it has content."""
        verdict = judge(record.pattern, finding)
        record.note(verdict, min(finding.novelty.words, 2 * PLENTY_OF_WORDS))
        self.backlog.note_yield(record.words)
        if verdict.has_content:
            self._classifier.deepest = max(self._classifier.deepest, info.url.count("/"))
            self._examiner.note_content(info)
            self._reward_lists(info.parent, record)
        return verdict.has_content

    def _reward_lists(self, parent: str | None, found: PatternRecord) -> None:
        """Reward the patterns of the pages without content that led to a page of `found`."""
        leads = set()
        while parent in self._lists:
            lead, parent = self._lists.pop(parent)
            leads.add(lead)
        for lead in leads - {found}:
            lead.note_lead()

    def _exempt_next_pages(
        self, info: FetchInfo, record: PatternRecord, links: Sequence[str], new: Sequence[str]
    ) -> None:
        """A pager is walked for as long as it lists pages that its pattern has not yet listed."""
        if next_pages := patterns.next_pages(info.final_url, new):
            good = [url for url in links if url in self._examiner.good_urls]
            if self._listed.new_among(f"{record.pattern} {url}" for url in good):
                self.backlog.exempt.update(dict.fromkeys(next_pages))
