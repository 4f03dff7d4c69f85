"""From a page's last response to its line: extraction, then each stage, then `_commit`."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypedDict

import msgspec

from acrawl.base import lines
from acrawl.base.config import Config
from acrawl.base.page import FetchInfo, Record, blank_record
from acrawl.base.stats import Stats
from acrawl.base.tasks import Tasks
from acrawl.extract import Extracted
from acrawl.frontier.frontier import Frontier
from acrawl.frontier.known_urls import Outlinks
from acrawl.net.messages import PageRequest, Response
from acrawl.pipeline.draft import Draft, Stage, fetch_info
from acrawl.pipeline.extractor import Extractor
from acrawl.pipeline.output_buffer import OutputBuffer
from acrawl.scheduling.back_pressure import BackPressure
from acrawl.scheduling.discovery import Discovery
from acrawl.storage.cache import Cache

#: These say something of the URL and not of its page, so a duplicate's line keeps them.
_KEPT_BY_DUPLICATES = ("change", "headers", "timing")


class _Items(TypedDict):
    items: list[Record]


_items_of = msgspec.json.Decoder(_Items).decode


@dataclass
class Pipeline:
    config: Config
    extractor: Extractor
    stages: Sequence[Stage]
    output: OutputBuffer
    frontier: Frontier
    discovery: Discovery
    back_pressure: BackPressure
    cache: Cache | None
    stats: Stats
    tasks: Tasks
    #: False for a fetch, which follows no links and shows no count of those left out.
    reports_links: bool

    def __post_init__(self) -> None:
        # So that the summary shows a kind of which no item is found.
        self.stats.items.update({kind.name: 0 for kind in self.config.fields or ()})

    def submit(self, request: PageRequest, response: Response) -> None:
        """Start on a page's line. The worker does not wait for it."""
        draft = Draft(request, response, fetch_info(request, response, self.config.max_depth))
        size = len(response.body or b"")
        self.back_pressure.add_page(request.host, size)
        if response.body is None or response.error or response.skipped:
            self._after_extraction(draft, size, self.extractor.blank)
        else:
            done = partial(self._after_extraction, draft, size)
            self.extractor.submit(request.address, response, done)

    def _after_extraction(self, draft: Draft, size: int, extracted: Extracted) -> None:
        draft.fill(extracted)
        if self.stages and any(stage.wants(draft) for stage in self.stages):
            self.tasks.start(self._run_stages(draft, size))
        else:
            self._commit(draft)
            self.back_pressure.remove_page(draft.request.host, size)

    async def _run_stages(self, draft: Draft, size: int) -> None:
        host = draft.request.host  # a stage may redirect the request
        for stage in self.stages:
            self._mark_duplicate(draft)
            if stage.wants(draft):
                await stage.run(draft)
            if draft.is_withdrawn:
                break
        else:
            self._commit(draft)
        self.back_pressure.remove_page(host, size)

    def _commit(self, draft: Draft) -> None:
        """Write the line and tell the frontier, with no await between: resume relies on that."""
        self._mark_duplicate(draft)
        request, info = draft.request, draft.info
        self.output.put(line := draft.line(), draft.response)
        self._count(draft)
        if info.error and self.cache:
            self.cache.forget(request, info)
        self.discovery.note(info, request.host, request.provenance.seed)
        outlinks = draft.outlinks() if self.reports_links else Outlinks()
        self.frontier.finish(request, info, outlinks, line)

    def _count(self, draft: Draft) -> None:
        record = draft.record if draft.is_decoded else {}
        needs_js = record.get("needs_js", draft.extracted.needs_js)
        self.stats.count(draft.info, needs_js, draft.response.cached)
        if change := record.get("change"):
            self.stats.changes[change] += 1
        if self.config.fields:
            self.stats.count_items((record or _items_of(draft.extracted.content))["items"])

    def _mark_duplicate(self, draft: Draft) -> None:
        """Two requests for one URL can be in flight at once. The first line wins."""
        info = draft.info
        duplicate = self.frontier.duplicate(info.final_url)
        if duplicate is None or info.redirect_to or info.skipped == "duplicate":
            return
        info.status, info.error, info.truncated = duplicate.status, None, False
        info.skipped, info.detail = duplicate.skipped, duplicate.detail
        record = draft.record if draft.is_decoded else {}
        draft.fill(self.extractor.blank)
        for key in record.keys() & _KEPT_BY_DUPLICATES:
            draft.record[key] = record[key]

    def write_invalid_seed(self, seed: str) -> None:
        """A seed that is no URL has a line too."""
        info = FetchInfo(seed, seed, error="invalid_url", seed=seed)
        info.detail, info.max_depth = "This is not an http or https URL.", self.config.max_depth
        info.fetched_at = lines.timestamp(time.time())
        self.stats.count(info, needs_js=False)
        content = blank_record(self.extractor.options.keys)
        if "change" in content:
            content["change"] = "unknown"
            self.stats.changes["unknown"] += 1
        self.output.put(lines.join(info, lines.encode(content)), None)
