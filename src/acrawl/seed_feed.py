"""Hands a crawl's seeds to its frontier: those of the start, and those that come while it runs."""

import asyncio
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from acrawl.base import urls
from acrawl.base.errors import InputError
from acrawl.base.stats import Stats
from acrawl.base.tasks import Tasks
from acrawl.frontier.frontier import Frontier
from acrawl.inputs.seed_streams import Stream
from acrawl.net.credentials import Credentials
from acrawl.pipeline.pipeline import Pipeline
from acrawl.scheduling.back_pressure import BackPressure
from acrawl.scheduling.host_queue import HostQueue
from acrawl.storage.settings import Stamp

#: Under `max_pages`, links wait for the streams to end, or to give nothing for so many seconds.
LINK_PATIENCE = 5.0
_POLL = 0.05
#: Stands for the `user:password@` of a stored seed.
_HAD_PASSWORD = "*@"


@dataclass
class SeedFeed:
    credentials: Credentials
    frontier: Frontier
    queue: HostQueue
    back_pressure: BackPressure
    stamp: Stamp
    stats: Stats
    tasks: Tasks
    keeps_routes: bool
    #: Whether each seed that is no URL has had its line.
    _invalid: dict[str, bool] = field(default_factory=dict)
    _streams: list[Stream] = field(default_factory=list)
    _pipeline: Pipeline | None = None
    _last_seed_at: float = 0
    #: The origins that later seeds had a password for, in this run or in the one that it resumes.
    _with_password: set[str] = field(default_factory=set)
    _has_given = _has_stored = _has_adopted = False

    def take(self, seed: str) -> str | None:
        """Take a seed as it was typed. Gives its URL without a password, if that is new."""
        if typed := urls.seed_url(seed, self.keeps_routes):
            self._has_given = True
            url = self.credentials.add_seed(typed)
            return url if self.frontier.add_seed(url, urls.is_bare(seed)) else None
        self._invalid.setdefault(text := urls.redacted(seed), False)
        self._write_invalid(text)
        return None

    def add(self, seed: str, is_stored: bool = True) -> None:
        """Take a seed while the crawl runs. The file keeps one that will not be given again."""
        if is_stored and not urls.seed_url(seed):
            self.stamp.add_seeds(())  # so that a resumed crawl accepts its line
        if url := self.take(seed):
            stored = url.removeprefix("https:") if urls.is_bare(seed) else url
            if "@" in seed and self._is_first_with_password(url):
                self.stamp.add_seeds([stored.replace("//", "//" + _HAD_PASSWORD, 1)])
            elif is_stored:
                self.stamp.add_seeds([stored])
            self.queue.wake_worker()

    def _is_first_with_password(self, url: str) -> bool:
        origin = urls.origin_of(url)
        is_first = origin not in self._with_password and self.credentials.has_password(origin)
        self._with_password.update([origin] * is_first)
        return is_first

    def _write_invalid(self, seed: str) -> None:
        if self._pipeline and not self._invalid[seed]:
            self._invalid[seed] = True
            if self.frontier.add_invalid_seed():
                self._pipeline.write_invalid_seed(seed)

    # Streams

    def expect(self, streams: list[Stream]) -> None:
        self._streams = list(streams)
        if streams:
            self.queue.hold("streams")
            self.frontier.hold_links()

    def start(self, pipeline: Pipeline, start_worker: Callable[[], None]) -> None:
        self._pipeline, self._last_seed_at = pipeline, time.monotonic()
        for seed in self._invalid:
            self._write_invalid(seed)
        for stream in self._streams:
            self.tasks.start(self._read(stream))
        if self._streams:
            self.tasks.start(self._release_links())
        if self._missing_secret():
            self.tasks.start(self._wait_for_secrets(start_worker))
        else:
            start_worker()

    async def _read(self, stream: Stream) -> None:
        pause_at = 0.0
        async for seed in stream:
            self.add(seed, is_stored=False)
            if self.stats.left_out["max_pages"]:  # so no further seed can get a line
                break
            self._last_seed_at = now = time.monotonic()
            if now > pause_at:  # a stream that is always ready must not keep the loop to itself
                await asyncio.sleep(0)
                pause_at = time.monotonic() + 0.002
            while self.frontier.has_enough_seeds or self.back_pressure.is_reader_behind:
                await asyncio.sleep(_POLL)
        self._streams.remove(stream)
        if not self._streams:
            self.frontier.release_links()
            self.queue.release("streams")

    async def _release_links(self) -> None:
        """A stream may be waiting for the pages that links lead to."""
        while (left := self._last_seed_at + LINK_PATIENCE - time.monotonic()) > 0:
            await asyncio.sleep(left)
        self.frontier.release_links()

    # Resuming

    def restore(self, stored: Collection[str], is_rewritten: bool) -> None:
        """Take the seeds that the file keeps. If lines are taken out of it, it keeps them anew."""
        self._has_stored = True
        for seed in stored:
            if typed := urls.seed_url(seed, self.keeps_routes):
                url = urls.without_login(typed)
                self._with_password.update([urls.origin_of(url)] * (url != typed))
                self.frontier.add_seed(self.credentials.add_seed(url), urls.is_bare(seed))
        if is_rewritten:
            self.stamp.add_seeds(stored)

    def adopt(self, seed: str) -> None:
        """Take a seed that only an old line names, if a stream may be about to give it again."""
        if self._streams and urls.normalize(seed) == urls.without_login(seed):
            self._has_adopted = True
            self.frontier.restore_seed(self.credentials.add_seed(seed))

    def restore_invalid(self, seed: str) -> bool:
        """Note that a seed which is no URL has its line. False if this crawl has no such seed."""
        is_seed = seed in self._invalid or self._has_stored or bool(self._streams)
        if is_seed:
            self._invalid[seed] = True
        return is_seed

    def _missing_secret(self) -> str | None:
        """What the user must give again before a resumed crawl may request anything."""
        for origin in self._with_password:
            if not self.credentials.has_password(origin):
                return f"a seed on {origin} with its password"
        if self._has_adopted and self.credentials.has_header_for_one_host and not self._has_given:
            return "a seed on the host that your header is for"
        return None

    async def _wait_for_secrets(self, start_worker: Callable[[], None]) -> None:
        while missing := self._missing_secret():
            if not self._streams:
                raise InputError(f"To resume this crawl, give {missing} again.")
            await asyncio.sleep(_POLL)
        start_worker()
