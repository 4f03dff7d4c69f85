"""Dates as machines and people write them, in any language."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from functools import cache
from importlib.resources import files

import msgspec

_FIRST_YEAR, _LAST_YEAR = 1000, 2099
_YEAR = r"(?P<year>\d{4})(?!\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º|°)?"
_NAME = r"(?P<name>[^\s\d.,:/|()-]{3,14})\.?"
_OF = r"(?:(?:de|del|of) |d['’])?"
_FORMS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<![\d.]){_YEAR} ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?(?P<day>\d\d?)(?!\d)",
        rf"(?<![\d.])(?P<day>\d\d?)(?:\. ?| tháng )(?P<month>\d\d?)(?:[.,] ?| năm ){_YEAR}",
        rf"(?<![\d/-])(?P<either>\d\d?)[-/](?P<other>\d\d?)[-/]{_YEAR}",
        rf"(?<!\d){_DAY}\.?[ -]?{_OF}{_NAME}[,،]?[ -]{_OF}{_YEAR}",
        rf"(?<!\w){_NAME} {_DAY}(?: ?, ?| ){_YEAR}",
        rf"(?<!\d){_YEAR}(?:\.| m\.)? {_NAME} {_DAY}(?!\d)",
        r"(?<![\w.])(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>[0-3]\d)(?!\.?\d)",
    )
]
_MAY_HOLD_YEAR = re.compile(r"\d\d(?:\d\d|\.\d\d\.\d)")
_PATH_FORMS = [
    re.compile(rf"(?<=[/_-]){pattern}(?=[/_.-]|$)")
    for pattern in (
        r"(?P<year>(?:19|20)\d\d)(?P<gap>[-/])?(?P<month>\d\d)(?(gap)[-/])(?P<day>\d\d)",
        r"(?<=/)(?P<either>\d\d)-(?P<other>\d\d)-(?P<year>20\d\d)",
    )
]
#: Languages in which `03/05/2024` may be in March. The empty one is unknown.
_MONTH_MAY_LEAD = frozenset({"", "en", "en-us", "en-ca", "en-ph", "es-us", "fil", "zh", "ja", "ko"})


def stated(text: str, language: str) -> datetime | date | None:
    """The moment or the day that a field holds."""
    try:
        moment = datetime.fromisoformat(text := text.strip())
    except ValueError:
        return next((day for day, _ in written(text[:200], language)), None)
    if moment.year < _FIRST_YEAR:
        return None
    return moment if ":" in text else moment.date()


def written(text: str, language: str) -> list[tuple[date, re.Match[str]]]:
    """The days that a text names, in its order, each with where it does."""
    if not _MAY_HOLD_YEAR.search(text):
        return []
    return sorted(_written(text, language), key=lambda found: found[1].start())


def _written(text: str, language: str) -> Iterator[tuple[date, re.Match[str]]]:
    for form in _FORMS:
        for match in form.finditer(text):
            if day := _day(match.groupdict(), language):
                yield day, match


def in_path(path: str) -> date | None:
    """The day in a URL's path, such as `/2024/03/05/story`."""
    matches = filter(None, (form.search(path) for form in _PATH_FORMS))
    return next(filter(None, (_day(match.groupdict(), "") for match in matches)), None)


def _day(fields: dict[str, str], language: str) -> date | None:
    year = int(fields["year"]) + 2000 * (len(fields["year"]) == 2)
    if "either" in fields:
        day, month = _day_and_month(int(fields["either"]), int(fields["other"]), language)
    elif "name" in fields:
        day, month = int(fields["day"]), _month(fields["name"].lower(), language)
    else:
        day, month = int(fields["day"]), int(fields["month"])
    with suppress(ValueError):
        if _FIRST_YEAR <= year <= _LAST_YEAR:
            return date(year, month, day)
    return None


def _day_and_month(first: int, second: int, language: str) -> tuple[int, int]:
    """Zeros, where the order cannot be known."""
    if second > 12:
        return second, first
    if first > 12 or first == second or language not in _MONTH_MAY_LEAD:
        return first, second
    return 0, 0


def _month(word: str, language: str) -> int:
    """A month's number, or 0. `listopada` is November, except in Croatian."""
    tables = _months()
    return tables.get(language.partition("-")[0], {}).get(word) or tables[""].get(word, 0)


@cache
def _months() -> dict[str, dict[str, int]]:
    table = files("acrawl.content.main").joinpath("months.json").read_bytes()
    return msgspec.json.decode(table, type=dict[str, dict[str, int]])
