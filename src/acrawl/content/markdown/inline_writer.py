"""What text and inline elements add to the paragraph that is being written."""

from collections.abc import Callable

from selectolax.lexbor import LexborNode

from acrawl.content.html import images
from acrawl.content.html.document import Document
from acrawl.content.html.text import INVISIBLE, squeeze
from acrawl.content.markdown import formulas, inline, links, media
from acrawl.content.markdown.blocks import Block
from acrawl.content.markdown.escape import escape, find_special, without_controls
from acrawl.content.markdown.inline import BREAK, CODE, LINK, Style, render, styled
from acrawl.content.markdown.paragraph import Paragraph

#: What the walk calls as it leaves an element.
Leave = Callable[[], object]

_STYLES: dict[str, Style] = {
    **dict.fromkeys(("b", "strong"), inline.BOLD),
    **dict.fromkeys(("i", "em", "cite", "dfn", "var"), inline.ITALIC),
    **dict.fromkeys(("s", "del", "strike"), inline.STRUCK),
    "sup": inline.SUPERSCRIPT,
    "sub": inline.SUBSCRIPT,
    "q": inline.QUOTED,
}


def nothing() -> None:
    pass


def only_text(node: LexborNode) -> str | None:
    """The text of an element that holds nothing else. Most do, and need not be walked."""
    first = node.first_child
    return first.text_content if first is not None and first.next is None else None


class InlineWriter:
    def __init__(self, doc: Document) -> None:
        #: The finished blocks of the page, or of the item, quote or cell that the walk is in.
        self.blocks: list[Block] = []
        self.paragraph = Paragraph()
        self.pieces = self.paragraph.pieces
        self.in_link = False
        self.heading: LexborNode | None = None
        self.permalink: str | None = None
        self.targets = links.Targets(doc)
        self.prose = formulas.Prose(doc.source)
        #: The elements to pass over: controls, and those that repeat what is already written.
        self.skipped = doc.reading.controls.copy()

    def add_text(self, text: str, node: LexborNode) -> LexborNode:
        """Returns the last node that was written, since a formula may go on in the next ones."""
        if self.paragraph.in_code:
            self.pieces.append(without_controls(text))
        elif "\\" not in text and "$" not in text:
            self.pieces.append(escape(text))
        elif formula := formulas.from_text(text, node):
            self.add_formula(formula)
        else:
            text, node = self.prose.with_later_lines(text, node)
            for part in filter(None, self.prose.split(text)):
                if isinstance(part, str):
                    self.pieces.append(escape(part))
                else:
                    self.add_formula(part)
        return node

    def flush(self) -> None:
        """End the paragraph."""
        if self.pieces and (paragraph := render(self.paragraph.take())):
            self.blocks.append(paragraph)

    def space(self) -> None:
        self.pieces.append(" ")

    def skip(self, node: LexborNode) -> None:
        pass

    def enter_style(self, node: LexborNode) -> Leave | None:
        style = _STYLES[node.tag or ""]
        if self.paragraph.styles or (text := only_text(node)) is None or find_special(text):
            return self.open_style(style)
        self.pieces.append(styled(text, style))
        return None

    def open_style(self, style: Style) -> Leave:
        if self.paragraph.in_code or style in self.paragraph.styles:
            return nothing
        self.paragraph.open(style)
        return self.paragraph.close

    def enter_code(self, node: LexborNode) -> Leave | None:
        if self.paragraph.in_code or (text := only_text(node)) is None:
            return self.open_code()
        self.pieces.append(styled(without_controls(text), CODE))
        return None

    def open_code(self) -> Leave:
        if self.paragraph.in_code:
            return nothing
        self.paragraph.open_code()
        return self.paragraph.close_code

    def enter_link(self, node: LexborNode) -> Leave | None:
        href, text = node.attrs.get("href"), only_text(node)
        if not href or self.in_link:
            return nothing
        if "#" in href and links.is_permalink(node, text, self.heading is not None):
            self.permalink = href[1:] if href[0] == "#" else None
            return None
        if (self.heading is not None and href[0] == "#") or not (url := self.targets.get(href)):
            return nothing
        style = (LINK, f"]({url})")
        if text is not None and (text.isalnum() or not find_special(text)):
            if self.paragraph.in_code:
                self.paragraph.add_markup(styled(styled(text, CODE), style))
            else:
                self.pieces.append(styled(text, style))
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
        elif alt and not alt.isascii() and "emoji" in (attributes.get("class") or ""):
            self.paragraph.add_markup(escape(alt))
        elif not images.is_spacer(attributes):
            source = images.source_of(node, attributes)
            url, alt = source and self.targets.get(source), escape(alt)
            self.paragraph.add_markup(f"![{alt}]({url})" if url else alt)

    def add_fallback_image(self, noscript: LexborNode) -> None:
        if image := images.only_in(noscript):
            self.add_image(image)

    def add_player(self, node: LexborNode) -> None:
        player = None if self.in_link else media.player_of(node)
        if player and (url := self.targets.get(player[1])):
            link = styled(escape(player[0]), (LINK, f"]({url})"))
            self.paragraph.add_markup(f" {link} ")

    def add_break(self, node: LexborNode) -> None:
        if self.paragraph.ends_in_break():
            self.flush()
        else:
            self.paragraph.add_markup(BREAK)

    def add_mathml(self, node: LexborNode) -> None:
        self.add_formula(formulas.from_mathml(node))
        self.skipped.update(repeat.mem_id for repeat in formulas.pictures_of(node))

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

    def enter_spaced(self, node: LexborNode) -> Leave:
        self.space()
        return self.space


INLINE_HANDLERS: dict[str, Callable[[InlineWriter, LexborNode], Leave | None]] = {
    **dict.fromkeys(INVISIBLE, InlineWriter.skip),
    **dict.fromkeys(_STYLES, InlineWriter.enter_style),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), InlineWriter.enter_code),
    **dict.fromkeys(("audio", "video", "iframe"), InlineWriter.add_player),
    "a": InlineWriter.enter_link,
    "button": InlineWriter.enter_spaced,
    "img": InlineWriter.add_image,
    "math": InlineWriter.add_mathml,
    "noscript": InlineWriter.add_fallback_image,
    "script": InlineWriter.add_script,
}
