"""Requests that serve the crawl. They take their turn at a host like any page."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.net.messages import InternalRequest, Response, SiteSession
from acrawl.scheduling.scheduler import Scheduler


class Errands:
    def __init__(self, config: Config, scheduler: Scheduler) -> None:
        self._config = config
        self._scheduler = scheduler

    async def get(
        self,
        url: str,
        site: SiteSession,
        max_size: int,
        redirects: int = 5,
        may_follow: Callable[[str], Awaitable[bool]] | None = None,
        **how: Any,
    ) -> Response:
        """The last response, which is a redirect if it was not followed."""
        loop = asyncio.get_running_loop()
        how.setdefault("retries", self._config.retries)
        host, done = urls.host_of(url), loop.create_future()
        errand = InternalRequest(
            target=url, host=host, site=site, max_size=max_size, done=done, **how
        )
        while True:
            self._scheduler.send(errand)
            response = await errand.done
            target = response.location(errand.target)
            if not (redirects and target and target.startswith(urls.WEB_SCHEMES)):
                return response
            if may_follow and not await may_follow(target):
                return response
            redirects -= 1
            errand.retarget(target)
            errand.done = loop.create_future()
