"""Calls that read a site while their client waits. Only so many are in progress at once."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from acrawl.apps.service.metrics import Metrics
from acrawl.apps.service.replies import LATER, RefusalError
from acrawl.base import urls
from acrawl.base.page import Page
from acrawl.client import Client

#: Seconds for one call, by default and at most.
DEADLINE = 120
MAX_DEADLINE = 600


class Fetches:
    def __init__(self, client: Client, slots: int, metrics: Metrics) -> None:
        self.client = client
        self._slots = slots
        self._metrics = metrics
        self._by_host: Counter[str] = Counter()

    async def fetch(self, url: str, deadline: float, options: Mapping[str, Any]) -> Page:
        with self.slot(url):
            page = await self.client.fetch(url, deadline, **options)
        self._metrics.fetches.labels(page.error or page.skipped or "ok").inc()
        return page

    @contextmanager
    def slot(self, url: str) -> Iterator[None]:
        """Calls that wait for one slow host leave half of the slots to the others."""
        host, taken = urls.host_of(urls.without_login(urls.seed_url(url) or "")), self._by_host
        if taken.total() >= self._slots or 2 * taken[host] >= self._slots:
            raise RefusalError(429, "Too many fetches are in progress.", LATER)
        taken[host] += 1
        try:
            yield
        finally:
            taken[host] -= 1
            if not taken[host]:
                del taken[host]
