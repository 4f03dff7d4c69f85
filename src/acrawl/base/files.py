"""Opening the files that commands read and write."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from acrawl.base.errors import InputError, OutputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["check_free", "reading", "writing", "zstd"]


@contextmanager
def reading(path: str | Path) -> Iterator[IO[bytes]]:
    """A file, or stdin for `-`, unpacked if it is gzip or zstd. A fault is an `InputError`."""
    try:
        with ExitStack() as stack:
            raw = sys.stdin.buffer if str(path) == "-" else stack.enter_context(open(path, "rb"))
            start = cast(io.BufferedReader, raw).peek(4)
            if start.startswith(b"\x1f\x8b"):
                yield cast(IO[bytes], stack.enter_context(gzip.open(raw)))
            elif start.startswith(b"\x28\xb5\x2f\xfd"):
                yield cast(IO[bytes], stack.enter_context(zstd.open(raw)))
            else:
                yield raw
    except (OutputError, BrokenPipeError):
        raise
    except (OSError, EOFError, zlib.error, zstd.ZstdError) as error:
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
    """Stdout for None or `-`; else a file that takes its name only once it is whole."""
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
            with draft.open("wb") as file:
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except (OutputError, BrokenPipeError):
        raise
    except OSError as error:
        name = "the output" if path is None or str(path) == "-" else path
        raise OutputError(f"Cannot write {name}: {error.strerror}.") from error
