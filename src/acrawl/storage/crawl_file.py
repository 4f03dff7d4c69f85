"""The crawl file. It is the only checkpoint, so it is locked and holds whole lines only.

In a compressed file each write is a frame of its own. The file is then valid between any two
writes, and a resumed crawl just appends more frames.
"""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from acrawl.base.errors import InputError, OutputError
from acrawl.base.files import check_name, packing_of
from acrawl.storage.append_file import AppendFile
from acrawl.storage.records import written_lines

#: The most that goes into one frame when a compressed file is rewritten.
_FRAME_SIZE = 2**20


def count_lines(path: Path) -> int:
    """The whole lines, less a recrawl's lines for the pages that it did not reach."""
    lines = written_lines(path)
    return sum(line.endswith(b"\n") and b'"skipped":"not_reached"' not in line for line in lines)


def _batches(lines: Iterable[bytes]) -> Iterator[bytes]:
    batch = bytearray()
    for line in lines:
        batch += line
        if len(batch) >= _FRAME_SIZE:
            yield bytes(batch)
            batch.clear()
    if batch:
        yield bytes(batch)


class CrawlFile(AppendFile):
    def __init__(self, path: Path, resume: bool, overwrite: bool) -> None:
        """Check and lock the file. Nothing in it changes until `keep` is called."""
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
        super().__init__(path)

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
        self.append(self._packed(lines), is_lines=not self.packing)
