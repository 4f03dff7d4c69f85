"""Reading a crawl back."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from acrawl.base.errors import InputError
from acrawl.base.files import UNPACKING_ERRORS, Packing, packing_of, reading
from acrawl.base.page import Page

#: How every line that acrawl writes begins.
LINE_START = b'{"url":'
#: No frame ends in so many zeros, which a power cut can leave at the end of a file.
_ZEROS = 32

T = TypeVar("T")


def load(path: str | Path) -> Iterator[Page]:
    """The pages of a crawl: a file (plain, gzip or zstd), a folder of part files, or `-`.

    A last line that a running or killed crawl left unfinished is not a page yet, and is left out.
    """
    return decoded(path, Page.from_json)


def decoded(path: str | Path, decode: Callable[[bytes], T]) -> Iterator[T]:
    """As `load`, for a reader that needs only some of the keys."""
    for file in crawl_files(path):
        with reading(file) as lines:
            for number, line in enumerate(lines, 1):
                try:
                    yield decode(line.removeprefix(b"\xef\xbb\xbf"))
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    if line.strip() and not is_torn(line):
                        raise bad_line(file, number, error) from None


def written_lines(path: Path) -> Iterator[bytes]:
    """The lines of a file that a crawl is to go on writing.

    A compressed file whose last frame is unfinished ends in a torn line, as a plain one would.
    """
    packing = packing_of(path)
    with path.open("rb", buffering=2**20) as file:
        yield from _unpacked(path, file, packing) if packing else file


def _unpacked(path: Path, file: BinaryIO, packing: Packing) -> Iterator[bytes]:
    if not packing.magic.startswith(file.read(len(packing.magic)).rstrip(b"\0")):
        raise InputError(f"{path} is not compressed as its name says. Rename it.")
    file.seek(max(0, path.stat().st_size - _ZEROS))
    if not (end := file.read()):
        return
    file.seek(0)
    is_torn_off = not any(end)
    try:
        yield from packing.open(file)
    except UNPACKING_ERRORS as error:
        is_at_end = not any(any(block) for block in iter(lambda: file.read(2**16), b""))
        has_loose_end = not any(end) or end.endswith(packing.magic[:1])
        if not (is_torn_off := isinstance(error, EOFError) or (is_at_end and has_loose_end)):
            raise InputError(f"{path} is damaged ({error}).") from None
    if is_torn_off:
        yield LINE_START


def crawl_files(path: str | Path) -> list[Path]:
    """The files that make up a crawl."""
    path = Path(path)
    if path.parts[:1] in (("http:",), ("https:",)):
        raise InputError("This reads a crawl, not a URL. Make one: acrawl run URL -o crawl.jsonl")
    if not path.is_dir():
        return [path]
    if parts := sorted(path.glob("part-*.jsonl*")):
        return parts
    raise InputError(f"{path} is a folder with no part-*.jsonl files. Name a crawl file.")


def is_torn(line: bytes) -> bool:
    """Whether this is the start of a line whose writing was cut short."""
    is_cut = not line.endswith(b"\n") and b"\r" not in line
    return is_cut and LINE_START.startswith(line[: len(LINE_START)].rstrip(b"\0"))


def bad_line(file: Path, number: int, error: Exception) -> InputError:
    if number == 1:
        return InputError(f"{file} is not an acrawl crawl: line 1 is not a record ({error}).")
    return InputError(f"{file} is damaged at line {number:,} ({error}). Delete that line.")
