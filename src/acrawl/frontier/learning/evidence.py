"""What the pages of a pattern have shown, and whether more of them are worth a request.

A pattern has a *credit*. A page with content, or one that first linked to such a page, adds to it.
A page without takes some away, the more the surer it is to be only a view of another. With its
credit spent, a pattern is only sampled.
"""

import math
from collections import Counter
from typing import NamedTuple

from acrawl.frontier.learning.novelty import ENOUGH_WORDS, Novelty
from acrawl.frontier.learning.patterns import Pattern
from acrawl.frontier.queues import Entry

#: Credit is counted in pages of the weakest evidence.
FIRST_CREDIT, MOST_CREDIT = 48, 192
#: What a page with content earns, and one with only a new word or two, such as a month's name.
REWARD, SMALL_REWARD = 64, 12
WEAK, FAIR, STRONG = 1, 6, 16
#: The samples of a pattern that is spent on weak evidence. If a tenth of its URLs hold content,
#: they miss it once in a thousand times, and never if those URLs stand together.
WEAK_SAMPLES = 64


class Finding(NamedTuple):
    """What one page was found to be."""

    novelty: Novelty
    #: The site says that it is not to be indexed, or that another URL stands for it.
    is_disowned: bool = False
    #: Its URL names another page, as an edit form's does.
    names_a_page: bool = False
    #: It is JSON or plain text, at a page's URL with an extension added.
    is_export: bool = False
    #: Pages with nothing new, in a row, that led to it.
    distance: int = 0


class Verdict(NamedTuple):
    has_content: bool
    cost: int = 0
    #: Why it counts against its pattern, to follow "12 of them".
    reason: str = ""


def judge(pattern: Pattern, finding: Finding) -> Verdict:
    novelty, kind = finding.novelty, pattern.kind
    if finding.is_disowned and (cost := _cost_of_disowned(pattern, finding)):
        return Verdict(False, cost, "were noindex or named another URL as canonical")
    if kind == "version" and novelty.share < 0.5:
        return Verdict(False, FAIR, "were versions of pages already read")
    # A view's own words are mostly those of its controls, so a few new ones are not enough.
    if (
        novelty.words >= ENOUGH_WORDS
        if kind == "view" or finding.is_export
        else novelty.has_content
    ):
        return Verdict(True)
    if kind == "view" or finding.is_export:
        unsure, sure = (WEAK, FAIR) if pattern.is_far else (FAIR, STRONG)
        return Verdict(
            False, unsure if novelty.words else sure, "only rearranged what was already read"
        )
    if pattern.is_far or kind == "repeat" or (kind == "item" and novelty.is_copy):
        return Verdict(False, WEAK, "held nothing new")
    if kind == "twin" and not novelty.is_copy:  # copies may be a translation's gaps
        return Verdict(False, WEAK, "were views of pages with the same name")
    # It is near content and no view of another page: a number may be all that sets it apart.
    return Verdict(False)


def _cost_of_disowned(pattern: Pattern, finding: Finding) -> int:
    if finding.names_a_page or pattern.kind in ("view", "version"):
        return STRONG
    if pattern.kind == "item" and not finding.novelty.words:
        return WEAK  # a stub, among which there may be pages
    return FAIR if finding.distance else 0 if finding.novelty.has_content else WEAK


class PatternRecord:
    """One pattern on one host."""

    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern
        #: Its URLs that are known, that are being fetched, and that have been judged.
        self.known = self.pending = self.read = 0
        #: Those that are held back, in the order in which they were found.
        self.held: dict[str, Entry] = {}
        #: The new words that its recent pages gave, on average.
        self.words = 0.0
        self.reasons: Counter[str] = Counter()
        #: The pages that have been read since its credit was spent.
        self.samples = 0
        self._credit = FIRST_CREDIT
        #: What its last page without content cost. Pending pages are expected to cost as much.
        self._cost = 0 if pattern.kind in ("page", "twin") else STRONG
        self._weak = 0

    def note(self, verdict: Verdict, words: int) -> None:
        self.read += 1
        self.words += (words * verdict.has_content - self.words) / min(self.read, 8)
        if verdict.has_content:
            self._reward(REWARD if words >= ENOUGH_WORDS else SMALL_REWARD)
            self._cost = min(self._cost, WEAK)
            return
        self.samples += not self._credit
        self._credit, self._cost = max(0, self._credit - verdict.cost), verdict.cost
        self._weak += verdict.cost == WEAK
        if verdict.cost:
            self.reasons[verdict.reason] += 1

    def note_lead(self) -> None:
        """One of its pages had no content, but was the first to link to a page that has."""
        self.words = max(self.words, ENOUGH_WORDS)
        self._reward(REWARD)

    def _reward(self, credit: int) -> None:
        if not self._credit and self._is_doubtful and self.pattern.kind != "view":
            self._credit = max(0, self.known - self.read)  # one good sample revives all its URLs
        self._credit = max(self._credit, min(self._credit + credit, MOST_CREDIT))
        self.samples = 0

    @property
    def _is_doubtful(self) -> bool:
        return self._weak * 2 > self.reasons.total()

    @property
    def allowance(self) -> float:
        """How many more of its URLs may be fetched before the next verdict."""
        if not self._credit:
            return 0
        return math.ceil(self._credit / self._cost) - self.pending if self._cost else math.inf

    @property
    def samples_left(self) -> int:
        """A pattern that is surely spent gets one more sample each time that its URLs double."""
        wanted = WEAK_SAMPLES if self._is_doubtful else self.known.bit_length() - 3
        return max(0, wanted - self.samples)
