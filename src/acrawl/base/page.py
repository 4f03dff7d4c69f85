"""The record: one line of a crawl."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import msgspec

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

Error = Literal[
    "invalid_url",
    "dns",
    "connect",
    "tls",
    "timeout",
    "http",
    "protocol",
    "body",
    "redirect_loop",
    "blocked_address",
    "too_complex",
    "internal",
    "bot_wall",
    "render",
    "document",
]
Skip = Literal[
    "robots",
    "offsite_redirect",
    "redirect",
    "excluded",
    "duplicate",
    "not_html",
    "stand_in",
    "not_reached",
]
Source = Literal["seed", "link", "sitemap", "check"]
Change = Literal["new", "changed", "unchanged", "removed", "unknown"]

#: A record on its way to becoming a line.
Record = dict[str, Any]

#: The keys that each part adds to the record.
PARTS: dict[str, tuple[str, ...]] = {
    "meta": (
        "description",
        "lang",
        "canonical",
        "noindex",
        "hreflang",
        "favicon",
        "meta",
        "headings",
        "paragraphs",
    ),
    "text": ("text",),
    "content": ("content", "author", "published"),
    "markdown": ("markdown",),
    "sections": ("sections",),
    "anchors": ("anchors",),
    "images": ("images",),
    "references": ("references", "assets", "malformed", "ids", "soft_404"),
    "jsonld": ("jsonld",),
    "headers": ("headers",),
    "timing": ("timing",),
    "html": ("html",),
    "content_html": ("content_html",),
    "design": ("design",),
    "business": ("business",),
}
#: The keys that each of these options adds, most through their stage of the pipeline.
STAGE_KEYS: dict[str, tuple[str, ...]] = {
    "fields": ("items",),
    "prompt": ("answer", "answer_error"),
    "since": ("change",),
    "save_files": ("saved_as",),
    "handlers": ("kind", "data", "follow", "handler_error"),
}
#: These end a request before its answer is whole.
_CUT_SHORT = frozenset(("body", "timeout", "protocol", "redirect_loop"))


class Redirect(TypedDict):
    url: str
    status: int


class Heading(TypedDict):
    level: int
    text: str


class Section(TypedDict):
    heading: str | None
    level: int
    path: list[str]
    anchor: str | None
    markdown: str


class Anchor(TypedDict):
    url: str
    text: str
    rel: str | None


class Image(TypedDict):
    url: str
    alt: str | None


class Timing(TypedDict):
    """A phase that did not take place is None, as the first three are on a reused connection."""

    dns_ms: float | None
    connect_ms: float | None
    tls_ms: float | None
    first_byte_ms: float | None
    download_ms: float | None
    wire_bytes: int


class FetchInfo(msgspec.Struct, gc=False):
    """How a URL was fetched: the first keys of its line."""

    url: str
    final_url: str
    redirects: list[Redirect] = []
    redirect_to: str | None = None
    status: int | None = None
    content_type: str | None = None
    size: int | None = None
    truncated: bool = False
    error: Error | None = None
    skipped: Skip | None = None
    detail: str | None = None
    seed: str | None = None
    depth: int = 0
    parent: str | None = None
    source: Source = "seed"
    max_depth: int | None = None
    fetched_at: str | None = None
    elapsed_ms: float | None = None
    etag: str | None = None
    last_modified: str | None = None
    made_by: str | None = None
    settings: str | None = None

    @property
    def is_answer(self) -> bool:
        """Whether this line holds the final answer of `final_url`."""
        return (
            self.status is not None
            and self.redirect_to is None
            and self.skipped != "duplicate"
            and self.error not in _CUT_SHORT
        )

    @property
    def ok(self) -> bool:
        """Whether this line holds a page's content."""
        return self.error is None and self.skipped is None and self.source != "check"

    @property
    def was_read(self) -> bool:
        """Whether the URL gave a page or a file, which this line or another one holds."""
        if self.skipped == "duplicate":
            return (self.status or 0) < 400
        return self.error is None and self.skipped in (None, "not_html")


class Page(FetchInfo, kw_only=True, dict=True, gc=True):
    """What became of one URL. The keys of a part that was not asked for are None or empty."""

    title: str | None = None
    links: list[str] = []
    nofollow: list[str] = []
    needs_js: bool = False

    description: str | None = None
    lang: str | None = None
    canonical: str | None = None
    noindex: bool = False
    hreflang: dict[str, str] = {}
    favicon: str | None = None
    meta: dict[str, str] = {}
    headings: list[Heading] = []
    paragraphs: int = 0
    text: str | None = None
    content: str | None = None
    author: str | None = None
    published: str | None = None
    markdown: str | None = None
    sections: list[Section] = []
    anchors: list[Anchor] = []
    images: list[Image] = []
    references: dict[str, str] = {}
    assets: list[str] = []
    malformed: dict[str, str] = {}
    ids: list[str] | None = None
    soft_404: str | None = None
    jsonld: list[Any] = []
    headers: dict[str, str] = {}
    timing: Timing | None = None
    html: str | None = None
    content_html: str | None = None
    design: dict[str, Any] | None = None
    business: dict[str, Any] | None = None

    page_count: int | None = None
    items: list[Record] = []
    saved_as: str | None = None
    answer: Any = None
    answer_error: str | None = None
    change: Change | None = None
    kind: str | None = None
    data: Any = None
    follow: list[str] | None = None
    handler_error: str | None = None

    @classmethod
    def from_json(cls, line: bytes, source: Callable[[], str] | None = None) -> Page:
        """Decode a line. With a `source` of its HTML, the page has a `dom`."""
        page = _decode(line)
        page.__dict__.update(_line=line, _source=source)
        return page

    @cached_property
    def dom(self) -> LexborHTMLParser:
        """The selectolax tree, parsed on first use. It is empty where there was no HTML."""
        from acrawl.base.parser import parse_html

        source = self.__dict__.get("_source")
        if source is None and self.html is None and self.ok:
            raise AttributeError("this page's HTML was not kept: crawl with extract=['html']")
        return parse_html(source() if source else self.html or "")

    def to_json(self) -> bytes:
        """The record with the keys of its run, and no line end."""
        if (line := self.__dict__.get("_line")) is None:
            return msgspec.json.encode(self)
        keys = _decode_keys(line).items()
        return msgspec.json.encode({k: getattr(self, k) if k in _BLANK else v for k, v in keys})

    def to_dict(self) -> Record:
        """A copy of the record, with the keys of its run."""
        return msgspec.json.decode(self.to_json(), type=Record)

    def __repr__(self) -> str:
        outcome = self.error or self.skipped or self.title
        return f"<Page {self.status} {self.url} {outcome!r}>"


# pandas saves a column that has nulls as floats, so a filtered crawl has the status 200.0.
_decode = msgspec.json.Decoder(Page, strict=False).decode
_decode_keys = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_BLANK: Record = msgspec.structs.asdict(Page(url="", final_url=""))

#: The keys of every line.
FIXED_KEYS = Page.__struct_fields__[: Page.__struct_fields__.index(PARTS["meta"][0])]


def blank_record(keys: tuple[str, ...]) -> Record:
    """An empty record. Its lists and dicts are shared: replace them, never fill them."""
    return {key: _BLANK[key] for key in keys}
