"""The library's entry points: `Client`, and `crawl()` and `fetch()` on top of it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from typing import Self, Unpack

from yarl import URL

from acrawl.base import lines, urls
from acrawl.base.config import Config
from acrawl.base.errors import OptionError
from acrawl.base.facts import CrawlFacts
from acrawl.base.options import Options
from acrawl.base.page import FetchInfo, Page, blank_record
from acrawl.base.stats import Stats
from acrawl.engine import Engine, Shared
from acrawl.fetcher import open_session
from acrawl.inputs.seed_streams import Seeds, SeedSources
from acrawl.inputs.seeds import read_seeds
from acrawl.net.messages import StandIn
from acrawl.net.proxies import Proxies
from acrawl.pipeline.draft import page_of
from acrawl.pipeline.pool import Pool
from acrawl.render.browser import Browsers
from acrawl.scheduling.back_pressure import Throttle
from acrawl.scheduling.limiter import HostLimiter, HostLimiters
from acrawl.scheduling.outages import OutageError
from acrawl.scheduling.robots import RobotsCache
from acrawl.storage.settings import recalled

_DEFAULTS = Config()
#: What makes a crawl one page.
_ONE_PAGE: Options = {
    "max_depth": 0,
    "check_links": False,
    "check_assets": False,
    "outage_wait": 0.0,
}


class Client:
    """Connections, robots.txt, rate limits and extraction processes that calls share.

    Cookies are never shared. Options given here are the defaults of each call.
    """

    def __init__(self, config: Config | None = None, **options: Unpack[Options]) -> None:
        self.config = (config or _DEFAULTS).replace(**options)
        self._shared: Shared | None = None
        self._crawls: set[Crawl] = set()
        self._one_page: Config | None = None
        self._loop: asyncio.AbstractEventLoop | None = None

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        self._shared = Shared(
            open_session(),
            Pool(self.config.processes),
            HostLimiters(self._new_limiter),
            RobotsCache(),
            Proxies(),
            Browsers(),
        )
        return self

    async def __aexit__(self, *exception: object) -> None:
        shared, self._shared = self._require_open(), None
        async with AsyncExitStack() as stack:
            stack.push_async_callback(shared.browsers.close)
            stack.push_async_callback(shared.pool.close)
            stack.push_async_callback(shared.session.close)
            for running in list(self._crawls):
                stack.push_async_callback(running.__aexit__)

    def _new_limiter(self, host: str) -> HostLimiter:
        """Creates a host's limiter. A cluster overrides it to share hosts among processes."""
        return HostLimiter()

    def _new_throttle(self, pool: Pool) -> Throttle | None:
        """Creates a crawl's throttle. The service overrides it to share the CPU among jobs."""
        return None

    def _require_open(self) -> Shared:
        if self._shared is None:
            raise RuntimeError("Use the client inside `async with acrawl.Client() as client:`.")
        if self._loop is not asyncio.get_running_loop():
            raise RuntimeError("A client works on the loop that opened it. Open one for each loop.")
        return self._shared

    def crawl(self, seeds: Seeds, **options: Unpack[Options]) -> "Crawl":
        """A crawl to use with `async with`. A string is a URL, and a `Path` a file of them."""
        return Crawl(seeds, self.config.replace(**options), self)

    async def fetch(
        self, url: str | URL, deadline: float | None = None, **options: Unpack[Options]
    ) -> Page:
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

    def _fetch_config(self, options: Options) -> Config:
        if self._one_page is None:
            self._one_page = self.config.replace(**_ONE_PAGE).with_documents()
        return self._one_page.replace(**options | _ONE_PAGE) if options else self._one_page


def _overdue(url: str, config: Config, deadline: float | None) -> Page:
    valid = urls.seed_url(url, config.renders)
    url = urls.without_login(valid) if valid else urls.redacted(url)
    info = FetchInfo(url, url, error="timeout", seed=url, max_depth=0)
    info.detail = f"There was no answer within the deadline of {deadline:g} s."
    info.fetched_at = lines.timestamp(time.time())
    content = lines.encode(blank_record(lines.content_keys(config.keys)))
    return Page.from_json(lines.join(info, content))


class Crawl:
    """A running crawl: an async context manager that iterates over pages as they finish."""

    def __init__(
        self,
        seeds: Seeds,
        config: Config,
        client: Client | None,
        is_fetch: bool = False,
        stand_in: StandIn | None = None,
    ) -> None:
        self.config = config
        self.stats = Stats()
        self._seeds = seeds
        self._client = client
        self._is_fetch = is_fetch
        self._stand_in = stand_in
        self._stack = AsyncExitStack()
        self._engine: Engine | None = None
        self._sampler: asyncio.TimerHandle | None = None

    async def __aenter__(self) -> Self:
        if self._engine:
            raise RuntimeError("A crawl runs once. Call crawl() again.")
        async with AsyncExitStack() as stack:
            stored_seeds = None
            if self.config.output and self.config.resume:
                self.config, stored_seeds = await asyncio.to_thread(
                    recalled, self.config.output, self.config
                )
            client = self._client or await stack.enter_async_context(Client(self.config))
            self._shared = shared = client._require_open()
            throttle = client._new_throttle(shared.pool)
            self._engine = Engine(
                self.config, shared, self.stats, stack, throttle, self._is_fetch, self._stand_in
            )
            self.config = self._engine.config
            await self._engine.start(SeedSources(self._seeds, stack), stored_seeds)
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
    def _running(self) -> Engine:
        if self._engine is None:
            raise RuntimeError("Use the crawl inside `async with acrawl.crawl(...) as pages:`.")
        return self._engine

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Page:
        if item := await self._running.output.get():
            return page_of(*item)
        self._conclude()
        raise StopAsyncIteration

    def add(self, url: str | URL) -> None:
        """Add a seed. The crawl lasts until its reader has asked for a page and none is pending."""
        if self._running.tasks.ended.done():
            raise RuntimeError("The crawl has ended. Seeds that come later need an async iterable.")
        for seed in read_seeds(url):
            self._running.seeds.add(seed)

    async def chunks(self) -> AsyncIterator[bytes]:
        """The JSONL itself, whole lines at a time, for a reader that stores it and can resume."""
        output = self._running.output
        self._running.outages.expect_resume()
        while item := await output.get():
            yield b"".join([item[0], *output.rest()])
        self._conclude()

    async def wait(self) -> Stats:
        """Run to the end without looking at the pages. They go to `output` alone."""
        self._running.output.stop_keeping()
        await self._running.output.finish()
        self._conclude()
        return self.stats

    def _conclude(self) -> None:
        self.stats.ended = self.stats.ended or time.time()
        self._running.output.flush()
        error = self._running.tasks.ended.result()
        if isinstance(error, OutageError):
            self.stats.stopped = str(error)
        elif error:
            raise error

    @property
    def queued(self) -> int:
        """How many URLs are waiting."""
        return len(self._running.frontier)

    @property
    def unreachable(self) -> list[str]:
        """The origins that have stopped answering, and are being waited for."""
        return self._running.outages.unreachable

    @property
    def limited_by(self) -> str:
        """What holds the crawl back at this moment, apart from this process's own CPU."""
        return self._running.bottleneck

    @property
    def facts(self) -> CrawlFacts:
        """What the audit needs to know of a finished crawl, beside its pages."""
        return self._running.facts

    def sample_memory(self) -> None:
        """Bring `stats.peak_memory` up to date."""
        self.stats.sample_memory([*self._shared.pool.pids, *self._shared.browsers.pids])

    def _sample_now_and_then(self) -> None:
        self.sample_memory()
        self._sampler = asyncio.get_running_loop().call_later(1, self._sample_now_and_then)


def crawl(seeds: Seeds, config: Config | None = None, **options: Unpack[Options]) -> Crawl:
    """A crawl to use with `async with`. A string is a URL, and a `Path` a file of them."""
    return Crawl(seeds, (config or _DEFAULTS).replace(**options), None)


async def fetch(
    url: str | URL,
    config: Config | None = None,
    deadline: float | None = None,
    **options: Unpack[Options],
) -> Page:
    """One page, over https where the host has it. For many, use a `Client`."""
    if config is None:
        options.setdefault("upgrade_https", True)
    async with Client(config, **options) as client:
        return await client.fetch(url, deadline)
