"""One run of a job, until it ends or is stopped. It starts from its files, as after a kill."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from acrawl.apps.remote import SEEDS, Form, Policy, in_json_terms
from acrawl.apps.service import figures, tail
from acrawl.apps.service.store import Job, State, Store
from acrawl.base.config import FIELDS, OPTIONS, Config
from acrawl.base.errors import InputError, OutputError
from acrawl.base.stats import Stats
from acrawl.client import Client, Crawl

CANNOT_WRITE = "The service could not write the crawl. Its log says why."

log = logging.getLogger("acrawl.service")


def crawl_form(policy: Policy) -> Form:
    return Form({"seeds": SEEDS, **policy.fields()})


class JobRun:
    def __init__(
        self,
        job: Job,
        store: Store,
        client: Client,
        policy: Policy,
        ended: Callable[["JobRun"], Awaitable[None]],
    ) -> None:
        self.job = job
        self.began = time.monotonic()
        #: The state that the job is being stopped for.
        self._wanted: State | None = None
        self._store = store
        self._client = client
        self._policy = policy
        self._crawl: Crawl | None = None
        self._kept: Stats | None = None
        self._crawling = asyncio.create_task(self._run())
        #: Done once `ended` has returned.
        self.task = asyncio.create_task(self._call_at_end(ended))

    async def _call_at_end(self, ended: Callable[["JobRun"], Awaitable[None]]) -> None:
        await asyncio.wait([self._crawling])
        await ended(self)

    @property
    def is_crawling(self) -> bool:
        return not self._crawling.done()

    def stop(self, state: State) -> None:
        if self._wanted is None:  # a second cancellation would cut the clean-up short
            self._crawling.cancel()
        if self._wanted != "cancelled":
            self._wanted = state

    @property
    def written(self) -> int:
        """Lines that this run has added."""
        return self._crawl.stats.pages - self._crawl.stats.resumed if self._crawl else 0

    @property
    def requests(self) -> int:
        return self._crawl.stats.requests if self._crawl else 0

    def update_stats(self) -> None:
        if crawl := self._crawl:
            unreachable = crawl.unreachable if self.is_crawling else ()
            self.job.stats = figures.summary(self._kept or crawl.stats, crawl.queued, unreachable)

    def outcome(self) -> tuple[State, str | None]:
        """The job's state once the crawl has ended, and why it failed."""
        if self._crawling.cancelled():
            return self._wanted or "queued", None
        error = self._crawling.exception()
        if isinstance(error, OutputError):
            log.error("%s", error)
            return "failed", CANNOT_WRITE
        if isinstance(error, InputError):
            return "failed", in_json_terms(str(error).replace(f"{self._store.folder}/", ""))
        if error:
            log.error("Job %s met a fault in acrawl.", self.job.id, exc_info=error)
            return "failed", "The crawl met a fault in acrawl. The service's log has it."
        if why := self._crawling.result().stopped:
            return "failed", why.replace("Continue it with --resume", "Resume the job to go on")
        return "done", None

    def _new_crawl(self, path: Path) -> Crawl:
        # The operator's limits may have changed since the request was taken.
        asked = crawl_form(self._policy).read(self._store.request(self.job, {}))
        seeds = asked.pop("seeds")
        since = self._store.previous_path(self.job.id) if self.job.since else None
        options = _operator_options(self._policy.config, "prompt" in asked)
        options |= self._policy.options(asked)
        return self._client.crawl(seeds, output=path, resume=True, since=since, **options)

    async def _run(self) -> Stats:
        path = self._store.crawl_path(self.job.id)
        crawl = self._new_crawl(path)
        await _count_lines(path, crawl.stats)
        try:
            async with crawl:
                crawl.stats.started -= self.job.stats.get("seconds", 0)
                self._crawl = crawl
                return await crawl.wait()
        except OutputError:
            # The crawl has counted lines that never reached the file.
            await _count_lines(path, kept := Stats(started=crawl.stats.started))
            self._kept = kept
            raise


def _operator_options(config: Config, uses_model: bool) -> dict[str, Any]:
    """Today's, in full. A resumed crawl would take those that are not named from its file."""
    options = {}
    for name, option in OPTIONS.items():
        if option.group == "Model" and not uses_model:
            options[name] = FIELDS[name].default
        elif option.remembered and not option.shapes_lines:
            options[name] = getattr(config, name)
    return options


async def _count_lines(path: Path, stats: Stats) -> None:
    async for block in tail.blocks(path):
        for line in block.splitlines():
            figures.count_line(stats, line)
