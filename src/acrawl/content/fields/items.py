"""A page's items. Each field finds texts, narrows them by its regex, and reads them as its type."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

import msgspec
from selectolax.lexbor import LexborNode

from acrawl.base import lines, urls
from acrawl.base.field_rules import Field, Kind, compile_regex, url_matcher
from acrawl.base.page import Record
from acrawl.content.business.schema import Thing, things_of
from acrawl.content.fields.jsonld import texts_at
from acrawl.content.fields.numbers import read_number, shown_number
from acrawl.content.html.document import Document
from acrawl.content.html.images import source_of
from acrawl.content.html.text import INVISIBLE, block_text, squeeze
from acrawl.content.main import dates

#: Items inside items repeat their text, so one page could give gigabytes.
MAX_BYTES = 2**26
#: The values of one page, by a stranger's rules. They are counted on the loop that all share.
MAX_REMOTE_VALUES = 100_000

_URL_ATTRIBUTE = re.compile(r"(?:data-(?:[\w-]+-)?)?(?:href|src|url)|action|poster|cite")
#: Text with a soft hyphen, or in a script without spaces, needs more than squeezing.
_NEEDS_CARE = re.compile("[\xad\u2e80-\U0010ffff]").search
_NUMERIC = ("number", "integer")
_NO = frozenset(("false", "no", "0"))
#: Elements that state their value in an attribute.
_VALUE_ATTRIBUTES = {"meta": "content", "input": "value"}


def page_items(doc: Document, rules: bytes) -> msgspec.Raw | None:
    """The items as JSON; None if they are too many or too large.

    Call it before anything changes the tree, so that selectors see the page as it was sent.
    """
    page, items, remote_values = _Page(doc), [], 0
    root = doc.tree.root
    assert root is not None
    for kind, matches, readers in _compiled(rules):
        nodes = _select(root, kind.each) if matches(doc.url) else []
        remote_values += kind.linear * len(nodes) * len(readers)
        if remote_values > MAX_REMOTE_VALUES:
            return None
        items += [_item(kind.name, readers, node, page) for node in nodes]
    encoded = lines.encode(items)
    return msgspec.Raw(encoded) if len(encoded) <= MAX_BYTES else None


def _item(kind: str, readers: list["_Reader"], node: LexborNode, page: "_Page") -> Record:
    item: Record = {"kind": kind}
    for reader in readers:
        item[reader.name] = reader.read(node, page)
    return item


@lru_cache(maxsize=32)
def _compiled(rules: bytes) -> list[tuple[Kind, urls.Matcher, list["_Reader"]]]:
    return [
        (kind, url_matcher(kind), [_Reader(field, kind.linear) for field in kind.fields])
        for kind in msgspec.json.decode(rules, type=list[Kind])
    ]


def _select(node: LexborNode, css: str | None) -> list[LexborNode]:
    if css is None:
        return [node]
    found = node.css(css)
    # A node comes once for each selector of a list that it matches.
    return [*{match.mem_id: match for match in found}.values()] if "," in css else found


class _Page:
    """What the fields of one page share."""

    def __init__(self, doc: Document) -> None:
        self.doc = doc

    @cached_property
    def things(self) -> list[Thing]:
        return things_of(self.doc.jsonld, "json-ld")

    def absolute(self, href: str) -> str | None:
        """With its fragment, and of any scheme."""
        return urls.join(self.doc.base, self.doc.encoded(href))


class _Reader:
    """One field, made ready for many items."""

    def __init__(self, field: Field, linear: bool) -> None:
        self.name = field.name
        self._field = field
        self._attr = (field.attr or "").lower()
        self._path = field.jsonld.split(".") if field.jsonld else None
        self._regex = compile_regex(field.regex, linear) if field.regex else None
        self._is_url = bool(_URL_ATTRIBUTE.fullmatch(self._attr))
        self._typed: Callable[[str, _Page], Any] = getattr(self, f"_as_{field.type}")
        #: Whether the first element that the selector finds is sure to decide.
        self._first_decides = not (field.all or field.regex or field.attr or field.jsonld)

    def read(self, item: LexborNode, page: _Page) -> Any:
        field = self._field
        if self._first_decides:
            node = item.css_first(field.css) if field.css else item
            text = None if node is None else self._text(node)
        elif field.all:
            values = (self._typed(text, page) for text in self._texts(item, page))
            return [value for value in values if value is not None]
        else:
            text = next(iter(self._texts(item, page)), None)
        if text is None:
            return False if field.type == "boolean" else None
        return self._typed(text, page)

    def _texts(self, item: LexborNode, page: _Page) -> Iterable[str]:
        texts: Iterable[str]
        if self._path:
            texts = texts_at(page.things, self._path)
        elif self._attr:
            texts = self._attributes(self._nodes(item), page)
        else:
            texts = map(self._text, self._nodes(item))
        return self._narrowed(texts, self._regex) if self._regex else texts

    def _nodes(self, item: LexborNode) -> Iterator[LexborNode]:
        """Most often the first will do, and the rest of the page need not be searched."""
        css = self._field.css
        if self._field.all or css is None:
            yield from _select(item, css)
        elif (first := item.css_first(css)) is not None:
            yield first
            yield from _select(item, css)[1:]

    @staticmethod
    def _narrowed(texts: Iterable[str], regex: Any) -> Iterator[str]:
        for text in texts:
            for match in regex.finditer(text):
                groups = (group for group in match.groups() or [match.group()] if group)
                if found := next(groups, None):
                    yield found.strip()

    def _attributes(self, nodes: Iterable[LexborNode], page: _Page) -> Iterator[str]:
        name = self._attr
        for node in nodes:
            attributes = node.attributes
            if name == "src" and node.tag == "img":
                attributes["src"] = source_of(node, attributes)
            # SVG keeps the case of a name such as viewBox.
            if (key := name if name in attributes else self._field.attr) in attributes:
                value = (attributes[key] or "").strip()
                yield (self._is_url and value and page.absolute(value)) or value

    def _text(self, node: LexborNode) -> str:
        type, tag, first = self._field.type, node.tag, node.first_child
        if type == "html":
            return (node.inner_html or "").strip()
        if tag == "time" and type == "date" and (stated := node.attributes.get("datetime")):
            return stated
        if first is None:
            return (node.attributes.get(_VALUE_ATTRIBUTES.get(tag or "", "")) or "").strip()
        text = first.text_content if first.next is None else None
        if text is not None and tag != "pre" and (text.isascii() or not _NEEDS_CARE(text)):
            return squeeze(text)
        if type in _NUMERIC and text is None and not self._regex:
            return shown_number(node)
        return block_text(node.iter(include_text=True) if tag in INVISIBLE else [node])

    # One method for each type

    def _as_text(self, text: str, page: _Page) -> str | None:
        return text or None

    _as_html = _as_text

    def _as_url(self, text: str, page: _Page) -> str | None:
        return page.absolute(text) if text else None

    def _as_boolean(self, text: str, page: _Page) -> bool:
        return text.lower() not in _NO

    def _as_number(self, text: str, page: _Page) -> float | None:
        is_data = bool(self._attr or self._path)
        return read_number(text, page.doc.language, self._field.decimal, is_data)

    def _as_integer(self, text: str, page: _Page) -> int | None:
        if text.isdecimal():
            return int(text) if len(text) < 19 else None
        number = self._as_number(text, page)
        is_whole = number is not None and number.is_integer() and abs(number) < 2**53
        return int(number or 0) if is_whole else None

    def _as_date(self, text: str, page: _Page) -> str | None:
        if format := self._field.format:
            try:
                return datetime.strptime(text, format).date().isoformat()
            except ValueError:
                return None
        day = dates.stated(squeeze(text), page.doc.language)
        return day.isoformat()[:10] if day else None
