"""From acrawl's records to Firecrawl's documents and errors."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any

from acrawl.apps.service.replies import RefusalError
from acrawl.base.page import FetchInfo, Page

_VALUE_OF: dict[str, Callable[[Page], Any]] = {
    "markdown": lambda page: page.markdown or "",
    "html": lambda page: page.content_html or "",
    "rawHtml": lambda page: page.html or "",
    "links": lambda page: page.links,
    "images": lambda page: [image["url"] for image in page.images],
    "json": lambda page: page.answer,
    "summary": lambda page: page.answer,
}
#: The meta tags that clients look for under a name of their own.
_ALIASES = {
    "og:title": "ogTitle",
    "og:description": "ogDescription",
    "og:url": "ogUrl",
    "og:image": "ogImage",
    "og:audio": "ogAudio",
    "og:video": "ogVideo",
    "og:locale": "ogLocale",
    "og:site_name": "ogSiteName",
    "article:published_time": "publishedTime",
    "article:modified_time": "modifiedTime",
    "article:section": "articleSection",
    "article:tag": "articleTag",
}
#: The Python client takes these for the service's own word, so a site's meta tags cannot set them.
_RESERVED = re.compile(
    r"error|source_url|status_code|content_type|scrape_id|og_locale_alternate"
    r"|(num|total)_pages|(proxy|credits)_used|cache(_state|d_at)|concurrency_.*"
)
#: Clients repeat a call that gets 502, and acrawl has had its own retries by then.
_STATUS_OF = {
    "timeout": 408,
    "blocked_address": 403,
    "robots": 403,
    "not_html": 415,
    "document": 415,
}


def document(page: Page, formats: Collection[str], source: str | None = None) -> dict[str, Any]:
    """`source` is the URL as the client gave it."""
    shown = {name: _VALUE_OF[name](page) for name in formats}
    shown["metadata"] = _metadata(page, source or _requested_url(page))
    if warning := page.answer_error or _warning(page):
        shown["warning"] = warning
    return shown


def _requested_url(page: Page) -> str:
    """A seed that has moved to another host goes on as a new seed, whose parent it is."""
    return (page.source == "seed" and page.parent) or page.url


def _warning(page: Page) -> str | None:
    if page.truncated:
        return f"The page was cut at {page.size:,} bytes."
    if page.needs_js:
        return "The page looks empty without JavaScript. Start the service with --render auto."
    return page.detail if page.ok else None


def _metadata(page: Page, source: str) -> dict[str, Any]:
    tags = {name: text for name, text in page.meta.items() if not _RESERVED.fullmatch(name)}
    facts = {
        "title": page.title,
        "description": page.description,
        "language": page.lang,
        "favicon": page.favicon,
        "sourceURL": source,
        "url": page.final_url,
        "statusCode": page.status,
        "contentType": page.content_type,
        "numPages": page.page_count,
        "error": page.detail if page.error else None,
    }
    aliased = {_ALIASES[name]: text for name, text in tags.items() if name in _ALIASES}
    return tags | aliased | {name: fact for name, fact in facts.items() if fact is not None}


def warning_of(texts: Iterable[Any]) -> dict[str, str]:
    """The `warning` of an answer, from those of the texts that there are."""
    text = " ".join(filter(None, texts))
    return {"warning": text} if text else {}


def is_document(line: Page | FetchInfo, with_http_errors: bool) -> bool:
    """A URL that was asked for by name gives a document even with a 404, as Firecrawl's does."""
    if line.error:
        return with_http_errors and line.error == "http"
    return line.skipped is None and line.source != "check"


def refusal(page: Page) -> RefusalError:
    """For a page that gives no document."""
    cause = page.error or page.skipped or ""
    hint = " Start the service with --allow-private." if cause == "blocked_address" else ""
    return RefusalError(_STATUS_OF.get(cause, 500), f"{page.url}: {page.detail}{hint}")


class Failures:
    """What the lines of a job say went wrong."""

    def __init__(self, job_id: str) -> None:
        self._job_id = job_id
        self._errors: dict[str, dict[str, Any]] = {}
        self._blocked: list[str] = []
        self._lines = 0

    def add(self, line: FetchInfo) -> None:
        self._lines += 1
        if line.source == "seed" and line.parent:  # the seed that led here has not failed
            self._errors.pop(line.parent, None)
        if line.skipped == "robots":
            self._blocked.append(line.url)
        elif line.error or (line.skipped and line.source == "seed"):
            self._errors[line.url] = {
                "id": f"{self._job_id}-{self._lines}",
                "timestamp": line.fetched_at,
                "url": line.url,
                "code": line.error or line.skipped,
                "error": line.detail or "",
            }

    def answer(self) -> dict[str, Any]:
        return {"errors": list(self._errors.values()), "robotsBlocked": self._blocked}
