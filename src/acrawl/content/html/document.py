"""One parsed page, and the facts about it that several parts of the record need."""

import re
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

import msgspec
from selectolax.lexbor import LexborNode

from acrawl.base import urls
from acrawl.base.parser import parse_html
from acrawl.content.html.nodes import Attributes
from acrawl.content.html.reading import Reading, read
from acrawl.content.html.resolving import resolve_all
from acrawl.content.html.shadow import attach_shadow_roots
from acrawl.content.html.text import block_text, by_tag_id, squeeze

#: The elements that one pass over a tree collects, by kind. A selector for this many is slower.
_KINDS = {
    "anchors": "a area frame iframe",
    "headings": "h1 h2 h3 h4 h5 h6",
    **{tag: tag for tag in "base button dt label link meta noscript p template title".split()},  # noqa: SIM905
}
_KIND_OF = by_tag_id({tag: kind for kind, tags in _KINDS.items() for tag in tags.split()})
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_QUERY = re.compile(r"\s*+(?:https?:|(?![a-z][\w+.-]*:))[^?#]*\?([^#]*)", re.IGNORECASE)
_REFRESH = re.compile(
    r"""\s*+[\d.]++(?=[;,\s])\s*+[;,]?+\s*+(?:url\s*=\s*)?+(?:'([^']*)|"([^"]*)|(.+))""",
    re.IGNORECASE | re.DOTALL,
)
_JSON_WRAPPING = re.compile(
    r"\A(?:<!--|<!\[CDATA\[|[/* ])+|(?:// ?|/\* ?)?(?:-->|\]\]>)(?: ?\*/)?\Z|;\Z"
)
#: Levels of JSON-LD. Much deeper, and a reader of the line would run out of stack.
MAX_JSON_DEPTH = 64


class Document:
    """A page's tree and address, and what one pass over the tree finds.

    `html` is text or UTF-8, and `encoding` names the codec in which the page was sent. Finding the
    main content prunes the tree, so it comes last; a property read before keeps its value.
    """

    def __init__(
        self,
        html: str | bytes,
        url: str,
        refresh_header: str | None = None,
        encoding: str = "utf-8",
        keeps_routes: bool = False,
    ) -> None:
        self.tree = parse_html(html)
        self.source = html
        self.url = url
        #: What relative URLs are resolved against.
        self.base = urls.without_fragment(url)
        self.keeps_routes = keeps_routes
        self._query_encoding = None if encoding.startswith("utf") else encoding
        #: Where each link, frame and refresh leads, as written but for `encoded`.
        self.hrefs: list[str] = []
        #: The places in `hrefs` of the links that are marked nofollow.
        self.nofollow: set[int] = set()
        #: Each lower-cased `name` or `property` with its `content`.
        self.meta_tags: list[tuple[str, str]] = []
        #: The elements of each of `_KINDS`, in document order.
        self.elements = self._collect()
        if attach_shadow_roots(self.elements["template"]):
            self.elements = self._collect()
        # A header is read before the page, so <base> does not apply to it.
        if refresh_header and (target := self.resolve(_refresh_target(refresh_header))):
            self.hrefs.append(target)
        title = next((node for node in self.elements["title"] if not _is_foreign(node)), None)
        self.title = (title and squeeze(title.text())) or None
        self._note_base()
        for node in self.elements["meta"]:
            self._note_meta(node.attributes)
        self._note_anchors()

    def _collect(self) -> dict[str, list[LexborNode]]:
        found: dict[str, list[LexborNode]] = {kind: [] for kind in _KINDS}
        nodes = self.tree.root.traverse() if self.tree.root else ()
        for node in [node for node in nodes if node.tag_id in _KIND_OF]:
            found[_KIND_OF[node.tag_id]].append(node)
        return found

    def _note_base(self) -> None:
        for node in self.elements["base"]:
            if "href" in (attributes := node.attributes):
                self.base = self.resolve(attributes["href"]) or self.base
                return

    def _note_anchors(self) -> None:
        hrefs = self.hrefs
        for node in self.elements["anchors"]:
            if "href" in (attributes := node.attributes):
                if "rel" in attributes and "nofollow" in (attributes["rel"] or "").lower():
                    self.nofollow.add(len(hrefs))
                hrefs.append(attributes["href"] or "")
            elif node.tag in ("frame", "iframe") and (source := attributes.get("src")):
                hrefs.append(source)
        if self._query_encoding:
            self.hrefs = [*map(self.encoded, hrefs)]

    def _note_meta(self, attributes: Attributes) -> None:
        if (content := attributes.get("content")) is None:
            return
        for name in (attributes.get("name"), attributes.get("property")):
            if name:
                self.meta_tags.append((name.strip().lower(), content.strip()))
        is_refresh = (attributes.get("http-equiv") or "").strip().lower() == "refresh"
        if is_refresh and (href := _refresh_target(content)):
            self.hrefs.append(href)

    def resolve(self, href: str | None) -> str | None:
        """The http(s) URL that an attribute leads to, without its fragment."""
        return urls.resolve(self.base, self.encoded(href)) if href else None

    def link(self, href: str | None) -> str | None:
        """The page that an attribute leads to, with its route if those are kept."""
        url = urls.resolve(self.base, self.encoded(href), self.keeps_routes) if href else None
        if url and self.keeps_routes and "?id=" in urls.route_of(url):
            # Docsify links to a heading of the view that is open as `#/guide?id=install`.
            view, _, name = url.rpartition("?id=")
            if urls.without_fragment(view, routes=True) == self.url and unquote(name) in self._ids:
                return self.url
        return url

    @cached_property
    def _ids(self) -> set[str | None]:
        return {node.id for node in self.tree.css("[id]")}

    def encoded(self, href: str) -> str:
        """An href with its query escaped in the page's encoding, as a browser sends it."""
        encoding = self._query_encoding
        if not encoding or href.isascii() or not (found := _QUERY.match(href)):
            return href
        query = _NOT_ASCII.sub(lambda run: _escaped(run[0], encoding), found[1])
        return href[: found.start(1)] + query + href[found.end(1) :]

    @cached_property
    def targets(self) -> dict[str, str | None]:
        """Each of `hrefs`, up to its `#`, to its http(s) URL, in document order."""
        return resolve_all(self.base, self.hrefs)

    @cached_property
    def meta(self) -> dict[str, str]:
        """Each name in `meta_tags` to its first content."""
        found: dict[str, str] = {}
        for name, content in self.meta_tags:
            found.setdefault(name, content)
        return found

    @cached_property
    def language(self) -> str:
        """The page's language tag in lower case; empty where it has none."""
        root = self.tree.root
        return (root.attrs.sget("lang") if root else "").lower().replace("_", "-")

    @cached_property
    def jsonld(self) -> list[Any]:
        """The JSON-LD blocks that are valid JSON."""
        blocks: list[Any] = []
        for node in self.tree.css('script[type^="application/ld+json" i]'):
            try:
                # Raw line ends inside strings are common, and mean no more than a space.
                block = msgspec.json.decode(_JSON_WRAPPING.sub("", squeeze(node.text())))
            except (msgspec.DecodeError, RecursionError):
                continue
            if _is_shallow(block):
                blocks.extend(block if isinstance(block, list) else [block])
        return blocks

    @cached_property
    def reading(self) -> Reading:
        """The body with its panels open. Read this before looking for text in the tree."""
        return read(self.tree, self.elements, self.meta.get("generator", ""))

    @cached_property
    def text(self) -> str:
        """All visible text, a line per block."""
        if (body := self.reading.body) is None:
            return ""
        # A page that hides everything shows it once its scripts have run.
        return block_text([body], self.reading.hidden) or block_text([body])


def _escaped(text: str, encoding: str) -> str:
    """The URL standard's percent-encoding, which writes what an encoding lacks as `&#945;`."""
    try:
        return quote(text.encode(encoding), safe="!$%&()*+,/:;=?@[\\]^`{|}")
    except (UnicodeError, LookupError):
        if len(text) == 1:
            return f"%26%23{ord(text)}%3B"
        return "".join([_escaped(character, encoding) for character in text])


def _refresh_target(instruction: str) -> str | None:
    found = _REFRESH.match(instruction)
    return found[found.lastindex or 0] if found else None


def _is_shallow(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        holders = (
            v.values() if isinstance(v, dict) else v for v in level if type(v) in (dict, list)
        )
        if not (level := [inner for holder in holders for inner in holder]):
            return True
    return False


def _is_foreign(node: LexborNode) -> bool:
    """Whether a title is a drawing's or a formula's."""
    parent = node.parent
    while parent is not None and parent.tag not in ("head", "svg", "math"):
        parent = parent.parent
    return parent is not None and parent.tag != "head"
