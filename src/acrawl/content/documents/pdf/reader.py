"""The steps from a PDF's bytes to HTML, and the reasons for which one cannot be read."""

import re
from collections.abc import Iterator
from contextlib import closing
from html import escape

import pypdfium2

from acrawl.content.documents.converted import DAMAGED, ENCRYPTED, Converted, UnreadableError
from acrawl.content.documents.pdf import grids, headings, lines, margins, paragraphs, tables
from acrawl.content.documents.pdf.layout import Block, Bookmark, Sheet
from acrawl.content.documents.pdf.pdfium import PdfPage
from acrawl.content.documents.pdf.writing import Writer

MAX_PAGES = 10_000
#: A scan may carry a stamp of a few words, such as the name of the scanner.
MAX_STAMP = 40

GARBLED = "It is damaged: its fonts do not say which letters they show."

_LOCKED = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
_NO_CHARACTER = re.compile("[\x01-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")


def read_pdf(body: bytes) -> Converted:
    # PDFium repairs a file that is cut short, and its missing pages come out blank.
    if body.rfind(b"%%EOF") < body.rfind(b" obj"):
        raise UnreadableError("It is damaged: the file ends early.")
    try:
        with closing(pypdfium2.PdfDocument(body)) as pdf:
            if len(pdf) > MAX_PAGES:
                raise UnreadableError(f"It is too large: it has more than {MAX_PAGES:,} pages.")
            sheets = [_sheet(pdf, number) for number in range(1, len(pdf) + 1)]
            headings.mark_bookmarked(sheets, list(_bookmarks(pdf)))
            return _convert(sheets, _info(pdf, "Title"), _info(pdf, "Author"))
    except pypdfium2.PdfiumError as error:
        raise UnreadableError(ENCRYPTED if error.err_code in _LOCKED else DAMAGED) from error


def _info(pdf: pypdfium2.PdfDocument, key: str) -> str:
    try:
        return str(pdf.get_metadata_value(key))
    except UnicodeError:
        return ""


def _sheet(pdf: pypdfium2.PdfDocument, number: int) -> Sheet:
    with closing(pdf[number - 1]) as loaded:
        page = PdfPage(loaded)
        words, links, drawn = page.words(), list(page.links()), page.graphics()
    if links:
        lines.add_links(words, links)
    left, top, right, bottom = page.box
    is_picture = drawn.picture_area > 0.4 * (right - left) * (bottom - top)
    flow = grids.to_flow(lines.with_bullets(words, drawn.dots), drawn.rules, number)
    return Sheet(number, page.box, flow, [url for _, url in links], is_picture)


def _bookmarks(pdf: pypdfium2.PdfDocument) -> Iterator[Bookmark]:
    for bookmark in pdf.get_toc():
        index = place.get_index() if (place := bookmark.get_dest()) else None
        if index is not None and index < len(pdf):
            try:
                yield Bookmark(bookmark.get_title(), bookmark.level + 1, index + 1)
            except UnicodeError:
                continue


def _convert(sheets: list[Sheet], title: str, author: str) -> Converted:
    body = paragraphs.body_of(sheets)
    margins.drop_margins(sheets, body.size)
    warning = _missing_text(sheets)
    blocks: list[Block] = []
    for sheet in sheets:
        flow = tables.find_tables(sheet.flow, sheet.number)
        blocks += paragraphs.to_blocks(flow, sheet.number, body)
    headings.mark_headings(blocks, body)
    urls = dict.fromkeys(url for sheet in sheets for url in sheet.urls)
    links = [f'<a href="{escape(url)}"></a>' for url in urls]
    html = "".join([*Writer(paragraphs.join_broken(blocks)).html(), *links])
    # PDFium gives a character outside the basic plane as its two halves.
    html = html.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Converted(html, title, author, len(sheets), warning)


def _missing_text(sheets: list[Sheet]) -> str | None:
    """Says which pages have no text that can be read. Raises if that is all of them."""
    texts = {sheet.number: "".join([line.text for line in sheet.all_lines]) for sheet in sheets}
    scans = [s.number for s in sheets if s.is_picture and len(texts[s.number]) <= MAX_STAMP]
    garbled = [n for n, text in texts.items() if len(_NO_CHARACTER.findall(text)) > len(text) / 4]
    if (scans or garbled) and not any(texts[n] for n in texts.keys() - {*scans, *garbled}):
        raise UnreadableError(GARBLED if garbled else "It is only a scan: it has no text to read.")
    if missing := sorted({*garbled, *(number for number in scans if not texts[number])}):
        listed = ", ".join(map(str, missing[:10])) + (", …" if missing[10:] else "")
        return f"There is no readable text on {len(missing):,} of its pages ({listed})."
    return None
