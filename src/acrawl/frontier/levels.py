"""Breadth-first order for `--max-depth`.

One depth is finished before the next is queued, so the first path to a URL is the shortest. Hosts
that can link to each other form a group and go level by level together. A host that the others keep
waiting leaves its group; `ShortestPaths` then makes up for the paths that are found late.
"""

from collections import Counter, defaultdict
from typing import Generic, TypeVar

from acrawl.base.config import Config

T = TypeVar("T")


def joins_hosts(config: Config) -> bool:
    """Whether one seed's links may lead to several hosts."""
    return bool(config.allow_host) or config.scope == "subdomains"


class _Group(Generic[T]):
    __slots__ = ("deeper", "depth", "unfinished")

    def __init__(self) -> None:
        self.depth = 0
        #: How many entries each host has left at this depth, and its deeper entries by depth.
        self.unfinished: Counter[str] = Counter()
        self.deeper: dict[str, dict[int, list[T]]] = {}

    def next_level(self) -> list[tuple[str, T]]:
        self.depth = min(map(min, self.deeper.values()))
        entries = []
        for host, by_depth in list(self.deeper.items()):
            entries += [(host, entry) for entry in by_depth.pop(self.depth, ())]
            if not by_depth:
                del self.deeper[host]
        self.unfinished.update(host for host, _ in entries)
        return entries


class Levels(Generic[T]):
    def __init__(self, config: Config) -> None:
        self._config = config
        self._groups: defaultdict[str, _Group[T]] = defaultdict(_Group)
        self._seed_hosts: set[str] = set()
        #: The hosts that were waiting at the last `release_waiting`, and those that go on alone.
        self._waiting: set[str] = set()
        self._alone: set[str] = set()

    def add_seed_host(self, host: str) -> None:
        if self._config.scope == "subdomains":
            self._seed_hosts.add(host)

    def add(self, host: str, entry: T, depth: int) -> bool:
        """Whether the entry may be queued now. If not, a later call returns it."""
        group = self._groups[self._group_name(host)]
        if not group.unfinished:
            group.depth = depth
        elif depth > group.depth:
            group.deeper.setdefault(host, {}).setdefault(depth, []).append(entry)
            return False
        group.unfinished[host] += 1
        return True

    def hold(self, host: str) -> None:
        """Keep the host's level from ending until one more `finish`."""
        self._groups[self._group_name(host)].unfinished[host] += 1

    def finish(self, host: str) -> list[tuple[str, T]]:
        """Count one entry as finished. If that ends its level, return the next level's."""
        name = self._group_name(host)
        group = self._groups[name]
        group.unfinished[host] -= 1
        if not group.unfinished[host]:
            del group.unfinished[host]
        if group.unfinished:
            return []
        if group.deeper:
            return group.next_level()
        del self._groups[name]
        return []

    def release_waiting(self) -> list[tuple[str, T]]:
        """Let a host go on alone if it was waiting for others at the last call, and still is."""
        waiting = {
            host: group
            for group in self._groups.values()
            for host in group.deeper.keys() - group.unfinished.keys()
        }
        entries = []
        for host in waiting.keys() & self._waiting:
            self._alone.add(host)
            own = self._groups[self._group_name(host)]
            own.deeper[host] = waiting[host].deeper.pop(host)
            entries += own.next_level()
        self._waiting = set(waiting)
        return entries

    def _group_name(self, host: str) -> str:
        if host in self._alone or not joins_hosts(self._config):
            return host
        if self._config.allow_host:
            return "*"
        labels = host.split(".")
        domains = (".".join(labels[-count:]) for count in range(1, len(labels) + 1))
        return "*." + next(filter(self._seed_hosts.__contains__, domains), ".".join(labels[-2:]))
