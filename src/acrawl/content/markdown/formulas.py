"""Mathematics as TeX between dollar signs, from the forms in which pages publish it."""

import re

from selectolax.lexbor import LexborNode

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


def write(formula: Formula) -> str:
    tex = squeeze(without_controls(formula[0]))
    if "`" in tex or "$" in tex.replace("\\$", ""):
        return styled(tex, CODE)
    dollars = "$$" if formula[1] else "$"
    return tex and dollars + _MARKDOWN_SYNTAX.sub(r"\g<0> ", tex).rstrip() + dollars


def _has_math_class(node: LexborNode | None) -> bool:
    classes = node.attributes.get("class") if node is not None else None
    return classes is not None and any(map(_MATH_CLASS.fullmatch, classes.split()))


def from_text(text: str, node: LexborNode) -> Formula | None:
    """TeX that is left in the page for MathJax or KaTeX to set."""
    text = text.strip()
    if not text.startswith(("\\", "$")) or not _has_math_class(node.parent):
        return None
    for start, end, is_display in _DELIMITERS:
        if text.startswith(start) and text.endswith(end) and (tex := text[len(start) : -len(end)]):
            return tex, is_display
    return (text, True) if text.startswith("\\begin") else None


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
    if wrapper is None or "mathml" not in (wrapper.attributes.get("class") or ""):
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
