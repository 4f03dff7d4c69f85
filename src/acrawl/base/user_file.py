"""A TOML or JSON file that a person wrote, and the means to say where in it a mistake is."""

import difflib
import json
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from acrawl.base.errors import InputError
from acrawl.base.wording import clipped

MAX_BYTES = 16 * 2**20
BACKSLASH_HINT = "Put a value that has backslashes in single quotes, or double each of them"

_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)


class UserFile(NamedTuple):
    path: Path
    text: str
    data: dict[str, Any]

    def place(self, keys: Sequence[str]) -> str:
        """`shop.toml, line 7`. Parsers keep no positions, so each key is looked for in turn."""
        text, at = _COMMENT.sub("", self.text), 0
        for key in keys:
            written = re.compile(
                rf"""(?:^|[\[{{,.])[ \t]*["']?{re.escape(key)}["']? *[=:.\]]""", re.M
            )
            if found := written.search(text, at):
                at = found.end() - 1
        line = text.count("\n", 0, at) + 1
        return f"{self.path}, line {line}" if at else str(self.path)


class PlacedError(ValueError):
    """A mistake in nested tables. `keys` lead to it."""

    def __init__(self, keys: Sequence[str], problem: str) -> None:
        super().__init__(f"{clipped('.'.join(keys), 200)}: {problem}" if keys else problem)
        self.keys = keys


def read_user_file(path: Path) -> UserFile:
    """Raises `InputError` if it cannot be read, or is neither TOML nor a JSON object."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES // 2**20} MiB.")
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8. Save it as UTF-8.") from None
    try:
        return UserFile(path, text, _parsed(text, path))
    except (ValueError, RecursionError) as error:
        hint = _hint(str(error), text)
        raise InputError(f"Cannot read {path} as TOML or JSON: {error}.{hint}") from None


def _hint(error: str, text: str) -> str:
    """What is hard to see at the parser's line and column. The line itself may hold a secret."""
    if re.search("escape|hex value", error, re.IGNORECASE):
        return f" {BACKSLASH_HINT}."
    if place := re.search(r"line (\d+),? column (\d+)", error):
        found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not found.isascii():
            return f" There is a {unicodedata.name(found, repr(found)).lower()} there."
    return ""


def _parsed(text: str, path: Path) -> dict[str, Any]:
    if not (text.lstrip().startswith("{") or path.suffix.lower() == ".json"):
        return tomllib.loads(text)
    if not isinstance(data := json.loads(text, object_pairs_hook=_without_repeats), dict):
        raise ValueError("expected an object, in {braces}")
    return data


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} is there twice")
        table[key] = value
    return table


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known name that was most likely meant."""
    return next(iter(difflib.get_close_matches(word[:100].lower(), list(known), 1)), None)
