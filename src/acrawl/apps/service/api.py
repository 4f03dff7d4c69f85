"""What each route does. A handler's docstring is its description in `/openapi.json`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import Meta

from acrawl.apps.remote import URL, Field, Form, Policy
from acrawl.apps.service import tail
from acrawl.apps.service.access import Access
from acrawl.apps.service.job_run import crawl_form
from acrawl.apps.service.jobs import Jobs
from acrawl.apps.service.metrics import Metrics
from acrawl.apps.service.replies import LATER, RefusalError, read_body, read_query, reply
from acrawl.apps.service.store import Job
from acrawl.apps.service.views import FORMATS, Views
from acrawl.base import urls
from acrawl.base.errors import InputError
from acrawl.base.page import Page
from acrawl.base.version import __version__
from acrawl.client import Client

JSONL = "application/x-ndjson"
DEADLINE = 120
#: What may change when a job goes on: its limits, and the secrets that are not kept.
_RESUME_FIELDS = ("max_pages", "max_pages_per_host", "max_depth", "rate", "seeds", "headers")


class Crawl(Job, kw_only=True):
    """A job. Where the service has a token, `?key=` with its key reads the job without one."""

    key: str | None


class Crawls(msgspec.Struct):
    crawls: list[Crawl]
    total: int


class Health(msgspec.Struct):
    status: str = "ok"
    version: str = __version__


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Handler
    #: The media types of its answer, each with the type of its JSON if that is known.
    answers: Mapping[str, Any]
    status: int = 200
    query: Form = field(default_factory=lambda: Form({}))
    body: Form | None = None


def _json(kind: Any) -> dict[str, Any]:
    return {"application/json": kind}


def _offset(help: str) -> Field:
    return Field(Annotated[int, Meta(ge=0, le=2**53)], help, keywords={"default": 0})


def _format_query(view: str) -> Form:
    names = tuple(FORMATS[view])
    return Form({"format": Field(Literal[names], "The format.", keywords={"default": names[0]})})


def _view_route(view: str, handler: Handler) -> Route:
    kinds = dict.fromkeys(FORMATS[view].values())
    return Route("GET", f"/crawls/{{id}}/{view}", handler, kinds, query=_format_query(view))


_LIST_QUERY = Form(
    {
        "offset": _offset("Skip this many jobs."),
        "limit": Field(
            Annotated[int, Meta(ge=1, le=1000)], "At most so many.", keywords={"default": 100}
        ),
    }
)
_PAGES_QUERY = Form(
    {
        "offset": _offset("Skip this many lines."),
        "limit": Field(Annotated[int, Meta(ge=1)], "Stop after this many lines."),
        "follow": Field(bool, "Wait for more until the job is over.", keywords={"default": True}),
    }
)
_DEADLINE = Field(
    Annotated[float, Meta(gt=0, le=600)],
    "Seconds for everything: waiting for the host, robots.txt and retries.",
    keywords={"default": DEADLINE},
)


class Api:
    def __init__(
        self, client: Client, policy: Policy, jobs: Jobs, access: Access, max_fetches: int
    ) -> None:
        self.metrics = Metrics(jobs)
        self._client = client
        self._policy = policy
        self._jobs = jobs
        self._access = access
        self._views = Views(jobs.store.folder)
        self._max_fetches = max_fetches
        self._fetching: Counter[str] = Counter()
        self._crawl_form = crawl_form(policy)
        self._resume_form = self._crawl_form.optional(_RESUME_FIELDS)
        self._fetch_form = Form({"url": URL, "deadline": _DEADLINE, **policy.fields()})

    def routes(self) -> list[Route]:
        job = "/crawls/{id}"
        return [
            Route("POST", "/crawls", self.start_crawl, _json(Crawl), 201, body=self._crawl_form),
            Route("GET", "/crawls", self.list_crawls, _json(Crawls), query=_LIST_QUERY),
            Route("GET", job, self.get_crawl, _json(Crawl)),
            Route("DELETE", job, self.delete_crawl, {}, 204),
            Route("POST", f"{job}/cancel", self.cancel_crawl, _json(Crawl)),
            Route("POST", f"{job}/resume", self.resume_crawl, _json(Crawl), body=self._resume_form),
            Route("GET", f"{job}/pages", self.get_pages, {JSONL: None}, query=_PAGES_QUERY),
            _view_route("sitemap", self.get_sitemap),
            _view_route("report", self.get_report),
            Route("POST", "/fetch", self.fetch, _json(Page), body=self._fetch_form),
            Route("GET", "/healthz", self.get_health, _json(Health)),
            Route("GET", "/metrics", self.get_metrics, {"text/plain": None}),
        ]

    def _job(self, request: web.Request) -> Job:
        return self._jobs.find(request.match_info["id"])

    def _shown(self, job: Job) -> Crawl:
        return Crawl(**msgspec.structs.asdict(job), key=self._access.key(job.id))

    async def start_crawl(self, request: web.Request) -> web.Response:
        """Start a job."""
        job = await self._jobs.add(await read_body(request, self._crawl_form))
        return reply(self._shown(job), 201, {"Location": f"/crawls/{job.id}"})

    async def list_crawls(self, request: web.Request) -> web.Response:
        """List the jobs, newest first."""
        jobs = self._jobs.newest(**read_query(request, _LIST_QUERY))
        return reply(Crawls(list(map(self._shown, jobs)), len(self._jobs.states)))

    async def get_crawl(self, request: web.Request) -> web.Response:
        """A job's state and figures."""
        return reply(self._shown(self._job(request)))

    async def delete_crawl(self, request: web.Request) -> web.Response:
        """Stop a job and remove its files."""
        await self._jobs.delete(self._job(request).id)
        return web.Response(status=204)

    async def cancel_crawl(self, request: web.Request) -> web.Response:
        """Stop a job and keep its pages. One that is over stays as it is."""
        await self._jobs.cancel(self._job(request).id)
        return await self.get_crawl(request)

    async def resume_crawl(self, request: web.Request) -> web.Response:
        """Go on with a job that was cancelled or failed; with new limits, also with a done one."""
        changes = await read_body(request, self._resume_form)
        self._jobs.resume(self._job(request), changes)
        return await self.get_crawl(request)

    async def get_pages(self, request: web.Request) -> web.StreamResponse:
        """The job's records, a line each, as they are written."""
        id, query = self._job(request).id, read_query(request, _PAGES_QUERY)
        source = tail.blocks(
            self._jobs.store.crawl_path(id), lambda: query["follow"] and self._jobs.is_active(id)
        )
        response = web.StreamResponse(headers={"Content-Type": JSONL, "X-Accel-Buffering": "no"})
        await response.prepare(request)
        blocks = tail.window(source, query["offset"], query.get("limit"))
        async with aclosing(source), aclosing(blocks):
            async for block in blocks:
                await response.write(block)
        return response

    async def get_sitemap(self, request: web.Request) -> web.Response:
        """The site's structure, from the pages so far."""
        return await self._view(request, "sitemap")

    async def get_report(self, request: web.Request) -> web.Response:
        """Structure, audit and suggestions; design and business if the job extracts those parts."""
        return await self._view(request, "report")

    async def _view(self, request: web.Request, view: str) -> web.Response:
        crawl = self._jobs.store.crawl_path(self._job(request).id)
        format = read_query(request, _format_query(view))["format"]
        try:
            file = await self._views.build(view, format, crawl)
        except InputError as error:
            raise RefusalError(409, str(error)) from None
        kind = {"Content-Type": f"{FORMATS[view][format]}; charset=utf-8"}
        return web.Response(body=file, headers=kind | {"Content-Disposition": "inline"})

    async def fetch(self, request: web.Request) -> web.Response:
        """One page's record. A page that fails is a record too."""
        asked = await read_body(request, self._fetch_form)
        url, deadline = asked.pop("url"), asked.pop("deadline", DEADLINE)
        options = self._policy.options(asked)
        with self._place_to_fetch(url):
            page = await self._client.fetch(url, deadline, **options)
        self.metrics.fetches.labels(page.error or page.skipped or "ok").inc()
        return web.Response(body=page.to_json() + b"\n", content_type="application/json")

    @contextmanager
    def _place_to_fetch(self, url: str) -> Iterator[None]:
        """Calls that wait for one slow host leave half of the places to the others."""
        host, fetching = urls.host_of(urls.without_login(urls.seed_url(url) or "")), self._fetching
        if fetching.total() >= self._max_fetches or 2 * fetching[host] >= self._max_fetches:
            raise RefusalError(429, "Too many fetches are in progress.", LATER)
        fetching[host] += 1
        try:
            yield
        finally:
            fetching[host] -= 1
            if not fetching[host]:
                del fetching[host]

    async def get_health(self, request: web.Request) -> web.Response:
        """Whether the service is up. It needs no token."""
        return reply(Health())

    async def get_metrics(self, request: web.Request) -> web.Response:
        """Figures for Prometheus."""
        return self.metrics.response()
