"""Which options each crawl's chunks were made with, so that a change feed is not made with others.

An export never changes a crawl, so this is a small file in the crawl's folder. It knows a crawl by
its first line, which stays the same when the file is renamed or compressed.
"""

import dataclasses
import hashlib
from contextlib import suppress
from pathlib import Path

from acrawl.base.errors import InputError
from acrawl.base.files import reading
from acrawl.export.index import Chunking
from acrawl.storage.records import crawl_files

#: Each line is a crawl's fingerprint, and then the flags of one export of it.
HISTORY = ".acrawl-chunks"


def remember(crawl: Path, how: Chunking) -> None:
    if (key := _fingerprint(crawl)) and _flags(how) not in _exports(crawl.parent, key):
        # The export has been written, also where the crawl's folder is read-only.
        with suppress(OSError), (crawl.parent / HISTORY).open("a", encoding="utf-8") as file:
            print(key, _flags(how), file=file)


def check_same(old: Path, new: Path, how: Chunking) -> None:
    """Refuse options that the old crawl was never exported with, if it is known to have been."""
    key = _fingerprint(old)
    known = [*_exports(old.parent, key), *_exports(new.parent, key)] if key else []
    if known and _flags(how) not in known:
        raise InputError(
            f"The chunks of {old} were made with {known[-1]}, and changes made with "
            f"{_flags(how)} would not fit them. Use the same, or export in full to a new index. "
            f"({HISTORY} beside the crawl keeps this record.)"
        )


def _fingerprint(crawl: Path) -> str | None:
    if str(crawl) == "-" or not (first := crawl_files(crawl)[0]).is_file():
        return None  # a pipe can be read only once
    with reading(first) as file:
        return hashlib.sha256(file.readline()).hexdigest()[:16]


def _exports(folder: Path, key: str) -> list[str]:
    with suppress(OSError):
        lines = (folder / HISTORY).read_text("utf-8", "replace").splitlines()
        return [line.removeprefix(key).strip() for line in lines if line.startswith(key)]
    return []


def _flags(how: Chunking) -> str:
    values = {name.replace("_", "-"): value for name, value in dataclasses.asdict(how).items()}
    return " ".join(
        f"--{name}" if value is True else f"--{name} {value}"
        for name, value in sorted(values.items())
        if value
    )
