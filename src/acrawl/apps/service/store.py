"""Jobs on disk. Later releases must open these folders: add keys, and change none.

DATA/ID/job.json        the `Job`, replaced whole
DATA/ID/request.json    the request; one that holds secrets is removed once the job is done
DATA/ID/crawl.jsonl     an ordinary crawl file
DATA/ID/previous.jsonl  in a recrawl, a copy of the earlier job's crawl

A request is synced to disk before its job is accepted, and everything else before the job is over.
What a power cut can take in between, `recovery` rebuilds.
"""

import asyncio
import os
import secrets
import shutil
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

import msgspec

from acrawl.base import lines, urls
from acrawl.base.errors import InputError, OptionError, OutputError
from acrawl.base.files import writing
from acrawl.storage.crawl_file import CrawlFile

FORMAT = 1
SHOWN_SEEDS = 20
#: A folder has this name while it is being made or removed.
_PASSING = ".tmp-"

State = Literal["queued", "running", "done", "cancelled", "failed"]


class Job(msgspec.Struct, kw_only=True):
    """A crawl, and how far it has got."""

    id: str
    state: State = "queued"
    #: The first few, without passwords.
    seeds: list[str] = []
    seed_count: int = 0
    #: As requested, less the values of headers.
    options: dict[str, Any] = {}
    #: Whether a seed has a password.
    has_login: bool = False
    #: The job that this one crawls again.
    since: str | None = None
    #: For a job that was started through Firecrawl's API, the formats of its documents.
    formats: list[str] | None = None
    created_at: str
    finished_at: str | None = None
    #: Bytes of its crawl file, once it is over.
    file_size: int | None = None
    error: str | None = None
    stats: dict[str, Any]

    @property
    def is_over(self) -> bool:
        return self.state not in ("queued", "running")

    def moved(self, state: State, error: str | None = None) -> Self:
        """A copy in another state."""
        job = msgspec.structs.replace(self, state=state, error=error, file_size=None)
        job.finished_at = now() if job.is_over else None
        return job

    def with_request(self, request: Mapping[str, Any]) -> Self:
        """A copy that shows what was requested, without its secrets."""
        options = dict(request)
        seeds = options.pop("seeds")
        if "headers" in options:
            options["headers"] = dict.fromkeys(options["headers"], "(hidden)")
        valid = filter(None, map(urls.seed_url, seeds[:SHOWN_SEEDS]))
        return msgspec.structs.replace(
            self,
            seeds=[urls.without_login(url) for url in valid],
            seed_count=len(seeds),
            options=options,
            has_login=any(map(_has_login, seeds)),
        )


def _has_login(seed: str) -> bool:
    if "@" not in seed:
        return False
    url = urls.seed_url(seed)
    return url is None or urls.without_login(url) != url


def now() -> str:
    return lines.timestamp(time.time())


def new_id() -> str:
    return secrets.token_hex(8)


class DamagedError(ValueError):
    """A file is empty or cut short."""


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
        for unfinished in folder.glob(_PASSING + "[0-9a-f]" * 16):
            shutil.rmtree(unfinished, ignore_errors=True)

    def close(self) -> None:
        self._lock.close()

    def crawl_path(self, id: str) -> Path:
        return self.folder / id / "crawl.jsonl"

    def crawl_size(self, id: str) -> int:
        path = self.crawl_path(id)
        return path.stat().st_size if path.exists() else 0

    def previous_path(self, id: str) -> Path:
        return self.folder / id / "previous.jsonl"

    def ids(self) -> list[str]:
        return [file.parent.name for file in self.folder.glob("*/job.json")]

    def load(self, id: str) -> Job:
        """Raises `DamagedError`, another `ValueError` for another format, or `OSError`."""
        stored = _read(self.folder / id / "job.json")
        if stored.get("format") != FORMAT:
            raise ValueError(f"it has format {stored.get('format')}, not {FORMAT}")
        return msgspec.convert({**stored, "id": id}, Job)

    def stored_request(self, id: str) -> dict[str, Any] | None:
        try:
            return _read(self.folder / id / "request.json")
        except (OSError, ValueError):
            return None

    def request(self, job: Job, changes: Mapping[str, Any]) -> dict[str, Any]:
        """What the job was asked, with changes. Raises `OptionError` if a part of it is gone."""
        stored = self.stored_request(job.id)
        # Headers may be secrets, so they do not follow a job to other hosts.
        is_redirected = "seeds" in changes or "header_host" in changes
        is_needed = {
            "seeds": not stored and (job.has_login or job.seed_count != len(job.seeds)),
            "headers": (not stored or is_redirected) and job.options.get("headers"),
        }
        for name in is_needed:
            if is_needed[name] and name not in changes:
                raise OptionError(name, "this job's cannot be reused; send them again")
        return (stored or {"seeds": job.seeds, **job.options}) | dict(changes)

    def create(self, job: Job, request: Mapping[str, Any]) -> None:
        """The folder appears whole or not at all. Raises `OutputError`."""
        draft = self.folder / (_PASSING + job.id)
        try:
            draft.mkdir(mode=0o700)
            (draft / "request.json").write_bytes(msgspec.json.encode(request))
            if job.since:
                self.crawl_path(job.since).touch()  # it may have been cancelled before it began
                shutil.copyfile(self.crawl_path(job.since), draft / "previous.jsonl")
            inputs = list(draft.iterdir())
            (draft / "job.json").write_bytes(_encoded(job))
            _sync(*inputs, draft)
            draft.rename(self.folder / job.id)
            _sync(self.folder)
        except OSError as error:
            shutil.rmtree(draft, ignore_errors=True)
            raise OutputError(f"Cannot store the job: {error.strerror}.") from None

    def save_request(self, id: str, request: Mapping[str, Any]) -> None:
        """Raises `OutputError`."""
        _write(self.folder / id / "request.json", msgspec.json.encode(request), durably=True)

    def save(self, job: Job) -> None:
        """For a job that is over, this waits for the disk. Raises `OutputError`."""
        folder = self.folder / job.id
        try:
            if job.is_over:
                job.file_size = self.crawl_size(job.id)
            if job.file_size:
                _sync(self.crawl_path(job.id))
            _write(folder / "job.json", _encoded(job), durably=job.is_over)
            if job.state == "done" and (job.has_login or job.options.get("headers")):
                (folder / "request.json").unlink(missing_ok=True)
        except OSError as error:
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


def _read(path: Path) -> dict[str, Any]:
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError as error:
        raise DamagedError(f"{path.name} is damaged ({error})") from None


def _write(path: Path, data: bytes, durably: bool) -> None:
    try:
        with writing(path, overwrite=True) as file:
            file.write(data)
            if durably:
                file.flush()
                os.fsync(file.fileno())
        if durably:
            _sync(path.parent)
    except (InputError, OSError) as error:  # the first, if someone has removed the folder
        raise OutputError(str(error)) from None


def _sync(*paths: Path) -> None:
    """Wait until these files, and the names in these folders, are on disk."""
    is_windows = sys.platform == "win32"  # it opens no folder, and syncs no read-only file
    for path in paths:
        if not (is_windows and path.is_dir()):
            descriptor = os.open(path, os.O_RDWR if is_windows else os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
