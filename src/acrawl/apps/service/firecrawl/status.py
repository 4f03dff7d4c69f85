"""Firecrawl's routes that follow a job: its status, documents and errors, and its cancelling."""

import asyncio
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing
from typing import Any

import msgspec
from aiohttp import web

from acrawl.apps.remote import Form
from acrawl.apps.service import tail
from acrawl.apps.service.firecrawl.documents import Failures, document, is_document, warning_of
from acrawl.apps.service.jobs import Jobs
from acrawl.apps.service.replies import RefusalError, public_url, read_query, reply
from acrawl.apps.service.routes import Route, json_of, limit_field, offset_field
from acrawl.apps.service.store import Job
from acrawl.base.page import FetchInfo, Page
from acrawl.base.wording import counted
from acrawl.frontier.admission import REASONS

CRAWL, BATCH = "/v2/crawl", "/v2/batch/scrape"
#: An answer with documents ends after so many bytes of them, and `next` leads to the rest.
MAX_ANSWER = 4 * 2**20

_STATUS_OF = {"queued": "scraping", "running": "scraping", "done": "completed"}
_STATUS_QUERY = Form(
    {
        "skip": offset_field("Skip this many documents."),
        "limit": limit_field(10_000, 2**53),
        "cursor": offset_field("Where the last answer ended, as its `next` has it."),
    }
)


class FirecrawlStatusApi:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    def routes(self) -> list[Route]:
        json = json_of(None)
        routes = [Route("GET", f"{CRAWL}/active", self.list_active, json)]
        for job in (f"{CRAWL}/{{id}}", f"{BATCH}/{{id}}"):
            routes += [
                Route("GET", job, self.get_status, json, query=_STATUS_QUERY),
                Route("DELETE", job, self.cancel, json, refusals={409: "The job has ended."}),
                Route("GET", f"{job}/errors", self.get_errors, json),
            ]
        return routes

    async def list_active(self, request: web.Request) -> web.Response:
        """Firecrawl's API: the jobs that are not over."""
        crawls = [
            {"id": job.id, "teamId": "", "url": next(iter(job.seeds), "")}
            for job in self._jobs.active()
        ]
        return reply({"success": True, "crawls": crawls})

    async def get_status(self, request: web.Request) -> web.StreamResponse:
        """Firecrawl's API: a job's state and documents so far; on a WebSocket, as they come."""
        job, is_batch = self._jobs.find(request.match_info["id"]), request.path.startswith(BATCH)
        if request.headers.get("Upgrade", "").lower() == "websocket":
            return await self._watch(request, job, is_batch)
        # The state is taken first, so one that says completed comes with every document.
        status, query = _status(job, is_batch), read_query(request, _STATUS_QUERY)
        documents, cursor = await self._documents(job, is_batch, **query)
        rest = None if cursor is None else f"{public_url(request)}?cursor={cursor}"
        if rest and "limit" in request.query:
            rest += f"&limit={query['limit']}"
        return reply(status | {"next": rest, "data": documents})

    async def _documents(
        self, job: Job, is_batch: bool, cursor: int, skip: int, limit: int
    ) -> tuple[list[msgspec.Raw], int | None]:
        """Some documents, and the byte of the crawl file at which the next one starts."""
        documents: list[msgspec.Raw] = []
        size, formats = 0, _formats(job)
        async with aclosing(
            tail.records(self._jobs.store.crawl_path(job.id), Page, cursor)
        ) as rest:
            async for position, page in rest:
                if not is_document(page, is_batch) or (skip := skip - 1) >= 0:
                    continue
                if len(documents) >= limit or size >= MAX_ANSWER:
                    return documents, position
                documents.append(msgspec.Raw(msgspec.json.encode(document(page, formats))))
                size += len(documents[-1])
        return documents, None

    async def _watch(self, request: web.Request, job: Job, is_batch: bool) -> web.StreamResponse:
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        listening = asyncio.create_task(socket.receive())  # which answers the client's pings
        try:
            async with aclosing(self._events(job, is_batch)) as events:
                async for event in events:
                    await socket.send_str(msgspec.json.encode(event).decode())
        finally:
            listening.cancel()
        await socket.close()
        return socket

    async def _events(self, job: Job, is_batch: bool) -> AsyncGenerator[dict[str, Any], None]:
        """A client whose socket closes without `done` asks for the status."""
        path = self._jobs.store.crawl_path(job.id)
        pages = tail.records(path, Page, may_grow=lambda: self._jobs.is_active(job.id))
        async with aclosing(pages):
            async for _, page in pages:
                if is_document(page, is_batch):
                    yield {"type": "document", "data": document(page, _formats(job))}
        ended = self._jobs.get(job.id)
        if ended and (status := _status(ended, is_batch))["status"] == "completed":
            yield {"type": "done", "data": status}

    async def cancel(self, request: web.Request) -> web.Response:
        """Firecrawl's API: stop a job. Its documents stay."""
        await self._jobs.cancel(id := request.match_info["id"])
        if self._jobs.find(id).state != "cancelled":
            raise RefusalError(409, "The job has already ended.")
        return reply({"success": True, "status": "cancelled"})

    async def get_errors(self, request: web.Request) -> web.Response:
        """Firecrawl's API: the URLs of a job that could not be read."""
        failures = Failures(id := self._jobs.find(request.match_info["id"]).id)
        async for _, line in tail.records(self._jobs.store.crawl_path(id), FetchInfo):
            failures.add(line)
        return reply(failures.answer())


def _formats(job: Job) -> list[str]:
    return job.formats or ["markdown"]


def _left_out(counts: Mapping[str, int]) -> Iterator[str]:
    """The URLs that the request itself did not rule out."""
    for reason in ("robots", "low_yield"):
        if count := counts.get(reason):
            yield f"Left out {counted(count, 'URL')}: {REASONS[reason].partition(' (')[0]}."


def _status(job: Job, is_batch: bool) -> dict[str, Any]:
    stats, state = job.stats, _STATUS_OF.get(job.state, job.state)
    errors, skipped = stats.get("errors", {}), stats.get("skipped", {})
    completed = stats.get("pages", 0) - sum(errors.values()) - sum(skipped.values())
    completed += errors.get("http", 0) * is_batch
    total = completed if job.is_over else max(job.seed_count, completed + stats.get("queued", 0))
    error = job.error
    if state == "completed" and not completed:
        state, error = "failed", f"No page could be read. {stats.get('seed_problem') or ''}".strip()
    notes = [error, *_left_out(stats.get("left_out", {}))]
    return {
        "success": True,
        "status": state,
        "completed": completed,
        "total": total,
        "creditsUsed": 0,
        **({"error": error} if error else {}),
        **warning_of([*notes, *stats.get("warnings", ())]),
    }
