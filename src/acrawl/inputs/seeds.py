"""Seeds: URLs, and files of them as people save them."""

import difflib
import io
import itertools
import os
import re
import shutil
import tempfile
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, NamedTuple, cast

from yarl import URL

from acrawl.base import urls
from acrawl.base.errors import InputError
from acrawl.base.files import PACKINGS, reading
from acrawl.inputs.cookie_file import is_cookie_file
from acrawl.inputs.delimited import (
    SAMPLE_ROWS,
    ZIP_START,
    Layout,
    Rows,
    cell,
    cleaned,
    decoded,
    find_dialect,
    find_layout,
    is_address,
    is_file_name,
    listed,
)
from acrawl.inputs.jsonrows import is_json, is_json_lines, json_records, keys_of, texts

Source = str | URL | Path
Sources = Source | Iterable[Source]

_SAMPLE_BYTES = 2**20
_READ_WHOLE = (ZIP_START, BOM_UTF16_LE, BOM_UTF16_BE, *(each.magic for each in PACKINGS.values()))
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")
_REMARK = re.compile(r"\s#.*")
# `#12` is a row's number.
_COMMENT = re.compile(r"#(?!\d+$)")


def read_seeds(sources: Sources) -> Generator[str, None, None]:
    """Each seed as it was typed, less quotes and spaces: not checked, normalised or deduplicated.

    A string is always a URL, and a `Path` always a file (`Path("-")` is stdin).
    """
    for source in cast(Iterable[object], [sources] if is_single(sources) else sources):
        if isinstance(source, str | URL):
            yield cleaned(str(source))
        elif isinstance(source, Path):
            yield from file_seeds(source)
        else:
            raise InputError(f"A seed is a URL or a Path, not {type(source).__name__}.")


def is_single(sources: object) -> bool:
    return isinstance(sources, str | bytes) or not isinstance(sources, Iterable)


def file_seeds(path: Path, opened: IO[bytes] | None = None) -> Iterator[str]:
    """The seeds of a file, or of a pipe to its end."""
    seeds = _file_seeds(path, opened)
    if (first := next(seeds, None)) is None:
        raise InputError(f"There are no URLs in {name_of(path)}. Write one on each line.")
    yield first
    yield from seeds


class PipeStart(NamedTuple):
    seeds: list[str]
    #: Reads the pipe from its first byte, and gives each seed as soon as its line is there.
    read_all: Callable[[IO[bytes]], Iterator[str]]


def seeds_so_far(path: Path, start: bytes) -> PipeStart | None:
    """For a pipe that is still open. None if it has no URL yet, or must be read whole."""
    if start.startswith(_READ_WHOLE):
        return None
    name = name_of(path)
    encoding, text = _sample(start[: start.rfind(b"\n") + 1], name)
    lines = list(io.StringIO(text, newline=""))
    quotes = list(itertools.accumulate(line.count('"') for line in lines))
    while lines and quotes.pop() % 2:  # a cell of several lines may have been cut
        lines.pop()
    reader, rows = _reader(text), min(SAMPLE_ROWS, sum(bool(line.strip()) for line in lines))
    if reader is _sitemap_seeds or (reader is _json_seeds and not is_json_lines(text)):
        return None
    seeds = list(reader(iter(lines), name, SAMPLE_ROWS))
    if not any(map(is_address, seeds)):
        return None
    return PipeStart(seeds, lambda file: reader(_lines(file, encoding), name, rows))


def from_arguments(args: Sequence[str]) -> list[str | Path]:
    """Which arguments of a command are files and which are URLs."""
    return [_argument(text) for text in args]


def _argument(text: str) -> str | Path:
    typed = cleaned(text)
    if text == "-" or (os.path.exists(text) and not os.path.isdir(text)):
        return Path(text)
    if meant := _same_but_for_a_slip(text):
        raise InputError(f"There is no file {text!r}. Did you mean {meant}, or https://{text}?")
    # A folder named like its site, as mirrors are, does not hide the site.
    if is_address(typed) or "://" in typed:
        return text
    if os.path.isdir(text):
        raise InputError(f"{text} is a folder. Name a file or a URL.")
    if not urls.is_bare(typed) and not re.match(r"[A-Za-z]:[\\/]", typed):
        return text
    could_be_host = re.match(r"\w[\w-]*(?:/|$)", typed) and not is_file_name(Path(typed).name)
    hint = f" If it is a host, write http://{typed}." if could_be_host else ""
    raise InputError(f"There is no file {text!r}.{hint}")


def _same_but_for_a_slip(text: str) -> str | None:
    """The file `seeds.txt`, if it exists, for `seeds.tx`, which could be a domain."""
    stem, suffix = os.path.splitext(text)
    near = difflib.get_close_matches(suffix[1:], ("txt", "csv", "tsv", "xlsx", "jsonl"))
    return next(filter(os.path.isfile, (f"{stem}.{ending}" for ending in near)), None)


def name_of(path: Path) -> str:
    return "stdin" if str(path) == "-" else str(path)


@contextmanager
def _seekable(path: Path, opened: IO[bytes] | None) -> Iterator[IO[bytes]]:
    """The file; or a copy of a pipe or an archive, so that a fault in it shows at once."""
    with reading(path, opened) as file:
        if isinstance(file, io.BufferedReader) and str(path) != "-" and file.seekable():
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield copy


def _file_seeds(path: Path, opened: IO[bytes] | None) -> Generator[str, None, None]:
    name = name_of(path)
    if path.suffix.lower() == ".toml":
        raise InputError(f"{name} is no list of URLs. Give it with --config or --fields.")
    with _seekable(path, opened) as file:
        start = file.read(_SAMPLE_BYTES)
        if start.startswith(ZIP_START):
            from acrawl.inputs.workbook import read_sheet

            rows = read_sheet(start + file.read(), name, None).texts
            yield from _table_seeds(iter(rows), name, SAMPLE_ROWS)
            return
        encoding, sample = _sample(start, name)
        file.seek(0)
        with closing(_lines(file, encoding)) as lines:
            yield from _reader(sample)(lines, name, SAMPLE_ROWS)


def _sample(start: bytes, name: str) -> tuple[str, str]:
    encoding, sample = decoded(start, name)
    if is_cookie_file(sample):
        raise InputError(f"{name} holds cookies, not URLs. Give it with --cookie-file.")
    return encoding, sample


def _lines(file: IO[bytes], encoding: str) -> Generator[str, None, None]:
    with io.TextIOWrapper(file, encoding, "replace", newline="") as text:
        yield from (line.lstrip("\ufeff") for line in text)


def _reader(sample: str) -> Callable[[Iterator[str], str, int], Iterator[str]]:
    """Each takes the lines, the file's name, and how many rows to judge the layout from."""
    if is_json(sample):
        return _json_seeds
    is_markup = re.match(r"\s*<(?:[?!]|(?:\w+:)?[a-zA-Z]+[\s>])", sample)
    return _sitemap_seeds if is_markup else _text_seeds


def _json_seeds(lines: Iterator[str], name: str, sampled: int) -> Iterator[str]:
    records = json_records(lines, name)
    head = list(itertools.islice(records, sampled))
    keys = keys_of(head)
    rows = (texts(record, keys) for record in itertools.chain(head, records))
    return _table_seeds(itertools.chain([keys], rows), name, sampled + 1)


def _sitemap_seeds(lines: Iterator[str], name: str, sampled: int) -> Iterator[str]:
    from acrawl.inputs.sitemap_xml import read_sitemap

    pages, sitemaps, _ = read_sitemap("".join(lines).encode(), "about:blank", float("inf"))
    if not (pages or sitemaps):
        raise InputError(f"{name} is HTML or XML, but not a sitemap with URLs. Give a list.")
    return iter(pages + sitemaps)


def _text_seeds(lines: Iterator[str], name: str, sampled: int) -> Iterator[str]:
    head = list(itertools.islice(lines, sampled))
    # A comma in a comment does not make a table.
    bare = (seed if is_address(seed := _unadorned(line)) else line for line in head)
    dialect = find_dialect([line for line in bare if not re.match(r"\s*#\s", line)], name)
    lines = itertools.chain(head, lines)
    if dialect.separator:
        return _table_seeds(dialect.rows(lines, name), name, sampled)
    return _list_seeds(lines)


def _list_seeds(lines: Iterable[str]) -> Iterator[str]:
    return itertools.dropwhile(_is_title, filter(None, map(_line_seed, lines)))


def _is_title(text: str) -> bool:
    """Whether a line above the first URL is prose, and not a mistyped URL."""
    return not (is_address(text) or re.match(r"\S*//|\S+[.:]\S+$", text))


def _line_seed(line: str) -> str:
    seed = cleaned(line)
    if seed.startswith(("#", "```")) or (seed.endswith(":") and "/" not in seed):
        return ""
    if " " in seed or "\t" in seed or seed.endswith(","):
        seed = cleaned(_unadorned(seed).rstrip().removesuffix(","))
    return seed


def _unadorned(line: str) -> str:
    return _REMARK.sub("", _BULLET.sub("", line))


def _table_seeds(rows: Iterator[Sequence[str]], name: str, sampled: int) -> Iterator[str]:
    head = list(itertools.islice(rows, sampled))
    layout = find_layout(head)
    _check_one_column(head, layout, name)
    # Files that were joined repeat their heading.
    heading = None if layout.heading is None else head[layout.heading]
    for row in itertools.chain(head[layout.start :], rows):
        if row != heading and not _COMMENT.match(cell(row, 0)):
            for column in layout.columns:
                if seed := cell(row, column):
                    yield seed


def _check_one_column(head: Rows, layout: Layout, name: str) -> None:
    """Several columns of URLs are a choice to make, unless there is nothing else: a list."""
    filled = {at for row in head[layout.start :] for at in range(len(row)) if cell(row, at)}
    is_list = layout.heading is None and filled.issubset(layout.columns)
    if len(layout.columns) > 1 and not is_list:
        raise InputError(
            f"{name} has several columns of URLs: {listed(head, layout, layout.columns)}. "
            "Give the one to crawl the heading url."
        )
