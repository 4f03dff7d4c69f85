"""Text as people save it: its separator, its heading row, and which column holds the URLs."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from acrawl.base.errors import InputError, OptionError

Rows = Sequence[Sequence[str]]

#: The layout of a table is judged from this many rows.
SAMPLE_ROWS = 1000
#: How an XLSX file begins.
ZIP_START = b"PK\x03\x04"

_WRAPPING = " \t\r\n\xa0\u2007\u202f\u3000\u200b\u200e\u200f\u2060\ufeff"
_QUOTES = dict(zip("\"'`<“‘„«", ('"', "'", "`", ">", "”", "’", "“”", "»"), strict=True))
_LABEL = r"""[^\s/\\?#@:.,;|"'<>()\[\]=]+"""
_PORT = r"(?::\d{1,5})?"
_ADDRESS = re.compile(
    rf"""(?: https?://(?:[^\s/@,;|]+@)?(?:{_LABEL}(?:\.{_LABEL})*\.?|\[[\da-f:.]+\]){_PORT}
           | (?://)?(?: (?:{_LABEL}\.)+(?:[^\W\d_]{{2,}}|xn--[\w-]+)\.?{_PORT}
                      | (?:localhost|\d{{1,3}}(?:\.\d{{1,3}}){{3}}|\[[\da-f:.]+\]){_PORT}
                      | [a-z][\w-]*:\d{{2,5}} )
         )(?:[/?\#][^\t\n]*)?""",
    re.IGNORECASE | re.VERBOSE,
)
# No top-level domain is spelled like one of these.
_FILE_NAME = re.compile(
    r"[^/]*\.(?:te?xt|csv|tsv|tab|li?st|dat|log|xls[xmb]?|ods|jsonl?|ndjson|xml|html?"
    r"|ya?ml|gz|zst|bz2|xz|parquet|urls?|seeds|pdf|docx?|rtf|png|jpe?g|gif|svg|webp)",
    re.IGNORECASE,
)
# What a URL seldom has, and a row often does.
_CELL_EDGE = re.compile(r'"|[,;|](?:\s|$)')
_URL_HEADING = re.compile(r"\b(?:url|uri|link|(?:web)?site|domain|host|homepage|seed)s?\b")


def cleaned(text: str) -> str:
    """A URL less the spaces, invisible marks and quotes that copying leaves around it."""
    text = text.strip(_WRAPPING)
    while len(text) > 1 and text[-1] in _QUOTES.get(text[0], ""):
        text = text[1:-1].strip(_WRAPPING)
    return text


def is_file_name(text: str) -> bool:
    """Whether this ends like a file and not like a domain."""
    return _FILE_NAME.fullmatch(text) is not None


def is_address(text: str) -> bool:
    """Whether a person would take this for a URL or a domain."""
    text = cleaned(text)
    return _ADDRESS.fullmatch(text) is not None and not is_file_name(text)


def decoded(data: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """The encoding and the text of a file's bytes."""
    from w3lib.encoding import html_to_unicode, resolve_encoding

    if encoding and not resolve_encoding(encoding):
        raise OptionError("encoding", f"{encoding!r} is not an encoding such as windows-1252")
    encoding, text = html_to_unicode(encoding and f"text/plain; charset={encoding}", data)
    start = text[:4096]
    # One in thirty random bytes is such a control; a database export has a stray one at most.
    if len(re.findall(r"[\x00-\x08]", start)) > len(start) / 100 or text.startswith(
        ("%PDF-", "{\\rtf")
    ):
        raise InputError(f"{name} is not plain text. Save it as CSV, XLSX or UTF-8 text.")
    return encoding, text


@dataclass(frozen=True)
class Dialect:
    """How lines divide into cells. With no separator, each line is one cell."""

    separator: str | None = None
    #: Whether a space may come between a separator and a quoted cell.
    spaced: bool = False

    def rows(self, lines: Iterable[str], name: str) -> Iterator[list[str]]:
        """The cells of each row. A quote left open would swallow rows, so it is an error."""
        taken: list[str] = []
        number = 1
        for row in self.split(_noting(lines, taken)):
            if len(taken) > 1 and not self._is_well_quoted(taken):
                raise InputError(f'{name}, line {number:,}: a quote (") is not closed. Close it.')
            number += len(taken)
            taken.clear()
            yield row

    def split(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        # The default, 128 KiB, is less than a cell with a page's text can hold.
        csv.field_size_limit(2**31 - 1)
        separator = self.separator or "\x1f"
        return csv.reader(lines, delimiter=separator, skipinitialspace=self.spaced, strict=strict)

    def _is_well_quoted(self, lines: list[str]) -> bool:
        try:
            return bool(list(self.split(lines, strict=True)))
        except csv.Error:
            return False


def _noting(lines: Iterable[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line


def find_dialect(lines: Sequence[str], name: str, column: str | None = None) -> Dialect:
    """The dialect of a file that starts with these lines.

    `csv.Sniffer` will not do: it splits a list of URLs at their commas, and fails on title rows.
    """
    text = "".join(lines)
    if declared := re.match(r'"?sep=([^"\r\n])"?[\r\n]', text):
        return Dialect(declared[1])
    dialects = [Dialect(mark, f'{mark} "' in text) for mark in "\t,;|" if mark in text]
    tables = {dialect: list(dialect.split(lines)) for dialect in dialects}
    best = max(tables, key=lambda dialect: _fit(tables[dialect], column), default=None)
    return best if best and _is_table(tables[best], lines, name, column) else Dialect()


def _fit(rows: Rows, column: str | None) -> tuple[bool, int, int]:
    """Whether a split brings out the URL heading; how many URLs; how many rows of one width."""
    named = _named(rows, column)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return (
        named is not None and len(rows[named[0]]) > 1,
        max(_address_counts(rows).values(), default=0),
        max(widths.values(), default=0),
    )


def _is_table(rows: Rows, lines: Sequence[str], name: str, column: str | None) -> bool:
    """Whether the separators divide cells, and are not just part of some URLs."""
    named, addresses, even = _fit(rows, column)
    whole = sum(is_address(line) and not _CELL_EDGE.search(cleaned(line)) for line in lines)
    if named or (even and not whole) or whole < addresses <= 2 * even:
        return True
    # `https://a.org/x,y` reads both ways. It is two cells if a heading or the file's name says so.
    first = next((n for n, row in enumerate(rows) if any(map(is_address, row))), 0)
    headings = [row for row in rows[:first] if _filled(row) and not row[0].startswith("#")]
    if headings:
        width = len(headings[-1])
        return width > 1 and sum(len(row) == width for row in rows[first:]) > whole / 2
    return even >= whole > 0 and re.search(r"\.[ct]sv\b", name, re.IGNORECASE) is not None


@dataclass(frozen=True)
class Layout:
    """Where a table's URLs are. Rows and columns count from 0."""

    #: The heading row, if there is one. Rows above it are titles.
    heading: int | None
    #: The first row of data.
    start: int
    #: The columns that may be the URL column.
    columns: list[int]
    #: Whether the column was found by its heading.
    named: bool = False


def find_layout(rows: Rows, column: str | None = None, headed: bool = False) -> Layout:
    """The layout of a table that starts with these rows.

    `column` names its URL column. With `headed`, the first row is known to be the heading.
    """
    if named := _named(rows[:1] if headed else rows, column):
        return Layout(named[0], named[0] + 1, [named[1]], named=True)
    columns = _url_columns(rows)
    if headed:
        return Layout(0, 1, _own(columns, rows[0]))
    at = columns[0] if columns else 0
    first = next((n for n, row in enumerate(rows) if _is_meant_as_url(cell(row, at))), len(rows))
    heading = _heading(rows, first, at)
    if heading is None:
        return Layout(None, first, columns)
    return Layout(heading, heading + 1, _own(columns, rows[heading]))


def cell(row: Sequence[str], column: int) -> str:
    """A cell's text, also where the row is short."""
    return cleaned(row[column]) if column < len(row) else ""


def is_blank(row: Sequence[str]) -> bool:
    return not any(map(str.strip, row))


def listed(rows: Rows, layout: Layout, columns: Iterable[int]) -> str:
    """Columns as a message names them: by heading, else by number."""
    heading = () if layout.heading is None else rows[layout.heading]
    return ", ".join(repr(cell(heading, at) or at + 1) for at in columns)


def _named(rows: Rows, column: str | None) -> tuple[int, int] | None:
    """The row and column of the heading `column`, in its own letter case if that is there."""
    wanted = cleaned(column or "url")
    for number, row in enumerate(rows):
        names = [cleaned(text) for text in row]
        found = [at for at, name in enumerate(names) if name.casefold() == wanted.casefold()]
        if found and _is_heading(rows, number, found[0]):
            return number, max(found, key=lambda at: names[at] == wanted)
    return None


def _is_heading(rows: Rows, number: int, column: int) -> bool:
    """Whether a cell that says `url` heads a column, and is not a label or a value."""
    if any(re.match(r"\s*https?://", text) for text in rows[number]):
        return False
    is_above_all = not any(is_address(text) for row in rows[:number] for text in row)
    return is_above_all or any(is_address(cell(row, column)) for row in rows[number:])


def _address_counts(rows: Rows) -> Counter[int]:
    return Counter(at for row in rows for at, text in enumerate(row) if text and is_address(text))


def _url_columns(rows: Rows) -> list[int]:
    """The columns that are mostly URLs, else those that have any."""
    counts = _address_counts(rows)
    # One filled cell may be the heading.
    filled = {at: sum(bool(cell(row, at)) for row in rows) - 1 for at in counts}
    return sorted(at for at in counts if counts[at] * 2 >= filled[at]) or sorted(counts)


def _own(columns: list[int], heading: Sequence[str]) -> list[int]:
    """The columns less those that an earlier `acrawl read` added."""
    added = re.compile(r"page\d*_(?:final_url|canonical|favicon)$")
    return [at for at in columns if not added.match(cell(heading, at))] or columns


def _heading(rows: Rows, first_url: int, column: int) -> int | None:
    """The heading: below any titles, and above any rows whose URL is missing."""
    above = [n for n in range(first_url) if _filled(rows[n])]
    if not above:
        return None
    widest = max(_filled(rows[n]) for n in above)
    wide = [n for n in above if _filled(rows[n]) >= max(widest - 1, min(widest, 2))]
    telling = [n for n in wide if _URL_HEADING.search(cell(rows[n], column).lower())]
    if telling:
        return min(telling, key=lambda n: len(cell(rows[n], column)))
    if widest == 1:
        return wide[-1]
    return next((n for n in wide if cell(rows[n], column)), wide[0])


def _is_meant_as_url(text: str) -> bool:
    return is_address(text) or re.match(r"\w*:?//|https?:|www\.", text, re.IGNORECASE) is not None


def _filled(row: Sequence[str]) -> int:
    return sum(bool(text.strip()) for text in row)
