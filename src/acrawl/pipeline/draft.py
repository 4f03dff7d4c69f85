"""A line in the making, and what a stage of the pipeline is."""

import time
from typing import Protocol

import msgspec

from acrawl.base import lines
from acrawl.base.page import FetchInfo, Page, Record
from acrawl.content.html.decoding import decode
from acrawl.content.html.references import urls_to_check
from acrawl.content.media_types import reader_of
from acrawl.extract import Extracted
from acrawl.frontier.known_urls import Outlinks
from acrawl.net.messages import PageRequest, Response


class Draft:
    """A line is its `info` and its content. The content stays encoded unless a stage reads it."""

    __slots__ = ("_record", "extracted", "info", "is_withdrawn", "request", "response")

    def __init__(self, request: PageRequest, response: Response, info: FetchInfo) -> None:
        self.request = request
        self.response = response
        self.info = info
        self.extracted = Extracted()
        #: Set by a stage that has sent the request back to the frontier: it has no line yet.
        self.is_withdrawn = False
        self._record: Record | None = None

    def fill(self, extracted: Extracted) -> None:
        """Take this as the line's content."""
        # What an earlier reading said of the page does not hold once it has been rendered.
        if extracted.error or extracted.detail or self.extracted.detail:
            self.info.error, self.info.detail = extracted.error, extracted.detail
        self.extracted, self._record = extracted, None

    @property
    def has_page(self) -> bool:
        """Whether a page's body came with this response, and was read."""
        return self.response.body is not None and self.info.ok

    @property
    def record(self) -> Record:
        """The content, for a stage to read and change."""
        if self._record is None:
            self._record = msgspec.json.decode(self.extracted.content, type=Record)
        return self._record

    @property
    def is_decoded(self) -> bool:
        return self._record is not None

    def line(self) -> bytes:
        content = self.extracted.content if self._record is None else lines.encode(self._record)
        return lines.join(self.info, content)

    def page(self) -> Page:
        return page_of(self.line(), self.response)

    def outlinks(self) -> Outlinks:
        if (record := self._record) is None:
            return Outlinks(self.extracted.links, self.extracted.nofollow, self.extracted.to_check)
        to_check = urls_to_check(self.info.final_url, record)
        context = (record.get("kind"), record.get("data"))
        return Outlinks(
            record["links"], record["nofollow"], to_check, record.get("follow"), context
        )


class Stage(Protocol):
    """A step between extraction and the output. It holds no slot of the page's host."""

    def wants(self, draft: Draft) -> bool:
        """Whether it has work to do. A line that no stage wants is written without a task."""

    async def run(self, draft: Draft) -> None: ...


def page_of(line: bytes, response: Response | None) -> Page:
    """The line as a `Page`, which has a `dom` if the response is given."""
    return Page.from_json(line, (lambda: text_of(response)) if response else None)


def text_of(response: Response) -> str:
    if response.skipped or reader_of(response.content_type) == "document":
        return ""
    return decode(response.body or b"", response.header("Content-Type"))


def fetch_info(request: PageRequest, response: Response, max_depth: int | None) -> FetchInfo:
    """How a page was fetched, from the last response that its request got."""
    provenance, answer = request.provenance, response
    final_url, redirect_to = request.address, None
    if response.sent_at is None and response.skipped != "duplicate":
        # `target` was not requested, so the line ends with the redirect that led to it, if any.
        final_url = request.redirects[-1]["url"] if request.last_redirect else request.url
        if request.last_redirect:
            answer, redirect_to = request.last_redirect, request.address
    elif request.redirects:
        redirect_to = response.location(request.target)
        if response.skipped == "stand_in":  # this line is not the login page's own
            redirect_to = redirect_to or request.address
    detail = response.detail
    if provenance.source == "check" and request.anonymous and response.status in (403, 429):
        detail = f"Unverified: the server answered {response.status}, as many do to crawlers."
    return FetchInfo(
        request.url,
        final_url,
        list(request.redirects),
        redirect_to,
        answer.status,
        answer.content_type,
        answer.size,
        answer.truncated,
        response.error,
        response.skipped,
        detail,
        provenance.seed.url,
        provenance.depth,
        provenance.parent,
        provenance.source,
        max_depth,
        lines.timestamp(answer.sent_at or time.time()),
        answer.elapsed_ms,
        answer.header("ETag"),
        answer.header("Last-Modified"),
    )
