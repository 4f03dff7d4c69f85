"""`--config FILE`: options by the library's names, and `seeds`."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from acrawl.base.config import OPTIONS
from acrawl.base.errors import InputError
from acrawl.base.user_file import BACKSLASH_HINT, nearest, read_user_file
from acrawl.base.wording import clipped

#: A whole value, or the end of one such as `Authorization: Bearer env:TOKEN`.
_FROM_ENVIRONMENT = re.compile(r"((?:[\w-]+: *)?(?:\w+ )?)env:([A-Za-z_]\w*)")
_OURS = {"seeds", "output", "fields", "overwrite", *(name for name in OPTIONS if "_" in name)}


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self._file = read_user_file(path)
        self._folder = path.parent
        self.keys = [key for key, value in self._file.data.items() if value is not None]

    def error(self, key: str, problem: str) -> InputError:
        return InputError(f"{self._file.place([key])}: {clipped(key, 100)}: {problem}")

    def check_keys(self, known: Collection[str]) -> None:
        for key, value in self._file.data.items():
            if key not in known:
                raise self.error(key, _no_such_key(key, value, known))
            # TOML puts all that follows `[headers]` into that table, and it would be sent.
            if key == "headers" and isinstance(value, dict) and (astray := value.keys() & known):
                raise self.error(min(astray), "move it above [headers], or it is sent as a header")
            # A form may well have a field named `login` or `scope`, but hardly one of these.
            if (
                key == "login_field"
                and isinstance(value, dict)
                and (astray := value.keys() & _OURS)
            ):
                raise self.error(min(astray), "move it above [login_field], or the form gets it")

    def value(self, key: str, is_path: bool) -> Any:
        """With `env:NAME` read from the environment, and paths made relative to the file."""

        def read(given: Any) -> Any:
            if not isinstance(given, str):
                return given
            text = self._from_environment(key, given)
            return self._path(key, text) if is_path else text

        value = self._file.data[key]
        if isinstance(value, dict):
            return value if is_path else {name: read(inner) for name, inner in value.items()}
        return [*map(read, value)] if isinstance(value, list) else read(value)

    def seeds(self) -> list[str]:
        """As the command's arguments: a file is one beside the config file."""
        from acrawl.inputs.delimited import is_address

        value = self.value("seeds", is_path=False)
        seeds = value if isinstance(value, list) else [value]
        if not all(isinstance(seed, str) and seed.strip() for seed in seeds):
            raise self.error("seeds", 'expected URLs or files, as in ["https://example.com"]')

        def argument(seed: str) -> str:
            if "://" in seed:
                return seed
            path = self._path("seeds", seed)
            return seed if is_address(seed) and not os.path.isfile(path) else path

        return [argument(seed.strip()) for seed in seeds]

    def _path(self, key: str, text: str) -> str:
        if not text.isprintable():
            raise self.error(key, f"{text!r} is not a path. {BACKSLASH_HINT}")
        return text if text == "-" else str(self._folder / os.path.expanduser(text))

    def _from_environment(self, key: str, text: str) -> str:
        if not (found := _FROM_ENVIRONMENT.fullmatch(text)):
            return text
        if not (value := os.environ.get(found[2])):
            raise self.error(key, f"the environment variable {found[2]} is not set, or is empty")
        return found[1] + value


def _no_such_key(key: str, value: Any, known: Collection[str]) -> str:
    if isinstance(value, dict) and "fields" in value:
        return f"there is no such option. For a kind of item, write [fields.{key}]"
    if key.lstrip("-").startswith(("no_", "no-")) and (name := key.lstrip("-")[3:]) in OPTIONS:
        return f"there is no such option; write {name} = false"
    near = nearest(key, known)
    return "there is no such option" + (f"; did you mean {near}?" if near else "")
