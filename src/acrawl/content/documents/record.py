"""From a document's bytes to the values of its line."""

import re

import anydoc

from acrawl.base.page import Record, Section
from acrawl.content.documents.converted import DAMAGED, Converted, UnreadableError
from acrawl.content.documents.office import read_office
from acrawl.content.html import parts
from acrawl.content.html.document import Document
from acrawl.content.html.links import find_links
from acrawl.content.html.text import squeeze
from acrawl.content.markdown import Block, to_blocks, to_markdown
from acrawl.content.sections import to_sections
from acrawl.content.sniffing import is_pdf

# What programs put for a title when the author gave none.
_NO_TITLE = re.compile(
    r"untitled.*|(?:microsoft )?(?:word|powerpoint)(?: - .*| presentation| document)|slide 1"
    r"|.*\.(?:docx?|pptx?|xlsx?|odt|rtf|pdf|dvi|tex|indd|qxd|ps|txt|html?)|about:blank",
    re.IGNORECASE,
)


def read_document(body: bytes, url: str, wanted: frozenset[str]) -> tuple[Record, str | None]:
    """The values for these parts, and a warning if some pages gave none. Raises UnreadableError."""
    converted = _convert(body)
    doc = Document(converted.html, url)
    if not doc.text:
        raise UnreadableError("It is blank, or only a scan or picture: it has no text to read.")
    record = parts.meta_part(doc) | {
        "links": find_links(doc)[0],
        "text": doc.text,
        "content": doc.text,
        "author": squeeze(converted.author or "") or None,
        "page_count": converted.page_count,
    }
    record["title"] = _title(converted, record)
    if "anchors" in wanted:
        record["anchors"] = parts.anchors(doc)
    if not wanted.isdisjoint(("markdown", "sections")):
        record |= _markdown_parts(doc, bool(record["headings"]))
    return record, converted.warning


def _convert(body: bytes) -> Converted:
    if is_pdf(body):
        from acrawl.content.documents.pdf.reader import read_pdf

        return read_pdf(body)
    if (kind := anydoc.format_from_bytes(body)) == "pdf":
        raise UnreadableError(DAMAGED)
    return read_office(body, kind)


def _title(converted: Converted, record: Record) -> str | None:
    stated = squeeze(converted.title or "")
    if stated and not _NO_TITLE.fullmatch(stated):
        return stated
    return next((heading["text"] for heading in record["headings"]), None)


def _markdown_parts(doc: Document, has_headings: bool) -> Record:
    """Each `div` is a page, and its `id` is an anchor. Without headings, pages are the sections."""
    pages = doc.tree.css("body > div")
    if has_headings or len(pages) == 1:
        runs = [(pages[0].id, to_blocks(pages, doc))]
    else:
        runs = [(page.id, _blocks_of(Document(page.html or "", doc.url))) for page in pages]
    return {
        "markdown": to_markdown(block for _, blocks in runs for block in blocks),
        "sections": [section for anchor, blocks in runs for section in _sections(blocks, anchor)],
    }


def _blocks_of(doc: Document) -> list[Block]:
    return to_blocks(doc.tree.css("body"), doc)


def _sections(blocks: list[Block], anchor: str | None) -> list[Section]:
    sections = to_sections(blocks)
    for first in sections[:1]:
        first["anchor"] = first["anchor"] or anchor
    return sections
