"""Mathematics as TeX between dollar signs, from the forms in which pages publish it."""

import re
from collections.abc import Iterator
from functools import cached_property

from selectolax.lexbor import LexborNode

from acrawl.content.html.nodes import class_of
from acrawl.content.html.text import INVISIBLE, squeeze
from acrawl.content.markdown.escape import without_controls
from acrawl.content.markdown.inline import CODE, styled

#: A formula's TeX, and whether it is set on a line of its own.
Formula = tuple[str, bool]

_MATH_CLASS = re.compile(
    r"math(?:-(?:inline|display|container|tex))?|arithmatex|(?:la)?tex|katex.*|mwe-math-.*"
)
_DELIMITERS = (("\\(", "\\)", False), ("\\[", "\\]", True), ("$$", "$$", True), ("$", "$", False))
# TeX ignores a space here, and with it no Markdown parser finds a tag or a link.
_MARKDOWN_SYNTAX = re.compile(r"<(?! )|\](?=\()")
_LAYOUTS = {
    "msup": "{}^{{{}}}",
    "msub": "{}_{{{}}}",
    "msubsup": "{}_{{{}}}^{{{}}}",
    "munder": "{}_{{{}}}",
    "mover": "{}^{{{}}}",
    "munderover": "{}_{{{}}}^{{{}}}",
    "mfrac": "\\frac{{{}}}{{{}}}",
    "mroot": "\\sqrt[{1}]{{{0}}}",
}
_ROWS = {
    "msqrt": ("\\sqrt{", "", "}"),
    "mtable": ("\\begin{matrix}", " \\\\ ", "\\end{matrix}"),
    "mtr": ("", " & ", ""),
    "mtext": ("\\text{", "", "}"),
    "mfenced": ("(", ",", ")"),
}
_MAX_DEPTH = 50

_IN_PROSE = re.compile(
    r"""\$\$ (?P<block>[^$]+) \$\$
      | \\\[ (?P<display>(?:(?!(?<!\\)\\\[).)+?) \\\]
      | (?P<environment>\\begin\{(?P<name>(?:equation|align|eqnarray|gather|multline)\*?)\}
            (?:(?!\\begin\{(?P=name)).)+? \\end\{(?P=name)\})
      | \\\( (?P<inline>(?:(?!\\\().)+?) \\\)
      | \$ (?<![A-Za-z0-9$\\]\$) (?P<dollar>[^\s$][^$]*+) (?<![\s\\]) \$ (?![\d$])""",
    re.VERBOSE | re.DOTALL,
)
_OPENING = re.compile(r"\$\$|\\\[|\\begin\{")
_SURELY_TEX = re.compile(
    r"[_^]\{|\\[a-zA-Z]+\{|\\(?:sum|int|cdot|times|infty|alpha|pi|leq?|geq?)(?![a-z])"
)
_TYPESETTER = re.compile(rb"<(?:script|link)\b[^<>]*(?i:mathjax|katex)|MathJax\s*[=.]")
#: How many lines and line breaks a formula in prose may have.
_MAX_LINES = 100


def write(formula: Formula) -> str:
    tex = squeeze(without_controls(formula[0]))
    if "`" in tex or "$" in tex.replace("\\$", ""):
        return styled(tex, CODE)
    dollars = "$$" if formula[1] else "$"
    return tex and dollars + _MARKDOWN_SYNTAX.sub(r"\g<0> ", tex).rstrip() + dollars


def _has_math_class(node: LexborNode | None) -> bool:
    return any(map(_MATH_CLASS.fullmatch, class_of(node).split()))


def from_text(text: str, node: LexborNode) -> Formula | None:
    """TeX that is all of an element whose class says so."""
    text = text.strip()
    if not text.startswith(("\\", "$")) or not _has_math_class(node.parent):
        return None
    for start, end, is_display in _DELIMITERS:
        if text.startswith(start) and text.endswith(end) and (tex := text[len(start) : -len(end)]):
            return tex, is_display
    return (text, True) if text.startswith("\\begin") else None


class Prose:
    """Finds the TeX that a page leaves among its words for MathJax or KaTeX to set."""

    def __init__(self, source: str | bytes) -> None:
        self._source = source

    @cached_property
    def _is_typeset(self) -> bool:
        source = self._source
        html = source.encode("utf-8", "replace") if isinstance(source, str) else source
        return _TYPESETTER.search(html) is not None

    def split(self, text: str) -> Iterator[str | Formula]:
        start = 0
        for found in filter(self._is_formula, _IN_PROSE.finditer(text)):
            yield text[start : found.start()]
            yield found[found.lastgroup or 0], found.lastgroup not in ("inline", "dollar")
            start = found.end()
        yield text[start:]

    def _is_formula(self, found: re.Match[str]) -> bool:
        tex = found[found.lastgroup or 0]
        return not tex.isspace() and (_SURELY_TEX.search(tex) is not None or self._is_typeset)

    def with_later_lines(self, text: str, node: LexborNode) -> tuple[str, LexborNode]:
        """The text to the end of a formula that `br` cuts into lines, and the last node of that."""
        rest = max((found.end() for found in _IN_PROSE.finditer(text)), default=0)
        if opening := _OPENING.search(text, rest):
            lines, last = text, node.next
            for _ in range(_MAX_LINES):
                if last is None or last.tag not in ("br", "-text"):
                    break
                lines += last.text_content or "\n"
                if (found := _IN_PROSE.match(lines, opening.start())) and self._is_formula(found):
                    return lines, last
                last = last.next
        return text, node


def from_script(script: LexborNode) -> Formula | None:
    kind = script.attrs.get("type") or ""
    return (script.text(), "display" in kind) if kind.startswith("math/tex") else None


def from_mathml(math: LexborNode) -> Formula:
    source = math.css_first('annotation[encoding*="tex" i]')
    tex = source.text() if source is not None else math.attrs.get("alttext") or _translate(math)
    return tex, math.attrs.get("display") == "block"


def from_image(alt: str, image: LexborNode) -> Formula | None:
    """A picture of a formula, whose alternative text is its source."""
    return (alt, False) if alt and _has_math_class(image) else None


def pictures_of(math: LexborNode) -> list[LexborNode]:
    """The second rendering that KaTeX and MediaWiki put after the MathML."""
    wrapper = math.parent
    if wrapper is None or "mathml" not in class_of(wrapper):
        return []
    after = wrapper.next
    if after is not None and after.is_text_node:
        after = after.next
    return [after] if after is not None and _has_math_class(after) else []


def _translate(math: LexborNode) -> str:
    """Presentation MathML as TeX."""
    stack = [(math, math.iter(include_text=True), list[str]())]
    while True:
        node, children, parts = stack[-1]
        if (child := next(children, None)) is None:
            stack.pop()
            tex = _combine(node.tag or "", parts)
            if not stack:
                return tex
            stack[-1][2].append(tex)
        elif child.is_text_node or len(stack) > _MAX_DEPTH:
            if text := child.text().strip():
                parts.append(re.sub(r"[{}%#&_]", r"\\\g<0>", text))
        elif child.is_element_node and child.tag not in INVISIBLE:
            stack.append((child, child.iter(include_text=True), []))


def _combine(tag: str, parts: list[str]) -> str:
    layout = _LAYOUTS.get(tag)
    if layout and len(parts) == (3 if tag in ("msubsup", "munderover") else 2):
        return layout.format(*parts)
    start, between, end = _ROWS.get(tag, ("", "", ""))
    return start + between.join(parts) + end
