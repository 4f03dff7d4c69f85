"""The URLs that are pending for each host.

A host is dormant, a plain list, until the scheduler opens it: a million seeds cost no more than
their URLs.
"""

from collections import Counter, OrderedDict, deque
from collections.abc import Callable

from acrawl.frontier.levels import Levels
from acrawl.net.messages import PageRequest, Provenance

#: A URL and how it was found: None for one of the user's seeds.
Entry = tuple[str, Provenance | None]


def depth_of(entry: Entry) -> int:
    return entry[1].depth if entry[1] else 0


class Queues:
    def __init__(self, levels: Levels[Entry] | None, wake: Callable[[str], None]) -> None:
        """`wake` is called with a host that has something new to do, or has just run out."""
        self.size = 0
        self._levels = levels
        self._wake = wake
        self._open: dict[str, deque[Entry | PageRequest]] = {}
        self._dormant: OrderedDict[str, list[Entry]] = OrderedDict()
        #: How many of each host's entries have been popped and are not yet finished.
        self._unfinished: Counter[str] = Counter()

    def add(self, host: str, entry: Entry) -> None:
        self.size += 1
        if self._levels is None or self._levels.add(host, entry, depth_of(entry)):
            self._append(host, entry)

    def _append(self, host: str, entry: Entry) -> None:
        queue = self._open.get(host)
        if queue is None:
            self._dormant.setdefault(host, []).append(entry)
        else:
            queue.append(entry)
            if len(queue) == 1:
                self._wake(host)

    def _append_all(self, entries: list[tuple[str, Entry]]) -> None:
        for host, entry in entries:
            self._append(host, entry)

    def release_waiting(self) -> None:
        if self._levels:
            self._append_all(self._levels.release_waiting())
            if host := self.next_dormant():
                self._wake(host)

    def add_host(self, host: str) -> None:
        """Have the host opened in its turn, even with nothing pending."""
        if host in self._open:
            self._wake(host)
        else:
            self._dormant.setdefault(host, [])

    def put_back(self, request: PageRequest, last: bool = False) -> None:
        """Queue a request that is under way: a retry, or a redirect."""
        self.size += 1
        queue = self.open(request.host)
        queue.append(request) if last else queue.appendleft(request)
        self._wake(request.host)

    def next_dormant(self) -> str | None:
        return next(iter(self._dormant)) if self._dormant else None

    def open(self, host: str) -> deque[Entry | PageRequest]:
        if host not in self._open:
            self._open[host] = deque(self._dormant.pop(host, ()))
        return self._open[host]

    def close(self, host: str) -> None:
        del self._open[host]

    def pop(self, host: str) -> Entry | PageRequest | None:
        """An entry counts as unfinished until `finish` is called for it."""
        queue = self._open[host]
        if not queue:
            return None
        self.size -= 1
        item = queue.popleft()
        if type(item) is tuple:
            self._unfinished[host] += 1
        return item

    def hold(self, host: str) -> None:
        """Count one more piece of work as unfinished, such as reading the host's sitemap."""
        self._unfinished[host] += 1
        if self._levels:
            self._levels.hold(host)

    def finish(self, host: str) -> None:
        if self._levels:
            self._append_all(self._levels.finish(host))
        self._unfinished[host] -= 1
        if not self._unfinished[host]:
            self._unfinished.pop(host)
            self._wake(host)

    def has_run_out(self, host: str) -> bool:
        return not self._open[host] and host not in self._unfinished
