"""A stylesheet, cut down to the rules that decide colours, fonts and columns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from acrawl.base import urls
from acrawl.base.errors import needs_extra
from acrawl.content.design.css_selectors import Selector, parse_selectors
from acrawl.content.design.css_values import MAX_VALUE, Token, on_screen

with needs_extra("report"):
    import tinycss2

#: Characters read of one stylesheet, and selectors kept of it.
MAX_CSS = 2_000_000
MAX_RULES = 30_000

#: Each property that matters to the name it is kept under, which its shorthands share.
_PROPERTIES = {
    **{name: name for name in ("color", "fill", "display", "float", "width", "max-width")},
    **{name: name for name in ("flex-direction", "flex-wrap", "flex-flow", "flex", "flex-basis")},
    **{name: name for name in ("grid-template-columns", "grid-column", "column-count")},
    **dict.fromkeys(("background", "background-color"), "background"),
    **dict.fromkeys(("font", "font-family"), "font"),
    **{
        f"border{side}{part}": "border"
        for side in ("", "-top", "-right", "-bottom", "-left")
        for part in ("", "-color")
    },
    "grid-column-end": "grid-column",
}
_UNLAYERED, IMPORTANT = 10**9, 10**10

Style = dict[str, str]


class Rule(NamedTuple):
    selector: Selector
    style: Style
    priority: int
    position: int

    @property
    def size(self) -> int:
        """1 for a common rule, and more for a long one."""
        marks = sum(len(mark) for marks in self.selector[:-1] for mark in marks)
        return 1 + (marks + sum(20 + len(k) + len(v) for k, v in self.style.items())) // 400


class Sheet:
    """Rules, indexed so that a page finds its few among a framework's thousands."""

    def __init__(self, rules: Iterable[Rule], imports: Sequence[str] = (), url: str = "") -> None:
        self.url = url
        self.imports = imports
        self.size = 0
        self._index: dict[str, list[Rule]] = defaultdict(list)
        for rule in rules:
            self._index[rarest(rule.selector.own + rule.selector.above)].append(rule)
            self.size += rule.size

    def used_by(self, marks: Set[str]) -> list[Rule]:
        """The rules that ask for nothing but these marks, in the sheet's order."""
        rules = [
            rule
            for mark in self._index.keys() & {"*", *marks}
            for rule in self._index[mark]
            if all(map(marks.__contains__, rule.selector.own + rule.selector.above))
        ]
        return sorted(rules, key=lambda rule: rule.position)


def rarest(marks: Sequence[str]) -> str:
    """The mark that the fewest elements are likely to have."""
    return next((mark for mark in reversed(marks) if mark[0] in ".#["), marks[0] if marks else "*")


def parse_sheet(text: str, url: str) -> Sheet:
    """Read CSS as a desktop browser would. `url` is what its imports are relative to."""
    text = _scalar(text[:MAX_CSS].removeprefix("\ufeff"))
    room = min(MAX_RULES, len(text))  # nesting can make many rules of few characters
    nodes = tinycss2.parse_stylesheet(text, skip_comments=True, skip_whitespace=True)
    rules: list[Rule] = []
    imports: list[str] = []
    for node in nodes:
        with suppress(RecursionError):  # absurd nesting costs that rule alone
            if node.type == "at-rule" and node.lower_at_keyword == "import":
                imports += _imported(node.prelude, url)
            for selector, style, priority in _rules(node, (), _UNLAYERED):
                rules.append(Rule(selector, style, priority, len(rules)))
                if (room := room - rules[-1].size) <= 0:
                    return Sheet(rules, imports, url)
    return Sheet(rules, imports, url)


@lru_cache(maxsize=2048)
def parse_attribute(text: str) -> Style:
    """The declarations of a `style` attribute."""
    with suppress(RecursionError):
        normal, important = _styles(
            tinycss2.parse_blocks_contents(_scalar(text), skip_comments=True)
        )
        return normal | important
    return {}


def _scalar(text: str) -> str:
    """Without escaped surrogates, which tinycss2 lets through and JSON cannot hold."""
    return re.sub(r"\\0{0,2}[dD][89a-fA-F][0-9a-fA-F]{2}", "\ufffd", text)


def _imported(prelude: list[Token], base: str) -> list[str]:
    tokens = [token for token in prelude if token.type != "whitespace"]
    if not tokens or not on_screen(tinycss2.serialize(tokens[1:])):
        return []
    targets = tokens[0].arguments if tokens[0].type == "function" else tokens[:1]
    hrefs = [token.value for token in targets if token.type in ("url", "string")]
    return [url for href in hrefs if (url := urls.resolve(base, href))]


def _rules(
    node: Token, outer: Sequence[Selector], layer: int
) -> Iterator[tuple[Selector, Style, int]]:
    if node.type == "qualified-rule":
        contents = _contents(node)
        if not any(map(_matters, contents)):
            return
        if not (outer := parse_selectors(node.prelude, outer)):
            return
    elif node.type == "at-rule" and node.content and _applies(node):
        contents = _contents(node)
        layer = 0 if node.lower_at_keyword == "layer" else layer
    else:
        return
    for style, boost in zip(_styles(contents), (layer, IMPORTANT), strict=True):
        if style:
            yield from ((selector, style, boost + selector.specificity) for selector in outer)
    for child in contents:
        yield from _rules(child, outer, layer)


def _contents(node: Token) -> list[Token]:
    return list(tinycss2.parse_blocks_contents(node.content, skip_whitespace=True))


def _matters(node: Token) -> bool:
    return node.type != "declaration" or _kept_as(node) is not None


def _kept_as(declaration: Token) -> str | None:
    name: str = declaration.name
    return name if name.startswith("--") else _PROPERTIES.get(declaration.lower_name)


def _applies(rule: Token) -> bool:
    if rule.lower_at_keyword == "media":
        return on_screen(tinycss2.serialize(rule.prelude))
    if rule.lower_at_keyword == "supports":
        # Mixed colours are not worked out, so the fallback written before them has to stand.
        condition = tinycss2.serialize(rule.prelude).strip().lower()
        return not condition.startswith("not") and "color-mix" not in condition
    return bool(rule.lower_at_keyword == "layer")


def _styles(nodes: list[Token]) -> tuple[Style, Style]:
    """The normal declarations, and the important ones."""
    styles: tuple[Style, Style] = ({}, {})
    for node in nodes:
        if node.type == "declaration" and (name := _kept_as(node)):
            value = tinycss2.serialize(token for token in node.value if not _is_url(token))
            styles[node.important][name] = value.strip() if len(value) <= MAX_VALUE else ""
    return styles


def _is_url(token: Token) -> bool:
    return bool(token.type == "url" or (token.type == "function" and token.lower_name == "url"))
