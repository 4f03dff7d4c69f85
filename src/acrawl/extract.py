"""From a body to the content of its line: a pure function, with one parse."""

import importlib
import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from os import PathLike
from typing import TYPE_CHECKING, Any

import msgspec
from selectolax.lexbor import LexborNode, SelectolaxError

from acrawl.base import lines, urls
from acrawl.base.errors import InputError, describe_bug
from acrawl.base.extras import INSTALL_DOCUMENTS, has_documents
from acrawl.base.page import Error, FetchInfo, Page, Record, blank_record
from acrawl.base.selectors import MAIN_PARTS, NOTHING_SELECTED
from acrawl.content import sniffing
from acrawl.content.html import bot_challenge, parts, references, tracking
from acrawl.content.html.decoding import as_utf8, decode
from acrawl.content.html.document import Document
from acrawl.content.html.links import find_links
from acrawl.content.html.needs_js import is_nearly_empty, is_shell
from acrawl.content.html.text import block_text
from acrawl.content.media_types import Reader

if TYPE_CHECKING:
    from acrawl.base.config import Config

#: Each tag may repeat the base URL, so a long one and many tags would make gigabytes of links.
MAX_URL_BYTES = 2**28
# XHTML may close these in the start tag. To an HTML parser the rest of the page is then their text.
_SELF_CLOSED = re.compile(rb"<(script|style|title|textarea|iframe)(\s[^<>]*)?/>")


class ExtractOptions(msgspec.Struct, frozen=True, array_like=True):
    """What to extract."""

    parts: frozenset[str]
    keys: tuple[str, ...]
    full_page: bool
    select: tuple[str, ...]
    drop: tuple[str, ...]
    #: The crawler's name in robots directives.
    token: str
    #: The rules of `--fields`, as JSON.
    fields: bytes
    #: Whether the crawl checks links, and so wants `Extracted.to_check`.
    checks_links: bool
    strip_param: tuple[str, ...]
    keep_param: tuple[str, ...]
    #: Whether a link keeps a route like `#/care`.
    keeps_routes: bool


class ExtractInput(msgspec.Struct, array_like=True, gc=False):
    body: bytes
    url: str
    #: The whole Content-Type header.
    content_type: str | None
    reader: Reader
    robots_header: str | None = None
    refresh_header: str | None = None
    #: The codec that a rendered page was sent in, which the queries of its links still take.
    sent_in: str | None = None


class Extracted(msgspec.Struct, array_like=True, gc=False):
    #: A JSON object with the keys that the options name; empty where there is an error.
    content: bytes = b""
    links: list[str] = []
    nofollow: list[str] = []
    to_check: list[str] = []
    needs_js: bool = False
    error: Error | None = None
    detail: str | None = None


def extract_options(config: "Config") -> ExtractOptions:
    """Raises InputError if a part needs an extra that is not installed."""
    for part in config.parts & {"design", "business"}:
        importlib.import_module(f"acrawl.content.{part}.profile")
    if config.documents and not has_documents():
        raise InputError(f"Reading documents needs an extra. Install it with: {INSTALL_DOCUMENTS}")
    keys = lines.content_keys(config.keys)
    return ExtractOptions(
        config.parts,
        keys,
        config.full_page,
        tuple(config.select),
        tuple(config.drop),
        config.token,
        lines.encode(config.fields) if config.fields else b"",
        config.checks_links,
        tuple(config.strip_param),
        tuple(config.keep_param),
        config.renders,
    )


def extract_page(page: ExtractInput, options: ExtractOptions) -> Extracted:
    """Whatever goes wrong costs this page alone."""
    try:
        return _READERS[page.reader](page, options)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in a compiled library is not an Exception
        if page.reader == "document":
            cause = "too large" if isinstance(error, MemoryError) else "damaged"
            return Extracted(error="document", detail=f"It is {cause} ({type(error).__name__}).")
        if isinstance(error, MemoryError | RecursionError | SelectolaxError):
            detail = f"The page could not be parsed ({type(error).__name__})."
            return Extracted(error="too_complex", detail=detail)
        return Extracted(error="internal", detail=describe_bug(error))


def _read_html(page: ExtractInput, options: ExtractOptions) -> Extracted:
    source, encoding = as_utf8(page.body, page.content_type)
    record = _blank(options.keys).copy()
    if "html" in record:
        record["html"] = source.decode("utf-8", "replace")
    if "xhtml" in (page.content_type or ""):
        source = _SELF_CLOSED.sub(rb"<\1\2></\1>", source)
    doc = Document(
        source, page.url, page.refresh_header, page.sent_in or encoding, options.keeps_routes
    )
    if len(doc.base) > 200 and len(doc.base) * source.count(b"<") > MAX_URL_BYTES:
        return Extracted(error="too_complex", detail="Its URLs would take too much memory.")
    if options.fields:
        from acrawl.content.fields.items import page_items

        record["items"] = page_items(doc, options.fields)
        if record["items"] is None:
            return Extracted(error="too_complex", detail="Its items are too many or too large.")
    links, nofollow = find_links(doc)
    is_empty = is_nearly_empty(doc)
    if is_empty and bot_challenge.is_challenge({}, page.body):
        return Extracted(error="bot_wall", detail=bot_challenge.DETAIL)
    asked = parts.directives(doc, page.robots_header, options.token)
    nofollow = links if "nofollow" in asked else nofollow
    needs_js = is_empty and is_shell(doc)
    record.update(title=doc.title, links=links, nofollow=nofollow, needs_js=needs_js)
    if options.parts:
        _fill(record, doc, options)
        _set(record, noindex="noindex" in asked)
    wants_main = not options.parts.isdisjoint(MAIN_PARTS)
    detail = _fill_content(record, doc, options) if wants_main else None
    tracking.stripper(options.strip_param, options.keep_param).clean(page.url, record)
    to_check = references.urls_to_check(page.url, record) if options.checks_links else []
    return Extracted(
        lines.encode(record), record["links"], record["nofollow"], to_check, needs_js, detail=detail
    )


def _read_text(page: ExtractInput, options: ExtractOptions) -> Extracted:
    text = decode(page.body, page.content_type)
    record = _blank(options.keys).copy()
    section: Record = {"heading": None, "level": 0, "path": [], "anchor": None, "markdown": text}
    noindex = "noindex" in parts.directives(None, page.robots_header, options.token)
    _set(record, text=text, content=text, markdown=text, sections=[section], noindex=noindex)
    return Extracted(lines.encode(record))


def _read_document(page: ExtractInput, options: ExtractOptions) -> Extracted:
    from acrawl.content.documents.converted import UnreadableError
    from acrawl.content.documents.record import read_document

    try:
        values, warning = read_document(page.body, page.url, options.parts)
    except UnreadableError as error:
        return Extracted(error="document", detail=str(error))
    record, links = _blank(options.keys).copy(), values["links"]
    asked = parts.directives(None, page.robots_header, options.token)
    nofollow = links if "nofollow" in asked else []
    _set(record, **values, nofollow=nofollow, noindex="noindex" in asked)
    return Extracted(lines.encode(record), links, nofollow, detail=warning)


_READERS = {"html": _read_html, "text": _read_text, "document": _read_document}
_blank = lru_cache(maxsize=64)(blank_record)


def _set(record: Record, **values: object) -> None:
    """Set those of the keys that the record has."""
    for key, value in values.items():
        if key in record:
            record[key] = value


def _fill(record: Record, doc: Document, options: ExtractOptions) -> None:
    wanted = options.parts
    if "meta" in wanted:
        record.update(parts.meta_part(doc))
    if "text" in wanted:
        record["text"] = doc.text
    if "anchors" in wanted:
        record["anchors"] = parts.anchors(doc)
    if "images" in wanted:
        record["images"] = parts.images(doc)
    if "references" in wanted:
        record.update(references.references_part(doc))
    if "jsonld" in wanted:
        record["jsonld"] = doc.jsonld
    if "design" in wanted:
        from acrawl.content.design.profile import page_design

        record["design"] = page_design(doc)
    if "business" in wanted:
        from acrawl.content.business.profile import page_business

        record["business"] = page_business(doc)


def _fill_content(record: Record, doc: Document, options: ExtractOptions) -> str | None:
    """Returns why the page has no main content, if it has none. The tree is pruned."""
    from acrawl.content.main.byline import byline
    from acrawl.content.main.prune import main_content, read_layout
    from acrawl.content.main.selection import overrule

    wants_content = "content" in options.parts
    selected = overrule(doc, options.select, options.drop) if options.select or options.drop else []
    if options.select and not selected:
        return NOTHING_SELECTED
    given = selected or ([doc.tree.body] if options.full_page and doc.tree.body else [])
    if given:
        _fill_markdown(record, doc, given)
    if wants_content or not given:
        layout = read_layout(doc)
        if wants_content:
            record["author"], record["published"] = byline(doc, layout)
        nodes = selected or main_content(doc, layout)
        if wants_content:
            record["content"] = "\n".join(filter(None, (block_text([node]) for node in nodes)))
        if not given:
            _fill_markdown(record, doc, nodes)
    return None


def _fill_markdown(record: Record, doc: Document, nodes: list[LexborNode]) -> None:
    if "content_html" in record:
        from acrawl.content.html.cleaned import cleaned_html

        record["content_html"] = cleaned_html(nodes, doc.base)
    if "markdown" in record or "sections" in record:
        from acrawl.content.markdown import to_blocks, to_markdown
        from acrawl.content.sections import to_sections

        blocks = to_blocks(nodes, doc)
        if "markdown" in record:
            record["markdown"] = to_markdown(blocks)
        if "sections" in record:
            record["sections"] = to_sections(blocks)


def parse(
    html: str | bytes,
    url: str = "http://localhost/",
    *,
    extract: str | Collection[str] = (),
    omit: str | Collection[str] = (),
    full_page: bool = False,
    select: str | Collection[str] = (),
    drop: str | Collection[str] = (),
    fields: Mapping[str, Any] | str | PathLike[str] | None = None,
) -> Page:
    """The record of a page that you already have. Nothing is requested."""
    from acrawl.base.config import Config

    config = Config(documents=False).replace(
        extract=extract, omit=omit, full_page=full_page, select=select, drop=drop
    )
    options = extract_options(config.replace(fields=fields))
    is_str = isinstance(html, str)
    body = html.encode("utf-8", "replace") if isinstance(html, str) else bytes(html)
    info = FetchInfo(url, url, content_type="text/html", size=len(body))
    header = "text/html; charset=utf-8" if is_str else None
    if address := urls.seed_url(url):
        info.url = info.final_url = urls.without_login(address)
    if not address:
        found = Extracted(error="invalid_url", detail="This is not an http or https URL.")
    elif sniffing.is_binary(body, ""):
        info.skipped, found = "not_html", Extracted(detail="It is a binary file.")
    else:
        found = extract_page(ExtractInput(body, info.url, header, "html"), options)
    info.error, info.detail = found.error, found.detail
    content = found.content or lines.encode(_blank(options.keys))
    if "design" in options.parts and found.content:
        from acrawl.content.design.profile import finish_design

        record = msgspec.json.decode(content)
        content = lines.encode(record | {"design": finish_design(record["design"], [])})
    return Page.from_json(lines.join(info, content), lambda: decode(body, header))
