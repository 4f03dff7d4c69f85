"""What `acrawl run` does around the crawl: stdout, the side files, the summary and the status."""

import asyncio
import itertools
import os
import sys
from collections.abc import Iterable, Sequence
from concurrent import futures
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from acrawl.apps.cli.progress import watching
from acrawl.apps.cli.terminal import run_async, say
from acrawl.base.config import Config
from acrawl.base.errors import InputError, OutputError
from acrawl.base.facts import CrawlFacts
from acrawl.base.files import check_free, writing
from acrawl.base.page import Page
from acrawl.base.stats import Stats
from acrawl.client import Crawl, crawl
from acrawl.inputs.seeds import from_arguments
from acrawl.storage.records import load

if TYPE_CHECKING:
    from acrawl.sitemap import SiteMap

#: The suggestions after a crawl come from its first pages, so that they cost no time.
SAMPLE_PAGES = 300
INTERRUPTED = 130
#: Seconds that stdout's reader gets, after Ctrl-C, to take the lines that are on their way.
READER_GRACE = 1


@dataclass
class Run:
    config: Config
    sitemap_out: Path | None
    stats_out: Path | None
    fail_on: tuple[str, ...]
    dask: str | None
    quiet: bool
    _stats: Stats | None = None
    _facts: CrawlFacts | None = None
    _site: "SiteMap | None" = None
    _writing: futures.Future[None] | None = None

    def run(self, arguments: Sequence[str]) -> int:
        self._check_side_files()
        seeds = from_arguments(arguments)
        output = self.config.output
        if output and any(isinstance(s, Path) and s.resolve() == output.resolve() for s in seeds):
            raise InputError(f"{output} holds the seeds. Give the crawl another name.")
        try:
            run_async(self._crawl(seeds))
        except KeyboardInterrupt:
            if self._stats:
                self._sum_up(self._stats)
                say("Interrupted." + (" Continue with --resume." if output else ""))
            if self._writing and futures.wait([self._writing], READER_GRACE).not_done:
                os._exit(INTERRUPTED)  # an ordinary exit would wait for that thread
            return INTERRUPTED
        assert self._stats is not None
        return self._conclude(self._stats)

    def _check_side_files(self) -> None:
        config = self.config
        paths = [
            path.resolve() for path in (config.output, self.sitemap_out, self.stats_out) if path
        ]
        if len(set(paths)) < len(paths):
            raise InputError("-o, --sitemap-out and --stats each need a file of their own.")
        if self.stats_out:
            check_free(self.stats_out, self._may_replace)
        if self.sitemap_out:
            from acrawl.apps.cli.sitemap import check_sitemap_path

            check_sitemap_path(self.sitemap_out, self._may_replace)

    @property
    def _may_replace(self) -> bool:
        """The side files of a resumed crawl are its own."""
        return self.config.overwrite or self.config.resume

    async def _crawl(self, seeds: list[str | Path]) -> None:
        if self.dask:
            from acrawl.apps.cluster import ClusterCrawl

            async with (
                ClusterCrawl(seeds, self.config, self.dask) as job,
                watching(job, self.quiet),
            ):
                self._stats = job.stats
                await job.wait()
            return
        output = self.config.output
        async with crawl(seeds, self.config) as pages, watching(pages, self.quiet, not output):
            self._stats = pages.stats
            # A device or a pipe cannot be read back.
            can_wait = output and (output.is_file() or not (self.sitemap_out or self.fail_on))
            await (pages.wait() if can_wait else self._stream(pages))
            self._facts = pages.facts
            if self.stats_out:
                pages.sample_memory()

    async def _stream(self, pages: Crawl) -> None:
        # In a thread, so that a slow reader does not make requests time out.
        writer = futures.ThreadPoolExecutor(1)
        async for chunk in pages.chunks():
            if not self.config.output:
                self._writing = writer.submit(_write_stdout, chunk)
                await asyncio.wrap_future(self._writing)
            if self._wants_pages():
                self._study(map(Page.from_json, chunk.splitlines()))

    def _wants_pages(self) -> bool:
        if self.sitemap_out or self.fail_on:
            return True
        return not self.quiet and (self._site is None or len(self._site.nodes) < SAMPLE_PAGES)

    def _study(self, pages: Iterable[Page]) -> "SiteMap":
        from acrawl.sitemap import SiteMap

        if self._site is None:
            self._site = SiteMap(headings=False)
        for page in itertools.takewhile(lambda _: self._wants_pages(), pages):
            self._site.add(page)
        return self._site

    def _sum_up(self, stats: Stats) -> None:
        if self.stats_out:
            with writing(self.stats_out, self._may_replace) as file:
                file.write(msgspec.json.format(msgspec.json.encode(stats.summary())) + b"\n")
        if not self.quiet:
            from acrawl.apps.cli.summary import summary_text

            say(summary_text(stats.summary()))

    def _conclude(self, stats: Stats) -> int:
        self._sum_up(stats)
        if stats.stopped:
            say(stats.stopped)
            return 1
        status = self._use_site(stats) if self._wants_pages() or self._site else 0
        if stats.read or stats.resumed_read:
            return status
        why = f" {stats.seed_problem}" if self.quiet and stats.seed_problem else ""
        say(f"acrawl: No page could be read.{why}")
        return 1

    def _use_site(self, stats: Stats) -> int:
        output = self.config.output
        site = self._study(load(output) if output and (output.is_file() or self.dask) else ())
        if not self.quiet:
            from acrawl.analysis.suggestions import Suggestions

            is_sample = not self._wants_pages() and stats.resumed + stats.pages > SAMPLE_PAGES
            brief = Suggestions(site).brief(as_shares=is_sample)
            if brief and is_sample:
                heading = f"Among the first {SAMPLE_PAGES} pages (acrawl report covers them all):"
                brief = [heading, *(f"  {line}" for line in brief)]
            for line in brief:
                say(line)
        if self.sitemap_out:
            from acrawl.apps.cli.sitemap import write_sitemap

            write_sitemap(site, self.sitemap_out, self._may_replace)
        if not self.fail_on:
            return 0
        from acrawl.analysis.audit import Audit
        from acrawl.apps.cli.checks import verdict

        if self._facts:
            site.add_facts(self._facts)
        return verdict(Audit(site), self.fail_on)


def _write_stdout(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"Cannot write the output: {error.strerror}.") from None
