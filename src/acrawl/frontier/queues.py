"""What is pending for each host. No I/O.

A host is dormant, a plain list, until the scheduler opens it: a million seeds cost no more than
their URLs. Under a depth limit, a level is finished before the next is queued, so that the first
path to a URL is the shortest.
"""

from collections import defaultdict, deque
from collections.abc import Callable

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.net.messages import PageRequest, Provenance

#: A URL and how it was found. A seed has no referrer yet, only whether it was typed bare.
Entry = tuple[str, Provenance | bool]


class _Level:
    __slots__ = ("depth", "held", "unfinished")

    def __init__(self) -> None:
        self.depth = 0
        self.unfinished = 0
        self.held: defaultdict[int, list[tuple[str, Entry]]] = defaultdict(list)


class Queues:
    def __init__(self, config: Config) -> None:
        #: Called with a host that has something new to do, or has just run out.
        self.wake: Callable[[str], None] = lambda host: None
        self.size = 0
        self._config = config
        self._open: dict[str, deque[Entry | PageRequest]] = {}
        self._dormant: dict[str, list[Entry]] = {}
        self._order: deque[str] = deque()
        self._taken: dict[str, int] = {}
        self._levels: dict[str, _Level] | None = {} if config.max_depth else None
        self._seed_hosts: set[str] = set()

    def note_seed(self, url: str) -> None:
        if self._levels is not None and self._config.scope == "subdomains":
            self._seed_hosts.add(urls.host_of(url))

    def add(self, host: str, entry: Entry, depth: int) -> None:
        self.size += 1
        if self._levels is not None:
            level = self._level(host)
            if depth > level.depth and level.unfinished:
                level.held[depth].append((host, entry))
                return
            level.depth = depth if not level.unfinished else level.depth
            level.unfinished += 1
        self._append(host, entry)

    def _append(self, host: str, entry: Entry) -> None:
        queue = self._open.get(host)
        if queue is None:
            self.mention(host).append(entry)
        else:
            queue.append(entry)
            if len(queue) == 1:
                self.wake(host)

    def mention(self, host: str) -> list[Entry]:
        """Have the host opened in its turn, even with nothing pending."""
        if host not in self._dormant:
            self._dormant[host] = []
            self._order.append(host)
        return self._dormant[host]

    def put_back(self, visit: PageRequest, behind: bool = False) -> None:
        """Queue a visit that is under way: a retry, or a redirect."""
        self.size += 1
        queue = self.open(visit.host)
        queue.append(visit) if behind else queue.appendleft(visit)
        self.wake(visit.host)

    @property
    def has_dormant(self) -> bool:
        return bool(self._dormant)

    def next_dormant(self) -> str | None:
        while self._order:
            if (host := self._order.popleft()) in self._dormant:
                return host
        return None

    def open(self, host: str) -> deque[Entry | PageRequest]:
        if host not in self._open:
            self._open[host] = deque(self._dormant.pop(host, ()))
        return self._open[host]

    def close(self, host: str) -> None:
        del self._open[host]

    def pop(self, host: str) -> Entry | PageRequest | None:
        """An entry counts as taken until `finish` is called for it."""
        queue = self._open[host]
        if not queue:
            return None
        self.size -= 1
        item = queue.popleft()
        if type(item) is tuple:
            self._taken[host] = self._taken.get(host, 0) + 1
        return item

    def hold(self, host: str) -> None:
        """Keep the host and its level unfinished while its sitemap is read."""
        self._taken[host] = self._taken.get(host, 0) + 1
        if self._levels is not None:
            self._level(host).unfinished += 1

    def finish(self, host: str) -> None:
        if self._levels is not None:
            self._finish_in_level(host, self._levels)
        self._taken[host] -= 1
        if not self._taken[host]:
            del self._taken[host]
            self.wake(host)

    def has_run_out(self, host: str) -> bool:
        return not self._open[host] and host not in self._taken

    def _group(self, host: str) -> str:
        """Hosts that can link to each other within scope share their levels."""
        if self._config.allow_host:
            return ""
        if self._config.scope != "subdomains":
            return host
        labels = host.split(".")
        domains = (".".join(labels[-count:]) for count in range(1, len(labels) + 1))
        return next(filter(self._seed_hosts.__contains__, domains), ".".join(labels[-2:]))

    def _level(self, host: str) -> _Level:
        assert self._levels is not None
        group = self._group(host)
        return self._levels.get(group) or self._levels.setdefault(group, _Level())

    def _finish_in_level(self, host: str, levels: dict[str, _Level]) -> None:
        level = self._level(host)
        level.unfinished -= 1
        if level.unfinished:
            return
        if not level.held:
            del levels[self._group(host)]
            return
        level.depth = min(level.held)
        for held_host, entry in level.held.pop(level.depth):
            level.unfinished += 1
            self._append(held_host, entry)
