"""Opening the files that commands read and write."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from acrawl.base.errors import InputError, OutputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = [
    "UNPACKING_ERRORS",
    "Packing",
    "check_free",
    "check_name",
    "format_suffix",
    "packing_of",
    "reading",
    "temporary_folder_errors",
    "writing",
    "zstd",
]


class Packing(NamedTuple):
    """A compression whose frames may follow one another in a file."""

    magic: bytes
    #: Wraps an open file, as `gzip.open` does.
    open: Callable[..., Any]
    #: Makes one whole frame.
    compress: Callable[[bytes], bytes]


def _open_gzip(file: IO[bytes], mode: str = "rb") -> gzip.GzipFile:
    # Without a name or a time in its header, the same data gives the same file.
    return gzip.GzipFile("", mode, 6, file, mtime=0)


PACKINGS = {
    ".gz": Packing(b"\x1f\x8b", _open_gzip, partial(gzip.compress, compresslevel=3, mtime=0)),
    ".zst": Packing(b"\x28\xb5\x2f\xfd", zstd.open, partial(zstd.compress, level=1)),
}
UNPACKING_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError)
#: Endings that promise a format. Any other name may hold anything.
_FORMAT_SUFFIXES = frozenset(
    [
        ".jsonl",
        ".ndjson",
        ".csv",
        ".tsv",
        ".parquet",
        ".arrow",
        ".feather",
        ".avro",
        ".orc",
        ".xlsx",
        ".xls",
        ".ods",
        ".docx",
        ".pdf",
        ".md",
        ".html",
        ".htm",
        ".xml",
        ".yaml",
        ".yml",
        ".toml",
        ".db",
        ".sqlite",
        ".sqlite3",
        ".duckdb",
        ".sql",
        ".pkl",
        ".pickle",
        ".warc",
        ".wacz",
        ".har",
        ".zip",
        ".tar",
        ".tgz",
        ".7z",
        ".bz2",
        ".xz",
        ".lz4",
        ".lzma",
        ".br",
        ".gzip",
        ".zstd",
    ]
)


def packing_of(path: Path) -> Packing | None:
    """The compression that a file's name asks for."""
    return PACKINGS.get(path.suffix.lower())


def format_suffix(path: Path) -> str:
    """What a name ends in, in lower case and less `.gz` or `.zst`."""
    return (path.with_suffix("") if packing_of(path) else path).suffix.lower()


def check_name(path: Path, suffixes: Sequence[str], advice: str) -> None:
    """Refuse a name that promises another format than one of these."""
    if (suffix := format_suffix(path)) in _FORMAT_SUFFIXES and suffix not in suffixes:
        raise InputError(f"{path} would not be a {suffix} file. {advice}")


@contextmanager
def reading(path: str | Path, opened: IO[bytes] | None = None) -> Iterator[IO[bytes]]:
    """A file, or stdin for `-`, unpacked if it is gzip or zstd. A fault is an `InputError`."""
    try:
        with ExitStack() as stack:
            raw = opened or (
                sys.stdin.buffer
                if str(path) == "-"
                else stack.enter_context(open(path, "rb", 2**18))
            )
            start = cast(io.BufferedReader, raw).peek(4)
            packing = next((p for p in PACKINGS.values() if start.startswith(p.magic)), None)
            yield stack.enter_context(packing.open(raw)) if packing else raw
    except (OutputError, BrokenPipeError):
        raise
    except (OSError, *UNPACKING_ERRORS) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}.") from error


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse, before the work starts, an output that exists or has no folder."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.is_file() and not overwrite:
        raise InputError(f"{path} exists. Replace it with --overwrite.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")


@contextmanager
def writing(path: Path | None, overwrite: bool = False) -> Iterator[IO[bytes]]:
    """Stdout for None or `-`; else a file that takes its name only once it is whole.

    A name that ends in .gz or .zst is compressed.
    """
    try:
        if path is None or str(path) == "-":
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
            return
        check_free(path, overwrite)
        if path.exists() and not path.is_file():  # a device or a pipe
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            with draft.open("wb") as file, _packed(file, packing_of(path)) as packed:
                yield packed
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except (OutputError, BrokenPipeError):
        raise
    except OSError as error:
        name = "the output" if path is None or str(path) == "-" else path
        raise OutputError(f"Cannot write {name}: {error.strerror}.") from error


@contextmanager
def _packed(file: IO[bytes], packing: Packing | None) -> Iterator[IO[bytes]]:
    if packing is None:
        yield file
        return
    with packing.open(file, "wb") as packed:
        yield packed


@contextmanager
def temporary_folder_errors(*others: type[Exception]) -> Iterator[None]:
    """Turn a fault of a scratch file, most often a full disk, into an `OutputError`."""
    faults: tuple[type[Exception], ...] = (OSError, *others)
    try:
        yield
    except (OutputError, BrokenPipeError):
        raise
    except faults as error:
        cause = getattr(error, "strerror", None) or error
        raise OutputError(
            f"Cannot use the temporary folder: {cause}. Make room there, or set TMPDIR."
        ) from error
