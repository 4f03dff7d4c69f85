"""`--max-pages` and `--max-pages-per-host`.

A line is reserved before its request is sent, so a limit is never overshot.
"""

from collections import Counter

from acrawl.base.config import Config

#: Link checks have an allowance of their own, so that `--max-pages` still bounds a crawl.
CHECKS_PER_PAGE, MIN_CHECKS = 100, 10_000


class PageLimits:
    def __init__(self, config: Config) -> None:
        self.are_set = bool(config.max_pages or config.max_pages_per_host)
        self._max_pages = config.max_pages
        self._max_per_host = config.max_pages_per_host
        self._reserved = self._checks = 0
        self._reserved_by_host: Counter[str] = Counter()

    def reached(self, host: str) -> str | None:
        """The name of the limit that forbids another line for this host."""
        if self._max_pages and self._reserved >= self._max_pages:
            return "max_pages"
        if self._max_per_host and self._reserved_by_host[host] >= self._max_per_host:
            return "max_pages_per_host"
        return None

    def reserve(self, host: str) -> None:
        self._reserved += 1
        if self._max_per_host:
            self._reserved_by_host[host] += 1

    def reserve_check(self) -> bool:
        """Reserve a link check's line. False if their allowance is spent."""
        self._checks += 1
        pages = self._max_pages
        return pages is None or self._checks <= max(MIN_CHECKS, CHECKS_PER_PAGE * pages)
