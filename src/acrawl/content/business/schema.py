"""schema.org data, from JSON-LD and from microdata, in one form."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from selectolax.lexbor import LexborNode

from acrawl.content.business.types import Source
from acrawl.content.html.document import Document
from acrawl.content.html.text import block_text, squeeze

#: Things, and microdata properties, read of one page.
MAX_THINGS = 20_000
MAX_TEXT = 600
STRUCK_OUT = ("del", "s", "strike")

_TAG = re.compile(r"</?[a-z][^<>]*>", re.IGNORECASE)
_NO_VALUE = frozenset(("", "null", "undefined", "none", "n/a", "-"))
_VALUE_ATTRIBUTES = {"meta": "content", "link": "href", "data": "value", "img": "src"}

Data = dict[str, Any]


@dataclass(slots=True)
class Thing:
    data: Data
    source: Source
    role: str  # the property that holds it; empty at the top
    ids: dict[str, Data]

    @property
    def types(self) -> list[str]:
        names = as_list(self.data.get("@type"))
        return [_last_part(name) for name in names if type(name) is str]

    def text(self, name: str) -> str | None:
        return next(iter(self.texts(name)), None)

    def term(self, name: str) -> str:
        """A value of an enumeration without its prefix, such as `InStock`. Empty if absent."""
        ids = (thing.text("@id") for thing in self.things(name))
        return _last_part(self.text(name) or next(ids, None) or "")

    def texts(self, name: str) -> list[str]:
        """A property's values as text. That of a thing is its name."""
        values = (self.followed(value) for value in as_list(self.data.get(name))[:50])
        named = (v.get("@value", v.get("name")) if isinstance(v, dict) else v for v in values)
        firsts = (first for value in named for first in as_list(value)[:1])
        return [text for value in firsts if (text := clean(value))]

    def things(self, name: str) -> list["Thing"]:
        values = map(self.followed, as_list(self.data.get(name))[:50])
        return [Thing(v, self.source, name, self.ids) for v in values if isinstance(v, dict)]

    def followed(self, value: Any) -> Any:
        if isinstance(value, dict) and len(value) <= 2 and type(value.get("@id")) is str:
            return self.ids.get(value["@id"], value)
        return value


def _last_part(name: str) -> str:
    return name.rpartition("/")[2].rpartition(":")[2]


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def clean(value: Any) -> str | None:
    """One line of plain text. Templates leave tags, entities and the word "null" in their data."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    text = squeeze(_TAG.sub(" ", html.unescape(str(value)[: 4 * MAX_TEXT])))
    if text.lower() in _NO_VALUE or "{{" in text:
        return None
    return text if len(text) <= MAX_TEXT else text[:MAX_TEXT].rpartition(" ")[0] + "…"


def text_of(node: LexborNode) -> str:
    """An element's visible text on one line."""
    return squeeze(block_text([node]))


def things_in(doc: Document) -> list[Thing]:
    """Every typed thing on the page, outer ones first, JSON-LD before microdata."""
    return [*things_of(doc.jsonld, "json-ld"), *things_of(_microdata(doc), "microdata")]


def things_of(roots: list[Any], source: Source) -> list[Thing]:
    ids: dict[str, Data] = {}
    things = [Thing(root, source, "", ids) for root in roots[:MAX_THINGS] if isinstance(root, dict)]
    for thing in things:  # grows as it is read
        if type(key := thing.data.get("@id")) is str and len(thing.data) > len(ids.get(key, ())):
            ids[key] = thing.data
        for name, values in thing.data.items():
            inner = [value for value in as_list(values) if isinstance(value, dict)]
            role = "" if name == "@graph" else name
            things += [Thing(v, source, role, ids) for v in inner[: MAX_THINGS - len(things)]]
    return [thing for thing in things if thing.types]


def _microdata(doc: Document) -> list[Data]:
    """The page's top items, shaped like JSON-LD."""
    roots: list[Data] = []
    items: dict[int, Data] = {}
    for node in doc.tree.css(":is([itemscope], [itemprop])")[:MAX_THINGS]:
        attributes = node.attributes
        names = (attributes.get("itemprop") or "").split()
        owner = next((items[up.mem_id] for up in ancestors(node) if up.mem_id in items), None)
        if "itemscope" in attributes:
            value: Any = {"@type": (attributes.get("itemtype") or "").split()}
            items[node.mem_id] = value
            if owner is None or not names:
                roots.append(value)
        if owner is not None:
            for name in names[:4]:
                found = items.get(node.mem_id) or _value(node, name)
                owner.setdefault(name, []).append(found)
    return roots


def _value(node: LexborNode, name: str) -> str | None:
    attributes = node.attributes
    if name == "price" and any(up.tag in STRUCK_OUT for up in (node, *ancestors(node, 3))):
        return None
    if name in ("url", "sameAs") and "href" in attributes:
        return attributes["href"]
    if (attribute := _VALUE_ATTRIBUTES.get(node.tag or "", "content")) in attributes:
        return attributes[attribute]
    # Properties inside properties would have the same text read over and over.
    around = (
        up for up in ancestors(node) if "itemprop" in up.attrs and "itemscope" not in up.attrs
    )
    return text_of(node) if len(list(around)) < 3 else None


def ancestors(node: LexborNode, limit: int = 40) -> Iterator[LexborNode]:
    """The nearest elements around a node, inner ones first."""
    parent = node.parent
    for _ in range(limit):
        if parent is None or parent.tag == "-document":
            return
        yield parent
        parent = parent.parent
