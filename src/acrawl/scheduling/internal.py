"""Requests that the crawl makes for itself: robots.txt, sitemaps, stylesheets, a browser's assets.

They wait for their host's rate limit like any page, but go ahead of its pages and have no line.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from typing import Any

from acrawl.base import urls
from acrawl.net.messages import InternalRequest, Response, SiteSession
from acrawl.scheduling.host_queue import HostQueue


class InternalRequests:
    def __init__(self, queue: HostQueue, max_retries: int) -> None:
        self._queue = queue
        self._max_retries = max_retries
        self._pending: defaultdict[str, deque[InternalRequest]] = defaultdict(deque)

    async def fetch(
        self,
        url: str,
        site: SiteSession,
        max_size: int,
        redirects: int = 5,
        may_follow: Callable[[str], Awaitable[bool]] | None = None,
        **fields: Any,
    ) -> Response:
        """The last response, which is a redirect if it was not followed."""
        loop = asyncio.get_running_loop()
        fields.setdefault("max_retries", self._max_retries)
        fields["done"] = loop.create_future()
        request = InternalRequest(
            target=url, host=urls.host_of(url), site=site, max_size=max_size, **fields
        )
        while True:
            self.add(request)
            response = await request.done
            target = response.location(request.target)
            if not (redirects and target and target.startswith(urls.WEB_SCHEMES)):
                return response
            if may_follow and not await may_follow(target):
                return response
            redirects -= 1
            request.retarget(target)
            request.done = loop.create_future()

    def add(self, request: InternalRequest) -> None:
        self._pending[request.host].append(request)
        self._queue.put(request.host)

    def peek(self, host: str) -> InternalRequest | None:
        """The host's next request that someone still waits for."""
        while host in self._pending:
            if not (request := self._pending[host][0]).done.cancelled():
                return request
            self.pop(host)
        return None

    def pop(self, host: str) -> None:
        self._pending[host].popleft()
        if not self._pending[host]:
            del self._pending[host]
