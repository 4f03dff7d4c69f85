"""Selectors as sets of marks, which are quick to test.

A mark is something that an element has: `div`, `.card`, `#top`, `[open]` or `[type=submit]`. The
order of ancestors is not kept. A selector that needs more than marks (`:hover`, `::before`,
`:nth-child`, siblings, parts of attribute values) is left out.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from operator import add
from typing import NamedTuple

from acrawl.content.design.css_values import Token, split

MAX_ALTERNATIVES = 16
MAX_LISTED = 2000
_ID, _CLASS, _TAG = 1_000_000, 1000, 1
_PSEUDO_MARKS = {"root": "html", "link": "[href]", "any-link": "[href]"}


class Selector(NamedTuple):
    own: tuple[str, ...] = ()
    not_own: tuple[str, ...] = ()
    parent: tuple[str, ...] = ()
    above: tuple[str, ...] = ()
    not_above: tuple[str, ...] = ()
    specificity: int = 0

    def joined(self, other: "Selector") -> "Selector":
        return Selector(*map(add, self, other))

    def as_ancestor(self, direct: bool) -> "Selector":
        parent = self.own if direct else ()
        return Selector(
            (), (), parent, self.above + self.own, self.not_above + self.not_own, self.specificity
        )


def parse_selectors(tokens: list[Token], outer: Sequence[Selector] = ()) -> list[Selector]:
    """A rule's selector list. `outer` is that of the rule that it is nested in."""
    found: list[Selector] = []
    outer = outer[:MAX_ALTERNATIVES]
    for part in islice(split(tokens, ","), MAX_LISTED):
        is_relative = outer and not any(token == "&" for token in part)
        start = [s.as_ancestor(False) for s in outer] if is_relative else [Selector()]
        found += _complex(part, start, outer)
    return found


def _complex(
    tokens: list[Token], found: list[Selector], outer: Sequence[Selector]
) -> list[Selector]:
    rest = iter(tokens)
    combinator, started = "", False
    for token in rest:
        if token.type == "whitespace":
            combinator = combinator or " "
        elif token == ">":
            combinator = ">"
        else:
            if combinator and started:
                found = [selector.as_ancestor(combinator == ">") for selector in found]
            combinator, started = "", True
            choices = _simple(token, rest, outer)
            found = [a.joined(b) for a, b in islice(product(found, choices), MAX_ALTERNATIVES)]
            found = [s for s in found if len(s.own + s.not_own + s.above + s.not_above) <= 32]
            if not found:
                break
    return found if started else []


def _simple(token: Token, rest: Iterator[Token], outer: Sequence[Selector]) -> Sequence[Selector]:
    """The ways to satisfy one simple selector; none where marks cannot tell."""
    if token.type == "ident":
        return _mark(token.lower_value, _TAG)
    if token.type == "hash":
        return _mark("#" + token.value, _ID)
    if token.type == "[] block":
        return _attribute([part for part in token.content if part.type != "whitespace"])
    if token == "*":
        return [Selector()]
    if token == "&":
        return outer
    if token in (".", ":") and (name := next(rest, None)) is not None:
        if token == ":":
            return _pseudo(name, outer)
        if name.type == "ident":
            return _mark("." + name.value, _CLASS)
    return []


def _mark(mark: str, specificity: int) -> list[Selector]:
    return [Selector((mark,), specificity=specificity)]


def _attribute(tokens: list[Token]) -> list[Selector]:
    match [token.type for token in tokens]:
        case ["ident"]:
            return _mark(f"[{tokens[0].lower_value}]", _CLASS)
        case ["ident", "literal", "ident" | "string"] if tokens[1] == "=":
            return _mark(f"[{tokens[0].lower_value}={tokens[2].value}]", _CLASS)
    return []


def _pseudo(token: Token, outer: Sequence[Selector]) -> list[Selector]:
    if token.type == "ident" and token.lower_value in _PSEUDO_MARKS:
        return _mark(_PSEUDO_MARKS[token.lower_value], _CLASS)
    if token.type != "function" or token.lower_name not in ("is", "where", "not"):
        return []
    inner = [s for part in split(token.arguments, ",") for s in _complex(part, [Selector()], outer)]
    specificity = max((selector.specificity for selector in inner), default=_CLASS)
    if token.lower_name == "not":
        marks = tuple(s.own[0] for s in inner if len(s.own) == 1 and not s.above)
        return [Selector(not_own=marks, specificity=specificity)]
    return [s._replace(specificity=specificity if token.lower_name == "is" else 0) for s in inner]
