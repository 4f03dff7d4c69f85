"""The routes that give out what a job has read: its records, a search of them, and other shapes."""

from contextlib import aclosing
from typing import Annotated, Any, Literal

from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import Meta

from acrawl.apps.remote import Field, Form, in_json_terms
from acrawl.apps.service import tail
from acrawl.apps.service.jobs import Jobs
from acrawl.apps.service.replies import RefusalError, read_query, reply
from acrawl.apps.service.routes import Route, json_of, limit_field, offset_field
from acrawl.apps.service.search import Query, Results, Searches, terms_of
from acrawl.apps.service.store import Job
from acrawl.apps.service.views import FORMATS, JSONL, Views
from acrawl.base.errors import InputError
from acrawl.base.page import Change, Error, Skip

_Size = Annotated[int, Meta(ge=0, le=10**9)]
_Name = Annotated[str, Meta(min_length=1, max_length=2000)]

_PAGES_QUERY = Form(
    {
        "offset": offset_field("Skip this many lines."),
        "limit": Field(Annotated[int, Meta(ge=1)], "Stop after this many lines."),
        "follow": Field(bool, "Wait for more until the job is over.", keywords={"default": True}),
    }
)
_SEARCH_QUERY = Form(
    {
        "q": Field(Annotated[str, Meta(max_length=200)], 'Words and "phrases", all to be found.'),
        "outcome": Field(
            Literal["ok", "error", "skipped", Error, Skip], "What became of the URL, or the reason."
        ),
        "status": Field(Annotated[int, Meta(ge=100, le=999)], "The HTTP status."),
        "change": Field(Change, "In a recrawl, what has changed."),
        "offset": offset_field("Skip this many matches."),
        "limit": limit_field(25, 100),
    }
)
_CHUNKING = {
    "chunk_size": Field(_Size, "Most characters in a chunk."),
    "overlap": Field(_Size, "Repeat up to so many characters of the chunk before."),
    "keep_repeats": Field(bool, "Keep the template, copies, old revisions and excerpts."),
    "keep_noindex": Field(bool, "Keep pages that are marked noindex."),
}
_CHANGES_QUERY = Form(
    {
        **_CHUNKING,
        "delete_missing": Field(bool, "Also delete pages of which the recrawl holds nothing."),
        "allow_mass_delete": Field(bool, "Let most of a host's pages be deleted."),
    }
)
_EXPORT_FIELDS = {
    **_CHUNKING,
    "columns": Field(_Name, "For a table, only these keys: url,status,title."),
    "items": Field(
        _Name, "A row for each item of this kind: csv by default, jsonl, parquet, xlsx."
    ),
}
_FILE_NAMES = {
    "chunks": "chunks.jsonl",
    "markdown": "markdown.zip",
    "llms-txt": "llms.txt",
    "llms-full": "llms-full.txt",
}
_UNFIT = {409: "The crawl cannot be given in this format."}


def _view_query(view: str, **others: Field) -> Form:
    names = tuple(FORMATS[view])
    format = Field(Literal[names], "The format.", keywords={"default": names[0]})
    return Form({"format": format, **others})


_QUERY_OF = {
    "sitemap": _view_query("sitemap"),
    "report": _view_query("report"),
    "export": _view_query("export", **_EXPORT_FIELDS),
}


def _view_route(view: str, handler: Handler) -> Route:
    kinds, path = dict.fromkeys(FORMATS[view].values()), f"/crawls/{{id}}/{view}"
    return Route("GET", path, handler, kinds, query=_QUERY_OF[view], refusals=_UNFIT)


class ResultsApi:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._store = jobs.store
        self._views = Views(jobs.store.folder)
        self._searches = Searches()

    def routes(self) -> list[Route]:
        job, jsonl = "/crawls/{id}", {JSONL: None}
        return [
            Route("GET", f"{job}/pages", self.get_pages, jsonl, query=_PAGES_QUERY),
            Route("GET", f"{job}/search", self.search, json_of(Results), query=_SEARCH_QUERY),
            _view_route("sitemap", self.get_sitemap),
            _view_route("report", self.get_report),
            _view_route("export", self.get_export),
            Route(
                "GET", f"{job}/changes", self.get_changes, jsonl, 200, _CHANGES_QUERY, None, _UNFIT
            ),
        ]

    def _job(self, request: web.Request) -> Job:
        return self._jobs.find(request.match_info["id"])

    async def get_pages(self, request: web.Request) -> web.StreamResponse:
        """The job's records, a line each, as they are written."""
        id, query = self._job(request).id, read_query(request, _PAGES_QUERY)
        source = tail.blocks(
            self._store.crawl_path(id), lambda: query["follow"] and self._jobs.is_active(id)
        )
        response = web.StreamResponse(headers={"Content-Type": JSONL, "X-Accel-Buffering": "no"})
        await response.prepare(request)
        blocks = tail.window(source, query["offset"], query.get("limit"))
        async with aclosing(source), aclosing(blocks):
            async for block in blocks:
                await response.write(block)
        return response

    async def search(self, request: web.Request) -> web.Response:
        """The records so far that match: by their title first, then by their URL and their text."""
        crawl = self._store.crawl_path(self._job(request).id)
        asked = read_query(request, _SEARCH_QUERY)
        offset, limit = asked.pop("offset"), asked.pop("limit")
        query = Query(terms_of(asked.pop("q", "")), **asked)
        return reply(await self._searches.search(crawl, query, offset, limit))

    async def get_sitemap(self, request: web.Request) -> web.Response:
        """The site's structure, from the pages so far."""
        asked = read_query(request, _QUERY_OF["sitemap"])
        return await self._view(self._job(request), "sitemap", asked)

    async def get_report(self, request: web.Request) -> web.Response:
        """Structure, audit and suggestions; design and business if the job extracts those parts."""
        asked = read_query(request, _QUERY_OF["report"])
        return await self._view(self._job(request), "report", asked)

    async def get_export(self, request: web.Request) -> web.Response:
        """The pages so far, as `acrawl export` writes them. Markdown comes as a zip file."""
        asked = read_query(request, _QUERY_OF["export"])
        stem = "items" if "items" in asked else "crawl"
        if "items" in asked and "format" not in request.query:
            asked["format"] = "csv"
        name = _FILE_NAMES.get(asked["format"], f"{stem}.{asked['format']}")
        return await self._view(self._job(request), "export", asked, name)

    async def get_changes(self, request: web.Request) -> web.Response:
        """Of a recrawl that is done: the upserts and deletes for the earlier job's chunks."""
        job, asked = self._job(request), read_query(request, _CHANGES_QUERY)
        if not job.since:
            raise RefusalError(409, "This job is not a recrawl, so it has no changes.")
        if job.state != "done":
            raise RefusalError(
                409, f"The changes are known once the job is done. It is {job.state}."
            )
        asked |= {"format": "chunks", "since": str(self._store.previous_path(job.id).absolute())}
        return await self._view(job, "export", asked, "changes.jsonl")

    async def _view(
        self, job: Job, view: str, options: dict[str, Any], file_name: str | None = None
    ) -> web.Response:
        try:
            file = await self._views.build(view, self._store.crawl_path(job.id), options)
        except InputError as error:
            raise RefusalError(409, in_json_terms(str(error))) from None
        kind = FORMATS[view][options["format"]]
        is_binary = kind.endswith(("zip", "parquet", "sheet"))
        headers = {
            "Content-Type": kind if is_binary else f"{kind}; charset=utf-8",
            "Content-Disposition": f'attachment; filename="{file_name}"' if file_name else "inline",
        }
        return web.Response(body=file, headers=headers)
