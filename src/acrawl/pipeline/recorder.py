"""From a visit's last response to its line."""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from acrawl.base import lines
from acrawl.base.config import Config
from acrawl.base.lines import FetchInfo
from acrawl.base.page import blank_record
from acrawl.base.stats import Stats
from acrawl.base.tasks import Tasks
from acrawl.extract import Extracted, ExtractInput, extract_options
from acrawl.frontier.frontier import Frontier, Outlinks
from acrawl.net import bodies
from acrawl.net.messages import PageRequest, Response
from acrawl.pipeline.pool import Pool
from acrawl.scheduling.discovery import Discovery
from acrawl.scheduling.gate import duplicate
from acrawl.storage.output_buffer import OutputBuffer

if TYPE_CHECKING:
    from acrawl.pipeline.enrich import Enricher
    from acrawl.render.renderer import Renderer

#: No new page is started while so many, or so many bytes, are between the network and their line.
MAX_PAGES_HELD = 192
MAX_BYTES_HELD = 16 * 2**20

_NOTHING = Extracted()


def job_of(url: str, response: Response) -> ExtractInput:
    assert response.body is not None
    robots_header = None
    if "X-Robots-Tag" in response.headers:
        robots_header = "\n".join(filter(str.isascii, response.headers.getall("X-Robots-Tag")))
    is_text = bodies.is_text(response.content_type)
    content_type, refresh = response.header("Content-Type"), response.header("Refresh")
    return ExtractInput(response.body, url, content_type, is_text, robots_header, refresh)


class Recorder:
    def __init__(
        self,
        config: Config,
        frontier: Frontier,
        discovery: Discovery,
        pool: Pool,
        outlet: OutputBuffer,
        stats: Stats,
        tasks: Tasks,
    ) -> None:
        self.options = extract_options(config)
        self.parse_timeout = config.parse_timeout
        self.enricher: Enricher | None = None
        self.renderer: Renderer | None = None
        #: Called when there is room for new pages again.
        self.on_room: Callable[[], None] = lambda: None
        #: Called for each line that has an error.
        self.on_failure: Callable[[PageRequest, FetchInfo], None] = lambda visit, info: None
        self._max_depth = config.max_depth
        self._frontier = frontier
        self._discovery = discovery
        self._pool = pool
        self._outlet = outlet
        self._stats = stats
        self._tasks = tasks
        self._blank = lines.encode(blank_record(self.options.keys))
        self._pages_held = self._bytes_held = 0

    @property
    def is_closed(self) -> bool:
        return self._tasks.ended.done()

    @property
    def is_full(self) -> bool:
        return self._pages_held >= MAX_PAGES_HELD or self._bytes_held >= MAX_BYTES_HELD

    def has_room(self) -> bool:
        return not (self.is_full or self._outlet.is_full)

    def record(self, visit: PageRequest, response: Response) -> None:
        if response.error:
            response.body = None
        self._pages_held += 1
        if response.body is None:
            self._extracted(visit, response, _NOTHING)
        else:
            self._bytes_held += len(response.body)
            done = partial(self._sift if self.renderer else self._extracted, visit, response)
            self._pool.submit(job_of(visit.target, response), self, done)

    def record_invalid(self, seed: str) -> None:
        """A seed that is no URL has a line too."""
        info = FetchInfo(seed, seed, error="invalid_url", seed=seed, max_depth=self._max_depth)
        info.detail, info.fetched_at = (
            "This is not an http or https URL.",
            lines.timestamp(time.time()),
        )
        self._stats.count(info, needs_js=False)
        content = blank_record(self.options.keys)
        if "change" in content:
            content["change"] = "unknown"
            self._stats.changes["unknown"] += 1
        self._outlet.put(lines.join(info, lines.encode(content)), None)

    def _sift(self, visit: PageRequest, response: Response, found: Extracted) -> None:
        """Only a page that needs the browser leaves the fast path."""
        if self.renderer and self.renderer.wants(response, found):
            self._tasks.start(self._render(visit, response, found))
        else:
            self._extracted(visit, response, found)

    async def _render(self, visit: PageRequest, response: Response, found: Extracted) -> None:
        renderer = self.renderer
        assert renderer is not None
        rendered = await renderer.render(visit, response)

        def done(found: Extracted) -> None:
            self._extracted(visit, response, renderer.finished(found, rendered.problem))

        if rendered.left_for:
            self._release(response)
            renderer.follow(visit, response, rendered.left_for)
        elif rendered.body:
            self._bytes_held += len(rendered.body) - len(response.body or b"")
            response.body = rendered.body
            response.truncated |= rendered.truncated
            self._pool.submit(job_of(visit.target, response), self, done)
        else:
            done(found)

    def _extracted(self, visit: PageRequest, response: Response, found: Extracted) -> None:
        if self.is_closed:
            return
        try:
            info = self._head(visit, response)
            if found.error:
                info.error, info.detail = found.error, found.detail
            if self.enricher:
                self._tasks.start(self._enrich(visit, response, info, found))
            else:
                found = _NOTHING if self._mark_duplicate(info) else found
                leads = Outlinks(found.links, found.nofollow, found.images)
                content = found.content or self._blank
                self._put(visit, response, info, content, leads, found.needs_js)
        except Exception as error:  # the pool that calls this serves other crawls too
            self._tasks.end(error)

    async def _enrich(
        self, visit: PageRequest, response: Response, info: FetchInfo, found: Extracted
    ) -> None:
        assert self.enricher is not None
        self._mark_duplicate(info)
        content = found.content if info.skipped != "duplicate" else b""
        record = await self.enricher.enrich(visit, response, info, content or self._blank)
        if self._mark_duplicate(info):
            record = self.enricher.emptied(record)
        if change := record.get("change"):
            self._stats.changes[change] += 1
        leads = self.enricher.leads(record)
        self._put(visit, response, info, lines.encode(record), leads, record["needs_js"])

    def _mark_duplicate(self, info: FetchInfo) -> bool:
        """Two requests for one URL can be in flight at once. The first line wins."""
        status = self._frontier.answered.get(info.final_url)
        if status is None or info.redirect_to or info.skipped == "duplicate":
            return False
        info.status, info.error, info.truncated = status, None, False
        info.skipped, info.detail = "duplicate", duplicate(info.final_url, status).detail
        return True

    def _put(
        self,
        visit: PageRequest,
        response: Response,
        info: FetchInfo,
        content: bytes,
        leads: Outlinks,
        js: bool,
    ) -> None:
        self._outlet.put(lines.join(info, content), response)
        self._stats.count(info, js, response.cached)
        if info.error:
            self.on_failure(visit, info)
        seed = visit.referrer.seed
        self._frontier.settle(info, seed, leads)
        self._discovery.note(info, visit.host, seed)
        self._frontier.queues.finish(visit.home)
        if visit.host != visit.home:
            self._frontier.queues.wake(visit.host)
        self._release(response)

    def _release(self, response: Response) -> None:
        self._pages_held -= 1
        self._bytes_held -= len(response.body or b"")
        # Not at the first free place, or workers would start and end for every page.
        if self._pages_held <= MAX_PAGES_HELD * 3 // 4 and self.has_room():
            self.on_room()

    def _head(self, visit: PageRequest, response: Response) -> FetchInfo:
        referrer, answer = visit.referrer, response
        final_url, redirect_to = visit.target, None
        if response.sent_at is None and response.skipped != "duplicate":
            # The last URL was not requested.
            final_url = visit.redirects[-1]["url"] if visit.previous else visit.url
            if visit.previous:
                answer, redirect_to = visit.previous, visit.target
        elif visit.redirects and response is not visit.previous:
            redirect_to = response.location(visit.target)
        detail = response.detail
        if referrer.source == "check" and response.status in (403, 429):
            detail = f"Unverified: the server answered {response.status}, as many do to crawlers."
        return FetchInfo(
            visit.url,
            final_url,
            visit.redirects,
            redirect_to,
            answer.status,
            answer.content_type,
            answer.size,
            answer.truncated,
            response.error,
            response.skipped,
            detail,
            referrer.seed.url,
            referrer.depth,
            referrer.parent,
            referrer.source,
            self._max_depth,
            lines.timestamp(answer.sent_at or time.time()),
            answer.elapsed_ms,
            answer.header("ETag"),
            answer.header("Last-Modified"),
        )
