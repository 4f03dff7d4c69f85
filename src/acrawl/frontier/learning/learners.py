"""A learner for each host that is large enough to need one."""

from collections.abc import Container, Sequence

from cachetools import LRUCache

from acrawl.base.config import Config
from acrawl.base.page import FetchInfo
from acrawl.frontier.learning.backlog import Backlog
from acrawl.frontier.learning.host import HostLearner
from acrawl.frontier.learning.memory import Memory

#: A host with fewer URLs is crawled in the order of its links.
SMALLEST_HOST = 24
#: The bytes of lines that are kept for all smaller hosts together.
KEPT_BYTES = 8 * 2**20

#: What `HostLearner.note` takes.
_Page = tuple[FetchInfo, bytes, Sequence[str], Sequence[str]]


def _size(pages: list[_Page]) -> int:
    return sum(len(line) for _, line, *_ in pages)


class Learners:
    def __init__(self, config: Config, seen: Container[str]) -> None:
        # Without a page's text nothing shows it to be another's view.
        has_text = not config.parts.isdisjoint(("text", "content", "markdown"))
        self._is_on = has_text and not config.exhaustive
        self._reorders = config.max_depth is None  # a depth limit needs breadth-first order
        self._seen = seen
        self._memory = Memory()
        self._learners: dict[str, HostLearner] = {}
        self._first_pages: LRUCache[str, list[_Page]] = LRUCache(KEPT_BYTES, _size)

    @property
    def held(self) -> int:
        return sum(learner.backlog.held for learner in self._learners.values())

    def backlog(self, host: str) -> Backlog | None:
        learner = self._learners.get(host)
        return learner.backlog if learner else None

    def note(
        self, host: str, info: FetchInfo, line: bytes, links: Sequence[str], new: Sequence[str]
    ) -> None:
        if learner := self._learners.get(host):
            learner.note(info, line, links, new)
        elif self._is_on and (new or host in self._first_pages):
            self._note_early(host, (info, line, links, new))

    def _note_early(self, host: str, page: _Page) -> None:
        """Keep a small host's pages, unread, in case it proves large."""
        pages = [*self._first_pages.pop(host, ()), page]
        if sum(len(new) for *_, new in pages) < SMALLEST_HOST and _size(pages) < KEPT_BYTES / 8:
            self._first_pages[host] = pages
            return
        learner = self._learners[host] = HostLearner(host, self._memory, self._seen, self._reorders)
        for early in pages:
            learner.note(*early)

    def close(self, host: str) -> Backlog | None:
        self._first_pages.pop(host, None)
        learner = self._learners.pop(host, None)
        return learner.backlog if learner else None
