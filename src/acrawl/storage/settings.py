"""How a crawl was made, kept in its own lines so that it goes wherever the file goes.

- `made_by`, on every line, is acrawl's version and a digest of the options that shape a line.
- `settings` is the remembered options as JSON text. It is set on a crawl's first line, and on the
  first line of each resumed run that changed them. The last one counts.
- Its `added_seeds` are those that `Crawl.add` took since the line before. All of them count.
- An option that was given and cannot be stored, such as a secret or a function, is null there.
"""

import hashlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from acrawl.base.config import FIELDS, OPTIONS, Config
from acrawl.base.errors import InputError, OptionError
from acrawl.base.version import __version__
from acrawl.storage.records import written_lines

_BLANK = b',"made_by":null,"settings":null'
_ADDED_SEEDS = "added_seeds"


class _Marks(msgspec.Struct):
    made_by: str | None = None
    settings: str | None = None


class _Added(msgspec.Struct):
    added_seeds: list[str] | None = None


def made_by(config: Config) -> str:
    """Equal for two runs that would make the same content of the same response."""
    shaping = _stored(config, [name for name in config.given if OPTIONS[name].shapes_lines])
    if not shaping:
        return __version__
    return f"{__version__}+{hashlib.sha256(_encoded(shaping)).hexdigest()[:8]}"


def _encoded(settings: dict[str, Any]) -> bytes:
    return msgspec.json.encode(settings, order="sorted")


def _stored(config: Config, names: Collection[str]) -> dict[str, Any]:
    """Those of these options that are not at their defaults, as JSON types."""
    chosen = (name for name in names if not _is_default(name, getattr(config, name)))
    return {name: _storable(config, name) for name in chosen}


def _is_default(name: str, value: Any) -> bool:
    default = FIELDS[name].default
    return bool(value == default or (default is None and value == {}))


def _storable(config: Config, name: str) -> Any:
    def relative(value: Any) -> str:
        # A path outside the crawl's folder would tell the file's readers about this machine.
        if not (isinstance(value, Path) and config.output):
            raise TypeError
        return value.resolve().relative_to(config.output.resolve().parent).as_posix()

    if not OPTIONS[name].secret:
        with suppress(TypeError, ValueError):
            return msgspec.json.decode(
                msgspec.json.encode(getattr(config, name), enc_hook=relative)
            )
    return None


class Stamp:
    """Fills in `made_by` and `settings` on the lines of one run."""

    def __init__(self, config: Config, with_settings: bool) -> None:
        self._made_by = made_by(config)
        names = [name for name in config.given if with_settings and OPTIONS[name].remembered]
        self._settings = _encoded(_stored(config, names)).decode() if with_settings else None
        self._next, self._rest = self._marks(self._settings), self._marks(None)
        self._added_seeds: list[str] | None = None

    def _marks(self, settings: str | None) -> bytes:
        return b"," + msgspec.json.encode(_Marks(self._made_by, settings))[1:-1]

    def follow(self, settings: str | None) -> None:
        """Go on after a line that has these settings. The same are not written twice."""
        self._next = self._marks(None if settings == self._settings else self._settings)

    def leave_off(self) -> None:
        """Go on in an older release's file, whose lines have neither key."""
        self._next = self._rest = b""

    def add_seeds(self, seeds: Iterable[str]) -> None:
        """Have the next line keep these."""
        self._added_seeds = self._added_seeds or []
        self._added_seeds += seeds

    def apply(self, line: bytes) -> bytes:
        marks, self._next = self._next, self._rest
        if self._added_seeds is not None and self._settings and marks:
            settings = msgspec.json.decode(self._settings) | {_ADDED_SEEDS: self._added_seeds}
            marks, self._added_seeds = self._marks(_encoded(settings).decode()), None
        return line.replace(_BLANK, marks, 1)


def with_settings(line: bytes, settings: str) -> bytes:
    """The line with settings that an earlier line, now taken out, held."""
    return line.replace(b',"settings":null', b',"settings":' + msgspec.json.encode(settings), 1)


def recalled(path: Path, config: Config) -> tuple[Config, list[str] | None]:
    """The options for resuming a file, and the seeds that were added to it, if any were."""
    marks, count, added_seeds = _last_marks(path)
    return _resumed(path, config, marks, count), added_seeds


def _resumed(path: Path, config: Config, marks: _Marks, count: int) -> Config:
    """The file's own options, but for those that were given anew."""
    if marks.settings is None:
        _check_digest(path, marks.made_by, config)
        return config
    stored = _decoded(path, marks.settings)
    _check_shaping(path, stored, config)
    kept = {name: value for name, value in stored.items() if name not in config.given}
    if isinstance(limit := kept.get("max_pages"), int) and not keeps_page_limit(
        config, limit, count
    ):
        del kept["max_pages"]
    return config.replace(**{name: _restored(path, name, value) for name, value in kept.items()})


def keeps_page_limit(config: Config, limit: int, lines: int) -> bool:
    """A crawl that has used up its page limit is resumed in order to get more."""
    return lines < limit or config.retry_failed


def _last_marks(path: Path) -> tuple[_Marks, int, list[str] | None]:
    """A file's latest settings, its lines' count, its added seeds. A replay reports any damage."""
    marks, count, added = _Marks(), 0, []
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        for count, line in enumerate(written_lines(path) if path.is_file() else (), 1):
            if count == 1 or b'"settings":"' in line:  # a page's own data may have that key too
                found = msgspec.json.decode(line, type=_Marks)
                marks = found if count == 1 or found.settings else marks
                added.append(msgspec.json.decode(found.settings or "{}", type=_Added).added_seeds)
            if marks.made_by is None:
                break
    lists = [seeds for seeds in added if seeds is not None]
    return marks, count, [seed for seeds in lists for seed in seeds] if lists else None


def _decoded(path: Path, settings: str) -> dict[str, Any]:
    try:
        stored = msgspec.json.decode(settings, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise InputError(f"The settings in {path} are damaged ({error}).") from None
    stored.pop(_ADDED_SEEDS, None)
    for name in stored:
        if name not in OPTIONS or not OPTIONS[name].remembered:
            raise InputError(f"{path} has the setting {name!r}, which this acrawl cannot resume.")
    return stored


def _check_digest(path: Path, maker: str | None, config: Config) -> None:
    """For a file that has lost its first line, and with that its settings."""
    if maker and maker.partition("+")[2] != made_by(config).partition("+")[2]:
        raise InputError(
            f"{path} was made with other options, and the line that named them is gone. "
            "Resume with the options that it started with."
        )


def _check_shaping(path: Path, stored: dict[str, Any], config: Config) -> None:
    for name in sorted(name for name in config.given if OPTIONS[name].shapes_lines):
        given = _stored(config, [name])
        if given == {key: stored[key] for key in stored.keys() & {name}}:
            continue
        how = "without it" if name not in stored else "with another value" if given else "with it"
        raise OptionError(
            name,
            f"{path} was started {how}, and its lines must all mean the same. "
            "Leave it out, or start a new crawl",
        )


def _restored(path: Path, name: str, value: Any) -> Any:
    if value is None or OPTIONS[name].secret:
        raise OptionError(name, f"{path} was started with it, and does not store it. Give it again")
    return path.parent / str(value) if OPTIONS[name].parse is Path else value
