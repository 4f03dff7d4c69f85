"""What `--fields` asks for, checked and in one form. `content/fields` applies it to pages."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args

import msgspec

from acrawl.base import urls
from acrawl.base.errors import InputError
from acrawl.base.linear_regex import linear_regex
from acrawl.base.selectors import check_selector
from acrawl.base.user_file import BACKSLASH_HINT, PlacedError, nearest, read_user_file
from acrawl.base.wording import clipped

ValueType = Literal["text", "number", "integer", "date", "boolean", "url", "html"]
Keys = tuple[str, ...]

#: An item and its exported row have these keys of their own.
_RESERVED = ("kind", "page_url")
_KIND_KEYS = ("match", "each", "fields")
#: The keys that only some types take.
_TYPES_OF = {"decimal": ("number", "integer"), "format": ("date",)}
#: The instructions of all the RE2 expressions in one set of rules.
_MAX_PROGRAM = 20_000
#: Of one selector or expression.
_MAX_LENGTH = 4000
#: What people bring from other scrapers, and what to write in its place.
_SELECTOR_HINTS = {
    r"::text": "Leave ::text out: a field is its element's text",
    r"::attr|@": 'Write { css = "a", attr = "href" } for an attribute',
    r"^\.?/": "XPath is not read",
    r":contains": 'Write :lexbor-contains("text")',
    r"^\s*(?:[>+~]|:scope)": "Start it with the selector of the item's own element",
}


class Field(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    css: str | None = None
    attr: str | None = None
    jsonld: str | None = None
    regex: str | None = None
    type: ValueType = "text"
    all: bool = False
    decimal: Literal[".", ","] | None = None
    format: str | None = None


class Kind(msgspec.Struct, frozen=True, omit_defaults=True):
    """One kind of item. Its fields are a tuple, so that they keep their order when stored."""

    name: str
    fields: tuple[Field, ...]
    match: tuple[str, ...] = ()
    each: str | None = None
    #: Its expressions are a stranger's, and go to RE2, whose time is linear in the text.
    linear: bool = False


def read_rules(given: Any, linear: bool = False) -> tuple[Kind, ...]:
    """From a file, a mapping, or rules that were read before. Raises `ValueError`."""
    if isinstance(given, list | tuple):
        return msgspec.convert(given, tuple[Kind, ...])
    if not isinstance(given, str | PathLike):
        return _Checker(linear).kinds(given)
    file = read_user_file(Path(given))
    try:
        return _Checker(linear).kinds(file.data)
    except PlacedError as error:
        raise InputError(f"{file.place(error.keys)}: {error}") from None


def compile_regex(pattern: str, linear: bool) -> Any:
    """Raises `ValueError`."""
    try:
        return linear_regex(pattern, captures=True) if linear else re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"this is not a regular expression: {error}") from None


def url_matcher(kind: Kind) -> urls.Matcher:
    return urls.matcher(
        compile_regex(pattern[3:], kind.linear).search if pattern.startswith("re:") else pattern
        for pattern in kind.match or ["*"]
    )


class _Checker:
    def __init__(self, linear: bool) -> None:

        self._linear = linear
        self._room = _MAX_PROGRAM

    def kinds(self, given: Any) -> tuple[Kind, ...]:
        example = 'expected a table for each kind of item, such as [product.fields] name = "h1"'
        return tuple(self._kind(*entry) for entry in _table(given, (), example).items())

    def _kind(self, name: str, given: Any) -> Kind:
        example = "expected a kind of item, whose fields stand under [KIND.fields]"
        table = _table(given, (name,), example)
        for key in table:
            _check_known(key, _KIND_KEYS, (name, key), "key", f". Fields go under [{name}.fields]")
        fields = _table(table.get("fields"), (name, "fields"), 'expected fields, as in name = "h1"')
        return Kind(
            name,
            tuple(self._field((name, "fields", key), value) for key, value in fields.items()),
            self._patterns(table.get("match"), (name, "match")),
            self._selector(table.get("each"), (name, "each")),
            self._linear,
        )

    def _patterns(self, given: Any, at: Keys) -> tuple[str, ...]:
        listed = given if isinstance(given, list | tuple) else [] if given is None else [given]
        for pattern in listed:
            if _text(pattern, at).startswith("re:"):
                self._check_regex(pattern[3:], at)
            elif not pattern.lower().startswith(("/", "*", *urls.WEB_SCHEMES)):
                raise PlacedError(at, "expected a URL, a glob such as /shop/* or re:REGEX")
        return tuple(listed)

    def _selector(self, given: Any, at: Keys) -> str | None:
        if given is None:
            return None
        css = _text(given, at)
        try:
            check_selector(css)
        except ValueError:
            hints = [hint for sign, hint in _SELECTOR_HINTS.items() if re.search(sign, css)]
            problem = f"{clipped(css, 100)!r} is not a CSS selector"
            raise PlacedError(at, ". ".join([problem, *hints[:1]])) from None
        return css

    def _check_regex(self, pattern: str, at: Keys) -> None:
        if "\b" in pattern:
            raise PlacedError(at, f"\\b was read as a backspace. {BACKSLASH_HINT}")
        try:
            self._room -= getattr(compile_regex(pattern, self._linear), "programsize", 0)
        except ValueError as error:
            raise PlacedError(at, str(error)) from None
        if self._room < 0:
            raise PlacedError(at, "the regular expressions are too large")

    def _field(self, at: Keys, given: Any) -> Field:
        if (name := at[-1]) in _RESERVED:
            raise PlacedError(at, "every item has this key already. Choose another name")
        if isinstance(given, str):
            return Field(name, self._selector(given, at))
        table = _table(given, at, 'expected a selector, or a table such as { css = "h1" }')
        values = {key: _value(key, value, (*at, key)) for key, value in table.items()}
        field = Field(name, **values)
        self._selector(field.css, (*at, "css"))
        if field.regex:
            self._check_regex(field.regex, (*at, "regex"))
        _check_together(field, at)
        return field


def _table(given: Any, at: Keys, problem: str) -> dict[str, Any]:
    """A table that has entries, each with a name."""
    if not isinstance(given, Mapping) or not given:
        raise PlacedError(at, problem)
    for key in given:
        if not (isinstance(key, str) and key.strip() and key.isprintable()):
            raise PlacedError(at, f"{clipped(repr(key), 100)} is not a name")
    return dict(given)


def _text(given: Any, at: Keys) -> str:
    if not isinstance(given, str) or not given.strip() or re.search("[\ud800-\udfff]", given):
        raise PlacedError(at, "expected text, in quotes")
    if len(given) > _MAX_LENGTH:
        raise PlacedError(at, f"this is longer than {_MAX_LENGTH:,} characters")
    return given


def _check_known(word: str, known: Collection[str], at: Keys, noun: str, hint: str = "") -> None:
    if word not in known:
        near = nearest(word, known)
        advice = f"did you mean {near}?" if near else f"the {noun}s are {', '.join(known)}{hint}"
        raise PlacedError(at, f"there is no {noun} {word[:100]!r}; {advice}")


def _value(key: str, given: Any, at: Keys) -> Any:
    _check_known(key, Field.__struct_fields__[1:], at, "key")
    if key == "all":
        if not isinstance(given, bool):
            raise PlacedError(at, "expected true or false, without quotes")
        return given
    text = _text(given, at)
    if key == "type":
        _check_known(text := text.strip().lower(), get_args(ValueType), at, "type")
    elif key == "decimal" and text not in (".", ","):
        raise PlacedError(at, 'expected "." or ","')
    elif key == "jsonld" and not re.fullmatch(r"[^.\s\[\]]+(?:\.[^.\s\[\]]+)+", text):
        raise PlacedError(at, "expected a type and a path, such as Product.offers.0.price")
    elif key == "attr" and not re.fullmatch(r"""[^\s"'<>/=\[\]]+""", text):
        raise PlacedError(at, "expected an attribute's name, such as href")
    elif key == "format" and not _is_date_format(text):
        raise PlacedError(at, "expected a strptime format of a whole date, such as %m/%d/%Y")
    return text


def _is_date_format(format: str) -> bool:
    day = datetime.fromisoformat("2001-02-03T00:00Z")
    try:
        return len(format) < 100 and day.strptime(day.strftime(format), format).date() == day.date()
    except (ValueError, re.error):
        return False


def _check_together(field: Field, at: Keys) -> None:
    if field.jsonld and (field.css or field.attr):
        raise PlacedError(at, "jsonld cannot be combined with css or attr")
    if field.type == "html" and (field.jsonld or field.attr):
        raise PlacedError(at, "the type html cannot be combined with jsonld or attr")
    for key, types in _TYPES_OF.items():
        if getattr(field, key) and field.type not in types:
            raise PlacedError((*at, key), f'this works only with type = "{types[0]}"')
