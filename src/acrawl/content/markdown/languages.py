"""The language of a code block, in the many ways in which pages name it."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from acrawl.content.html.nodes import Attributes, element_before

_KNOWN = frozenset(
    """ada apache applescript asm awk bash bat batch c c# c++ clojure cmake cobol coffeescript
    console cpp cs csharp css csv dart diff django docker dockerfile elixir elm erlang fish fortran
    fsharp gherkin glsl go golang gradle graphql groovy haskell hcl html http ini java javascript
    jinja js json json5 jsonc jsx julia kotlin latex less lisp lua makefile markdown matlab mermaid
    nginx nim nix objc objectivec ocaml pascal perl php plantuml powershell prolog protobuf py pycon
    python python3 r racket rb rst ruby rust sass scala scheme scss sh shell solidity sql svelte
    swift tcl terraform tex toml ts tsx typescript vb vbnet verilog vhdl vim vue wasm xml yaml yml
    zig zsh""".split()  # noqa: SIM905
)
_NONE = frozenset({"none", "default", "plain", "plaintext", "undefined", "auto"})
_NAME = re.compile(r"[a-z0-9][\w+#.-]{0,29}")
#: These name a language whatever follows.
_STATED = re.compile(r"(?:^|[ -])(?:lang(?:uage)?[-:_]|brush:\s*|sourcecode\s+)([\w+#.-]+)")
_HIGHLIGHTED = re.compile(r"(?:^| )highlight-(?:source-|text-)?([\w+#.-]+)")
_ATTRIBUTE = re.compile(r"(?:.*-)?(?:lang|language|lexer|syntax)")
_LOCALE = re.compile(r"[a-z]{2}(?:-\w+)?")
_WRAPPERS = frozenset({"pre", "div", "figure", "td", "tr", "tbody", "table"})


def language_of(pre: LexborNode) -> str:
    """The language that the `<code>`, the `<pre>`, a wrapper or a label names, or ""."""
    nodes = [*_outwards(pre)]
    named = [(node, attributes) for node in nodes if (attributes := node.attributes)]
    for find in (_stated, _hinted):
        for node, attributes in named:
            if name := find(attributes, node.tag in ("code", "pre")):
                return name if _NAME.fullmatch(name) and name not in _NONE else ""
    return next(filter(None, map(_label_before, nodes[:3])), "")


def _outwards(pre: LexborNode) -> Iterator[LexborNode]:
    node = next((child for child in pre.iter() if child.tag == "code"), pre)
    levels = 4
    while levels:
        yield node
        # On a page's outer elements, "lang-en" is the language of its prose.
        if (parent := node.parent) is None or parent.tag not in _WRAPPERS:
            return
        levels -= parent.tag in ("pre", "div", "figure")
        node = parent


def _stated(attributes: Attributes, is_code: bool) -> str | None:
    for key, value in attributes.items():
        is_named = value and key != "class" and _ATTRIBUTE.fullmatch(key)
        if is_named and _is_of_code(name := str(value).lower(), is_code and key != "lang"):
            return name
    classes = (attributes.get("class") or "").lower()
    if "doctest" in classes:
        return "pycon"
    found = _STATED.search(classes) or _HIGHLIGHTED.search(classes)
    return found[1] if found and _is_of_code(found[1], is_code) else None


def _is_of_code(name: str, is_sure: bool) -> bool:
    return is_sure or name in _KNOWN or not _LOCALE.fullmatch(name)


def _hinted(attributes: Attributes, is_code: bool) -> str | None:
    """A well-known name as a class, as the end of one (`src-python`), or as a `data-` value."""
    names = (attributes.get("class") or "").lower().split()
    names += [value.lower() for key, value in attributes.items() if value and key[:5] == "data-"]
    for name in names:
        last = re.split("[-_:/.]", name)[-1]
        if last in _KNOWN and (len(last) > 2 or (is_code and (last == name or len(last) > 1))):
            return last
    return None


def _label_before(node: LexborNode) -> str:
    """A bar above the code that holds only the language's name, and perhaps a button."""
    bar = element_before(node)
    if bar is None or bar.tag not in ("div", "span", "figcaption", "header"):
        return ""
    name, *rest = bar.text(separator=" ").lower().split(maxsplit=1) or [""]
    return name if name in _KNOWN and "".join(rest).strip() in ("", "copy", "copy code") else ""
