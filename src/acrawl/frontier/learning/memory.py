"""What hosts have shown so far, as hashes, in a fixed amount of memory."""

from collections.abc import Hashable, Iterable

#: The crawl remembers at least its last so many facts, and at most twice as many.
CAPACITY = 300_000


class Memory:
    """What is forgotten looks new again, which costs requests but never a page."""

    def __init__(self) -> None:
        self._recent: set[int] = set()
        self._older: set[int] = set()

    def unknown(self, hashes: set[int]) -> set[int]:
        return hashes - self._recent - self._older

    def add(self, hashes: Iterable[int]) -> None:
        if len(self._recent) > CAPACITY:
            self._recent, self._older = set(), self._recent
        self._recent.update(hashes)


class Facts:
    """One set of things, such as a host's words, kept in the crawl's memory."""

    def __init__(self, memory: Memory, *name: Hashable) -> None:
        self._memory = memory
        self._salted = hash(name).__xor__

    def __contains__(self, fact: Hashable) -> bool:
        return not self._memory.unknown({self._salted(hash(fact))})

    def add(self, fact: Hashable) -> bool:
        """Whether the fact was new."""
        is_new = fact not in self
        self._memory.add([self._salted(hash(fact))])
        return is_new

    def new_among(self, facts: Iterable[str], remember: bool = True) -> list[str]:
        facts = list(facts)
        by_hash = dict(zip(map(self._salted, map(hash, facts)), facts, strict=True))
        unknown = self._memory.unknown(set(by_hash))
        if remember:
            self._memory.add(by_hash)
        return [by_hash[key] for key in unknown]
