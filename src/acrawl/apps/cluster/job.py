"""The client's side: check, group, hand the groups to Dask, and add up what they report."""

import asyncio
import pickle
import time
import uuid
from collections import Counter
from collections.abc import Mapping
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path
from typing import Any, Self

import cloudpickle
import distributed

from acrawl.apps.cluster import groups
from acrawl.apps.cluster.connection import LOCAL, connect
from acrawl.apps.cluster.dask_private import FutureCancelledError
from acrawl.apps.cluster.folder import Folder, released
from acrawl.apps.cluster.reports import Report, Totals
from acrawl.apps.cluster.task import TOPIC, Group, check_options, check_worker, crawl_group
from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.errors import InputError, OptionError
from acrawl.base.stats import Stats
from acrawl.base.version import __version__
from acrawl.inputs.seeds import Sources, read_seeds
from acrawl.net.credentials import Credentials
from acrawl.net.proxies import Proxies
from acrawl.storage.resume import with_parts_of
from acrawl.storage.settings import keeps_page_limit, recalled

#: A group reports so often, and less often where the scheduler would get more than this a second.
REPORT_INTERVAL, MAX_REPORTS = 0.25, 200
#: Seconds for which an interrupted run waits for the groups' last reports.
STOP_PATIENCE = 5
#: Under these, two groups could reach one host. Each comes with the way out.
_JOINING = {
    "allow_host": "Give the host as a seed",
    "reseed": "Run with --max-depth 0 first, and add each redirect_to to the seeds",
    "check_links": "Crawl first, then give the links as seeds with --max-depth 0",
}
_FILE_OPTIONS = ("exclude_from", "ca_file", "cookie_file", "cache")


class ClusterCrawl:
    """`async with` raises InputError before any request to a site, and before a part changes."""

    def __init__(self, seeds: Sources, config: Config, address: str) -> None:
        _check(config, address)
        self.stats = Stats()
        self._sources = seeds
        self._config = config
        self._address = address
        self._run = uuid.uuid4().hex
        self._totals = Totals(self.stats)
        self._futures: dict[int, distributed.Future[Any]] = {}
        self._seeds: list[list[str]] = []
        self._unstarted_seeds = 0
        self._own = Stats()

    async def __aenter__(self) -> Self:
        assert self._config.output is not None
        has_own_limit = "max_pages" in self._config.given
        self._config = config = await asyncio.to_thread(_resumed, self._config.output, self._config)
        assert config.output is not None
        hosts = self._read_seeds()
        async with AsyncExitStack() as stack:
            self._folder = folder = stack.enter_context(closing(Folder(config.output)))
            plan = folder.plan(config)
            if plan.max_pages and not has_own_limit:
                await asyncio.to_thread(self._keep_limit, plan.max_pages, len(plan.groups))
            self._client = await connect(self._address, config.processes, stack)
            self._slots = max(1, sum((await self._client.nthreads()).values()))
            plan = groups.extended(plan, hosts, config.scope == "subdomains", self._slots)
            plan.max_pages = self._config.max_pages
            await self._prepare(plan)
            self._seeds = [[s for host in group for s in hosts[host]] for group in plan.groups]
            self._unstarted_seeds = sum(map(len, self._seeds))
            self._client.subscribe_topic(TOPIC, self._on_event)
            stack.push_async_callback(self._stop)
            self._stack = stack.pop_all()
        self.stats.started = time.time()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.stats.ended = self.stats.ended or time.time()
        await self._stack.aclose()

    def _keep_limit(self, limit: int, parts: int) -> None:
        if keeps_page_limit(self._config, limit, sum(map(self._folder.lines, range(parts)))):
            self._config = self._config.replace(max_pages=limit)

    def _read_seeds(self) -> dict[str, list[str]]:
        hosts = groups.by_host(read_seeds(self._sources))
        # Refused here, before any request, and since a group of one host would pass on its own.
        credentials = Credentials(self._config, Proxies())
        for url in filter(None, (urls.seed_url(s) for seeds in hosts.values() for s in seeds)):
            credentials.add_seed(url)
        return hosts

    async def _prepare(self, plan: groups.Plan) -> None:
        config, folder = self._config, self._folder
        for part in folder.parts:  # the groups of a client that was killed take a moment to stop
            await released(part)
        self._group_config = config.replace(
            **{name: path.absolute() for name in _FILE_OPTIONS if (path := getattr(config, name))},
            processes=1 if self._address == LOCAL else config.processes or 1,
            overwrite=False,
        )
        await self._check_workers()
        if config.since:
            await folder.split(config.since, plan)
        folder.adopt(plan, config.overwrite)

    async def _check_workers(self) -> None:
        dry = self._group_config.replace(output=None, resume=False, retry_failed=False, since=None)
        try:
            answers = await self._client.run(check_worker, self._folder.path, __version__)
            if not any(answers.values()):
                answers = await self._client.run(check_options, dry, workers=list(answers)[:1])
        except Exception as error:  # whatever importing acrawl or the handlers raised there
            raise InputError(
                f"The workers cannot run this crawl ({type(error).__name__}: {error}). "
                "They need acrawl, and all that the handlers import."
            ) from None
        for refusal in filter(None, answers.values()):
            raise refusal

    async def wait(self) -> Stats:
        """Run to the end."""
        if self._config.max_pages:
            await self._crawl_up_to(self._config.max_pages)
        else:
            await self._crawl(dict.fromkeys(range(len(self._seeds))))
        self.stats.ended = time.time()
        return self.stats

    async def _crawl_up_to(self, limit: int) -> None:
        """Share the limit out by seeds; then, in rounds, whatever the groups did not use."""
        weights = {number: len(seeds) for number, seeds in enumerate(self._seeds)}
        lines = {number: await asyncio.to_thread(self._folder.lines, number) for number in weights}
        latest = self._totals.latest
        while weights and not self.stats.stopped:
            shares = groups.shares(max(0, limit - sum(lines.values())), weights)
            # A full part is still run once, for its counts and for --retry-failed.
            due = [n for n in weights if shares[n] or (lines[n] and n not in latest)]
            if not due:
                break
            limits = {number: lines[number] + shares[number] for number in due}
            await self._crawl(limits)
            lines |= {number: latest[number].lines for number in due if number in latest}
            weights = {n: weight for n, weight in weights.items() if lines[n] >= limits.get(n, 0)}
        self.stats.left_out["max_pages"] += 0 if self.stats.stopped else self._unstarted_seeds

    async def _crawl(self, limits: Mapping[int, int | None]) -> None:
        """Run these groups, each with its page limit."""
        work = [self._group(number, limit) for number, limit in limits.items()]
        keys = [f"acrawl-{uuid.uuid4().hex}" for _ in work]
        futures = self._client.map(crawl_group, work, key=keys)
        self._futures = dict(zip(limits, futures, strict=True))
        numbers = dict(zip(keys, limits, strict=True))
        async for future in distributed.as_completed(futures, loop=self._client.loop):
            await self._collect(numbers[future.key], future)

    def _group(self, number: int, limit: int | None) -> Group:
        config = self._group_config.replace(
            output=self._folder.part(number),
            since=self._config.since and self._folder.earlier(number),
            resume=True,
            retry_failed=self._config.retry_failed and number not in self._totals.latest,
            max_pages=limit,
        )
        interval = max(REPORT_INTERVAL, self._slots / MAX_REPORTS)
        return Group(self._run, number, self._seeds[number], config, __version__, interval)

    async def _collect(self, number: int, future: "distributed.Future[Any]") -> None:
        """A group that Dask gives up on does not stop the others."""
        try:
            outcome = await future
        except Exception as error:
            self._totals.running.pop(number, None)
            why = _explained(error, self._folder.part(number).name)
            self.stats.stopped = self.stats.stopped or f"{why} Continue with --resume."
            return
        finally:
            future.release()
        if isinstance(outcome, Exception):
            raise outcome
        self._take(outcome)

    def _on_event(self, event: tuple[float, tuple[str, bytes]]) -> None:
        run, report = event[1]
        if run == self._run:
            self._take(pickle.loads(report))

    def _take(self, report: Report) -> None:
        if report.group not in self._totals.latest:
            self._unstarted_seeds -= len(self._seeds[report.group])
        self._totals.take(report)

    async def _stop(self) -> None:
        """Call off what still runs, and let it close its part."""
        for future in self._futures.values():
            future.release()
        with suppress(TimeoutError):
            async with asyncio.timeout(STOP_PATIENCE):
                while self._totals.running:
                    await asyncio.sleep(0.05)
        self.sample_memory()

    @property
    def queued(self) -> int:
        """How many URLs are waiting."""
        return self._unstarted_seeds + sum(r.queued for r in self._totals.running.values())

    @property
    def limited_by(self) -> str:
        """What holds most groups back."""
        limits = Counter(report.limited_by for report in self._totals.running.values())
        return limits.most_common(1)[0][0] if limits else "the cluster"

    def sample_memory(self) -> None:
        """Bring `stats.peak_memory` up to date: this process's peak and each worker's, added."""
        self._own.sample_memory()
        self.stats.peak_memory = (self._own.peak_memory or 0) + sum(self._totals.memory.values())


def _resumed(folder: Path, config: Config) -> Config:
    """The options with those that the folder's latest part remembers."""
    begun = [part for part in folder.glob("part-*.jsonl") if part.stat().st_size]
    if not (config.resume and begun):
        return config
    part = max(begun, key=lambda part: part.stat().st_mtime)
    # A part's page limit is only its share of the crawl's.
    return with_parts_of(part, recalled(part, config.replace(max_pages=config.max_pages))[0])


def _check(config: Config, address: str) -> None:
    if config.output is None:
        raise OptionError("dask", "needs -o, the folder for the part files")
    for option, way_out in _JOINING.items():
        if getattr(config, option):
            problem = "cannot be combined with --dask, since two workers could reach one host"
            raise OptionError(option, f"{problem}. {way_out}")
    if config.login:
        raise OptionError("login", "cannot be combined with --dask: workers cannot share a session")
    if config.warc:
        raise OptionError("warc", "cannot be combined with --dask: workers cannot share its file")
    if config.cache and address != LOCAL:
        raise OptionError("cache", "works only with --dask local: machines cannot share its file")
    if config.since and config.output.resolve() in (old := config.since.resolve(), old.parent):
        raise OptionError("since", "the earlier crawl cannot also be the output")
    try:
        cloudpickle.dumps(config.handlers)
    except Exception as error:
        raise OptionError("handlers", f"they cannot be sent to the workers ({error})") from None


def _explained(error: Exception, part: str) -> str:
    if isinstance(error, distributed.KilledWorker):
        return f"Each worker that took {part} died, perhaps for lack of memory."
    if isinstance(error, OSError | FutureCancelledError):
        return "The scheduler went away, or cancelled the crawl."
    return f"The crawl of {part} failed ({type(error).__name__}: {error})."
