"""Reading the data folder at the start, and mending what a power cut has left of a job."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from acrawl.apps.service import figures
from acrawl.apps.service.store import DamagedError, Job, Store
from acrawl.base import lines
from acrawl.base.stats import Stats

log = logging.getLogger("acrawl.service")


def stored_jobs(store: Store) -> Iterator[Job]:
    """Every job that this release can read. Other folders are left as they are."""
    for id in store.ids():
        try:
            yield _recovered(store, id)
        except (OSError, ValueError) as error:
            log.warning("Left out %s: %s.", store.folder / id, error)


def _recovered(store: Store, id: str) -> Job:
    try:
        job = store.load(id)
    except DamagedError as error:
        log.warning("Job %s: %s, and is rebuilt from the other files.", id, error)
        job = _rebuilt(store, id)
    else:
        if not job.is_over or job.file_size == store.crawl_size(id):
            return job
        job = _recounted(job, store.crawl_path(id))
    with suppress(OSError):  # on a full disk, the job is still listed
        store.save(job)
    return job


def _scan(crawl: Path) -> tuple[Stats, list[str]]:
    """The figures of a crawl file, and the seeds that it names."""
    stats, seeds = figures.no_stats(), dict[str, None]()
    with suppress(FileNotFoundError), crawl.open("rb") as file:
        for line in file:
            if line.endswith(b"\n") and (info := figures.count_line(stats, line)):
                seeds[info.seed or info.url] = None
    return stats, list(seeds)


def _recounted(job: Job, crawl: Path) -> Job:
    stats, claimed = _scan(crawl)[0], job.stats.get("pages", 0)
    if stats.pages >= claimed:
        return job
    error = f"Only {stats.pages:,} of its {claimed:,} pages are on disk. Resume the job to go on."
    job.stats = figures.summary(stats)
    return job.moved("failed", error)


def _rebuilt(store: Store, id: str) -> Job:
    stats, seeds = _scan(store.crawl_path(id))
    job = Job(
        id=id,
        since="unknown" if store.previous_path(id).exists() else None,
        created_at=lines.timestamp((store.folder / id / "job.json").stat().st_mtime),
        stats=figures.summary(stats),
    )
    if request := store.stored_request(id):
        return job.with_request(request)
    if not seeds:
        raise DamagedError("none of its files says what it was to crawl")
    store.save_request(id, request := {"seeds": seeds})
    error = "Its settings were lost, and its pages kept. Resumed, it has the service's defaults."
    return job.with_request(request).moved("failed", error)
