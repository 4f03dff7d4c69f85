"""Breadth-first order for `--max-depth`.

One depth is finished before the next is queued, so the first path to a URL is the shortest. Hosts
that can link to each other form a group and go level by level together.
"""

from collections import defaultdict
from typing import Generic, TypeVar

from acrawl.base.config import Config

T = TypeVar("T")


class _Level(Generic[T]):
    """The depth that a group is at, and its deeper entries with their hosts."""

    __slots__ = ("deeper", "depth", "unfinished")

    def __init__(self) -> None:
        self.depth = 0
        self.unfinished = 0
        self.deeper: defaultdict[int, list[tuple[str, T]]] = defaultdict(list)


class Levels(Generic[T]):
    def __init__(self, config: Config) -> None:
        self._config = config
        self._levels: defaultdict[str, _Level[T]] = defaultdict(_Level)
        self._seed_hosts: set[str] = set()

    def add_seed_host(self, host: str) -> None:
        if self._config.scope == "subdomains":
            self._seed_hosts.add(host)

    def add(self, host: str, entry: T, depth: int) -> bool:
        """Whether the entry may be queued now. If not, a later `finish` returns it."""
        level = self._levels[self._group(host)]
        if not level.unfinished:
            level.depth = depth
        elif depth > level.depth:
            level.deeper[depth].append((host, entry))
            return False
        level.unfinished += 1
        return True

    def hold(self, host: str) -> None:
        """Keep the host's level from ending until one more `finish`."""
        self._levels[self._group(host)].unfinished += 1

    def finish(self, host: str) -> list[tuple[str, T]]:
        """Count one entry as finished. If that ends its level, return the next level's."""
        group = self._group(host)
        level = self._levels[group]
        level.unfinished -= 1
        if level.unfinished:
            return []
        if not level.deeper:
            del self._levels[group]
            return []
        level.depth = min(level.deeper)
        entries = level.deeper.pop(level.depth)
        level.unfinished = len(entries)
        return entries

    def _group(self, host: str) -> str:
        if self._config.allow_host:
            return ""
        if self._config.scope != "subdomains":
            return host
        labels = host.split(".")
        domains = (".".join(labels[-count:]) for count in range(1, len(labels) + 1))
        return next(filter(self._seed_hosts.__contains__, domains), ".".join(labels[-2:]))
