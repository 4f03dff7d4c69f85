"""The crawl file. It is the only checkpoint, so it is locked and holds whole lines only."""

import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from acrawl.base.errors import InputError, OutputError

_OTHER_FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".md", ".html", ".xml")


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
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(2**20), b""))


class CrawlFile:
    def __init__(self, path: Path, resume: bool, overwrite: bool) -> None:
        """Check and lock the file. Nothing in it changes until `keep` is called."""
        self.path = path
        self.is_new = not path.exists()
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file.")
        if path.suffix.lower() in (".gz", ".zst"):
            raise InputError(f"A crawl is written as plain JSONL. Leave {path.suffix} off {path}.")
        if path.suffix.lower() in _OTHER_FORMATS:
            raise InputError(
                f"A crawl is written as JSONL. Name it {path.with_suffix('.jsonl')}; "
                "acrawl export, report and sitemap make other formats of it."
            )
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
                buffered.writelines(lines)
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

    def write(self, data: bytes) -> None:
        written = 0
        try:
            while written < len(data):
                written += self._file.write(memoryview(data)[written:])
        except OSError as error:
            self.keep(self._size + data.rfind(b"\n", 0, written) + 1)
            raise OutputError(
                f"Cannot write {self.path}: {error.strerror}. Its lines are whole, "
                "and --resume continues from them."
            ) from None
        self._size += written

    def close(self) -> None:
        self._file.close()
        if self.is_new:  # the crawl never started
            self.path.unlink(missing_ok=True)
