"""What a code block holds: its exact code, without line numbers."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from acrawl.content.html.nodes import class_of, elements_after
from acrawl.content.html.text import BLOCKS, INVISIBLE

# How highlighters mark line numbers.
_GUTTER = re.compile(r"line.?n[our]|gutter|[-_]nums?\b|\blnt?\b|user-select:\s*none")
_NUMBERS = re.compile(r"[\d\s]*+(?:(?<=[\d ])[.:|]\s*)?")
_HIDDEN = INVISIBLE | {"button", "svg"}
# What may be more than highlighted text. A longer selector costs more to parse than it saves.
_NOT_ONLY_TEXT = ":not(pre,span,code,a),pre pre,[class*=line i],[class*=ln],[style*=select]"


def beside_numbers(table: LexborNode) -> list[LexborNode]:
    """The code in a table whose first column only numbers its lines; empty for any other table."""
    first = next((node for node in islice(table.traverse(), 12) if node.tag == "td"), None)
    beside = [*islice(elements_after(first), 2)] if first is not None else []
    if first is None or len(beside) != 1 or not _is_number_column(first, beside[0]):
        return []
    cells = [cell for row in table.css("tr") for cell in [*row.iter()][1:] if cell.tag == "td"]
    return [cell.css_first("pre") or cell for cell in cells]


def _is_number_column(cell: LexborNode, code: LexborNode) -> bool:
    if _starts_with_pre(cell) and _starts_with_pre(code):
        numbers = cell.text().split()
        counted = [str(number) for number in range(1, len(numbers) + 1)]
        return numbers == counted or any(map(_is_gutter, islice(cell.traverse(), 6)))
    return _is_gutter(cell) and (_starts_with_pre(code) or "code" in class_of(code))


def _starts_with_pre(cell: LexborNode) -> bool:
    return any(node.tag == "pre" for node in islice(cell.traverse(), 4))


def _is_gutter(node: LexborNode) -> bool:
    attributes = node.attributes
    names = f"{attributes.get('class')} {attributes.get('style')}".lower()
    return bool(_GUTTER.search(names) and _NUMBERS.fullmatch(node.text_lexbor()))


def code_of(pre: LexborNode) -> str:
    """The code, less the line end that closes its last line."""
    # Highlighted code is thousands of spans, which only lexbor can walk quickly.
    is_bare = [node.tag for node in islice(pre.traverse(), 1, 3)] in ([], ["code"])
    code = pre.text_lexbor() if is_bare or pre.css_first(_NOT_ONLY_TEXT) is None else _walk(pre)
    return code.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")


def _walk(pre: LexborNode) -> str:
    """The code where lines are elements, or where buttons and line numbers are mixed in."""
    pieces = ["\n"]
    stack: list[LexborNode | None] = [pre]
    while stack:
        node = stack.pop()
        if node is None:
            if not pieces[-1].endswith("\n"):
                pieces.append("\n")
        elif text := "\n" if node.tag == "br" else node.text_content:
            pieces.append(text)
        elif node is pre or _is_code(node):
            edge = [None] if node.tag in BLOCKS else []
            stack += [*edge, *reversed(list(node.iter(include_text=True))), *edge]
    return "".join(pieces[1:])


def _is_code(node: LexborNode) -> bool:
    tag = node.tag
    return node.is_element_node and tag not in _HIDDEN and (tag == "code" or not _is_gutter(node))
