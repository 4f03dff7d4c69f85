"""Wiring: the parts of one crawl, put together and started."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import aiohttp

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.errors import OptionError
from acrawl.base.lines import FetchInfo
from acrawl.base.stats import Stats
from acrawl.base.tasks import Tasks
from acrawl.fetcher import Fetcher
from acrawl.frontier.admission import Admission
from acrawl.frontier.frontier import Frontier
from acrawl.net.credentials import Credentials, Proxies
from acrawl.net.messages import Seed
from acrawl.pipeline import enrich
from acrawl.pipeline.pool import Pool
from acrawl.pipeline.recorder import Recorder
from acrawl.render.browser import Browsers
from acrawl.scheduling.discovery import Discovery
from acrawl.scheduling.errands import Errands
from acrawl.scheduling.gate import Gate
from acrawl.scheduling.limiter import HostLimiters
from acrawl.scheduling.outages import Outages
from acrawl.scheduling.robots import RobotsCache
from acrawl.scheduling.scheduler import Scheduler
from acrawl.storage.crawl_file import CrawlFile
from acrawl.storage.output_buffer import OutputBuffer
from acrawl.workers import Workers

if TYPE_CHECKING:
    from acrawl.storage.cache import Cache
    from acrawl.storage.previous import PreviousCrawl


@dataclass
class Shared:
    """What all crawls of a client have in common."""

    session: aiohttp.ClientSession
    pool: Pool
    paces: HostLimiters
    robots: RobotsCache
    proxies: Proxies
    browsers: Browsers = field(default_factory=Browsers)
    #: Gives a crawl what its workers await between requests. The service slows its crawls by it.
    new_rest: Callable[[], Callable[[], Awaitable[None]]] | None = None


class Engine:
    def __init__(
        self, config: Config, shared: Shared, stats: Stats, stack: AsyncExitStack, is_fetch: bool
    ) -> None:
        self._file = None
        if config.output:
            self._file = CrawlFile(config.output, config.resume, config.overwrite)
            stack.callback(self._file.close)
            if config.resume:
                from acrawl.storage.resume import with_parts_of

                config = with_parts_of(config.output, config)
        self.config, self._stats, self._stack = config, stats, stack
        self._credentials = credentials = Credentials(config, shared.proxies)
        self._earlier = earlier = self._open_earlier()
        self.tasks = tasks = Tasks()
        # At depth 0 links are judged only to be counted, and a fetch shows no counts.
        self.frontier = frontier = Frontier(config, Admission(config), judges_links=not is_fetch)
        self.scheduler = scheduler = Scheduler(config, frontier, shared.paces, tasks)
        self.outlet = outlet = OutputBuffer(self._file, tasks, is_fetch)
        errands = Errands(config, scheduler)
        gate = Gate(config, frontier, scheduler, errands, shared.robots, tasks)
        self.outages = Outages(config, errands)
        self._discovery = Discovery(config, frontier, gate, errands, stats, tasks, earlier)
        self.recorder = Recorder(
            config, frontier, self._discovery, shared.pool, outlet, stats, tasks
        )
        if enrich.is_needed(config):
            self.recorder.enricher = enrich.Enricher(config, gate, errands, earlier, stats)
        scheduler.crew = crew = Workers(
            config,
            frontier,
            scheduler,
            gate,
            Fetcher(shared.session, config, credentials),
            self.outages,
            self._discovery,
            self.recorder,
            stats,
            tasks,
            self._open_cache(),
            # A page's HTML can stay the same while what its scripts bring has changed.
            earlier if config.render == "never" else None,
            shared.new_rest() if shared.new_rest else None,
        )
        if crew.cache:
            self.recorder.on_failure = crew.cache.forget
        if config.render != "never":
            from acrawl.render.network import Network
            from acrawl.render.renderer import Renderer, RenderingCrew

            network = Network(config, frontier.admission, gate, errands, scheduler, stats)
            self.recorder.renderer = Renderer(shared.browsers, network, crew.redirect)
            scheduler.crew = RenderingCrew(crew, self.recorder.renderer)
        scheduler.has_room = self.recorder.has_room
        self.recorder.on_room = outlet.on_room = scheduler.make_room
        stats.left_out = frontier.left_out

    def _open_earlier(self) -> "PreviousCrawl | None":
        config = self.config
        if config.since is None:
            return None
        from acrawl.storage.previous import PreviousCrawl

        if config.output and config.since.resolve() == config.output.resolve():
            raise OptionError("since", "the earlier crawl cannot also be the output")
        return self._stack.enter_context(closing(PreviousCrawl(config)))

    def _open_cache(self) -> "Cache | None":
        if self.config.cache is None:
            return None
        from acrawl.storage.cache import Cache

        return self._stack.enter_context(
            closing(Cache(self.config, self._credentials, self._stats))
        )

    async def start(self, seeds: Iterable[str]) -> None:
        """Raises InputError before any request to a site, and before the output changes."""
        invalid: dict[str, None] = {}
        await _in_steps(self._add_seeds(seeds, invalid))
        self._check_secrets()
        if self._earlier:
            await _in_steps(self._earlier.read())
        if self.recorder.enricher:
            await self.recorder.enricher.open(self._stack)
        if self.recorder.renderer:
            await self.recorder.renderer.open(self._stack)
        if self._file and self._file.is_regular and self.config.resume:
            from acrawl.storage.resume import Replay

            replay = Replay(
                self._file, self.config, self.frontier, invalid, self._note_old, self._stats
            )
            await _in_steps(replay.run())
        elif self._file:
            self._file.keep(0)
        self._stack.push_async_callback(self._stop)
        await _in_steps(self.frontier.start())
        for seed in invalid:
            if limit := self.frontier.lacks_room(""):
                self.frontier.left_out[limit] += 1
            else:
                self.frontier.reserve("")
                self.recorder.record_invalid(seed)
        self.scheduler.hire()

    def _add_seeds(self, seeds: Iterable[str], invalid: dict[str, None]) -> Iterator[None]:
        for seed in seeds:
            if url := urls.seed_url(seed):
                self.frontier.add_seed(self._credentials.keep_login(url), urls.is_bare(seed))
            else:
                invalid[urls.redacted(seed)] = None
            yield

    def _check_secrets(self) -> None:
        self.frontier.admission.avoid_logout = self._credentials.has_credentials
        self._credentials.check_hosts(self.frontier.seen)

    def _note_old(self, info: FetchInfo, host: str, seed: Seed) -> None:
        if info.status:
            self.outages.note_answer(info.final_url, seed.site)
        self._discovery.note(info, host, seed)
        self.frontier.queues.mention(host)  # its sitemaps are read again

    async def _stop(self) -> None:
        try:
            self.tasks.end()
            self.outlet.flush()
        finally:
            await self.tasks.close()
            self.scheduler.close()


async def _in_steps(work: Iterator[None]) -> None:
    """Do long work on the loop without keeping it from others."""
    pause_at = time.monotonic() + 0.002
    for _ in work:
        if time.monotonic() > pause_at:
            await asyncio.sleep(0)
            pause_at = time.monotonic() + 0.002
