"""A page as blocks of text, and the boxes that hold them.

A block is kept or dropped whole: a paragraph, a heading, a run of loose text, and also a plain
list or a table of data, so that neither can lose an item. A box is an element with two or more
parts in it; an element around a single part only adds its names to that part. Blocks are in
document order, so those of a box are a range, and a sum over a box is a subtraction.
"""

from collections.abc import Sequence
from itertools import accumulate, islice

import msgspec
from selectolax.lexbor import LexborNode

from acrawl.content.html.nodes import Attributes, is_hidden
from acrawl.content.html.text import BLOCKS, INVISIBLE

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
TEXT_TAGS = HEADINGS.union(
    ("p", "pre", "blockquote", "footer", "figcaption"),
    ("table", "td", "th", "ul", "ol", "li", "dt", "dd"),
)
_INLINE = frozenset(
    """a abbr acronym b bdi bdo big br cite code data del dfn em font i img ins kbd label mark math
    mjx-container nobr picture q ruby s samp small span strike strong sub sup time tt u var
    wbr""".split()  # noqa: SIM905
)
_UNREAD = INVISIBLE | {"svg", "-comment", "input", "link", "meta", "hr"}
_NEVER_CONTENT = frozenset({"nav", "footer", "dialog", "select", "textarea"})
_NEVER_CONTENT_ROLES = frozenset({"navigation", "contentinfo", "dialog", "alertdialog", "menu"})
#: An element is one block unless it holds one of its breaks.
_BREAKS = BLOCKS - {"br"} | {"button", "select", "noscript"}
_BREAKS_OF: dict[str, frozenset[str]] = {
    **dict.fromkeys(("p", "pre", *HEADINGS), frozenset({"article", "section", "main"})),
    **dict.fromkeys(("ul", "ol"), _BREAKS - {"ul", "ol", "li", "p", "pre", "blockquote"}),
}
_TELLING = frozenset({"id", "role", "itemprop", "aria-hidden", "hidden", "style"})
_ANCHORED = HEADINGS | {"section", "dt", "p", "a", "table", "li", "tr"}
_CODE = frozenset({"script", "style"})
_NOTABLE = _BREAKS | _CODE | {"a", "img"}
_MOST_LINKS = 100
_LONGEST_CELL = 500
#: Names are cached, so their length is bounded.
LONGEST_NAMES = 400
_SPACE = b" \t\r\n"


class Part(msgspec.Struct, eq=False, gc=False):
    """A block, or a box around `blocks[start:end]`.

    `names` is what the markup calls it, tags included. A block's `text` is UTF-8 less white space,
    so that its `size`, and how much of that is `linked`, are fair to most scripts.
    """

    nodes: list[LexborNode]
    tag: str
    names: str
    start: int
    end: int
    children: "Sequence[Part]"
    text: bytes = b""
    size: int = 0
    linked: int = 0

    @property
    def is_link(self) -> bool:
        """Whether this is a block that is mostly links."""
        return self.linked * 2 > self.size

    def holds(self, inner: "Part | None") -> bool:
        return inner is not None and self.start <= inner.start and inner.end <= self.end


class Layout:
    """The parts under a root. In `boxes`, a box comes before those within it.

    `landmarks` are the `main` and `article` elements. `skipped` are the elements that cannot be
    content, which a layout that is not `strict` reads too. `textless` are those with nothing to
    read, such as pictures, each with the number of the next block. `pictured` are the numbers of
    the blocks that hold or follow an image.
    """

    def __init__(self, root: LexborNode, *, strict: bool = True) -> None:
        self.blocks: list[Part] = []
        self.boxes: list[Part] = []
        self.landmarks: dict[str, list[Part]] = {"main": [], "article": []}
        self.skipped: list[LexborNode] = []
        self.textless: list[tuple[list[LexborNode], int]] = []
        self.pictured: set[int] = set()
        self.strict = strict
        self._around_breaks: set[int] = set()
        parts = self._walk(root)
        self.boxes.append(Part([root], root.tag or "", "", 0, len(self.blocks), parts))
        self.boxes.reverse()
        self._add_landmark(self.boxes[0], _all_names(self.boxes[0].tag, root.attributes))

    def _walk(self, root: LexborNode) -> list[Part]:
        """Read the tree, and return the root's own parts. This loop is most of a page's cost."""
        stack = []
        parts: list[Part] = []
        run: list[LexborNode] = []
        run_links: list[LexborNode] = []
        children, in_link = root.iter(True, True), False
        while True:
            for node in children:
                tag = node.tag or ""
                if tag == "-text":
                    run.append(node)
                    continue
                if tag in _UNREAD:
                    continue
                if (first := node.first_child) is None and tag not in _INLINE and not run:
                    self.textless.append(([node], len(self.blocks)))
                    continue
                links = self._links_if_flat(node, tag, first)
                if links is not None and tag in _INLINE:
                    run.append(node)
                    run_links += links
                    continue
                if run:
                    self._add_block(parts, run, "", run if in_link else run_links)
                    run, run_links = [], []
                if links is not None:
                    nodes = [node]
                    self._add_block(parts, nodes, tag, nodes if in_link else links)
                elif names := self._names(node, tag):
                    stack.append((node, tag, names, children, parts, in_link))
                    children, parts = node.iter(True, True), []
                    in_link = in_link or (tag == "a" and "href" in node.attributes)
                    break
            else:
                if run:
                    self._add_block(parts, run, "", run if in_link else run_links)
                    run, run_links = [], []
                if not stack:
                    return parts
                inner = parts
                node, tag, names, children, parts, in_link = stack.pop()
                self._add_box(parts, node, tag, names, inner)

    def _names(self, node: LexborNode, tag: str) -> str:
        """An element's tag, classes and the like; nothing if it is skipped."""
        attributes = node.attributes
        if tag not in _NEVER_CONTENT:
            if not attributes:
                return tag
            if _TELLING.isdisjoint(attributes):
                return f"{tag} {attributes.get('class') or ''}"
        if self.strict and _cannot_be_content(node, tag, attributes):
            self.skipped.append(node)
            return ""
        return _all_names(tag, attributes)

    def _links_if_flat(
        self, root: LexborNode, tag: str, node: LexborNode | None
    ) -> list[LexborNode] | None:
        """The links in an element that is a single block; None if it has to be taken apart.

        `node` is its first child.
        """
        while node is not None and node.is_text_node:
            node = node.next
        if node is None:
            if tag == "img":
                self.pictured.add(len(self.blocks))
            return [root] if tag == "a" else []
        breaks = _BREAKS_OF.get(tag, _BREAKS)
        if tag == "table" and _holds_data(root):
            breaks = frozenset()
        if node.tag in breaks or root.mem_id in self._around_breaks:
            return None
        links, has_code = [root] if tag == "a" else [], False
        for node in islice(root.traverse(), 1, None):
            if (inner := node.tag) not in _NOTABLE:
                continue
            if inner == "a":
                links.append(node)
            elif inner in breaks:
                self._mark_path(node, root)
                return None
            elif inner == "img":
                self.pictured.add(len(self.blocks))
            elif inner in _CODE:
                has_code = True
        if has_code:
            _remove_code(root)
        return links

    def _mark_path(self, node: LexborNode, root: LexborNode) -> None:
        """Remember what lies between, or nested elements would each search again."""
        parent = node.parent
        while parent is not None and parent.mem_id != root.mem_id:
            self._around_breaks.add(parent.mem_id)
            parent = parent.parent

    def _add_block(
        self, parts: list[Part], nodes: list[LexborNode], tag: str, links: list[LexborNode]
    ) -> None:
        number = len(self.blocks)
        text = _text(nodes)
        if not text:
            self.textless.append((nodes, number))
        elif names := self._names(nodes[0], tag) if tag else "text":
            size = len(text)
            linked = 0 if not links else size if links is nodes else min(size, _linked(links))
            names = names[:LONGEST_NAMES]
            block = Part(nodes, tag, names, number, number + 1, (), text, size, linked)
            self.blocks.append(block)
            parts.append(block)
            if names[0] in "ma":
                self._add_landmark(block, names)

    def _add_box(
        self, parts: list[Part], node: LexborNode, tag: str, names: str, inner: list[Part]
    ) -> None:
        if not inner:
            self.textless.append(([node], len(self.blocks)))
            return
        if len(inner) == 1:
            part = inner[0]
            part.nodes = [node]
            part.names = f"{names} {part.names}"[:LONGEST_NAMES]
        else:
            part = Part([node], tag, names[:LONGEST_NAMES], inner[0].start, inner[-1].end, inner)
            self.boxes.append(part)
        parts.append(part)
        if names[0] in "ma":
            self._add_landmark(part, names)

    def _add_landmark(self, part: Part, names: str) -> None:
        if (tag := names.partition(" ")[0]) in self.landmarks:
            self.landmarks[tag].append(part)


def covered(parts: Sequence[Part], count: int) -> list[bool]:
    """For each of a layout's `count` blocks, whether it is in one of these parts."""
    if not parts:
        return [False] * count
    opened = [0] * (count + 1)
    for part in parts:
        opened[part.start] += 1
        opened[part.end] -= 1
    return [*map(bool, accumulate(opened[:count]))]


def _remove_code(root: LexborNode) -> None:
    """Remove style sheets and scripts, other than a formula's source. JSON-LD goes to the head."""
    for node in root.css('style, script:not([type^="math/"])'):
        if "ld+json" in node.attrs.sget("type").lower() and (head := node.parser.head):
            head.insert_child(node)
        node.decompose()


def _text(nodes: list[LexborNode]) -> bytes:
    if len(nodes) == 1:
        return nodes[0].text_lexbor().encode().translate(None, _SPACE)
    return "".join([node.text_lexbor() for node in nodes]).encode().translate(None, _SPACE)


def _linked(links: list[LexborNode]) -> int:
    """The size of the text of links. They can nest, so of very many only a sample is read."""
    sample = links[:_MOST_LINKS]
    return len(_text(sample)) * len(links) // len(sample)


def _all_names(tag: str, attributes: Attributes) -> str:
    get = attributes.get
    classes, role = get("class") or "", get("role") or ""
    # The id of a section or a heading tells what it is about, not what it is for.
    name = "" if tag in _ANCHORED or classes.startswith("sect") else get("id") or ""
    muted = "ariahidden" if get("aria-hidden") == "true" else ""
    # A footer that is read at all names the source of a quotation.
    tag = "main" if role == "main" else "cite" if tag == "footer" else tag
    return f"{tag} {classes} {name} {role} {get('itemprop') or ''} {muted}"


def _cannot_be_content(node: LexborNode, tag: str, attributes: Attributes) -> bool:
    if tag in _NEVER_CONTENT:
        return not _is_attribution(node)
    if ("hidden" in attributes or "style" in attributes) and is_out_of_sight(node):
        return True
    return attributes.get("role") in _NEVER_CONTENT_ROLES


def is_out_of_sight(node: LexborNode) -> bool:
    """Whether the markup hides an element. A closed tab is a click away, so it is not hidden."""
    return is_hidden(node) and node.attributes.get("role") != "tabpanel"


def _is_attribution(node: LexborNode) -> bool:
    """Whether this is the footer of a quotation or a figure, and not of a page."""
    return node.parent is not None and node.parent.tag in ("blockquote", "figure")


def _holds_data(table: LexborNode) -> bool:
    """Whether a table is rows of data, and not the frame of a page."""
    if any(child.tag in ("thead", "caption") for child in table.iter()):
        return True
    cells, rows, headed = [], 0, False
    for node in table.traverse():
        tag = node.tag
        if tag == "h1" or (tag == "table" and node.mem_id != table.mem_id):
            return False
        rows += tag == "tr"
        headed |= tag == "th"
        if tag == "td":
            cells.append(node)
    sizes = [len(cell.text()) for cell in cells]
    return headed or (rows > 1 and max(sizes, default=0) < max(_LONGEST_CELL, sum(sizes) / 2))
