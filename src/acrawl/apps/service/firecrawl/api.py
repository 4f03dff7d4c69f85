"""Firecrawl's routes that read a site, or start a job that does."""

from collections.abc import Mapping
from typing import Any

from aiohttp import web

from acrawl.apps.remote import Form, Policy
from acrawl.apps.service.fetches import DEADLINE, Fetches
from acrawl.apps.service.firecrawl import forms
from acrawl.apps.service.firecrawl.documents import (
    document,
    is_document,
    refusal,
    warning_of,
)
from acrawl.apps.service.firecrawl.listing import Listing
from acrawl.apps.service.firecrawl.options import (
    crawl_options,
    formats_of,
    in_firecrawl_terms,
    page_options,
    scope_of,
)
from acrawl.apps.service.firecrawl.status import BATCH, CRAWL
from acrawl.apps.service.job_run import crawl_form
from acrawl.apps.service.jobs import Jobs
from acrawl.apps.service.replies import RefusalError, public_url, read_body, reply
from acrawl.apps.service.routes import Route, json_of
from acrawl.apps.service.store import Job
from acrawl.base import urls
from acrawl.base.errors import OptionError
from acrawl.base.wording import clipped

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
        return [
            Route("POST", "/v2/scrape", self.scrape, json, 200, **_reading(forms.SCRAPE)),
            Route("POST", "/v2/map", self.map, json, 200, **_reading(forms.MAP)),
            Route("POST", CRAWL, self.crawl, json, 200, **_reading(forms.CRAWL)),
            Route("POST", BATCH, self.batch, json, body=forms.BATCH),
        ]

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
        return reply({"success": True, "links": links, **warning_of([partial, *listing.warnings])})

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


def _reading(form: Form) -> dict[str, Any]:
    return {"body": form, "refusals": _PAGE_FAILURES}


def _started(request: web.Request, job: Job) -> dict[str, Any]:
    return {"success": True, "id": job.id, "url": f"{public_url(request)}/{job.id}"}
