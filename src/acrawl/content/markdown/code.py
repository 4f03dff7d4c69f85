"""What a `<pre>` holds: its exact code, and its language."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from acrawl.content.html.text import BLOCKS, INVISIBLE

# The classes that highlighters give to line numbers.
_GUTTERS = frozenset(
    """linenos lineno linenumber line-numbers-rows gutter rouge-gutter hljs-ln-numbers ln lnt
    react-syntax-highlighter-line-number""".split()  # noqa: SIM905
)

_HIDDEN = INVISIBLE | {"button", "svg"}
# What may be more than highlighted text. A longer selector costs more to parse than it saves.
_NOT_ONLY_TEXT = ":not(pre, span, code, a), pre pre, [class*=line], [class*=ln]"
_NAMED_IN_CLASS = re.compile(
    r" (?:lang(?:uage)?-|highlight-(?:source-|text-)?|brush:\s*|sourceCode\s+)([\w+#.-]+)"
)
_NAME = re.compile(r"[A-Za-z0-9][\w+#.-]{0,29}")
_NO_LANGUAGE = frozenset({"none", "default", "plain", "plaintext", "undefined", "auto"})


def is_number_column(cell: LexborNode) -> bool:
    """Whether a table cell holds the line numbers of the code beside it."""
    return _is_gutter(cell) and any(node.tag == "pre" for node in islice(cell.traverse(), 4))


def _is_gutter(node: LexborNode) -> bool:
    return not _GUTTERS.isdisjoint((node.attrs.get("class") or "").split())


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
    return node.is_element_node and node.tag not in _HIDDEN and not _is_gutter(node)


def language_of(pre: LexborNode) -> str:
    """The language that the `<code>`, the `<pre>` or a wrapper names, or an empty string."""
    node = next((child for child in pre.iter() if child.tag == "code"), pre)
    for _ in range(4):
        if attributes := node.attributes:
            name = attributes.get("data-language") or attributes.get("data-lang")
            if name := name or _named_in(attributes.get("class") or ""):
                name = name.lower()
                return name if _NAME.fullmatch(name) and name not in _NO_LANGUAGE else ""
        # On a page's outer elements, "lang-en" is the language of its prose.
        if (parent := node.parent) is None or parent.tag not in ("pre", "div", "figure"):
            break
        node = parent
    return ""


def _named_in(classes: str) -> str | None:
    match = _NAMED_IN_CLASS.search(" " + classes)
    return match[1] if match else None
