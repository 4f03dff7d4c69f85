"""The walk: what each element does to the blocks that are being written.

A handler is called as the walk enters an element. It returns what to call on leaving it, or None
if the element's content is not to be walked.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import islice

from selectolax.lexbor import LexborNode

from acrawl.content.html.document import Document
from acrawl.content.html.nodes import class_of
from acrawl.content.html.text import BLOCKS, block_text, by_tag_id
from acrawl.content.markdown import (
    admonitions,
    blocks,
    code,
    inline,
    links,
    media,
    tables,
)
from acrawl.content.markdown.admonitions import MAX_CLASSES, kind_of
from acrawl.content.markdown.blocks import RULE, Block
from acrawl.content.markdown.escape import escape, find_special
from acrawl.content.markdown.inline import render, styled
from acrawl.content.markdown.inline_writer import INLINE_HANDLERS, InlineWriter, Leave, nothing
from acrawl.content.markdown.languages import language_of

#: Lists, quotes and tables inside more than this many others add no further level.
MAX_NESTING = 16

Handler = Callable[["Writer", LexborNode], Leave | None]
Outer = tuple[list[Block], list[list[Block]] | None, list[tables.Row] | None]

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


class Writer(InlineWriter):
    def __init__(self, doc: Document) -> None:
        super().__init__(doc)
        self.items: list[list[Block]] | None = None
        self.rows: list[tables.Row] | None = None
        self.depth = self.tables_seen = 0
        self.handlers = _HANDLERS
        #: The admonition that the walk entered last.
        self.admonition = 0

    def write(self, root: LexborNode) -> None:
        handler = self.handlers.get(root.tag_id)
        if (text := root.text_content) is not None:
            self.add_text(text, root)
        elif leave := handler(self, root) if handler else nothing:
            self.walk(root.first_child)
            leave()
        self.flush()

    def walk(self, node: LexborNode | None) -> None:
        """Write a node and its later siblings. Most of the time is spent in this loop."""
        pieces, skipped = self.pieces, self.skipped
        stack: list[tuple[LexborNode | None, Leave | None]] = []
        end_block = self.flush
        while True:
            while node is not None:
                if (text := node.text_content) is not None:
                    if text.isspace():
                        if pieces:
                            pieces.append("\xa0" if text.strip(" \t\n") else text)
                    elif text.isalnum() or not find_special(text):
                        pieces.append(text)
                    else:
                        node = self.add_text(text, node)
                elif skipped and node.mem_id in skipped:
                    pass
                elif (handler := self.handlers.get(node.tag_id)) is None:
                    if (after := node.next) is not None:
                        stack.append((after, None))
                    node = node.first_child
                    continue
                elif handler is _enter_box and not (
                    (classes := node.attributes.get("class")) and kind_of(classes[:MAX_CLASSES])
                ):
                    if pieces:
                        end_block()
                    stack.append((node.next, end_block))
                    node = node.first_child
                    continue
                elif (leave := handler(self, node)) is not None:
                    stack.append((node.next, leave))
                    node = node.first_child
                    continue
                node = node.next
            if not stack:
                return
            node, leave = stack.pop()
            if leave is not None and (pieces or leave is not end_block):
                leave()

    # Blocks

    def enter_block(self, node: LexborNode) -> Leave:
        if self.pieces:
            self.flush()
        return self.flush

    def enter_box(self, node: LexborNode) -> Leave:
        return self.enter_admonition(node, kind_of(class_of(node)[:MAX_CLASSES]))

    def enter_details(self, node: LexborNode) -> Leave:
        return self.enter_admonition(node, admonitions.kind_of_details(node))

    def enter_summary(self, node: LexborNode) -> Leave:
        has_heading = any(inner.tag in _HEADINGS for inner in islice(node.traverse(), 16))
        return self.enter_block(node) if has_heading else self.enter_term(node)

    def enter_term(self, node: LexborNode) -> Leave:
        self.flush()
        if "sig-object" in class_of(node):  # a signature, from Sphinx
            return partial(self.leave_term, self.open_code())
        return partial(self.leave_term, self.open_style(inline.BOLD))

    def leave_term(self, close_style: Leave) -> None:
        close_style()
        self.flush()

    def add_rule(self, node: LexborNode) -> None:
        self.flush()
        # A rule parts two things; straight after a bullet it would also swallow the bullet.
        if self.blocks and self.blocks[-1] is not RULE:
            self.blocks.append(RULE)

    def add_fence(self, node: LexborNode) -> None:
        self.flush()
        self.blocks += blocks.fence(code.code_of(node), language_of(node))

    def add_listing(self, table: LexborNode, lines: list[LexborNode]) -> None:
        """Code that a table sets beside its line numbers, after its title."""
        self.flush()
        self.pieces.append(escape(block_text(table.css(":is(caption, th)"))))
        self.flush()
        self.blocks += blocks.fence("\n".join(map(code.code_of, lines)), language_of(lines[0]))

    def enter_heading(self, node: LexborNode) -> Leave:
        self.flush()
        self.heading, self.permalink, self.handlers = node, None, _HEADING_HANDLERS
        return partial(self.leave_heading, node)

    def leave_heading(self, node: LexborNode) -> None:
        find_anchor = partial(links.anchor_of, node, self.permalink)
        self.blocks += blocks.heading(int(str(node.tag)[1]), self.paragraph.take(), find_anchor)
        self.heading, self.handlers = None, _HANDLERS

    # Containers: their blocks are collected apart, and made into one when the walk leaves.

    def descend(self) -> Outer:
        self.flush()
        outer = self.blocks, self.items, self.rows
        self.blocks, self.items, self.rows = [], None, None
        self.depth += 1
        return outer

    def ascend(self, outer: Outer) -> list[Block]:
        self.flush()
        inner = self.blocks
        self.blocks, self.items, self.rows = outer
        self.depth -= 1
        return inner

    def enter_admonition(self, node: LexborNode, kind: str | None) -> Leave:
        if kind is None or self.depth >= MAX_NESTING or admonitions.has_sections(node):
            return self.enter_block(node)
        self.admonition = node.mem_id
        if title := admonitions.title_of(node):
            self.skipped.add(title.mem_id)
        return partial(self.leave_admonition, kind, title, self.descend())

    def leave_admonition(self, kind: str, title: LexborNode | None, outer: Outer) -> None:
        inner = self.ascend(outer)
        if inner or title:
            label = admonitions.label(kind, title, inner[0] if inner else "")
            inner[:0] = filter(None, [render(styled(escape(label), inline.BOLD))])
        self.blocks += blocks.quote(inner)

    def enter_quote(self, node: LexborNode) -> Leave:
        if kind := kind_of(class_of(node)[:MAX_CLASSES]):
            return self.enter_admonition(node, kind)
        if self.depth >= MAX_NESTING:
            return self.enter_block(node)
        return partial(self.leave_quote, self.descend())

    def leave_quote(self, outer: Outer) -> None:
        inner = self.ascend(outer)
        self.blocks += blocks.quote(inner)

    def enter_list(self, node: LexborNode) -> Leave:
        if self.depth >= MAX_NESTING:
            return self.enter_block(node)
        outer = self.descend()
        self.items = [self.blocks]
        return partial(self.leave_list, node, self.items, outer)

    def add_checkbox(self, node: LexborNode) -> None:
        attributes = node.attributes
        opens_item = self.items and self.blocks is self.items[-1] and not self.blocks
        if opens_item and attributes.get("type") == "checkbox" and not self.pieces:
            self.pieces.append("[x] " if "checked" in attributes else "[ ] ")

    def enter_item(self, node: LexborNode) -> Leave:
        self.flush()
        if self.items is not None:
            self.blocks = []
            self.items.append(self.blocks)
        return self.flush

    def leave_list(self, node: LexborNode, items: list[list[Block]], outer: Outer) -> None:
        self.ascend(outer)
        self.blocks += items.pop(0)  # what came before the first item
        previous = self.blocks[-1] if self.blocks else ""
        if node.tag == "ol":
            start = tables.number(node.attrs.get("start"), 1)
            self.blocks += blocks.numbered_list(items, previous, start)
        else:
            self.blocks += blocks.bullet_list(items, previous)

    def enter_table(self, node: LexborNode) -> Leave | None:
        if lines := code.beside_numbers(node):
            self.add_listing(node, lines)
            return None
        self.tables_seen += 1
        is_layout = node.attributes.get("role") in ("presentation", "none")
        if is_layout or self.depth >= MAX_NESTING or admonitions.is_frame(node, self.admonition):
            rows, self.rows = self.rows, None
            self.flush()
            return partial(self.leave_layout, rows)
        outer = self.descend()
        self.rows = []
        return partial(self.leave_table, self.rows, self.tables_seen, outer)

    def leave_layout(self, rows: list[tables.Row] | None) -> None:
        self.flush()
        self.rows = rows

    def enter_row(self, node: LexborNode) -> Leave:
        if self.rows is not None and (group := node.parent) is not None:
            self.rows.append(tables.Row([], group.mem_id, group.tag == "thead"))
        return self.enter_block(node)

    def enter_cell(self, node: LexborNode) -> Leave:
        if not self.rows:
            return self.enter_block(node)
        self.flush()
        caption, self.blocks = self.blocks, []
        self.rows[-1].cells.append(tables.cell(self.blocks, node.tag == "th", node.attributes))
        return partial(self.leave_cell, node, caption)

    def leave_cell(self, node: LexborNode, caption: list[Block]) -> None:
        self.flush()
        if not self.blocks:
            self.pieces.append(escape(media.meaning_of(node)))
            self.flush()
        self.blocks = caption

    def leave_table(self, rows: list[tables.Row], tables_seen: int, outer: Outer) -> None:
        caption = self.ascend(outer)
        self.blocks += caption + tables.table(rows, has_tables=self.tables_seen > tables_seen)


_enter_box = Writer.enter_box
_BLOCK_HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(BLOCKS, Writer.enter_box),
    **dict.fromkeys(_HEADINGS, Writer.enter_heading),
    **dict.fromkeys(("pre", "listing", "xmp"), Writer.add_fence),
    **dict.fromkeys(("ul", "ol", "menu", "dir"), Writer.enter_list),
    **dict.fromkeys(("td", "th"), Writer.enter_cell),
    "blockquote": Writer.enter_quote,
    "br": Writer.add_break,
    "details": Writer.enter_details,
    "dt": Writer.enter_term,
    "hr": Writer.add_rule,
    "input": Writer.add_checkbox,
    "li": Writer.enter_item,
    "summary": Writer.enter_summary,
    "table": Writer.enter_table,
    "tr": Writer.enter_row,
}
_HANDLERS: dict[int, Handler] = by_tag_id(_BLOCK_HANDLERS | INLINE_HANDLERS)
_HEADING_HANDLERS: dict[int, Handler] = by_tag_id(
    dict.fromkeys(BLOCKS, Writer.enter_spaced) | INLINE_HANDLERS
)
