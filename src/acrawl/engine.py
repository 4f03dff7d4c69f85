"""Builds the parts of one crawl, each from those before it, and starts and stops them."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import aiohttp

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.errors import OptionError
from acrawl.base.facts import CrawlFacts
from acrawl.base.stats import Stats
from acrawl.base.tasks import Tasks
from acrawl.fetcher import Fetcher
from acrawl.frontier.admission import Admission
from acrawl.frontier.frontier import Frontier
from acrawl.inputs.seed_streams import SeedSources
from acrawl.net.credentials import Credentials
from acrawl.net.messages import StandIn
from acrawl.net.proxies import Proxies
from acrawl.pipeline.draft import Stage
from acrawl.pipeline.extractor import Extractor
from acrawl.pipeline.handlers import HandlerStage
from acrawl.pipeline.output_buffer import OutputBuffer
from acrawl.pipeline.pipeline import Pipeline
from acrawl.pipeline.pool import Pool
from acrawl.pipeline.stages import HeadersStage, SaveFilesStage, TimingStage
from acrawl.render.browser import Browsers
from acrawl.scheduling.back_pressure import BackPressure, Throttle
from acrawl.scheduling.discovery import Discovery
from acrawl.scheduling.failures import Failures
from acrawl.scheduling.host_queue import HostQueue
from acrawl.scheduling.hosts import Hosts
from acrawl.scheduling.internal import InternalRequests
from acrawl.scheduling.limiter import HostLimiters
from acrawl.scheduling.outages import Outages
from acrawl.scheduling.robots import Robots, RobotsCache
from acrawl.scheduling.scheduler import Scheduler
from acrawl.seed_feed import SeedFeed
from acrawl.storage.cache import Cache
from acrawl.storage.crawl_file import CrawlFile
from acrawl.storage.previous import PreviousCrawl
from acrawl.storage.resume import Replay, with_parts_of
from acrawl.storage.saved_files import SavedFiles
from acrawl.storage.settings import Stamp
from acrawl.workers import Fetch, Workers

if TYPE_CHECKING:
    from acrawl.render.renderer import RenderStage
    from acrawl.storage.warc import Warc


@dataclass(frozen=True)
class Shared:
    """What all crawls of a client have in common."""

    session: aiohttp.ClientSession
    pool: Pool
    limiters: HostLimiters
    robots: RobotsCache
    proxies: Proxies
    browsers: Browsers


class Engine:
    """One crawl. All that it opens is closed by `stack`."""

    def __init__(
        self,
        config: Config,
        shared: Shared,
        stats: Stats,
        stack: AsyncExitStack,
        throttle: Throttle | None,
        is_fetch: bool,
        stand_in: StandIn | None,
    ) -> None:
        self._file = _open_output(config, stack)
        if config.output and config.resume:
            config = with_parts_of(config.output, config)
        self.config, self._shared, self._stats, self._stack = config, shared, stats, stack
        self._is_fetch = is_fetch
        self._credentials = credentials = Credentials(config, shared.proxies)
        self._previous = previous = _open_previous(config, stack)
        self._warc = _open_warc(config, credentials, stack)
        cache = (
            stack.enter_context(closing(Cache(config, credentials, stats)))
            if config.cache
            else None
        )

        self.tasks = tasks = Tasks()
        queue = HostQueue()
        self._back_pressure = pressure = BackPressure(queue, throttle)
        self._admission = Admission(config, credentials)
        self.frontier = frontier = Frontier(config, self._admission, queue.put, stats)
        self.hosts = hosts = Hosts(config, queue, frontier, shared.limiters, tasks)
        self._internal = internal = InternalRequests(queue, config.retries)
        self._robots = robots = Robots(config, shared.robots, internal, queue, tasks)
        self.outages = outages = Outages(config, internal)
        self._discovery = Discovery(config, frontier, robots, internal, previous, stats, tasks)
        self._scheduler = Scheduler(
            config,
            frontier,
            hosts,
            internal,
            pressure,
            robots,
            Failures(config, frontier, internal, outages, stats, tasks),
            self._discovery,
            cache,
            stand_in,
            stats,
            tasks,
        )
        self._extractor = Extractor(config, shared.pool, tasks)
        self._renderer = self._new_renderer()
        self._stamp = Stamp(config, with_settings=not is_fetch)
        self.output = OutputBuffer(
            self._file, self._stamp, self._closing_lines(), pressure, queue, tasks, is_fetch
        )
        self.seeds = SeedFeed(
            credentials, frontier, queue, pressure, self._stamp, stats, tasks, config.renders
        )

    def _new_renderer(self) -> "RenderStage | None":
        if not self.config.renders:
            return None
        from acrawl.render.network import Network
        from acrawl.render.renderer import RenderStage

        network = Network(self.config, self._admission, self._robots, self._internal, self._stats)
        return RenderStage(self._shared.browsers, network, self._extractor, self.frontier)

    async def _open_fetcher(self) -> Fetch:
        previous, cache = self._previous, self._scheduler.cache
        # A page's HTML can stay the same while what its scripts bring has changed, and an archive
        # needs the page itself.
        needs_bodies = self._renderer or self._warc
        before_send = [previous.make_conditional] if previous and not needs_bodies else []
        sinks = [sink.put for sink in (cache, self._warc) if sink]
        fetcher = Fetcher(self._shared.session, self.config, self._credentials, before_send, sinks)
        if not self._credentials.has_credentials:
            return fetcher.fetch
        from acrawl.login.fetcher import UserFetcher
        from acrawl.login.requests import Requests

        requests = Requests(self.config, fetcher, self._shared.limiters, self._stats)
        return (await UserFetcher.log_in(self._credentials, requests)).fetch

    def _new_comparison(self, previous: PreviousCrawl) -> Stage:
        from acrawl.pipeline.comparison import ComparisonStage

        only_main = self.config.replace(extract="content", omit=("meta", "text"), fields=None)
        main_extractor = Extractor(only_main, self._shared.pool, self.tasks)
        return ComparisonStage(
            previous, self._extractor, main_extractor, self.frontier, self._robots, self._internal
        )

    def _closing_lines(self) -> Iterator[bytes]:
        """What a recrawl adds once it has ended: the old pages that it has no news of."""
        if self._previous:
            for line in self._previous.unreached(self.frontier.wants):
                self._stats.changes["unknown"] += 1
                yield line
            self._previous.report(self._stats)

    async def _open_stages(self) -> list[Stage]:
        """The stages that the options ask for, in their order."""
        config = self.config
        stages: list[Stage] = []
        if self._renderer:
            await self._renderer.open(self._stack)
            stages.append(self._renderer)
        if "headers" in config.parts:
            stages.append(HeadersStage())
        if "timing" in config.parts:
            stages.append(TimingStage())
        if "design" in config.parts:
            from acrawl.pipeline.stylesheet_stage import StylesheetStage

            stages.append(StylesheetStage(config, self._robots, self._internal))
        if config.save_files:
            stages.append(SaveFilesStage(SavedFiles(config.save_files)))
        if self._previous:
            stages.append(self._new_comparison(self._previous))
        if config.handlers:
            stages.append(HandlerStage(config.handlers, self._stats, config.renders))
        if config.prompt:
            from acrawl.llm import Model
            from acrawl.llm.stage import ModelStage

            model = await self._stack.enter_async_context(Model(config))
            self._stats.model = model.usage
            stages.append(ModelStage(model))
        return stages

    async def _open_pipeline(self) -> Pipeline:
        return Pipeline(
            self.config,
            self._extractor,
            await self._open_stages(),
            self.output,
            self.frontier,
            self._discovery,
            self._back_pressure,
            self._scheduler.cache,
            self._stats,
            self.tasks,
            reports_links=not self._is_fetch,
        )

    async def start(self, sources: SeedSources, stored_seeds: list[str] | None) -> None:
        """Raises InputError before any request but a login's, and before the output changes."""
        async for seeds in sources.listed():
            await _in_steps(map(self.seeds.take, seeds))
        self.seeds.expect(sources.streams)
        if stored_seeds is not None:
            self.seeds.restore(stored_seeds, self.config.retry_failed or bool(self._previous))
        if warning := self._credentials.warning:
            self._stats.warn(warning)
        if self._previous:
            await _in_steps(self._previous.read())
        if self._warc and self.config.resume:
            await _in_steps(self._warc.find_end())
        pipeline = await self._open_pipeline()
        fetch = await self._open_fetcher()
        if self._file and self._file.is_regular and self.config.resume:
            await _in_steps(self._resume(self._file))
        elif self._file:
            self._file.keep(0)
        if self._warc:
            self._warc.start()
        self._stack.push_async_callback(self._stop)
        await _in_steps(self.frontier.start())
        self.seeds.start(
            pipeline, Workers(self._scheduler, fetch, pipeline, self.tasks).start_worker
        )

    def _resume(self, file: CrawlFile) -> Iterator[None]:
        replay = Replay(file, self._stamp, self.config, self.frontier, self.seeds, self._stats)
        for info, seed in replay.lines(self._discovery.before_restore):
            host = urls.host_of(info.final_url if info.redirects else info.url)
            self.outages.restore(info, seed.site)
            self._discovery.note(info, host, seed)
            self.frontier.add_host(host)  # its sitemaps are read again
            yield

    async def _stop(self) -> None:
        for note in self._admission.pattern_notes():
            self._stats.warn(note)
        try:
            self.tasks.end()
            self.output.close()
        finally:
            await self.tasks.close()
            self.hosts.close_all()

    @property
    def facts(self) -> CrawlFacts:
        stats, discovery = self._stats, self._discovery
        problems = [*discovery.problems, *filter(None, [stats.stopped])]
        return CrawlFacts(
            +stats.left_out, self.frontier.why_left_out, not discovery.reads_sitemaps, problems
        )

    @property
    def bottleneck(self) -> str:
        """What holds the crawl back at this moment, apart from this process's own CPU."""
        if self._back_pressure.is_reader_behind:
            return "the reader"
        if self._renderer and self._renderer.is_behind:
            return "the browser"
        if self._back_pressure.is_pipeline_full:
            return "the model" if self.config.prompt else "CPU"
        if self.hosts.are_workers_busy:
            return "--workers"
        return "the rate limit" if self.hosts.is_any_rate_limited else "the server"


def _open_output(config: Config, stack: AsyncExitStack) -> CrawlFile | None:
    if config.output is None:
        return None
    return stack.enter_context(closing(CrawlFile(config.output, config.resume, config.overwrite)))


def _open_warc(config: Config, credentials: Credentials, stack: AsyncExitStack) -> "Warc | None":
    if config.warc is None:
        return None
    from acrawl.storage.warc import Warc

    return stack.enter_context(closing(Warc(config.warc, config, credentials)))


def _open_previous(config: Config, stack: AsyncExitStack) -> PreviousCrawl | None:
    if config.since is None:
        return None
    if config.output and config.since.resolve() == config.output.resolve():
        raise OptionError("since", "the earlier crawl cannot also be the output")
    return stack.enter_context(closing(PreviousCrawl(config)))


async def _in_steps(work: Iterator[object]) -> None:
    """Do long work on the loop without keeping it from others."""
    pause_at = time.monotonic() + 0.002
    for _ in work:
        if time.monotonic() > pause_at:
            await asyncio.sleep(0)
            pause_at = time.monotonic() + 0.002
