"""Continuing a crawl from its file alone. A line says that a URL is done, and where it leads."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import msgspec

from acrawl.base.config import Config
from acrawl.base.errors import InputError, OptionError
from acrawl.base.page import PARTS, STAGE_KEYS, FetchInfo, Image
from acrawl.base.stats import Stats
from acrawl.content.html.references import urls_to_check
from acrawl.frontier.frontier import Frontier
from acrawl.frontier.known_urls import Outlinks
from acrawl.net.messages import Seed
from acrawl.storage.crawl_file import CrawlFile
from acrawl.storage.records import bad_line, is_torn, written_lines
from acrawl.storage.settings import Stamp, with_settings

#: How a line begins, less its two URLs.
_OPENING = b'{"url":"","final_url":"","redirects":['
_VALUE = re.compile(rb'(?<=":")(?:[^"\\]|\\.?)*+')


class _Line(FetchInfo, kw_only=True):
    #: Empty in a file from before lines had this key.
    made_by: str | None = ""
    links: list[str]
    nofollow: list[str]
    images: tuple[Image, ...] = ()
    assets: tuple[str, ...] = ()
    references: dict[str, str] = msgspec.field(default_factory=dict)
    follow: list[str] | None = None
    kind: str | None = None
    data: Any = None


def _opens_a_line(text: bytes) -> bool:
    """A file with no whole line is about to be emptied, so its start must be ours beyond doubt."""
    return _OPENING.startswith(_VALUE.sub(b"", text.rstrip(b"\0"), count=2)[: len(_OPENING)])


def with_parts_of(path: Path, config: Config) -> Config:
    """The options that give new lines the keys of the file's."""
    if not path.is_file():
        return config
    first = next(written_lines(path), b"")
    if is_torn(first) and _opens_a_line(first):
        return config
    try:
        msgspec.json.decode(first, type=_Line)
        keys = msgspec.json.decode(first, type=dict[str, msgspec.Raw]).keys()
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise bad_line(path, 1, error) from None
    for option, (key, *_) in STAGE_KEYS.items():
        if (key in keys) != bool(getattr(config, option)):
            how = "with" if key in keys else "without"
            raise OptionError(option, f"{path} was started {how} it, and must be resumed {how} it")
    parts = {part for part, part_keys in PARTS.items() if part_keys[0] in keys}
    documents = "page_count" in keys
    if config.documents not in (None, documents):
        how = "with" if documents else "without"
        raise OptionError("documents", f"{path} was started {how} it, and must be resumed {how} it")
    resumed = config.replace(extract=parts, omit=PARTS.keys() - parts)
    if resumed.reads_documents != documents:
        resumed = resumed.replace(documents=documents)
    if added := sorted((resumed.parts | set(config.extract)) - parts):
        raise InputError(
            f"{path} lacks the part {added[0]}, and a resumed crawl keeps its parts. "
            "Start a new crawl, with --since to save requests."
        )
    return resumed


class GivenSeeds(Protocol):
    def adopt(self, seed: str) -> None: ...

    def restore_invalid(self, seed: str) -> bool: ...


@dataclass
class Replay:
    """Feeds a file's lines to the frontier. The file changes only after all of it proved sound."""

    file: CrawlFile
    stamp: Stamp
    config: Config
    frontier: Frontier
    given: GivenSeeds
    stats: Stats
    _seeds: dict[str | None, Seed] = field(default_factory=dict)
    #: The number of each line that is taken out, with the settings that it held.
    _dropped: dict[int, str | None] = field(default_factory=dict)
    _failed_urls: set[str] = field(default_factory=set)

    def lines(self, before: Callable[[FetchInfo], None]) -> Iterator[tuple[FetchInfo, Seed]]:
        """Restore each line of a URL that is done, after `before`, and give it with its seed."""
        decode = msgspec.json.Decoder(_Line).decode
        path, size, is_whole = self.file.path, 0, True
        for number, text in enumerate(written_lines(path), 1):
            if not (is_whole := not is_torn(text)):
                break
            size += len(text)
            try:
                line = None if text.isspace() else decode(text)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise bad_line(path, number, error) from None
            if line and (seed := self._take(line, text, number, before)):
                yield line, seed
        if self._dropped or (self.file.packing and not is_whole):
            self.file.replace(self._kept_lines())
        else:
            self.file.keep(path.stat().st_size if self.file.packing else size)

    def _kept_lines(self) -> Iterator[bytes]:
        settings = None
        for number, text in enumerate(written_lines(self.file.path), 1):
            if number in self._dropped:
                settings = self._dropped[number] or settings
            elif not (is_torn(text) or text.isspace()):
                yield with_settings(text, settings) if settings else text
                settings = None

    def _take(
        self, line: _Line, text: bytes, number: int, before: Callable[[FetchInfo], None]
    ) -> Seed | None:
        seed = None
        if line.skipped == "not_reached":  # it is still to do, and is written again at the end
            self._dropped[number] = line.settings
        else:
            before(line)
            seed = self._restore(line, text, number)
        if line.made_by == "":
            self.stamp.leave_off()
        elif line.settings:
            self.stamp.follow(None if number in self._dropped else line.settings)
        return seed

    def _restore(self, line: _Line, text: bytes, number: int) -> Seed | None:
        self._check_depth(line)
        if line.error == "invalid_url" and self.given.restore_invalid(line.url):
            self.frontier.restore_invalid_seed()
            self.stats.resumed += 1
            return None
        seed = self._seeds.get(line.seed) or self._seed(line)
        if self.config.retry_failed and self._has_failed(line) and self.frontier.redo(line, seed):
            self._dropped[number] = line.settings
            return None
        has_leads = self.config.checks_links and line.error is None
        to_check = urls_to_check(line.final_url, msgspec.structs.asdict(line)) if has_leads else ()
        outlinks = Outlinks(
            line.links, line.nofollow, to_check, line.follow, (line.kind, line.data)
        )
        self.frontier.restore(line, seed, outlinks, text)
        self.stats.resumed += 1
        self.stats.resumed_read += line.was_read
        return seed

    def _check_depth(self, line: _Line) -> None:
        if self.config.max_depth is not None and line.max_depth is None:
            raise OptionError(
                "max_depth",
                f"{self.file.path} was crawled without a depth limit, so its depths may not be "
                "the shortest. Resume without one, or start a new crawl",
            )

    def _seed(self, line: _Line) -> Seed:
        if line.seed and not self.frontier.staged_seed(line.seed):
            self.given.adopt(line.seed)
        if (seed := self.frontier.staged_seed(line.seed or "")) is None:
            raise InputError(
                f"{self.file.path} is a crawl of {line.seed}, which is not among the seeds. "
                "Resume with the seeds and options that it started with."
            )
        self._seeds[line.seed] = seed
        return seed

    def _has_failed(self, line: _Line) -> bool:
        if line.error or line.skipped == "stand_in":
            self._failed_urls.add(line.final_url)
        # robots.txt may have been down, and asking it again costs no request for the page.
        is_held_back = line.skipped in ("robots", "stand_in")
        return bool(
            line.error or is_held_back or (line.skipped and line.final_url in self._failed_urls)
        )
