"""Which jobs run.

The job that has run least goes first. While every slot is taken, a job that has used its time
slice, and has run twice as long as one that waits, is preempted and goes back to the queue. So a
small job waits for one slice at most, and a big one is preempted only as often as its running time
doubles.

Only jobs that are not over are held in memory.
"""

import asyncio
import gc
import itertools
import logging
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

from acrawl.apps.remote import Policy
from acrawl.apps.service import figures
from acrawl.apps.service.job_run import CANNOT_WRITE, JobRun
from acrawl.apps.service.recovery import stored_jobs
from acrawl.apps.service.replies import LATER, RefusalError
from acrawl.apps.service.store import Job, State, Store, new_id, now
from acrawl.base.errors import OutputError
from acrawl.client import Client

#: Seconds that a job runs before it may be preempted.
TIME_SLICE = 10.0
#: Seconds between savings of the running jobs' figures.
TICK = 2.0
MAX_QUEUED = 10_000

log = logging.getLogger("acrawl.service")


def _seconds(job: Job) -> float:
    return float(job.stats.get("seconds", 0))


class Jobs:
    def __init__(self, store: Store, client: Client, policy: Policy, slots: int) -> None:
        self.store = store
        #: Of every job, oldest first.
        self.states: dict[str, State] = {}
        self._client = client
        self._policy = policy
        self._slots = slots
        self._queue: dict[str, Job] = {}
        self._runs: dict[str, JobRun] = {}
        #: Jobs that are over, though their files could not be made to say so.
        self._unsaved: dict[str, Job] = {}
        self._past_work: Counter[str] = Counter()
        self._has_garbage = False
        found = (
            (job.created_at, job.id, job.state, None if job.is_over else job)
            for job in stored_jobs(store)
        )
        for _, id, state, unfinished in sorted(found):
            self.states[id] = state
            if unfinished:
                self._move(unfinished, "queued")

    def get(self, id: str) -> Job | None:
        if run := self._runs.get(id):
            run.update_stats()
            return run.job
        if id not in self.states:
            return None
        try:
            return self._queue.get(id) or self._unsaved.get(id) or self.store.load(id)
        except (OSError, ValueError) as error:  # someone has removed its folder
            log.warning("Left out %s: %s.", self.store.folder / id, error)
            del self.states[id]
            return None

    def find(self, id: str) -> Job:
        if job := self.get(id):
            return job
        raise RefusalError(404, "There is no such job.")

    def newest(self, offset: int, limit: int) -> list[Job]:
        ids = list(itertools.islice(reversed(self.states), offset, offset + limit))
        return list(filter(None, map(self.get, ids)))

    def active(self) -> list[Job]:
        return [*(run.job for run in self._runs.values()), *self._queue.values()]

    def is_active(self, id: str) -> bool:
        return id in self._runs or id in self._queue

    @property
    def work(self) -> Counter[str]:
        """The `pages` and `requests` of all jobs since the service started."""
        return sum(map(_work_of, self._runs.values()), self._past_work)

    async def add(
        self, request: Mapping[str, Any], since: str | None = None, formats: list[str] | None = None
    ) -> Job:
        """Raises `OptionError`, and `OutputError` if the job cannot be stored."""
        self._check(request)
        if len(self._queue) >= MAX_QUEUED:
            raise RefusalError(429, "Too many jobs are queued.", LATER)
        stats = figures.summary(figures.no_stats())
        job = Job(id=new_id(), since=since, formats=formats, created_at=now(), stats=stats)
        # A job that reaches the disk must be known, even if its client has gone meanwhile.
        return await asyncio.shield(self._add(job.with_request(request), request))

    async def _add(self, job: Job, request: Mapping[str, Any]) -> Job:
        await asyncio.to_thread(self.store.create, job, request)
        self._track(job)
        self._fill_slots()
        return self.find(job.id)

    def _check(self, request: Mapping[str, Any]) -> None:
        options = {name: value for name, value in request.items() if name != "seeds"}
        self._policy.options(options, request["seeds"])

    def resume(self, job: Job, changes: Mapping[str, Any]) -> None:
        """A job that is done goes on only with changes, such as a higher page limit."""
        if changes and not job.is_over:
            raise RefusalError(409, "A job's settings can change only once it is over.")
        if changes or job.state in ("cancelled", "failed"):
            request = self.store.request(job, changes)
            if changes:
                self._check(request)
                self.store.save_request(job.id, request)
            self._move(job.with_request(request), "queued")
            self._fill_slots()

    async def cancel(self, id: str) -> None:
        """Once this returns, the job's file is whole and nothing more is requested for it."""
        while run := self._runs.get(id):  # it may just have been preempted, or be resumed
            run.stop("cancelled")
            await asyncio.wait([run.task])
        if job := self._queue.get(id):
            self._move(job, "cancelled")

    async def delete(self, id: str) -> None:
        await self.cancel(id)
        self._unsaved.pop(id, None)
        if self.states.pop(id, None):
            await self.store.delete(id)

    async def run(self) -> None:
        """Until it is cancelled. The jobs that were running then go on at the next start."""
        try:
            while True:
                self._fill_slots()
                await asyncio.sleep(TICK)
                for run in self._runs.values():
                    if run.is_crawling:
                        run.update_stats()
                        self._save(run.job)
                self._preempt()
                self._collect_garbage()
        finally:
            self._slots = 0
            for run in self._runs.values():
                run.stop("queued")
            if self._runs:
                await asyncio.wait([run.task for run in self._runs.values()])

    def _fill_slots(self) -> None:
        while self._queue and len(self._runs) < self._slots:
            job = self._move(min(self._queue.values(), key=_seconds), "running")
            self._runs[job.id] = JobRun(job, self.store, self._client, self._policy, self._ended)

    def _preempt(self) -> None:
        # A job that has written nothing yet would lose all of its run, and might never finish.
        since = time.monotonic() - TIME_SLICE
        served = [run for run in self._runs.values() if run.began < since and run.written]
        served.sort(key=lambda run: _seconds(run.job), reverse=True)
        for run, waiting in zip(served, sorted(map(_seconds, self._queue.values())), strict=False):
            if _seconds(run.job) > 2 * waiting:
                run.stop("queued")

    async def _ended(self, run: JobRun) -> None:
        """The job is shown as running until its files are on disk."""
        run.update_stats()
        job = run.job.moved(*run.outcome())
        is_saved = await asyncio.to_thread(self._save, job)
        if not is_saved and job.state == "done":
            job = job.moved("failed", CANNOT_WRITE)
        del self._runs[job.id]
        self._past_work += _work_of(run)
        self._has_garbage = True
        self._track(job, is_saved)
        self._fill_slots()

    def _move(self, job: Job, state: State) -> Job:
        job = job.moved(state)
        self._track(job, self._save(job))
        return job

    def _track(self, job: Job, is_saved: bool = True) -> None:
        self.states[job.id] = job.state
        self._queue.pop(job.id, None)
        self._unsaved.pop(job.id, None)
        if job.state == "queued":
            self._queue[job.id] = job
        elif job.is_over:
            if not is_saved:
                self._unsaved[job.id] = job
            pages = job.stats.get("pages")
            log.info("Job %s: %s, pages: %s. %s", job.id, job.state, pages, job.error or "")

    def _save(self, job: Job) -> bool:
        try:
            self.store.save(job)
        except OutputError as error:
            log.error("%s", error)
            return False
        return True

    def _collect_garbage(self) -> None:
        """A crawl's parts refer to each other, and the process is tuned to seldom look for that."""
        if self._has_garbage:
            self._has_garbage = False
            gc.collect()


def _work_of(run: JobRun) -> Counter[str]:
    return Counter(pages=run.written, requests=run.requests)
