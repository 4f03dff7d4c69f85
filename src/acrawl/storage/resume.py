"""Continuing a crawl from its file alone. A line says that a URL is done, and where it leads."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.errors import InputError, OptionError
from acrawl.base.lines import FetchInfo
from acrawl.base.page import PARTS, Image
from acrawl.base.stats import Stats, was_read
from acrawl.frontier.frontier import Frontier, Outlinks
from acrawl.net.messages import Provenance, Seed
from acrawl.storage.crawl_file import CrawlFile
from acrawl.storage.records import bad_line, is_torn

#: The options that add keys to a line, each with one of those keys.
_KEYED_OPTIONS = {"prompt": "answer", "since": "change", "handlers": "kind"}
#: How a line begins, less its two URLs.
_OPENING = b'{"url":"","final_url":"","redirects":['
_VALUE = re.compile(rb'(?<=":")(?:[^"\\]|\\.?)*+')


class _Line(FetchInfo, kw_only=True):
    links: list[str]
    nofollow: list[str]
    images: tuple[Image, ...] = ()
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
    with path.open("rb") as file:
        first = file.readline()
    if is_torn(first) and _opens_a_line(first):
        return config
    try:
        msgspec.json.decode(first, type=_Line)
        keys = msgspec.json.decode(first, type=dict[str, msgspec.Raw]).keys()
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise bad_line(path, 1, error) from None
    for option, key in _KEYED_OPTIONS.items():
        if (key in keys) != bool(getattr(config, option)):
            how = "with" if key in keys else "without"
            raise OptionError(option, f"{path} was started {how} it, and must be resumed {how} it")
    parts = {part for part, part_keys in PARTS.items() if part_keys[0] in keys}
    resumed = config.replace(extract=parts, omit=PARTS.keys() - parts)
    if added := sorted((resumed.parts | set(config.extract)) - parts):
        raise InputError(
            f"{path} lacks the part {added[0]}, and a resumed crawl keeps its parts. "
            "Start a new crawl, with --since to save requests."
        )
    return resumed


class Replay:
    """Feeds a file's lines to the frontier. The file changes only after all of it proved sound."""

    def __init__(
        self,
        file: CrawlFile,
        config: Config,
        frontier: Frontier,
        invalid_seeds: dict[str, None],
        note: Callable[[FetchInfo, str, Seed], None],
        stats: Stats,
    ) -> None:
        assert frontier.gathered is not None
        self._file = file
        self._config = config
        self._frontier = frontier
        self._pending = frontier.gathered
        self._invalid_seeds = invalid_seeds
        self._note = note
        self._stats = stats
        self._given = set(self._pending)
        self._seeds: dict[str | None, Seed] = {}
        self._dropped: set[int] = set()
        self._failed_urls: set[str] = set()

    def run(self) -> Iterator[None]:
        """A line for each step."""
        decode = msgspec.json.Decoder(_Line).decode
        path, size = self._file.path, 0
        with path.open("rb", buffering=2**20) as file:
            for number, text in enumerate(file, 1):
                if is_torn(text):
                    break
                size += len(text)
                try:
                    if not text.isspace():
                        self._take(decode(text), number)
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    raise bad_line(path, number, error) from None
                yield
        self._file.keep(size)
        if self._dropped:
            with path.open("rb") as file:
                lines = (text for number, text in enumerate(file, 1) if number not in self._dropped)
                self._file.replace(lines)

    def _take(self, line: _Line, number: int) -> None:
        if self._config.max_depth is not None and line.max_depth is None:
            raise OptionError(
                "max_depth",
                f"{self._file.path} was crawled without a depth limit, so its depths may not be "
                "the shortest. Resume without one, or start a new crawl",
            )
        if line.error == "invalid_url" and line.url in self._invalid_seeds:
            del self._invalid_seeds[line.url]
            self._count(line, "")
            return
        seed = self._seeds.get(line.seed) or self._seed(line)
        if self._config.retry_failed and self._has_failed(line) and self._retry(line, seed):
            self._dropped.add(number)
        else:
            self._settle(line, seed)

    def _seed(self, line: _Line) -> Seed:
        url = line.seed or ""
        if isinstance(reseeded := self._pending.get(url), Provenance) and reseeded.source == "seed":
            seed = reseeded.seed
        elif url in self._given:
            seed = self._frontier.seed(url)
        else:
            raise InputError(
                f"{self._file.path} is a crawl of {url}, which is not among the seeds. "
                "Resume with the seeds and options that it started with."
            )
        self._seeds[url] = seed
        return seed

    def _has_failed(self, line: _Line) -> bool:
        if line.error:
            self._failed_urls.add(line.final_url)
        # robots.txt may have been down, and asking it again costs no request for the page.
        is_held_back = line.skipped == "robots"
        return bool(
            line.error or is_held_back or (line.skipped and line.final_url in self._failed_urls)
        )

    def _retry(self, line: _Line, seed: Seed) -> bool:
        """Arrange a new line for this one's URL. False if this run's rules would give it none."""
        frontier = self._frontier
        # A link is still pending from its parent's line. The others have no parent line.
        if line.url not in frontier.seen and line.source in ("link", "sitemap"):
            frontier.offer([line.url], Provenance(seed, line.source, line.depth, line.parent))
        return frontier.promise(seed.url if line.source == "seed" else line.url)

    def _settle(self, line: _Line, seed: Seed) -> None:
        frontier, host = self._frontier, urls.host_of(line.url)
        frontier.see(line.url)
        self._pending.pop(line.url, None)
        if line.source == "seed":
            self._pending.pop(seed.url, None)
            if line.url.startswith("http:"):
                seed.site.drop_to_http()
        images = [image["url"] for image in line.images] if self._config.check_links else ()
        leads = Outlinks(line.links, line.nofollow, images, line.follow, (line.kind, line.data))
        frontier.settle(line, seed, leads)
        self._count(line, host)
        self._note(line, urls.host_of(line.final_url) if line.redirects else host, seed)

    def _count(self, line: _Line, host: str) -> None:
        self._frontier.reserve(host)
        self._stats.resumed += 1
        self._stats.resumed_read += was_read(line)
