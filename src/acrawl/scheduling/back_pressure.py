"""Keeps the network from running ahead of extraction, the later stages and the crawl's reader.

It stops only the start of new pages, never links or internal requests, so it cannot deadlock.
"""

from collections.abc import Awaitable, Callable

from acrawl.scheduling.host_queue import HostQueue

#: The pipeline is full when it holds so many pages, or so many bytes of their bodies.
MAX_PAGES, MAX_BYTES = 192, 16 * 2**20
#: A host that holds less than this did not fill it, and goes on up to the hard limits.
SMALL_PAGES, SMALL_BYTES = 8, 2**20
HARD_MAX_PAGES, HARD_MAX_BYTES = 384, 128 * 2**20

#: What each worker awaits between requests, where many crawls share one process.
Throttle = Callable[[], Awaitable[None]]


class BackPressure:
    def __init__(self, queue: HostQueue, throttle: Throttle | None = None) -> None:
        self.throttle = throttle
        self.is_reader_behind = False
        self._queue = queue
        self._pages = self._bytes = 0
        #: The pages and bytes that each host has in the pipeline.
        self._by_host: dict[str, tuple[int, int]] = {}
        self._blocked: set[str] = set()

    @property
    def is_pipeline_full(self) -> bool:
        return self._pages >= MAX_PAGES or self._bytes >= MAX_BYTES

    @property
    def blocks_all_hosts(self) -> bool:
        is_overfull = self._pages >= HARD_MAX_PAGES or self._bytes >= HARD_MAX_BYTES
        return is_overfull or self.is_reader_behind

    def admits(self, host: str) -> bool:
        """Whether the host may start a page. If not, it is queued again once it may."""
        if not (self.is_reader_behind or self.is_pipeline_full):
            return True
        if self.blocks_all_hosts or not self._holds_little(host):
            self._blocked.add(host)
            return False
        return True

    def _holds_little(self, host: str) -> bool:
        pages, size = self._by_host.get(host, (0, 0))
        return pages < SMALL_PAGES and size < SMALL_BYTES

    def add_page(self, host: str, size: int) -> None:
        self._count(host, 1, size)

    def remove_page(self, host: str, size: int) -> None:
        self._count(host, -1, -size)
        # Hosts go on once there is some room, or workers would wake and sleep for every page.
        if self._blocked and not self.is_reader_behind:
            if self._pages <= MAX_PAGES * 3 // 4 and self._bytes < MAX_BYTES:
                self._unblock(list(self._blocked))
            elif self._pages <= HARD_MAX_PAGES * 3 // 4 and self._bytes < HARD_MAX_BYTES:
                self._unblock(list(filter(self._holds_little, self._blocked)))

    def set_reader_behind(self, is_behind: bool) -> None:
        self.is_reader_behind = is_behind
        if not is_behind:
            self._unblock(list(self._blocked))
            self._queue.wake_worker()  # dormant hosts were not opened meanwhile

    def _count(self, host: str, pages: int, size: int) -> None:
        self._pages += pages
        self._bytes += size
        held_pages, held_bytes = self._by_host.pop(host, (0, 0))
        if held_pages + pages:
            self._by_host[host] = (held_pages + pages, held_bytes + size)

    def _unblock(self, hosts: list[str]) -> None:
        self._blocked.difference_update(hosts)
        for host in hosts:
            self._queue.put(host)
