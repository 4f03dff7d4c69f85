"""The output folder: the part files, and the plan that says which hosts are in which.

The client holds the plan's lock for the whole run. That keeps a second client out, and shows a
worker that it sees the same folder and the same locks.
"""

import asyncio
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from acrawl.apps.cluster.groups import Plan, group_numbers, owner
from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.errors import InputError, OutputError
from acrawl.storage.crawl_file import CrawlFile, count_lines
from acrawl.storage.records import load

PLAN = "acrawl-groups.json"
#: For files that last as long as a run.
SCRATCH = ".acrawl-scratch"
#: Seconds for which a part's last writer may take to notice that it is no longer wanted.
LOCK_PATIENCE = 60
_BATCH = 5000


def try_lock(path: Path) -> CrawlFile | None:
    """The file, locked as a crawl locks it; None if another holds it."""
    try:
        return CrawlFile(path, resume=True, overwrite=False)
    except InputError:
        return None


def is_locked(path: Path) -> bool:
    if not path.is_file():
        return False
    if held := try_lock(path):
        held.close()
    return held is None


async def released(path: Path) -> None:
    """Wait until nothing writes this file."""
    deadline = time.monotonic() + LOCK_PATIENCE
    while is_locked(path):
        if time.monotonic() > deadline:
            raise InputError(f"Another crawl is writing {path}.")
        await asyncio.sleep(0.05)


class Folder:
    """Nothing that it held changes until `adopt` is called."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. With --dask, -o names a folder.")
        self.path = path.absolute()
        self._shown = path
        self._is_new = not path.exists()
        with self._writing():
            path.mkdir(exist_ok=True)
            (path / SCRATCH).mkdir(exist_ok=True)
        if (lock := try_lock(self.path / PLAN)) is None:
            raise InputError(f"Another crawl is writing {path}.")
        self._lock = lock

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OutputError:
            raise
        except OSError as error:
            raise OutputError(f"Cannot write {self._shown}: {error.strerror}.") from None

    def part(self, number: int) -> Path:
        return self.path / f"part-{number:05}.jsonl"

    def earlier(self, number: int) -> Path:
        return self.path / SCRATCH / self.part(number).name

    @property
    def parts(self) -> list[Path]:
        """All that `load` would read."""
        return sorted(self.path.glob("part-*.jsonl*"))

    def lines(self, number: int) -> int:
        return count_lines(self.part(number)) if self.part(number).exists() else 0

    def plan(self, config: Config) -> Plan:
        """The plan to go on from, once it is clear that this run may use the folder."""
        plan, parts = self._saved_plan(), self.parts
        own = set(map(self.part, range(len(plan.groups))))
        if strangers := [part for part in parts if part not in own or not part.is_file()]:
            raise InputError(
                f"{self._shown} holds {strangers[0].name}, which is not a part that its {PLAN} "
                "names. Move that file, or name another folder."
            )
        if parts and not (config.resume or config.overwrite):
            raise InputError(
                f"{self._shown} holds a crawl. "
                "Continue it with --resume, or replace it with --overwrite."
            )
        return plan if config.resume and parts else Plan([])

    def _saved_plan(self) -> Plan:
        text = self._lock.path.read_bytes()
        try:
            return msgspec.json.decode(text, type=Plan) if text else Plan([])
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{self._shown / PLAN} is damaged ({error}).") from None

    def adopt(self, plan: Plan, overwrite: bool) -> None:
        """The old parts go first, so that no part is ever under a plan that is not its own."""
        with self._writing():
            for part in self.parts if overwrite else ():
                part.unlink()
        self._lock.replace([msgspec.json.encode(plan), b"\n"])
        self._lock.is_new = False

    async def split(self, earlier: Path, plan: Plan) -> None:
        """Give each group its own lines of an earlier crawl, so that none has to read them all."""
        numbers = group_numbers(plan)
        batch: defaultdict[int, list[bytes]] = defaultdict(list)
        with self._writing():
            for number in range(len(plan.groups)):
                self.earlier(number).write_bytes(b"")
        for count, page in enumerate(load(earlier), 1):
            host = (
                urls.host_of(page.url) if urls.normalize(page.url, routes=True) == page.url else ""
            )
            if (site := owner(host, numbers, plan.subdomains)) in numbers:
                batch[numbers[site]].append(page.to_json() + b"\n")
            if count % _BATCH == 0:
                self._append(batch)
                await asyncio.sleep(0)
        self._append(batch)

    def _append(self, batch: dict[int, list[bytes]]) -> None:
        while batch:
            number, lines = batch.popitem()
            with self._writing(), self.earlier(number).open("ab") as file:
                file.writelines(lines)

    def close(self) -> None:
        shutil.rmtree(self.path / SCRATCH, ignore_errors=True)
        self._lock.close()
        if self._is_new:
            with suppress(OSError):  # it is empty only if the crawl never started
                self.path.rmdir()
