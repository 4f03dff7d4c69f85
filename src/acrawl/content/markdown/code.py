"""What a `<pre>` holds: its exact code, and its language."""

import re

from selectolax.lexbor import LexborNode

from acrawl.content.text import BLOCKS, INVISIBLE

#: The classes that highlighters give to line numbers.
GUTTERS = frozenset(
    """linenos lineno linenumber line-numbers-rows gutter rouge-gutter hljs-ln-numbers ln lnt
    react-syntax-highlighter-line-number""".split()  # noqa: SIM905
)

_HIDDEN = INVISIBLE | {"button", "svg"}
_NOT_ONLY_TEXT = re.compile(
    rf"<(?:{'|'.join(sorted((BLOCKS | _HIDDEN) - {'pre'}))})[ >]"
    rf"|<span[^<>]*?[\" ](?:{'|'.join(sorted(GUTTERS))})[\" ]"
)
_NAMED_IN_CLASS = re.compile(
    r"(?:^|\s)(?:lang(?:uage)?-|highlight-(?:source-|text-)?|brush:\s*|sourceCode\s+)([\w+#.-]+)"
)
_NAME = re.compile(r"[A-Za-z0-9][\w+#.-]{0,29}")
_NO_LANGUAGE = frozenset({"none", "default", "plain", "plaintext", "undefined", "auto"})


def is_gutter(attributes: dict[str, str | None]) -> bool:
    classes = attributes.get("class")
    return classes is not None and not GUTTERS.isdisjoint(classes.split())


def code_of(pre: LexborNode) -> str:
    """The code, less the line end that closes its last line."""
    # Highlighted code is thousands of spans: searching its HTML is far cheaper than walking them.
    code = _walk(pre) if _NOT_ONLY_TEXT.search(pre.html or "") else pre.text()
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
        elif node.tag not in _HIDDEN and (node is pre or not is_gutter(node.attributes)):
            edge = [None] if node.tag in BLOCKS else []
            stack += [*edge, *reversed(list(node.iter(include_text=True))), *edge]
    return "".join(pieces[1:])


def language_of(pre: LexborNode) -> str:
    """The language that the `<code>`, the `<pre>` or a wrapper names, or an empty string."""
    nodes = [child for child in pre.iter() if child.tag == "code"][:1]
    node: LexborNode | None = pre
    while node is not None and len(nodes) < 4:
        nodes.append(node)
        node = node.parent
    name = next(filter(None, map(_named_language, nodes)), "").lower()
    return name if _NAME.fullmatch(name) and name not in _NO_LANGUAGE else ""


def _named_language(node: LexborNode) -> str | None:
    # On a page's outer elements, "lang-en" is the language of its prose.
    if node.tag not in ("code", "pre", "div", "figure"):
        return None
    attributes = node.attributes
    if match := _NAMED_IN_CLASS.search(attributes.get("class") or ""):
        return None if match[1] == "rouge" else match[1]
    return attributes.get("data-language") or attributes.get("data-lang")
