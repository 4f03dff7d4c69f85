"""The routes that start and manage jobs, fetch one page, and tell of the service itself."""

from typing import Annotated

import msgspec
from aiohttp import web
from msgspec import Meta

from acrawl.apps.remote import URL, Field, Form, Policy
from acrawl.apps.service.access import Access
from acrawl.apps.service.fetches import DEADLINE, MAX_DEADLINE, Fetches
from acrawl.apps.service.job_run import crawl_form
from acrawl.apps.service.jobs import Jobs
from acrawl.apps.service.metrics import Metrics
from acrawl.apps.service.replies import RefusalError, read_body, read_query, reply
from acrawl.apps.service.routes import Route, json_of, limit_field, offset_field
from acrawl.apps.service.store import Job
from acrawl.base.page import Page
from acrawl.base.version import __version__

#: What may change when a job goes on: its limits, and the secrets that are not kept.
_RESUME_FIELDS = (
    *("max_pages", "max_pages_per_host", "max_depth", "exhaustive", "rate"),
    *("seeds", "headers"),
)


class Crawl(Job, kw_only=True):
    """A job. Where the service has a token, `?key=` with its key reads the job without one."""

    key: str | None


class Crawls(msgspec.Struct):
    crawls: list[Crawl]
    total: int


class Health(msgspec.Struct):
    status: str = "ok"
    version: str = __version__


_LIST_QUERY = Form(
    {"offset": offset_field("Skip this many jobs."), "limit": limit_field(100, 1000)}
)
_START_QUERY = Form(
    {
        "check_seeds": Field(
            bool, "Refuse a seed that could only get invalid_url or blocked_address."
        )
    }
)
_DEADLINE = Field(
    Annotated[float, Meta(gt=0, le=MAX_DEADLINE)],
    "Seconds for everything: waiting for the host, robots.txt and retries.",
    keywords={"default": DEADLINE},
)
_STILL_RUNNING = {409: "The job is not over."}


class Api:
    def __init__(
        self, policy: Policy, jobs: Jobs, fetches: Fetches, access: Access, metrics: Metrics
    ) -> None:
        self._policy = policy
        self._jobs = jobs
        self._fetches = fetches
        self._access = access
        self._metrics = metrics
        self._crawl_form = crawl_form(policy)
        self._resume_form = self._crawl_form.optional(_RESUME_FIELDS)
        self._recrawl_form = self._crawl_form.optional(self._crawl_form.fields)
        self._fetch_form = Form({"url": URL, "deadline": _DEADLINE, **policy.fields()})

    def routes(self) -> list[Route]:
        job, crawl = "/crawls/{id}", json_of(Crawl)
        return [
            Route("POST", "/crawls", self.start_crawl, crawl, 201, _START_QUERY, self._crawl_form),
            Route("GET", "/crawls", self.list_crawls, json_of(Crawls), query=_LIST_QUERY),
            Route("GET", job, self.get_crawl, crawl),
            Route("DELETE", job, self.delete_crawl, {}, 204),
            Route("POST", f"{job}/cancel", self.cancel_crawl, crawl),
            Route(
                "POST",
                f"{job}/resume",
                self.resume_crawl,
                crawl,
                body=self._resume_form,
                refusals=_STILL_RUNNING,
            ),
            Route(
                "POST",
                f"{job}/recrawl",
                self.recrawl,
                crawl,
                201,
                body=self._recrawl_form,
                refusals=_STILL_RUNNING,
            ),
            Route("POST", "/fetch", self.fetch, json_of(Page), body=self._fetch_form),
            Route("GET", "/healthz", self.get_health, json_of(Health)),
            Route("GET", "/metrics", self.get_metrics, {"text/plain": None}),
        ]

    def _job(self, request: web.Request) -> Job:
        return self._jobs.find(request.match_info["id"])

    def _shown(self, job: Job) -> Crawl:
        return Crawl(**msgspec.structs.asdict(job), key=self._access.key(job.id))

    def _created(self, job: Job) -> web.Response:
        return reply(self._shown(job), 201, {"Location": f"/crawls/{job.id}"})

    async def start_crawl(self, request: web.Request) -> web.Response:
        """Start a job."""
        asked = await read_body(request, self._crawl_form)
        if read_query(request, _START_QUERY).get("check_seeds"):
            self._policy.check_seeds(asked["seeds"])
        return self._created(await self._jobs.add(asked))

    async def recrawl(self, request: web.Request) -> web.Response:
        """Start a job with this one's request and any changes to it. Its lines say what changed."""
        changes, job = await read_body(request, self._recrawl_form), self._job(request)
        if not job.is_over:
            raise RefusalError(409, "A job can be crawled again only once it is over.")
        asked = self._crawl_form.read(self._jobs.store.request(job, changes))
        return self._created(await self._jobs.add(asked, job.id, job.formats))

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

    async def fetch(self, request: web.Request) -> web.Response:
        """One page's record. A page that fails is a record too."""
        asked = await read_body(request, self._fetch_form)
        url, deadline = asked.pop("url"), asked.pop("deadline", DEADLINE)
        page = await self._fetches.fetch(url, deadline, self._policy.options(asked))
        return web.Response(body=page.to_json() + b"\n", content_type="application/json")

    async def get_health(self, request: web.Request) -> web.Response:
        """Whether the service is up. It needs no token."""
        return reply(Health())

    async def get_metrics(self, request: web.Request) -> web.Response:
        """Figures for Prometheus."""
        return self._metrics.response()
