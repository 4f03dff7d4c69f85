"""Which rules win on which elements, and so how much of a page has each colour and font."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from acrawl.content.design.css import IMPORTANT, Rule, Style, rarest
from acrawl.content.design.css_values import color_in, font_in, substitute
from acrawl.content.design.outline import Box

#: Rules tried and declarations applied for one page. Real pages stay far below it.
MAX_STEPS = 2_000_000

_INHERIT = ("", "inherit", "unset", "currentcolor")
# Browsers give these their own colour or font, which is no choice of the site's.
_OWN_COLOR = frozenset(("a", "button", "textarea", "select"))
_OWN_FONT = frozenset(("code", "pre", "kbd", "samp", "tt", "button", "textarea", "select"))


class Look(NamedTuple):
    """What a box hands down to the boxes inside it."""

    marks: frozenset[str]
    above: frozenset[str]  # with its own marks
    variables: Style
    color: str | None = None
    background: str | None = None
    font: str | None = None


class Styled(NamedTuple):
    at: int
    box: Box
    style: Style  # its own, with variables replaced
    look: Look


class _Matcher:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = sorted(rules, key=lambda rule: rule.priority)
        self.steps = 0
        self.index: dict[str, list[int]] = defaultdict(list)
        self.candidates: dict[frozenset[str], list[Rule]] = {}
        for rank, rule in enumerate(self.rules):
            self.index[rarest(rule.selector.own)].append(rank)

    def style(self, marks: frozenset[str], inline: Style, outer: Look) -> Style:
        """The declarations that win on an element."""
        normal: Style = {}
        important: Style = {}
        for selector, style, priority, _ in self._for(marks) if self.steps < MAX_STEPS else ():
            self.steps += 1 + len(style)
            if (
                outer.above.issuperset(selector.above)
                and outer.marks.issuperset(selector.parent)
                and outer.above.isdisjoint(selector.not_above)
            ):
                (important if priority >= IMPORTANT else normal).update(style)
                if not selector.own:  # a reset colours every border, and none is drawn
                    normal.pop("border", None)
        return normal | inline | important

    def _for(self, marks: frozenset[str]) -> list[Rule]:
        if marks not in self.candidates:
            ranks = sorted(rank for mark in ("*", *marks) for rank in self.index.get(mark, ()))
            self.steps += len(ranks)
            self.candidates[marks] = [
                rule
                for rule in map(self.rules.__getitem__, ranks)
                if marks.issuperset(rule.selector.own) and marks.isdisjoint(rule.selector.not_own)
            ]
        return self.candidates[marks]


def cascade(boxes: Sequence[Box], rules: Sequence[Rule]) -> Iterator[Styled]:
    """The boxes that are displayed, each before those inside it. `rules` are in source order."""
    matcher = _Matcher(rules)
    children: dict[int, list[int]] = defaultdict(list)
    for at, box in enumerate(boxes):
        children[box["parent"]].append(at)
    stack = [(at, Look(frozenset(), frozenset(), {})) for at in children[-1]]
    while stack:
        at, outer = stack.pop()
        box = boxes[at]
        marks = frozenset(box["marks"])
        style, variables = _resolved(matcher.style(marks, box["style"], outer), outer.variables)
        if not _is_hidden(box, style):
            look = _look(box["marks"][0], marks, style, variables, outer)
            yield Styled(at, box, style, look)
            stack += [(child, look) for child in children.get(at, ())]


def _resolved(declared: Style, variables: Style) -> tuple[Style, Style]:
    if own := {name: value for name, value in declared.items() if name[0] == "-"}:
        variables = variables | own
    style = {
        name: substitute(value, variables) if "(" in value else value
        for name, value in declared.items()
        if name[0] != "-"
    }
    return style, variables


def _is_hidden(box: Box, style: Style) -> bool:
    display = style.get("display", "none" if "[hidden]" in box["marks"] else "")
    # A page that hides itself whole is waiting for a script.
    return display == "none" and box["marks"][0] not in ("html", "body")


def _look(tag: str, marks: frozenset[str], style: Style, variables: Style, outer: Look) -> Look:
    color = None if tag in _OWN_COLOR else outer.color
    if (value := style.get("color")) is not None:
        color = outer.color if value.lower() in _INHERIT else color_in(value)
    font = None if tag in _OWN_FONT else outer.font
    if (value := style.get("font")) is not None:
        font = font_in(value) or outer.font
    background = color_in(style.get("background", "")) or outer.background
    return Look(marks, outer.above | marks, variables, color, background, font)


def usage(shown: Sequence[Styled]) -> tuple[Counter[str], Counter[str]]:
    """A weight for each colour, and the characters set in each font."""
    colors: Counter[str] = Counter()
    fonts: Counter[str] = Counter()
    for styled in shown:
        for color, weight in _painted(styled):
            if color and weight:
                colors[color] += round(100 * weight)
        if styled.look.font and styled.box["text"]:
            fonts[styled.look.font] += styled.box["text"]
    return colors, fonts


def _painted(styled: Styled) -> Iterator[tuple[str | None, float]]:
    # Square roots, so that one long article or table does not drown the accents.
    _, box, style, look = styled
    text, elements = math.sqrt(box["text"] / 20), math.sqrt(box["elements"])
    yield look.color, text
    yield look.background, text / 2
    if "background" in style:
        yield color_in(style["background"]), 2 * elements
    if "fill" in style:
        yield color_in(style["fill"]), elements / 2
    if "border" in style and not style["border"].startswith(("0 ", "0px", "none")):
        yield color_in(style["border"]), elements / 2
