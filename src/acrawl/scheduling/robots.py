"""Fetching robots.txt once for each origin, and keeping its rules for a day."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from weakref import WeakValueDictionary

from cachetools import LRUCache

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.tasks import Tasks
from acrawl.net.messages import PageRequest, Response, SiteSession
from acrawl.scheduling.host_queue import HostQueue
from acrawl.scheduling.hosts import HostState
from acrawl.scheduling.internal import InternalRequests
from acrawl.scheduling.robots_txt import FORBIDDEN, MAX_SIZE, Rules

#: Seconds for which rules hold. A failure is kept only to spare those who were waiting for it.
LIFETIME = 24 * 3600
FAILURE_LIFETIME = 0.2
#: A client keeps so many bytes of rules, and counts each file as at least so many.
REMEMBERED_BYTES, SMALLEST_FILE = 8 * 2**20, 2048


class RobotsCache:
    """The rules that a client has read. One request serves all that wait for the same key."""

    def __init__(self) -> None:
        self._rules: LRUCache[Hashable, Rules] = LRUCache(
            REMEMBERED_BYTES, lambda rules: max(rules.size, SMALLEST_FILE)
        )
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def get(self, key: Hashable, read_after: float = 0) -> Rules | None:
        rules = self._rules.get(key)
        lifetime = FAILURE_LIFETIME if rules and rules.failure else LIFETIME
        return rules if rules and rules.read_at >= max(read_after, time.time() - lifetime) else None

    async def read(
        self, key: Hashable, token: str, fetch: Callable[[], Awaitable[Response]], read_after: float
    ) -> Rules:
        async with self._locks.setdefault(key, asyncio.Lock()):
            if rules := self.get(key, read_after):
                return rules
            response = await fetch()
            if (response.size or 0) > 16 * 1024:
                rules = await asyncio.to_thread(Rules, response, token)
            else:
                rules = Rules(response, token)
            self._rules[key] = rules
            return rules


class Robots:
    """Answers, for one crawl, what robots.txt allows."""

    def __init__(
        self,
        config: Config,
        cache: RobotsCache,
        internal: InternalRequests,
        queue: HostQueue,
        tasks: Tasks,
    ) -> None:
        self._config = config
        self._cache = cache
        self._internal = internal
        self._queue = queue
        self._tasks = tasks
        self._started_at = time.time()
        # The crawls of one client share rules only where they would read the same ones.
        self._reader = (
            config.token,
            config.allow_private,
            config.insecure,
            config.ca_file,
            config.proxy,
        )

    def rules_for(self, host: HostState, request: PageRequest) -> Rules | None:
        """The rules of the request's origin. None until they are read; the host is then queued."""
        origin = urls.origin_of(request.target)
        if origin not in host.rules:
            known = (
                self._cache.get((origin, self._reader))
                if self._config.robots
                else Rules(Response())
            )
            if known is None or known.delay() > self._config.max_wait:
                self._start_reading(host, origin, request)
                return None
            self._adopt(host, origin, known)
        if (rules := host.rules[origin]) and self._is_outdated(rules, request.target):
            self._start_reading(host, origin, request)
        return host.rules[origin]

    def _is_outdated(self, rules: Rules, url: str) -> bool:
        """Rules last a day, and a crawl takes no refusal that is older than itself."""
        if rules.read_at < self._started_at and rules.refusal(url) is FORBIDDEN:
            return True
        return self._config.robots and rules.read_at < time.time() - LIFETIME

    def _start_reading(self, host: HostState, origin: str, request: PageRequest) -> None:
        async def read() -> None:
            # With another spelling to try, a refused connection is not worth retrying.
            rules = await self.read(origin, request.site, bool(request.fallbacks), self._started_at)
            self._adopt(host, origin, rules)
            self._queue.put(host.name)

        host.rules[origin] = None
        self._tasks.start(read())

    def _adopt(self, host: HostState, origin: str, rules: Rules) -> None:
        delay = rules.delay()
        if delay > self._config.max_wait:
            detail = f"robots.txt asks for {delay:,.0f} s between requests, more than --max-wait."
            rules = Rules.refusing(Response(skipped="robots", detail=detail))
        elif delay:
            host.limiter.obey_delay(delay)
        host.rules[origin] = rules

    async def read(
        self, origin: str, site: SiteSession, fail_fast: bool = False, read_after: float = 0
    ) -> Rules:
        url = origin + "/robots.txt"
        fetch = partial(self._internal.fetch, url, site, MAX_SIZE, fail_fast=fail_fast)
        return await self._cache.read((origin, self._reader), self._config.token, fetch, read_after)

    async def allows(self, url: str, site: SiteSession) -> bool:
        """Whether an internal request may go to this URL."""
        if not self._config.robots:
            return True
        rules = await self.read(urls.origin_of(url), site)
        if self._is_outdated(rules, url):
            rules = await self.read(urls.origin_of(url), site, read_after=self._started_at)
        return rules.refusal(url) is None
