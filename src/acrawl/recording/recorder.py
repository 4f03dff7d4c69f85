"""From a visit's last response to its line."""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from acrawl import lines
from acrawl.config import Config
from acrawl.crawling.discovery import Discovery
from acrawl.crawling.frontier import Frontier, Leads
from acrawl.crawling.gate import duplicate
from acrawl.crawling.tasks import Tasks
from acrawl.extract import Extracted, Job, recipe_of
from acrawl.lines import Head
from acrawl.net import bodies
from acrawl.net.visits import Response, Visit
from acrawl.page import blank_record
from acrawl.processes.pool import Pool
from acrawl.recording.outlet import Outlet
from acrawl.stats import Stats

if TYPE_CHECKING:
    from acrawl.recording.enrich import Enricher
    from acrawl.render.renderer import Renderer

#: No new page is started while so many, or so many bytes, are between the network and their line.
MAX_PAGES_HELD = 192
MAX_BYTES_HELD = 16 * 2**20

_NOTHING = Extracted()


def job_of(url: str, response: Response) -> Job:
    assert response.body is not None
    robots_header = None
    if "X-Robots-Tag" in response.headers:
        robots_header = "\n".join(filter(str.isascii, response.headers.getall("X-Robots-Tag")))
    is_text = bodies.is_text(response.content_type)
    content_type, refresh = response.header("Content-Type"), response.header("Refresh")
    return Job(response.body, url, content_type, is_text, robots_header, refresh)


class Recorder:
    def __init__(
        self,
        config: Config,
        frontier: Frontier,
        discovery: Discovery,
        pool: Pool,
        outlet: Outlet,
        stats: Stats,
        tasks: Tasks,
    ) -> None:
        self.recipe = recipe_of(config)
        self.parse_timeout = config.parse_timeout
        self.enricher: Enricher | None = None
        self.renderer: Renderer | None = None
        #: Called when there is room for new pages again.
        self.on_room: Callable[[], None] = lambda: None
        #: Called for each line that has an error.
        self.on_failure: Callable[[Visit, Head], None] = lambda visit, head: None
        self._max_depth = config.max_depth
        self._frontier = frontier
        self._discovery = discovery
        self._pool = pool
        self._outlet = outlet
        self._stats = stats
        self._tasks = tasks
        self._blank = lines.encode(blank_record(self.recipe.keys))
        self._pages_held = self._bytes_held = 0

    @property
    def is_closed(self) -> bool:
        return self._tasks.ended.done()

    @property
    def is_full(self) -> bool:
        return self._pages_held >= MAX_PAGES_HELD or self._bytes_held >= MAX_BYTES_HELD

    def has_room(self) -> bool:
        return not (self.is_full or self._outlet.is_full)

    def record(self, visit: Visit, response: Response) -> None:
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
        head = Head(seed, seed, error="invalid_url", seed=seed, max_depth=self._max_depth)
        head.detail, head.fetched_at = (
            "This is not an http or https URL.",
            lines.timestamp(time.time()),
        )
        self._stats.count(head, needs_js=False)
        content = blank_record(self.recipe.keys)
        if "change" in content:
            content["change"] = "unknown"
            self._stats.changes["unknown"] += 1
        self._outlet.put(lines.join(head, lines.encode(content)), None)

    def _sift(self, visit: Visit, response: Response, found: Extracted) -> None:
        """Only a page that needs the browser leaves the fast path."""
        if self.renderer and self.renderer.wants(response, found):
            self._tasks.start(self._render(visit, response, found))
        else:
            self._extracted(visit, response, found)

    async def _render(self, visit: Visit, response: Response, found: Extracted) -> None:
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

    def _extracted(self, visit: Visit, response: Response, found: Extracted) -> None:
        if self.is_closed:
            return
        try:
            head = self._head(visit, response)
            if found.error:
                head.error, head.detail = found.error, found.detail
            if self.enricher:
                self._tasks.start(self._enrich(visit, response, head, found))
            else:
                found = _NOTHING if self._mark_duplicate(head) else found
                leads = Leads(found.links, found.nofollow, found.images)
                content = found.content or self._blank
                self._put(visit, response, head, content, leads, found.needs_js)
        except Exception as error:  # the pool that calls this serves other crawls too
            self._tasks.end(error)

    async def _enrich(self, visit: Visit, response: Response, head: Head, found: Extracted) -> None:
        assert self.enricher is not None
        self._mark_duplicate(head)
        content = found.content if head.skipped != "duplicate" else b""
        record = await self.enricher.enrich(visit, response, head, content or self._blank)
        if self._mark_duplicate(head):
            record = self.enricher.emptied(record)
        if change := record.get("change"):
            self._stats.changes[change] += 1
        leads = self.enricher.leads(record)
        self._put(visit, response, head, lines.encode(record), leads, record["needs_js"])

    def _mark_duplicate(self, head: Head) -> bool:
        """Two requests for one URL can be in flight at once. The first line wins."""
        status = self._frontier.answered.get(head.final_url)
        if status is None or head.redirect_to or head.skipped == "duplicate":
            return False
        head.status, head.error, head.truncated = status, None, False
        head.skipped, head.detail = "duplicate", duplicate(head.final_url, status).detail
        return True

    def _put(
        self, visit: Visit, response: Response, head: Head, content: bytes, leads: Leads, js: bool
    ) -> None:
        self._outlet.put(lines.join(head, content), response)
        self._stats.count(head, js, response.cached)
        if head.error:
            self.on_failure(visit, head)
        seed = visit.referrer.seed
        self._frontier.settle(head, seed, leads)
        self._discovery.note(head, visit.host, seed)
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

    def _head(self, visit: Visit, response: Response) -> Head:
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
        return Head(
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
