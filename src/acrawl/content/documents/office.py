"""Word processor files, slides, spreadsheets and e-books, which anydoc reads."""

import io
import re
import zipfile
from collections.abc import Iterable
from html import escape
from xml.etree import ElementTree

import anydoc

from acrawl.content.documents.converted import DAMAGED, ENCRYPTED, Converted, UnreadableError

#: The part of a file that holds its title is read up to this size.
MAX_METADATA = 2**20

_STYLE_TAGS = {"code": "code", "strike": "s", "italic": "i", "bold": "b"}
_METADATA_PART = re.compile(r"docProps/core\.xml|meta\.xml|.*\.opf")
_SLIDE_PART = re.compile(r"ppt/slides/slide\d+\.xml")


def read_office(body: bytes, kind: anydoc.Format | None) -> Converted:
    # Unlike anydoc's Markdown functions, `to_document` has no way to upload a file.
    try:
        document = anydoc.to_document(body, kind)
    except anydoc.EncryptedError as error:
        raise UnreadableError(ENCRYPTED) from error
    except anydoc.ResourceLimitError as error:
        raise UnreadableError("It is too large once it is unpacked.") from error
    except anydoc.ConvertError as error:
        raise UnreadableError(DAMAGED) from error
    converted = Converted(_Writer(document).html())
    if body.startswith(b"PK"):
        _add_metadata(converted, body)
    return converted


def _add_metadata(converted: Converted, body: bytes) -> None:
    """Office Open XML, OpenDocument and EPUB all use the names of Dublin Core."""
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as package:
            names = package.namelist()
            converted.page_count = sum(map(bool, map(_SLIDE_PART.fullmatch, names))) or None
            with package.open(next(filter(_METADATA_PART.fullmatch, names))) as part:
                root = ElementTree.fromstring(part.read(MAX_METADATA))
    except Exception:  # zipfile and expat raise many kinds, and the text is read without this
        return
    converted.title = root.findtext(".//{*}title")
    converted.author = root.findtext(".//{*}initial-creator") or root.findtext(".//{*}creator")


class _Writer:
    def __init__(self, document: anydoc.Document) -> None:
        self._document = document
        self._note_numbers = {note.id: n for n, note in enumerate(document.notes, 1)}

    def html(self) -> str:
        notes = "".join(f"<li>{self._blocks(note.blocks)}</li>" for note in self._document.notes)
        return (
            f"<div>{self._blocks(self._document.blocks)}{notes and f'<hr><ol>{notes}</ol>'}</div>"
        )

    def _blocks(self, blocks: Iterable[anydoc.Block] | None) -> str:
        return "".join(map(self._block, blocks or ()))

    def _block(self, block: anydoc.Block) -> str:
        match block.kind:
            case "heading":
                text = self._inlines(block.content).replace("<b>", "").replace("</b>", "")
                return f"<h{block.level}>{text}</h{block.level}>"
            case "list" if items := block.list:
                return self._list(items)
            case "table" if table := block.table:
                return self._table(table)
            case "block_quote":
                return f"<blockquote>{self._blocks(block.blocks)}</blockquote>"
            case "code_block":
                language = escape(block.lang or "")
                return f'<pre data-lang="{language}">\n{escape(block.text or "")}</pre>'
            case "math":
                return _formula(block.text, "block")
            case "rule":
                return "<hr>"
        return f"<p>{self._inlines(block.content)}</p>"

    def _list(self, found: anydoc.List) -> str:
        """Markdown can only count in digits, so "b)" and "2.1" are kept as the item's text."""
        items = found.items
        labels = [item.marker_label or _label(found, at) for at, item in enumerate(items)]
        inner = "".join(
            f"<li>{_labelled(label, self._blocks(item.blocks))}</li>"
            for label, item in zip(labels, items, strict=True)
        )
        is_counted = found.marker == "decimal" and not any(labels)
        return f'<ol start="{found.start}">{inner}</ol>' if is_counted else f"<ul>{inner}</ul>"

    def _table(self, table: anydoc.Table) -> str:
        rows, header_rows = [], table.header_rows
        for number, slots in enumerate(table.grid):
            tag = "th" if number < header_rows else "td"
            cells = [self._cell(cell, tag) for slot in slots if (cell := slot.cell)]
            rows.append(f"<tr>{''.join(cells)}</tr>")
        role = ' role="presentation"' if table.kind == "layout" else ""
        return f"<table{role}>{''.join(rows)}</table>"

    def _cell(self, cell: anydoc.Cell, tag: str) -> str:
        across, down, inner = cell.col_span, cell.row_span, self._blocks(cell.blocks)
        spans = f' colspan="{across}" rowspan="{down}"' if across + down > 2 else ""
        if inner.startswith("<p>") and inner.count("<p>") == 1 and inner.endswith("</p>"):
            inner = inner[3:-4]  # half as many elements for a spreadsheet
        return f"<{tag}{spans}>{inner}</{tag}>"

    def _inlines(self, inlines: Iterable[anydoc.Inline] | None) -> str:
        return "".join(map(self._inline, inlines or ()))

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "text":
                return _styled(escape(inline.text or ""), inline.style)
            case "link":
                label, target = self._inlines(inline.content), inline.target
                href = target.value if target and target.kind != "anchor" else ""
                return f'<a href="{escape(href)}">{label}</a>' if href else label
            case "image":
                alt, url = escape(inline.alt or ""), inline.source and inline.source.url
                return f'<img alt="{alt}" src="{escape(url)}">' if url else alt
            case "note_ref" if number := self._note_numbers.get(inline.note_id or ""):
                return f"<sup>{number}</sup>"
            case "line_break":
                return "<br>"
            case "math":
                return _formula(inline.text, "inline")
            case "checkbox":
                return "☒ " if inline.checked else "☐ "
        return ""


def _styled(html: str, style: anydoc.Style | None) -> str:
    for name, tag in _STYLE_TAGS.items():
        if getattr(style, name, False):
            html = f"<{tag}>{html}</{tag}>"
    return html


def _formula(latex: str | None, display: str) -> str:
    source = escape(latex or "")
    return f'<math display="{display}" alttext="{source}"><mtext>{source}</mtext></math>'


def _label(found: anydoc.List, index: int) -> str:
    number, (case, _, family) = found.start + index, found.marker.partition("_")
    if family == "alpha":
        label = chr(ord("a") + (number - 1) % 26) * min((number + 25) // 26, 9)
    elif family == "roman":
        ones = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
        label = "x" * (number // 10) + ones[number % 10] if number < 40 else str(number)
    else:
        return ""
    return f"{label.upper() if case == 'upper' else label}."


def _labelled(label: str, html: str) -> str:
    return f"<p>{escape(label)} {html.removeprefix('<p>')}" if label else html
