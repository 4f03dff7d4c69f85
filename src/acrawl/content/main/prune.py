"""The main content of a page: what is left once everything else is cut from the tree."""

from itertools import accumulate, filterfalse

from selectolax.lexbor import LexborNode

from acrawl.base.parser import parse_html
from acrawl.content.html.document import Document
from acrawl.content.html.text import block_text
from acrawl.content.main.choice import choose
from acrawl.content.main.features import Survey, predictor
from acrawl.content.main.layout import LONGEST_NAMES, Layout, Part, is_out_of_sight
from acrawl.content.main.manual import manual_body
from acrawl.content.main.names import PLAIN, rank
from acrawl.content.main.works import works

#: A page with less text than this may have its content somewhere else.
_LITTLE = 400
_NEXT_TO_NOTHING = 60
_MOST_NOSCRIPTS = 100
_ROWS = frozenset({"tbody", "thead", "tfoot", "tr"})


def main_content(doc: Document, layout: Layout) -> list[LexborNode]:
    """The roots of the main content, in document order. The tree is pruned."""
    described = _described(doc, layout)
    root = _prune(layout, _kept(layout, doc)) if layout.blocks else layout.boxes[0].nodes[0]
    cut(layout.skipped)
    if layout.strict:
        cut_hidden(root)
    return [root, *described]


def _kept(layout: Layout, doc: Document) -> list[bool]:
    if keep := manual_body(layout, doc.meta):
        return keep
    survey = Survey(layout, doc)
    return choose(survey, predictor().chances(survey), doc.meta)


def read_layout(doc: Document) -> Layout:
    """What a reader sees or, where that is little, what the page's scripts would have shown."""
    body = doc.reading.body or doc.tree.create_node("body")
    if (main := _main(body)) and _size(layout := Layout(main)) >= _LITTLE:
        return layout
    layout = Layout(body)
    if _size(layout) >= _LITTLE:
        return layout
    noscripts = body.css("noscript")[:_MOST_NOSCRIPTS]
    spare = [node for node in noscripts if len(node.text(strip=True)) > _LITTLE]
    for node in spare:
        node.unwrap()
    if spare:
        return Layout(body)
    if not layout.blocks or any(node.css_matches("main, article, h1") for node in layout.skipped):
        everything = Layout(body, strict=False)
        if not layout.blocks or _size(everything) > _size(layout) + _LITTLE:
            return everything
    return layout


def _main(body: LexborNode) -> LexborNode | None:
    """The element that the page calls its main one, if the rest need not be read."""
    mains = body.css(":is(main, [role=main])")
    if len(mains) == 1 and (mains[0].css_matches("h1") or not body.css_matches("h1")):
        return mains[0]
    return None


def _size(layout: Layout) -> int:
    return sum([block.size for block in layout.blocks])


def _described(doc: Document, layout: Layout) -> list[LexborNode]:
    """Paragraphs from JSON-LD, for a page that says much more there than it shows."""
    if (size := _size(layout)) >= _LITTLE:
        return []
    keys = ("articleBody", "text", "description") if size < _NEXT_TO_NOTHING else ("articleBody",)
    texts = [text for work in works(doc) for key in keys if isinstance(text := work.get(key), str)]
    longest = max(texts, key=len, default="")
    if len(longest) <= max(2 * size, _NEXT_TO_NOTHING):
        return []
    body = parse_html(longest.replace("\n", "<br>")).body
    paragraphs = []
    for line in block_text([body] if body else []).splitlines():
        paragraphs.append(doc.tree.create_node("p"))
        paragraphs[-1].insert_child(line)
    return paragraphs


def _prune(layout: Layout, keep: list[bool]) -> LexborNode:
    """Cut what is not kept, and return the smallest box around the rest."""
    kept_before = [0, *accumulate(keep)]
    beside_kept = [a or b for a, b in zip([False, *keep], [*keep, False], strict=True)]
    root = layout.boxes[0]
    for box in layout.boxes:
        if kept := kept_before[box.end] - kept_before[box.start]:
            root = box if kept == kept_before[-1] else root
            for part in box.children:
                if kept_before[part.end] == kept_before[part.start]:
                    cut(_dropped(part, beside_kept[part.start]))
    for nodes, number in layout.textless:
        if root.start <= number <= root.end:
            if not beside_kept[number]:
                cut(nodes)
            elif number in layout.pictured:
                cut([*filterfalse(_is_plain, nodes)])
    node = root.nodes[0]
    while node.tag in _ROWS and node.parent is not None:
        node = node.parent
    return node


def _dropped(part: Part, after_content: bool) -> list[LexborNode]:
    """The nodes to cut with a part. A picture can stay though its caption goes."""
    if after_content and part.tag == "figcaption" and rank(part.names) == PLAIN:
        return part.nodes[0].css("figcaption")
    return part.nodes


def _is_plain(node: LexborNode) -> bool:
    if node.is_text_node:
        return True
    names = f"{node.tag} {node.attributes.get('class') or ''}"
    return node.tag != "header" and rank(names[:LONGEST_NAMES]) == PLAIN


def cut_hidden(root: LexborNode) -> None:
    """Cut what hides within an element."""
    suspects = (n for n in root.css('[hidden], [style*="none" i]') if n.mem_id != root.mem_id)
    # A formula is often hidden behind a picture of itself.
    cut([node for node in suspects if is_out_of_sight(node) and not _is_formula(node)])


def _is_formula(node: LexborNode) -> bool:
    return any(child.tag == "math" for child in node.iter())


def cut(nodes: list[LexborNode]) -> None:
    for node in nodes:
        node.decompose(recursive=False)
