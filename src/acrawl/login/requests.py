"""The requests that a login makes for itself.

They cannot go through the scheduler: the first come before it runs, and later ones while its
workers wait for them. They keep to each host's rate, and reach neither the cache nor the WARC.
"""

import asyncio
from dataclasses import dataclass
from typing import Any

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.stats import Stats
from acrawl.content.media_types import reader_of
from acrawl.fetcher import Fetcher
from acrawl.net.messages import InternalRequest, Request, Response, SiteSession
from acrawl.scheduling import retries
from acrawl.scheduling.limiter import HostLimiters

MAX_SIZE = 4 * 2**20
MAX_REDIRECTS = 20


def html_of(response: Response) -> bytes:
    return (reader_of(response.content_type) == "html" and response.body) or b""


@dataclass
class Requests:
    config: Config
    fetcher: Fetcher
    limiters: HostLimiters
    stats: Stats

    async def send(self, request: Request) -> Response:
        """Send a request once its host's rate allows."""
        limiter = self.limiters.join(request.host, self.config.rate)
        try:
            await limiter.wait_for_permit()
            request.wait_to_send = limiter.wait_to_send
            return await self.fetcher.send(request)
        finally:
            self.limiters.leave(request.host, self.config.rate)

    async def fetch(self, url: str, site: SiteSession, **fields: Any) -> Response:
        """One URL's response, after any retries."""
        request = InternalRequest(
            target=url,
            host=urls.host_of(url),
            site=site,
            max_retries=self.config.retries,
            max_size=MAX_SIZE,
            done=asyncio.get_running_loop().create_future(),
            **fields,
        )
        while True:
            self.stats.requests += 1
            response = await self.send(request)
            decision = retries.decide(request, response, "up", self.config.max_wait)
            if decision.action == "give_up":
                return response
            request.needs_new_connection = True
            request.retries += decision.action == "retry"
            await asyncio.sleep(decision.delay)

    async def follow(
        self, url: str, site: SiteSession, response: Response | None = None
    ) -> list[tuple[str, Response]]:
        """Each URL and its response, to the end of the redirects. The first may be given."""
        hops = [(url, response or await self.fetch(url, site))]
        while len(hops) <= MAX_REDIRECTS and (target := hops[-1][1].location(hops[-1][0])):
            if not target.startswith(urls.WEB_SCHEMES):
                break
            has_left_tls = target.startswith("http:") and any(
                u.startswith("https:") for u, _ in hops
            )
            hops.append((target, await self.fetch(target, site, anonymous=has_left_tls)))
        return hops
