"""Which jobs run.

The job that has run least goes first. While every place is taken, a job that has had its turn, and
has run twice as long as one that waits, goes back to the queue. So a small job waits for one turn
at most, and a big one is stopped only as often as its running time doubles.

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
from acrawl.apps.service.job_run import JobRun, summary
from acrawl.apps.service.store import Job, State, Store, new_job, now
from acrawl.base.errors import OutputError
from acrawl.base.stats import Stats
from acrawl.client import Client

#: Seconds that a job runs before it may have to make way.
TURN = 10.0
#: Seconds between savings of the running jobs' figures.
TICK = 2.0
MAX_QUEUED = 10_000

log = logging.getLogger("acrawl.service")


def _seconds(job: Job) -> float:
    return float(job.stats.get("seconds", 0))


class Jobs:
    def __init__(self, store: Store, client: Client, policy: Policy, places: int) -> None:
        self.store = store
        #: Of every job, oldest first.
        self.states: dict[str, State] = {}
        self._client = client
        self._policy = policy
        self._places = places
        self._queue: dict[str, Job] = {}
        self._turns: dict[str, JobRun] = {}
        #: Jobs that are over, though their files could not be made to say so.
        self._unsaved: dict[str, Job] = {}
        self._past_work: Counter[str] = Counter()
        self._has_garbage = False
        for _, id, state in sorted((job.created_at, job.id, job.state) for job in store.jobs()):
            self.states[id] = state
            if state in ("queued", "running") and (job := store.load(id)):
                self._move(job, "queued")

    def get(self, id: str) -> Job | None:
        if turn := self._turns.get(id):
            turn.update_stats()
            return turn.job
        if id not in self.states:
            return None
        job = self._queue.get(id) or self._unsaved.get(id) or self.store.load(id)
        if job is None:  # someone has removed its folder
            del self.states[id]
        return job

    def newest(self, offset: int, limit: int) -> list[Job]:
        ids = list(itertools.islice(reversed(self.states), offset, offset + limit))
        return list(filter(None, map(self.get, ids)))

    def is_active(self, id: str) -> bool:
        return id in self._turns or id in self._queue

    @property
    def is_full(self) -> bool:
        return len(self._queue) >= MAX_QUEUED

    @property
    def work(self) -> Counter[str]:
        """The `pages` and `requests` of all jobs since the service started."""
        return sum(map(_work_of, self._turns.values()), self._past_work)

    def add(self, request: Mapping[str, Any]) -> Job:
        """Raises `OutputError` if the job cannot be stored."""
        job = new_job(request, summary(Stats(peak_memory=0, started=1, ended=1)))
        self.store.create(job, request)
        self.states[job.id], self._queue[job.id] = job.state, job
        self._fill_places()
        return job

    def resume(self, job: Job) -> None:
        if job.state in ("cancelled", "failed"):
            self._move(job, "queued")
            self._fill_places()

    async def cancel(self, job: Job) -> None:
        """Once this returns, the job's file is whole and nothing more is requested for it."""
        if job.id in self._queue:
            self._move(job, "cancelled")
        elif turn := self._turns.get(job.id):
            turn.stop("cancelled")
            await asyncio.wait([turn.task])

    async def delete(self, job: Job) -> None:
        while self.is_active(job.id):  # someone may resume it meanwhile
            await self.cancel(job)
        self._unsaved.pop(job.id, None)
        if self.states.pop(job.id, None):
            await self.store.delete(job.id)

    async def run(self) -> None:
        """Until it is cancelled. The jobs that were running then go on at the next start."""
        try:
            while True:
                self._fill_places()
                await asyncio.sleep(TICK)
                for turn in self._turns.values():
                    turn.update_stats()
                    self._save(turn.job)
                self._make_way()
                self._collect_garbage()
        finally:
            self._places = 0
            for turn in self._turns.values():
                turn.stop("queued")
            if self._turns:
                await asyncio.wait([turn.task for turn in self._turns.values()])

    def _fill_places(self) -> None:
        while self._queue and len(self._turns) < self._places:
            job = min(self._queue.values(), key=_seconds)
            self._move(job, "running")
            self._turns[job.id] = JobRun(job, self.store, self._client, self._policy, self._ended)

    def _make_way(self) -> None:
        # A job that has written nothing yet would lose all of its turn, and might never finish.
        since = time.monotonic() - TURN
        served = [turn for turn in self._turns.values() if turn.began < since and turn.written]
        served.sort(key=lambda turn: _seconds(turn.job), reverse=True)
        for turn, waiting in zip(served, sorted(map(_seconds, self._queue.values())), strict=False):
            if _seconds(turn.job) > 2 * waiting:
                turn.stop("queued")

    def _ended(self, turn: JobRun) -> None:
        del self._turns[turn.job.id]
        self._past_work += _work_of(turn)
        self._has_garbage = True
        turn.update_stats()
        self._move(turn.job, *turn.outcome())
        self._fill_places()

    def _move(self, job: Job, state: State, error: str | None = None) -> None:
        self.states[job.id] = job.state = state
        job.error, job.finished_at = error, now() if job.is_over else None
        self._queue.pop(job.id, None)
        self._unsaved.pop(job.id, None)
        if state == "queued":
            self._queue[job.id] = job
        if not self._save(job) and job.is_over:
            self._unsaved[job.id] = job
        if job.is_over:
            log.info(
                "Job %s: %s, pages: %s. %s", job.id, state, job.stats.get("pages"), error or ""
            )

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


def _work_of(turn: JobRun) -> Counter[str]:
    return Counter(pages=turn.written, requests=turn.requests)
