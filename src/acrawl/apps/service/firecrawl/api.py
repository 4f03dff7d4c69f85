"""What each of Firecrawl's routes does."""

from collections.abc import Mapping
from contextlib import aclosing
from typing import Any

import msgspec
from aiohttp import web

from acrawl.apps.remote import Form, Policy
from acrawl.apps.service import tail
from acrawl.apps.service.fetches import DEADLINE, Fetches
from acrawl.apps.service.firecrawl import forms
from acrawl.apps.service.firecrawl.documents import Failures, document, is_document, refusal
from acrawl.apps.service.firecrawl.listing import Listing
from acrawl.apps.service.firecrawl.options import (
    crawl_options,
    formats_of,
    in_firecrawl_terms,
    page_options,
    scope_of,
)
from acrawl.apps.service.job_run import crawl_form
from acrawl.apps.service.jobs import Jobs
from acrawl.apps.service.replies import RefusalError, read_body, read_query, reply
from acrawl.apps.service.routes import Route, json_of, limit_field, offset_field
from acrawl.apps.service.store import Job
from acrawl.base import urls
from acrawl.base.errors import OptionError
from acrawl.base.page import FetchInfo, Page
from acrawl.base.wording import clipped, counted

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
_PAGE_FAILURES = {
    408: "The site did not answer in time.",
    500: "The site could not be read.",
}


class FirecrawlApi:
    def __init__(self, policy: Policy, jobs: Jobs, fetches: Fetches) -> None:
        self._policy = policy
        self._jobs = jobs
        self._fetches = fetches
        self._own_form = crawl_form(policy)
        self._own_options = Form(policy.fields())

    def routes(self) -> list[Route]:
        json = json_of(None)
        routes = [
            Route("POST", "/v2/scrape", self.scrape, json, 200, **_reading(forms.SCRAPE)),
            Route("POST", "/v2/map", self.map, json, 200, **_reading(forms.MAP)),
            Route("POST", CRAWL, self.crawl, json, 200, **_reading(forms.CRAWL)),
            Route("POST", BATCH, self.batch, json, body=forms.BATCH),
            Route("GET", f"{CRAWL}/active", self.list_active, json),
        ]
        for job in (f"{CRAWL}/{{id}}", f"{BATCH}/{{id}}"):
            routes += [
                Route("GET", job, self.get_status, json, query=_STATUS_QUERY),
                Route("DELETE", job, self.cancel, json, refusals={409: "The job has ended."}),
                Route("GET", f"{job}/errors", self.get_errors, json),
            ]
        return routes

    def _checked(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return self._policy.options(self._own_options.read(options))

    async def scrape(self, request: web.Request) -> web.Response:
        """Firecrawl's API: one page."""
        fields = await read_body(request, forms.SCRAPE)
        formats, deadline = formats_of(fields), fields.get("timeout", DEADLINE * 1000) / 1000
        with in_firecrawl_terms():
            options = self._checked(page_options(fields, formats, self._policy))
            page = await self._fetches.fetch(fields["url"], deadline, options)
        if not is_document(page, with_http_errors=True):
            raise refusal(page)
        source = urls.without_login(fields["url"])
        return reply({"success": True, "data": document(page, formats, source)})

    async def map(self, request: web.Request) -> web.Response:
        """Firecrawl's API: a site's URLs."""
        fields = await read_body(request, forms.MAP)
        url = fields["url"]
        listing = Listing(
            self._fetches.client,
            url,
            {"scope": scope_of(url, False, fields["includeSubdomains"])},
            forms.MAX_LINKS if fields["search"] else fields["limit"],
            keeps_queries=not fields["ignoreQueryParameters"],
        )
        with self._fetches.slot(url):
            await listing.fill(fields["sitemap"], fields.get("timeout", 0) / 1000)
        links = listing.ranked(fields["search"])[: fields["limit"]]
        partial = listing.is_partial and "The search was cut short, so the site may have more URLs."
        return reply({"success": True, "links": links, **_warning([partial, *listing.warnings])})

    async def crawl(self, request: web.Request) -> web.Response:
        """Firecrawl's API: start a crawl."""
        fields = await read_body(request, forms.CRAWL)
        fields |= forms.PAGE.read(fields["scrapeOptions"])
        formats, seeds = formats_of(fields), [fields["url"]]
        with in_firecrawl_terms():
            reach = crawl_options(fields, self._policy)
            options = page_options(fields, formats, self._policy) | reach
            if fields["sitemap"] == "only":
                seeds += await self._sitemap_urls(fields, options)
                options["max_depth"] = 0
            job = await self._start(seeds, options, list(formats))
        return reply(_started(request, job))

    async def _sitemap_urls(self, fields: Mapping[str, Any], options: dict[str, Any]) -> list[str]:
        reach = self._checked(options)
        url, limit = fields["url"], min(options["max_pages"], forms.MAX_LINKS)
        listing = Listing(
            self._fetches.client, url, reach, limit, not fields["ignoreQueryParameters"]
        )
        with self._fetches.slot(url):
            await listing.fill("only")
        if listing.is_partial:
            raise RefusalError(408, "The site's sitemaps took too long to read.")
        return list(listing.links)

    async def batch(self, request: web.Request) -> web.Response:
        """Firecrawl's API: start reading a list of pages."""
        fields = await read_body(request, forms.BATCH)
        invalid = [url for url in fields["urls"] if not urls.seed_url(url)]
        if invalid and not fields["ignoreInvalidURLs"]:
            raise OptionError("urls", f"{clipped(invalid[0], 200)!r} is not an http or https URL")
        formats, seeds = formats_of(fields), list(filter(urls.seed_url, fields["urls"]))
        if len(seeds) > (most := self._policy.within_limit("max_pages", len(seeds))):
            raise OptionError("urls", f"the limit here is {most:,}")
        with in_firecrawl_terms():
            options = page_options(fields, formats, self._policy) | {"max_depth": 0}
            job = await self._start(seeds, options, list(formats))
        return reply(_started(request, job) | {"invalidURLs": invalid})

    async def _start(self, seeds: list[str], options: Mapping[str, Any], formats: list[str]) -> Job:
        request = self._own_form.read({"seeds": seeds, **options})
        return await self._jobs.add(request, formats=formats)

    async def list_active(self, request: web.Request) -> web.Response:
        """Firecrawl's API: the jobs that are not over."""
        crawls = [
            {"id": job.id, "teamId": "", "url": next(iter(job.seeds), "")}
            for job in self._jobs.active()
        ]
        return reply({"success": True, "crawls": crawls})

    async def get_status(self, request: web.Request) -> web.Response:
        """Firecrawl's API: a job's state, and its documents so far."""
        job, is_batch = self._jobs.find(request.match_info["id"]), request.path.startswith(BATCH)
        # The state is taken first, so one that says completed comes with every document.
        status, query = _status(job, is_batch), read_query(request, _STATUS_QUERY)
        documents, cursor = await self._documents(job, is_batch, **query)
        rest = None if cursor is None else f"{_own_url(request)}?cursor={cursor}"
        if rest and "limit" in request.query:
            rest += f"&limit={query['limit']}"
        return reply(status | {"next": rest, "data": documents})

    async def _documents(
        self, job: Job, is_batch: bool, cursor: int, skip: int, limit: int
    ) -> tuple[list[msgspec.Raw], int | None]:
        """Some documents, and the byte of the crawl file at which the next one starts."""
        documents: list[msgspec.Raw] = []
        size, formats = 0, job.formats or ["markdown"]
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


def _reading(form: Form) -> dict[str, Any]:
    return {"body": form, "refusals": _PAGE_FAILURES}


def _own_url(request: web.Request) -> str:
    is_behind_tls = request.headers.get("X-Forwarded-Proto", "").startswith("https")
    return f"{'https' if is_behind_tls else 'http'}://{request.host}{request.path}"


def _started(request: web.Request, job: Job) -> dict[str, Any]:
    return {"success": True, "id": job.id, "url": f"{_own_url(request)}/{job.id}"}


def _warning(texts: list[Any]) -> dict[str, str]:
    text = " ".join(filter(None, texts))
    return {"warning": text} if text else {}


def _status(job: Job, is_batch: bool) -> dict[str, Any]:
    stats, state = job.stats, _STATUS_OF.get(job.state, job.state)
    errors, skipped = stats.get("errors", {}), stats.get("skipped", {})
    completed = stats.get("pages", 0) - sum(errors.values()) - sum(skipped.values())
    completed += errors.get("http", 0) * is_batch
    total = completed if job.is_over else max(job.seed_count, completed + stats.get("queued", 0))
    error = job.error
    if state == "completed" and not completed:
        state, error = "failed", f"No page could be read. {stats.get('seed_problem') or ''}".strip()
    forbidden = stats.get("left_out", {}).get("robots")
    notes = [error, forbidden and f"robots.txt forbids {counted(forbidden, 'URL')}."]
    return {
        "success": True,
        "status": state,
        "completed": completed,
        "total": total,
        "creditsUsed": 0,
        **({"error": error} if error else {}),
        **_warning([*notes, *stats.get("warnings", ())]),
    }
