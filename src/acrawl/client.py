"""The library's front: `Client`, and `crawl()` and `fetch()` on top of it."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, closing
from functools import partial
from typing import Any, Self

from yarl import URL

from acrawl.base import lines, urls
from acrawl.base.config import Config
from acrawl.base.errors import OptionError
from acrawl.base.page import Page, blank_record
from acrawl.base.stats import Stats
from acrawl.engine import Engine, Shared
from acrawl.fetcher import open_session
from acrawl.inputs.seeds import Seeds, Sources
from acrawl.net.credentials import Proxies
from acrawl.pipeline.enrich import source_of
from acrawl.pipeline.pool import Pool
from acrawl.scheduling.limiter import HostLimiters
from acrawl.scheduling.outages import NetworkDownError
from acrawl.scheduling.robots import RobotsCache

_DEFAULTS = Config()
#: What makes a crawl one page.
_ONE_PAGE = {"max_depth": 0, "check_links": False, "outage_wait": 0.0}


class Client:
    """Connections, robots.txt, rate limits and extraction processes that calls share.

    Cookies are never shared. Options given here are the defaults of each call.
    """

    def __init__(self, config: Config | None = None, **options: Any) -> None:
        self.config = (config or _DEFAULTS).replace(**options)
        self._shared: Shared | None = None
        self._crawls: set[Crawl] = set()
        self._one_page: Config | None = None
        self._loop: asyncio.AbstractEventLoop | None = None

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        pool = Pool(self.config.processes)
        self._shared = Shared(open_session(), pool, HostLimiters(), RobotsCache(), Proxies())
        return self

    async def __aexit__(self, *exception: object) -> None:
        shared, self._shared = self.shared, None
        async with AsyncExitStack() as stack:
            stack.push_async_callback(shared.browsers.close)
            stack.push_async_callback(shared.pool.close)
            stack.push_async_callback(shared.session.close)
            for running in list(self._crawls):
                stack.push_async_callback(running.__aexit__)

    @property
    def shared(self) -> Shared:
        if self._shared is None:
            raise RuntimeError("Use the client inside `async with acrawl.Client() as client:`.")
        if self._loop is not asyncio.get_running_loop():
            raise RuntimeError("A client works on the loop that opened it. Open one for each loop.")
        return self._shared

    def crawl(self, seeds: Sources, **options: Any) -> "Crawl":
        """A crawl to use with `async with`. A string is a URL, and a `Path` a file of them."""
        return Crawl(seeds, self.config.replace(**options), self)

    async def fetch(self, url: str | URL, deadline: float | None = None, **options: Any) -> Page:
        """One page. `deadline` is in seconds, for everything: waiting, robots.txt and retries."""
        if deadline is not None and not deadline > 0:
            raise OptionError("deadline", "expected a number of seconds above 0")
        config = self._fetch_config(options)
        try:
            async with asyncio.timeout(deadline), Crawl(str(url), config, self, True) as pages:
                if (page := await anext(pages, None)) is None:
                    raise RuntimeError("The client was closed before the page came.")
                # Under `reseed` the seed's target follows, and is the page that was meant.
                is_reseeded = config.reseed and page.skipped == "offsite_redirect"
                return await anext(pages, page) if is_reseeded else page
        except TimeoutError:
            return _overdue(str(url), config, deadline)

    def _fetch_config(self, options: dict[str, Any]) -> Config:
        if self._one_page is None:
            self._one_page = self.config.replace(**_ONE_PAGE)
        return self._one_page.replace(**{k: v for k, v in options.items() if k not in _ONE_PAGE})


def _overdue(url: str, config: Config, deadline: float | None) -> Page:
    url = urls.without_login(valid) if (valid := urls.seed_url(url)) else urls.redacted(url)
    info = lines.FetchInfo(url, url, error="timeout", seed=url, max_depth=0)
    info.detail = f"There was no answer within the deadline of {deadline:g} s."
    info.fetched_at = lines.timestamp(time.time())
    content = lines.encode(blank_record(lines.content_keys(config.keys)))
    return Page.from_json(lines.join(info, content))


class Crawl:
    """A running crawl: an async context manager that iterates over pages as they finish."""

    def __init__(
        self, seeds: Sources, config: Config, client: Client | None, is_fetch: bool = False
    ) -> None:
        self.config = config
        self.stats = Stats()
        self._seeds = seeds
        self._client = client
        self._is_fetch = is_fetch
        self._stack = AsyncExitStack()
        self._engine: Engine | None = None
        self._sampler: asyncio.TimerHandle | None = None

    async def __aenter__(self) -> Self:
        if self._engine:
            raise RuntimeError("A crawl runs once. Call crawl() again.")
        async with AsyncExitStack() as stack:
            if isinstance(self._seeds, str):
                seeds: Iterable[str] = [self._seeds]
            else:
                seeds = stack.enter_context(closing(Seeds(self._seeds)))
            client = self._client or await stack.enter_async_context(Client(self.config))
            self._pool, self._browsers = client.shared.pool, client.shared.browsers
            self._engine = Engine(self.config, client.shared, self.stats, stack, self._is_fetch)
            self.config = self._engine.config
            await self._engine.start(seeds)
            client._crawls.add(self)
            stack.callback(client._crawls.discard, self)
            self._stack = stack.pop_all()
        self.stats.started = time.time()
        if not self._is_fetch:
            self._sampler = asyncio.get_running_loop().call_later(1, self._sample_now_and_then)
        return self

    async def __aexit__(self, *exception: object) -> None:
        if self._sampler:
            self._sampler.cancel()
        self.stats.ended = self.stats.ended or time.time()
        await self._stack.aclose()

    @property
    def engine(self) -> Engine:
        if self._engine is None:
            raise RuntimeError("Use the crawl inside `async with acrawl.crawl(...) as pages:`.")
        return self._engine

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Page:
        if item := await self.engine.outlet.get():
            line, response = item
            return Page.from_json(line, partial(source_of, response) if response else None)
        self._conclude()
        raise StopAsyncIteration

    async def chunks(self) -> AsyncIterator[bytes]:
        """The JSONL itself, whole lines at a time, for a reader that stores it and can resume."""
        outlet = self.engine.outlet
        self.engine.outages.resumable = True
        while item := await outlet.get():
            yield b"".join([item[0], *outlet.rest()])
        self._conclude()

    async def wait(self) -> Stats:
        """Run to the end without looking at the pages. They go to `output` alone."""
        self.engine.outlet.stop_keeping()
        await asyncio.shield(self.engine.tasks.ended)
        self._conclude()
        return self.stats

    def _conclude(self) -> None:
        self.stats.ended = self.stats.ended or time.time()
        self.engine.outlet.flush()
        error = self.engine.tasks.ended.result()
        if isinstance(error, NetworkDownError):
            self.stats.stopped = (
                f"Nothing has answered for {self.config.outage_wait:g} s, so the crawl stopped "
                "with its queue unwritten. Continue it with --resume."
            )
        elif error:
            raise error

    @property
    def queued(self) -> int:
        """How many URLs are waiting."""
        return self.engine.frontier.queues.size

    @property
    def limited_by(self) -> str:
        """What holds the crawl back at this moment, apart from this process's own CPU."""
        engine = self.engine
        if engine.outlet.is_full:
            return "the reader"
        if engine.recorder.renderer and engine.recorder.renderer.is_behind:
            return "the browser"
        if engine.recorder.is_full:
            return "the model" if self.config.prompt else "CPU"
        if engine.scheduler.in_flight >= self.config.workers:
            return "--workers"
        return "the rate limit" if engine.scheduler.paced else "the server"

    def sample_memory(self) -> None:
        """Bring `stats.peak_memory` up to date."""
        self.stats.sample_memory([*self._pool.pids, *self._browsers.pids])

    def _sample_now_and_then(self) -> None:
        self.sample_memory()
        self._sampler = asyncio.get_running_loop().call_later(1, self._sample_now_and_then)


def crawl(seeds: Sources, config: Config | None = None, **options: Any) -> Crawl:
    """A crawl to use with `async with`. A string is a URL, and a `Path` a file of them."""
    return Crawl(seeds, (config or _DEFAULTS).replace(**options), None)


async def fetch(
    url: str | URL, config: Config | None = None, deadline: float | None = None, **options: Any
) -> Page:
    """One page, over https where the host has it. For many, use a `Client`."""
    if config is None:
        options.setdefault("upgrade_https", True)
    async with Client(config, **options) as client:
        return await client.fetch(url, deadline)
