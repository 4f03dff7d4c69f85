"""The walk: what each element does to the paragraph and the blocks that are being written.

A handler is called as the walk enters an element. It returns what to call on leaving it, or None
if the element's content is not to be walked.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from selectolax.lexbor import LexborNode

from acrawl.content.html.text import BLOCKS, INVISIBLE, squeeze
from acrawl.content.markdown import blocks, code, formulas, inline, links, tables
from acrawl.content.markdown.blocks import RULE, Block
from acrawl.content.markdown.escape import escape, find_special, without_controls
from acrawl.content.markdown.inline import BREAK, CODE, LINK, Style, render, styled
from acrawl.content.markdown.paragraph import Paragraph

#: Lists, quotes and tables inside more than this many others add no further level.
MAX_NESTING = 16

Leave = Callable[[], object]
Handler = Callable[["Writer", LexborNode], Leave | None]
Outer = tuple[list[Block], list[list[Block]] | None, list[tables.Row] | None]

_STYLES: dict[str | None, Style] = {
    **dict.fromkeys(("b", "strong"), inline.BOLD),
    **dict.fromkeys(("i", "em", "cite", "dfn", "var"), inline.ITALIC),
    **dict.fromkeys(("s", "del", "strike"), inline.STRUCK),
    "sup": inline.SUPERSCRIPT,
    "sub": inline.SUBSCRIPT,
    "q": inline.QUOTED,
}


def _nothing() -> None:
    pass


def only_text(node: LexborNode) -> str | None:
    """The text of an element that holds nothing else. Most do, and need not be walked."""
    first = node.first_child
    return first.text_content if first is not None and first.next is None else None


class Writer:
    def __init__(self, base: str) -> None:
        #: The finished blocks of the page, or of the item, quote or cell that the walk is in.
        self.blocks: list[Block] = []
        self.paragraph = Paragraph()
        self.pieces = self.paragraph.pieces
        self.in_link = False
        self.items: list[list[Block]] | None = None
        self.rows: list[tables.Row] | None = None
        self.depth = self.tables_seen = 0
        self.heading: LexborNode | None = None
        self.permalink: str | None = None
        self.handlers = _HANDLERS
        self.targets = links.Targets(base)
        #: The nodes that show again a formula which is already written.
        self.repeats: set[int] = set()

    def write(self, root: LexborNode) -> None:
        handler = self.handlers.get(root.tag)
        if (text := root.text_content) is not None:
            self.add_text(text, root)
        elif leave := handler(self, root) if handler else _nothing:
            self.walk(root.first_child)
            leave()
        self.flush()

    def walk(self, node: LexborNode | None) -> None:
        """Write a node and its later siblings. Most of the time is spent in this loop."""
        pieces, repeats = self.pieces, self.repeats
        stack: list[tuple[LexborNode | None, Leave | None]] = []
        end_block = self.flush
        while True:
            while node is not None:
                if (text := node.text_content) is not None:
                    if text.isspace():
                        if pieces:
                            pieces.append(" ")
                    elif text.isalnum() or not find_special(text):
                        pieces.append(text)
                    else:
                        self.add_text(text, node)
                elif repeats and node.mem_id in repeats:
                    pass
                elif (handler := self.handlers.get(node.tag)) is None:
                    if (after := node.next) is not None:
                        stack.append((after, None))
                    node = node.first_child
                    continue
                elif handler is _enter_block:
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

    def add_text(self, text: str, node: LexborNode) -> None:
        if self.paragraph.in_code:
            self.pieces.append(without_controls(text))
        elif ("\\" in text or "$" in text) and (formula := formulas.from_text(text, node)):
            self.add_formula(formula)
        else:
            self.pieces.append(escape(text))

    def flush(self) -> None:
        """End the paragraph."""
        if self.pieces and (paragraph := render(self.paragraph.take())):
            self.blocks.append(paragraph)

    def space(self) -> None:
        self.pieces.append(" ")

    def skip(self, node: LexborNode) -> None:
        pass

    # Inline elements

    def enter_style(self, node: LexborNode) -> Leave | None:
        style = _STYLES[node.tag]
        if self.paragraph.styles or (text := only_text(node)) is None:
            return self.open_style(style)
        self.pieces.append(styled(escape(text), style))
        return None

    def open_style(self, style: Style) -> Leave:
        if self.paragraph.in_code or style in self.paragraph.styles:
            return _nothing
        self.paragraph.open(style)
        return self.paragraph.close

    def enter_code(self, node: LexborNode) -> Leave | None:
        if self.paragraph.in_code or (text := only_text(node)) is None:
            return self.open_code()
        self.pieces.append(styled(without_controls(text), CODE))
        return None

    def open_code(self) -> Leave:
        if self.paragraph.in_code:
            return _nothing
        self.paragraph.open_code()
        return self.paragraph.close_code

    def enter_link(self, node: LexborNode) -> Leave | None:
        href, text = node.attrs.get("href"), only_text(node)
        if not href or self.in_link:
            return _nothing
        if "#" in href and links.is_permalink(node, text, self.heading is not None):
            self.permalink = href[1:] if href[0] == "#" else None
            return None
        if (self.heading is not None and href[0] == "#") or not (url := self.targets.get(href)):
            return _nothing
        style = (LINK, f"]({url})")
        if text is not None:
            paragraph = self.paragraph
            text = styled(without_controls(text), CODE) if paragraph.in_code else escape(text)
            paragraph.add_markup(styled(text, style))
            return None
        self.in_link = True
        self.paragraph.open_link(style)
        return self.leave_link

    def leave_link(self) -> None:
        self.in_link = False
        self.paragraph.close_link()

    def add_image(self, node: LexborNode) -> None:
        attributes = node.attributes
        alt = squeeze(attributes.get("alt") or "")
        if formula := formulas.from_image(alt, node):
            self.add_formula(formula)
        elif not links.is_spacer(attributes):
            url, alt = self.targets.of_image(attributes), escape(alt)
            self.paragraph.add_markup(f"![{alt}]({url})" if url else alt)

    def add_break(self, node: LexborNode) -> None:
        if self.paragraph.ends_in_break():
            self.flush()
        else:
            self.paragraph.add_markup(BREAK)

    def add_checkbox(self, node: LexborNode) -> None:
        attributes = node.attributes
        opens_item = self.items and self.blocks is self.items[-1] and not self.blocks
        if opens_item and attributes.get("type") == "checkbox" and not self.pieces:
            self.pieces.append("[x] " if "checked" in attributes else "[ ] ")

    def add_mathml(self, node: LexborNode) -> None:
        self.add_formula(formulas.from_mathml(node))
        self.repeats.update(repeat.mem_id for repeat in formulas.pictures_of(node))

    def add_script(self, node: LexborNode) -> None:
        if formula := formulas.from_script(node):
            self.add_formula(formula)

    def add_formula(self, formula: formulas.Formula) -> None:
        is_block = formula[1] and self.heading is None
        if is_block:
            self.flush()
        self.paragraph.add_markup(formulas.write(formula))
        if is_block:
            self.flush()

    # Blocks

    def enter_block(self, node: LexborNode) -> Leave:
        if self.pieces:
            self.flush()
        return self.flush

    def enter_term(self, node: LexborNode) -> Leave:
        self.flush()
        if "sig-object" in (node.attrs.get("class") or ""):  # a signature, from Sphinx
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
        self.blocks += blocks.fence(code.code_of(node), code.language_of(node))

    def enter_heading(self, node: LexborNode) -> Leave:
        self.flush()
        self.heading, self.permalink, self.handlers = node, None, _HEADING_HANDLERS
        return partial(self.leave_heading, node)

    def leave_heading(self, node: LexborNode) -> None:
        level, anchor = int(str(node.tag)[1]), links.anchor_of(node, self.permalink)
        self.blocks += blocks.heading(level, self.paragraph.take(), anchor)
        self.heading, self.handlers = None, _HANDLERS

    def enter_spaced(self, node: LexborNode) -> Leave:
        self.space()
        return self.space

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

    def enter_quote(self, node: LexborNode) -> Leave:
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

    def enter_table(self, node: LexborNode) -> Leave:
        self.tables_seen += 1
        if self.depth >= MAX_NESTING or node.attrs.get("role") in ("presentation", "none"):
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

    def enter_cell(self, node: LexborNode) -> Leave | None:
        attributes = node.attributes
        if "class" in attributes and code.is_number_column(node):
            return None
        if not self.rows:
            return self.enter_block(node)
        self.flush()
        caption, self.blocks = self.blocks, []
        self.rows[-1].cells.append(tables.cell(self.blocks, node.tag == "th", attributes))
        return partial(self.leave_cell, caption)

    def leave_cell(self, caption: list[Block]) -> None:
        self.flush()
        self.blocks = caption

    def leave_table(self, rows: list[tables.Row], tables_seen: int, outer: Outer) -> None:
        caption = self.ascend(outer)
        self.blocks += caption + tables.table(rows, has_tables=self.tables_seen > tables_seen)


_enter_block = Writer.enter_block
_INLINE_HANDLERS: dict[str | None, Handler] = {
    **dict.fromkeys(INVISIBLE, Writer.skip),
    **dict.fromkeys(_STYLES, Writer.enter_style),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), Writer.enter_code),
    "a": Writer.enter_link,
    "button": Writer.enter_spaced,
    "img": Writer.add_image,
    "math": Writer.add_mathml,
    "script": Writer.add_script,
}
_HEADING_HANDLERS = dict.fromkeys(BLOCKS, Writer.enter_spaced) | _INLINE_HANDLERS
_HANDLERS: dict[str | None, Handler] = {
    **dict.fromkeys(BLOCKS, Writer.enter_block),
    **_INLINE_HANDLERS,
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), Writer.enter_heading),
    **dict.fromkeys(("pre", "listing", "xmp"), Writer.add_fence),
    **dict.fromkeys(("ul", "ol", "menu", "dir"), Writer.enter_list),
    **dict.fromkeys(("td", "th"), Writer.enter_cell),
    "blockquote": Writer.enter_quote,
    "br": Writer.add_break,
    "dt": Writer.enter_term,
    "hr": Writer.add_rule,
    "input": Writer.add_checkbox,
    "li": Writer.enter_item,
    "table": Writer.enter_table,
    "tr": Writer.enter_row,
}
