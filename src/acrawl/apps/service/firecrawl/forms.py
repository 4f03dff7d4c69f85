"""The fields of Firecrawl's requests that acrawl honours, and those that it can ignore."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from acrawl.apps.remote import SEEDS, URL, Field, Form
from acrawl.apps.service.fetches import MAX_DEADLINE
from acrawl.base.config import Count, Positive
from acrawl.base.errors import OptionError
from acrawl.base.wording import clipped

#: They are about Firecrawl's own cache, billing and speed, and change no page. Some clients send
#: `skipTlsVerification` unasked; certificates are still verified, so a bad one is an error.
_IGNORED = frozenset(
    (
        *("origin", "integration", "auditMetadata", "maxAge", "storeInCache", "fastMode"),
        *("blockAds", "removeBase64Images", "skipTlsVerification", "deduplicateSimilarURLs"),
    )
)


class FirecrawlForm(Form):
    """Clients send many fields that are switched off. Any other unknown field is refused."""

    def schema(self) -> dict[str, Any]:
        return super().schema() | {"additionalProperties": True}

    def read(self, given: Mapping[str, Any]) -> dict[str, Any]:
        known = {}
        for name, value in given.items():
            if name not in self.fields:
                if value and name not in _IGNORED:
                    raise OptionError(clipped(name, 100), "acrawl does not support this field")
            elif value is not None:
                known[name] = value
        return self.defaults | super().read(known)


class Format(msgspec.Struct):
    type: str
    prompt: str | None = None
    schema: dict[str, Any] | None = None


class Action(msgspec.Struct):
    type: str
    milliseconds: Count | None = None
    selector: str | None = None


def _field(kind: Any, help: str, default: Any = None) -> Field:
    return Field(kind, help, keywords={} if default is None else {"default": default})


def _list(kind: Any) -> Any:
    return Annotated[list[kind], Meta(max_length=100)]


_Milliseconds = Annotated[int, Meta(ge=1, le=MAX_DEADLINE * 1000)]
_Object = dict[str, Any]
_SITEMAP = _field(Literal["include", "skip", "only"], "The use made of sitemaps.", "include")
_CONCURRENCY = _field(Positive, "At most so many requests in flight.")

PAGE = FirecrawlForm(
    {
        "formats": _field(
            _list(str | _Object), "Of markdown, html, rawHtml, links, images, json and summary."
        ),
        "onlyMainContent": _field(bool, "Leave menus and footers out.", True),
        "includeTags": _field(_list(str), "CSS selectors of the content."),
        "excludeTags": _field(_list(str), "CSS selectors of what is not content."),
        "headers": _field(dict[str, str], "Headers for the site."),
        "timeout": _field(_Milliseconds, "Milliseconds for a page."),
        "waitFor": _field(Count | str, "Milliseconds, or a selector, to wait for in the browser."),
        "actions": _field(_list(_Object), "Only those of the type wait."),
        "parsers": _field(_list(str | _Object), "With pdf, as by default, documents are read."),
        "proxy": _field(Literal["basic", "auto"], "Both mean the service's own connection."),
    }
)
SCRAPE = FirecrawlForm({"url": URL, **PAGE.fields})
BATCH = FirecrawlForm(
    {
        "urls": SEEDS,
        "ignoreInvalidURLs": _field(bool, "List bad URLs in the answer, and go on.", True),
        "maxConcurrency": _CONCURRENCY,
        **PAGE.fields,
    }
)
CRAWL = FirecrawlForm(
    {
        "url": URL,
        "limit": _field(Positive, "At most so many URLs."),
        "maxDiscoveryDepth": _field(Count, "At most so many links from the URL."),
        "includePaths": _field(_list(str), "Follow only paths with one of these expressions."),
        "excludePaths": _field(_list(str), "Follow no path with one of these expressions."),
        "regexOnFullURL": _field(bool, "Search the whole URL for them, not its path.", False),
        "sitemap": _SITEMAP,
        "crawlEntireDomain": _field(bool, "Also go outside the URL's folder.", False),
        "allowSubdomains": _field(bool, "Also crawl subdomains.", False),
        "ignoreQueryParameters": _field(bool, "Follow only one query of each path.", False),
        "ignoreRobotsTxt": _field(bool, "Do not obey robots.txt.", False),
        "delay": _field(Annotated[float, Meta(ge=0, le=1e9)], "Seconds between requests."),
        "maxConcurrency": _CONCURRENCY,
        "scrapeOptions": _field(_Object, "The fields of /v2/scrape, for each page.", {}),
    }
)
MAX_LINKS = 100_000
MAP = FirecrawlForm(
    {
        "url": URL,
        "search": _field(Annotated[str, Meta(max_length=500)], "Words of a URL or title.", ""),
        "limit": _field(Annotated[int, Meta(ge=1, le=MAX_LINKS)], "At most so many URLs.", 5000),
        "sitemap": _SITEMAP,
        "includeSubdomains": _field(bool, "Also list subdomains.", True),
        "ignoreQueryParameters": _field(bool, "List each path once, without a query.", True),
        "ignoreCache": _field(bool, "Nothing is cached."),
        "timeout": _field(_Milliseconds, "Milliseconds after which to answer with what there is."),
    }
)
