"""Rows kept as JSON: a value on each line, or one array."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from acrawl.base.errors import InputError

# A comment, or the fence around what was copied from a chat.
_ASIDE = re.compile(r"\s*(?:#|//\s|```).*")
_START = re.compile(rf'(?:{_ASIDE.pattern}\n)*+\s*(?:\{{\s*["}}]|\[\s*[{{"\]])')


def is_json(start: str) -> bool:
    """Whether a text that starts like this is JSON. `[::1]` is a host."""
    return _START.match(start) is not None


def is_json_lines(start: str) -> bool:
    """Whether JSON that starts like this has a whole value on its first line."""
    return _is_whole(start.lstrip().partition("\n")[0])


def json_records(lines: Iterable[str], name: str) -> Iterator[Mapping[str, Any]]:
    """Each row as a mapping. JSON Lines are read lazily."""
    lines = ("\n" if _ASIDE.match(line) else line for line in lines)
    first = True
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        # A first line that is not whole opens a document of many lines.
        rest = "".join(lines) if first and not _is_whole(line) else ""
        first = False
        value = _parsed(line + rest, name, number)
        for row in value if isinstance(value, list) else [value]:
            yield as_record(row, f"{name}, line {number:,}")


def as_record(row: object, where: str) -> Mapping[str, Any]:
    """A row as a mapping; a string stands for a row with only a URL."""
    if isinstance(row, str):
        return {"url": row}
    if not isinstance(row, Mapping):
        raise InputError(f"{where}: a row is an object or a URL, not {type(row).__name__}.")
    return row


def texts(record: Mapping[str, Any], keys: Sequence[str]) -> list[str]:
    """The values that could be URLs, and empty strings for the others."""
    return [value if isinstance(value := record.get(key), str) else "" for key in keys]


def keys_of(records: Iterable[Mapping[str, Any]]) -> list[str]:
    """Every key, in order of first use."""
    return list({key: None for record in records for key in record})


def _is_whole(line: str) -> bool:
    try:
        _parsed(line, "", 1)
    except InputError:
        return False
    return True


def _parsed(text: str, name: str, number: int) -> Any:
    try:
        return json.loads(text.lstrip("\ufeff").rstrip())
    except json.JSONDecodeError as error:
        line = number + error.lineno - 1
        raise InputError(f"{name}, line {line:,}: this is not JSON ({error.msg}).") from None
    except (ValueError, RecursionError):
        raise InputError(f"{name}, line {number:,}: a value is too long or too deep.") from None
