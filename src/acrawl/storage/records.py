"""Reading a crawl back."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from acrawl.base.errors import InputError
from acrawl.base.files import reading
from acrawl.base.page import Page

#: How every line that acrawl writes begins.
LINE_START = b'{"url":'


def load(path: str | Path) -> Iterator[Page]:
    """The pages of a crawl: a file (plain, gzip or zstd), a folder of part files, or `-`.

    A last line that a running or killed crawl left unfinished is not a page yet, and is left out.
    """
    for file in crawl_files(path):
        with reading(file) as lines:
            for number, line in enumerate(lines, 1):
                try:
                    yield Page.from_json(line.removeprefix(b"\xef\xbb\xbf"))
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    if line.strip() and not is_torn(line):
                        raise bad_line(file, number, error) from None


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
