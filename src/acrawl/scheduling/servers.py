"""The requests in flight to each address and port, which many hosts may share. No I/O."""

from collections import Counter, deque
from typing import Generic, TypeVar

from acrawl.net.messages import Server

#: Requests in flight to one server, unless `--per-host` asks for more.
PER_SERVER = 32

Waiter = TypeVar("Waiter")


class Servers(Generic[Waiter]):
    def __init__(self, per_host: int) -> None:
        self._limit = max(PER_SERVER, 2 * per_host)
        self._in_flight: Counter[Server] = Counter()
        self._waiting: dict[Server, deque[Waiter]] = {}

    def is_crowded(self, server: Server) -> bool:
        """Whether half its places are taken. The rest are for hosts that have none."""
        return self._in_flight[server] * 2 >= self._limit

    def try_enter(self, server: Server) -> bool:
        if has_room := self._in_flight[server] < self._limit:
            self._in_flight[server] += 1
        return has_room

    def wait(self, server: Server, waiter: Waiter) -> None:
        self._waiting.setdefault(server, deque()).append(waiter)

    def leave(self, server: Server) -> Waiter | None:
        """Give up a place. The result is the waiter that has it now."""
        if waiting := self._waiting.get(server):
            if len(waiting) == 1:
                del self._waiting[server]
            return waiting.popleft()
        self._in_flight[server] -= 1
        if not self._in_flight[server]:
            del self._in_flight[server]
        return None
