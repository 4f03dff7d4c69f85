"""A file that one crawl at a time adds to, and that a failed write leaves whole."""

import os
import stat
import sys
from pathlib import Path
from typing import BinaryIO

from acrawl.base.errors import InputError, OutputError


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


class AppendFile:
    def __init__(self, path: Path) -> None:
        """Lock the file. Nothing in it changes until `keep` is called."""
        self.path = path
        self.is_new = not path.exists()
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

    def append(self, data: bytes, is_lines: bool = False) -> None:
        """If that fails, nothing of the data stays, or only whole lines of it."""
        written = 0
        try:
            while written < len(data):
                written += self._file.write(memoryview(data)[written:])
        except OSError as error:
            self.keep(self._size + (data.rfind(b"\n", 0, written) + 1 if is_lines else 0))
            raise OutputError(
                f"Cannot write {self.path}: {error.strerror}. What it holds is whole, "
                "and --resume continues from there."
            ) from None
        self._size += written

    def close(self) -> None:
        self._file.close()
        if self.is_new:  # the crawl never started
            self.path.unlink(missing_ok=True)
