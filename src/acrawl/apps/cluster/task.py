"""What runs on a Dask worker: one group, as a resumed crawl, so that it can be run again."""

import asyncio
import dataclasses
import pickle
import time
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import distributed

from acrawl.apps.cluster.dask_private import CurrentTask
from acrawl.apps.cluster.folder import PLAN, SCRATCH, is_locked, released
from acrawl.apps.cluster.groups import by_host
from acrawl.apps.cluster.reports import Report
from acrawl.apps.cluster.shared_limiters import GroupClient
from acrawl.base.config import Config
from acrawl.base.errors import InputError, OutputError
from acrawl.base.tuning import raise_file_limit
from acrawl.base.version import __version__
from acrawl.client import Crawl, crawl

#: One for all runs, because a scheduler never forgets a topic.
TOPIC = "acrawl"
#: A group makes way for the next after so many seconds of waiting for its hosts, if its process
#: used less than this share of a core.
IDLE_SECONDS, IDLE_CPU = 2.0, 0.5
#: The requests that a host may get at once, over its rate.
_BURST = 2

Refusal = InputError | OutputError


@dataclass(repr=False)  # Dask logs a task's arguments, and a seed may hold a password
class Group:
    run: str
    number: int
    seeds: list[str]
    config: Config
    #: The client's acrawl.
    version: str
    #: Seconds between reports.
    interval: float


def check_worker(folder: Path, version: str) -> Refusal | None:
    """Why this worker cannot take part."""
    if version != __version__:
        return InputError(f"A worker has acrawl {__version__}, and this is {version}.")
    if not (folder / PLAN).is_file():
        return InputError(
            f"A worker does not see {folder}. Put -o on storage that this machine and all "
            "workers share under one path."
        )
    try:
        if is_locked(folder / PLAN):
            return None
    except OutputError as error:
        return OutputError(f"On a worker: {error}")
    return InputError(
        f"A worker does not see this run's lock in {folder}. Either it has another folder of that "
        "name, or the storage does not share file locks."
    )


async def check_options(config: Config) -> Refusal | None:
    """Start a crawl of nothing, which opens the files and the model that the options name."""
    try:
        async with crawl([], config):
            return None
    except (InputError, OutputError) as error:
        return error


def crawl_group(group: Group) -> Report | Refusal:
    """The last report. A refusal is returned, not raised, so that Dask logs no traceback."""
    assert group.config.output is not None
    if refusal := check_worker(group.config.output.parent, group.version):
        return refusal
    raise_file_limit()
    try:
        # Not uvloop: two of its loops in one process cannot both start a child.
        return asyncio.run(_Attempt(group).run())
    except (InputError, OutputError) as error:
        return error


class _Attempt:
    def __init__(self, group: Group) -> None:
        self._group = group
        self._name = uuid.uuid4().hex
        self._worker = distributed.get_worker()
        self._task = CurrentTask()
        self._pages: Crawl | None = None
        self._has_thread = True
        self._busy_at = (time.monotonic(), time.process_time())

    async def run(self) -> Report:
        job = asyncio.create_task(self._crawl())
        while not job.done() and self._task.is_wanted():
            if self._pages:
                self._report(self._pages)
                self._make_way_if_idle(self._pages)
            await asyncio.wait([job], timeout=self._group.interval)
        job.cancel()
        try:
            with suppress(asyncio.CancelledError):
                await job
        finally:
            last = self._report(self._pages, is_last=True) if self._pages else None
        if last is None or job.cancelled():
            raise distributed.Reschedule  # it is not done, so Dask reruns it if anyone still waits
        return last

    async def _crawl(self) -> None:
        config, seeds = self._group.config, self._group.seeds
        assert config.output is not None
        if config.output.exists():
            await released(config.output)
            # The part's last writer may have just used up the hosts' allowance.
            await asyncio.sleep(config.rate and _BURST / config.rate)
        client = GroupClient(config, config.output.parent / SCRATCH, by_host(seeds))
        async with client, client.crawl(seeds) as pages:
            self._pages = pages
            self._report(pages)
            await pages.wait()

    def _make_way_if_idle(self, pages: Crawl) -> None:
        """A group's last slow hosts must not hold up the groups behind it."""
        now, cpu = time.monotonic(), time.process_time()
        seconds, used = now - self._busy_at[0], cpu - self._busy_at[1]
        is_waiting = pages.limited_by in ("the rate limit", "the server")
        if not is_waiting or used > seconds * IDLE_CPU:
            self._busy_at = (now, cpu)
        elif seconds > IDLE_SECONDS and self._has_thread:
            self._has_thread = False
            distributed.secede()

    def _report(self, pages: Crawl, is_last: bool = False) -> Report:
        stats = pages.stats
        if is_last:
            stats.sample_memory()
        else:  # latencies are most of a report, and only the summary shows them
            stats = dataclasses.replace(stats, latencies=Counter(), slowest=[])
        group, worker = self._group, self._worker
        report = Report(
            group.number, self._name, worker.address, stats, pages.queued, pages.limited_by, is_last
        )
        worker.log_event(TOPIC, (group.run, pickle.dumps(report)))
        return report
