"""Jobs on disk. Later releases must open these folders: add keys, and change none.

DATA/ID/job.json       the `Job`, replaced whole
DATA/ID/request.json   the request as it came, with its secrets; removed once the job is done
DATA/ID/crawl.jsonl    an ordinary crawl file
"""

import asyncio
import logging
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from acrawl.base import lines, urls
from acrawl.base.errors import InputError, OutputError
from acrawl.base.files import writing
from acrawl.storage.crawl_file import CrawlFile

FORMAT = 1
SHOWN_SEEDS = 20
#: A folder has this name while it is being made or removed.
_PASSING = ".tmp-"

State = Literal["queued", "running", "done", "cancelled", "failed"]

log = logging.getLogger("acrawl.service")


class Job(msgspec.Struct, kw_only=True):
    """A crawl, and how far it has got."""

    id: str
    state: State = "queued"
    #: The first few, without passwords.
    seeds: list[str]
    seed_count: int
    #: As requested, less the values of headers.
    options: dict[str, Any]
    created_at: str
    finished_at: str | None = None
    error: str | None = None
    stats: dict[str, Any]

    @property
    def is_over(self) -> bool:
        return self.state not in ("queued", "running")


def now() -> str:
    return lines.timestamp(time.time())


def new_job(request: Mapping[str, Any], stats: dict[str, Any]) -> Job:
    options = dict(request)
    seeds = options.pop("seeds")
    if "headers" in options:
        options["headers"] = dict.fromkeys(options["headers"], "(hidden)")
    valid = filter(None, map(urls.seed_url, seeds[:SHOWN_SEEDS]))
    return Job(
        id=secrets.token_hex(8),
        seeds=[urls.without_login(url) for url in valid],
        seed_count=len(seeds),
        options=options,
        created_at=now(),
        stats=stats,
    )


class Store:
    def __init__(self, folder: Path) -> None:
        """Takes the folder for this process alone, until `close`."""
        self.folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock = CrawlFile(folder / "service.lock", resume=True, overwrite=False)
        except InputError:
            raise InputError(f"Another service is using {folder}. Name another --data.") from None
        except FileExistsError:
            raise InputError(f"{folder} is a file. Name a folder for --data.") from None
        except OSError as error:
            cause = error.strerror or "it cannot be written"
            raise InputError(f"Cannot keep jobs in {folder}: {cause}.") from None

    def close(self) -> None:
        self._lock.close()

    def crawl_path(self, id: str) -> Path:
        return self.folder / id / "crawl.jsonl"

    def jobs(self) -> Iterator[Job]:
        """Every job that this release can read. Other folders are left as they are."""
        for folder in self.folder.glob(_PASSING + "[0-9a-f]" * 16):
            shutil.rmtree(folder, ignore_errors=True)
        for file in self.folder.glob("*/job.json"):
            if job := self.load(file.parent.name):
                yield job

    def load(self, id: str) -> Job | None:
        try:
            stored = msgspec.json.decode((self.folder / id / "job.json").read_bytes(), type=dict)
            if stored.get("format") != FORMAT:
                raise ValueError(f"it has format {stored.get('format')}, not {FORMAT}")
            return msgspec.convert({**stored, "id": id}, Job)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            log.warning("Left out %s: %s.", self.folder / id, error)
            return None

    def request(self, id: str) -> dict[str, Any]:
        try:
            data = (self.folder / id / "request.json").read_bytes()
            return msgspec.json.decode(data, type=dict[str, Any])
        except (OSError, msgspec.DecodeError):
            raise InputError("The job's request.json is missing or damaged.") from None

    def create(self, job: Job, request: Mapping[str, Any]) -> None:
        """The folder appears whole or not at all. Raises `OutputError`."""
        draft = self.folder / (_PASSING + job.id)
        try:
            draft.mkdir(mode=0o700)
            (draft / "request.json").write_bytes(msgspec.json.encode(request))
            (draft / "job.json").write_bytes(_encoded(job))
            draft.rename(self.folder / job.id)
        except OSError as error:
            shutil.rmtree(draft, ignore_errors=True)
            raise OutputError(f"Cannot store the job: {error.strerror}.") from None

    def save(self, job: Job) -> None:
        """Raises `OutputError`."""
        folder = self.folder / job.id
        try:
            with writing(folder / "job.json", overwrite=True) as file:
                file.write(_encoded(job))
            if job.state == "done":
                (folder / "request.json").unlink(missing_ok=True)
        except (InputError, OSError) as error:  # the first, if someone has removed the folder
            raise OutputError(str(error)) from None

    async def delete(self, id: str) -> None:
        doomed = self.folder / (_PASSING + id)
        try:
            (self.folder / id).rename(doomed)
        except FileNotFoundError:
            return
        await asyncio.to_thread(shutil.rmtree, doomed, ignore_errors=True)


def _encoded(job: Job) -> bytes:
    stored = {"format": FORMAT, **msgspec.structs.asdict(job)}
    return msgspec.json.format(msgspec.json.encode(stored)) + b"\n"
