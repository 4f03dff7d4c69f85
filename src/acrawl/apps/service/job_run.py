"""One stretch of a job's running. It starts from the job's files alone, as after a kill."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from acrawl.apps.remote import SEEDS, Form, Policy, in_json_terms
from acrawl.apps.service import tail
from acrawl.apps.service.store import Job, State, Store
from acrawl.base.errors import InputError, OutputError
from acrawl.base.lines import FetchInfo
from acrawl.base.stats import Stats
from acrawl.client import Client, Crawl

log = logging.getLogger("acrawl.service")

_decode_head = msgspec.json.Decoder(FetchInfo).decode


def crawl_form(policy: Policy) -> Form:
    return Form({"seeds": SEEDS, **policy.fields()})


def summary(stats: Stats, queued: int = 0) -> dict[str, Any]:
    """A job's `stats`. Memory belongs to the whole service, and a stop is the job's `error`."""
    figures = stats.summary() | {"queued": queued}
    return {key: figures[key] for key in figures if key not in ("peak_memory", "stopped", "model")}


class JobRun:
    def __init__(
        self,
        job: Job,
        store: Store,
        client: Client,
        policy: Policy,
        ended: Callable[["JobRun"], None],
    ) -> None:
        self.job = job
        self.began = time.monotonic()
        #: The state that the job is being stopped for.
        self.wanted: State | None = None
        self._store = store
        self._client = client
        self._policy = policy
        self._crawl: Crawl | None = None
        self._kept: Stats | None = None
        self.task = asyncio.create_task(self._run())
        self.task.add_done_callback(lambda _: ended(self))

    def stop(self, state: State) -> None:
        if self.wanted is None:  # a second cancellation would cut the clean-up short
            self.task.cancel()
        if self.wanted != "cancelled":
            self.wanted = state

    @property
    def written(self) -> int:
        """Lines that this turn has added."""
        return self._crawl.stats.pages - self._crawl.stats.resumed if self._crawl else 0

    @property
    def requests(self) -> int:
        return self._crawl.stats.requests if self._crawl else 0

    def update_stats(self) -> None:
        if self._crawl:
            self.job.stats = summary(self._kept or self._crawl.stats, self._crawl.queued)

    def outcome(self) -> tuple[State, str | None]:
        """The job's state once the task is done, and why it failed."""
        if self.task.cancelled():
            return self.wanted or "queued", None
        error = self.task.exception()
        if isinstance(error, OutputError):
            log.error("%s", error)
            return "failed", "The service could not write the crawl. Its log says why."
        if isinstance(error, InputError):
            return "failed", in_json_terms(str(error).replace(f"{self._store.folder}/", ""))
        if error:
            log.error("Job %s met a fault in acrawl.", self.job.id, exc_info=error)
            return "failed", "The crawl met a fault in acrawl. The service's log has it."
        if self.task.result().stopped:
            wait = self._policy.config.outage_wait
            return "failed", f"Nothing answered for {wait:g} s. Resume the job to go on."
        return "done", None

    async def _run(self) -> Stats:
        # The operator's limits may have changed since the request was taken.
        asked = crawl_form(self._policy).read(self._store.request(self.job.id))
        seeds = asked.pop("seeds")
        path = self._store.crawl_path(self.job.id)
        crawl = self._client.crawl(seeds, output=path, resume=True, **self._policy.options(asked))
        await self._count_lines(crawl.stats)
        try:
            async with crawl:
                crawl.stats.started -= self.job.stats.get("seconds", 0)
                self._crawl = crawl
                return await crawl.wait()
        except OutputError:
            # The crawl has counted lines that never reached the file.
            await self._count_lines(kept := Stats(started=crawl.stats.started))
            self._kept = kept
            raise

    async def _count_lines(self, stats: Stats) -> None:
        """A job's figures are of its whole file, however often it was stopped."""
        async for block in tail.blocks(self._store.crawl_path(self.job.id)):
            for line in block.splitlines():
                with suppress(msgspec.DecodeError, UnicodeDecodeError):  # the crawl reports it
                    stats.count(_decode_head(line), b'"needs_js":true' in line)
