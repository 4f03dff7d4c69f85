"""The crawl file. It is the only checkpoint, so it is locked and holds whole lines only.

In a compressed file each write is a frame of its own. The file is then valid between any two
writes, and a resumed crawl just appends more frames.
"""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from acrawl.base.errors import InputError, OutputError
from acrawl.base.files import check_name, packing_of
from acrawl.storage.records import written_lines

#: The most that goes into one frame when a compressed file is rewritten.
_FRAME_SIZE = 2**20


def _lock(file: BinaryIO) -> None:
    """The lock is on the file itself, and ends with the process: none is ever left behind."""
    if sys.platform == "win32":
        import msvcrt

        # Windows keeps readers out of locked bytes, so the lock is on one that no file reaches.
        file.seek(2**40)
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def count_lines(path: Path) -> int:
    return sum(line.endswith(b"\n") for line in written_lines(path))


def _batches(lines: Iterable[bytes]) -> Iterator[bytes]:
    batch = bytearray()
    for line in lines:
        batch += line
        if len(batch) >= _FRAME_SIZE:
            yield bytes(batch)
            batch.clear()
    if batch:
        yield bytes(batch)


class CrawlFile:
    def __init__(self, path: Path, resume: bool, overwrite: bool) -> None:
        """Check and lock the file. Nothing in it changes until `keep` is called."""
        self.path = path
        self.is_new = not path.exists()
        self.packing = packing_of(path)
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file.")
        name = path.name.partition(".")[0] + ".jsonl"
        advice = f"Name it {name}, or {name}.zst; acrawl export makes other formats of it."
        check_name(path, (".jsonl", ".ndjson"), advice)
        if path.is_file() and not (resume or overwrite):
            raise InputError(
                f"{path} exists ({count_lines(path):,} pages). "
                "Continue it with --resume, or replace it with --overwrite."
            )
        self._size = 0
        self._file = self._open(path)

    def _open(self, path: Path) -> BinaryIO:
        try:
            file = path.open("ab", buffering=0)
        except OSError as error:
            raise OutputError(f"Cannot write {self.path}: {error.strerror}.") from None
        status = os.fstat(file.fileno())
        self.is_regular = stat.S_ISREG(status.st_mode)
        try:
            if self.is_regular:
                _lock(file)
                if not os.path.samestat(status, path.stat()):  # another run has just replaced it
                    raise BlockingIOError
        except (BlockingIOError, PermissionError):
            file.close()
            raise InputError(f"Another crawl is writing {self.path}.") from None
        except OSError:
            pass  # some network file systems have no locks
        return file

    def keep(self, size: int) -> None:
        """Go on from this many bytes."""
        if self.is_regular:
            self._file.truncate(size)
        self._size, self.is_new = size, False

    def replace(self, lines: Iterable[bytes]) -> None:
        """Swap in other lines, all at once or not at all."""
        target = self.path.resolve()
        draft = target.with_name(f".{target.name}.tmp")
        file = self._open(draft)
        try:
            file.truncate(0)
            with draft.open("ab") as buffered:
                buffered.writelines(map(self._packed, _batches(lines)))
            os.fsync(file.fileno())
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
            if sys.platform == "win32":  # it cannot rename open files
                self._file.close()
                file.close()
            draft.replace(target)
        except OSError as error:
            file.close()
            draft.unlink(missing_ok=True)
            raise OutputError(
                f"Cannot rewrite {self.path}: {error.strerror}. It is as it was."
            ) from None
        self._file.close()
        self._file = self._open(target) if file.closed else file
        self._size = target.stat().st_size

    def _packed(self, data: bytes) -> bytes:
        return self.packing.compress(data) if self.packing else data

    def write(self, lines: bytes) -> None:
        data, written = self._packed(lines), 0
        try:
            while written < len(data):
                written += self._file.write(memoryview(data)[written:])
        except OSError as error:
            self.keep(self._size + (0 if self.packing else data.rfind(b"\n", 0, written) + 1))
            raise OutputError(
                f"Cannot write {self.path}: {error.strerror}. Its lines are whole, "
                "and --resume continues from them."
            ) from None
        self._size += written

    def close(self) -> None:
        self._file.close()
        if self.is_new:  # the crawl never started
            self.path.unlink(missing_ok=True)
