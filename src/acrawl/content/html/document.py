"""One parsed page, and the facts about it that several parts of the record need."""

import re
from functools import cached_property
from typing import Any

import msgspec
from selectolax.lexbor import LexborHTMLParser, LexborNode

from acrawl.base import urls
from acrawl.base.parser import parse_html
from acrawl.content.html.text import block_text, squeeze

Attributes = dict[str, str | None]

_LINK, _NOTED, _KEPT = range(3)
#: What the one pass over a tree does with an element, by its tag's number. A selector for this many
#: tags is slower than the pass.
_ROLES = {
    LexborHTMLParser("").create_node(tag).tag_id: role
    for role, tags in enumerate(
        ("a area", "base frame iframe meta title", "h1 h2 h3 h4 h5 h6 link p")
    )
    for tag in tags.split()
}
_REFRESH = re.compile(
    r"""\s*+[\d.]++(?=[;,\s])\s*+[;,]?+\s*+(?:url\s*=\s*)?+(?:'([^']*)|"([^"]*)|(.+))""",
    re.IGNORECASE | re.DOTALL,
)
_JSON_WRAPPING = re.compile(
    r"\A(?:<!--|<!\[CDATA\[|[/* ])+|(?:// ?|/\* ?)?(?:-->|\]\]>)(?: ?\*/)?\Z|;\Z"
)
#: Levels of JSON-LD. Much deeper, and a reader of the line would run out of stack.
MAX_JSON_DEPTH = 64
_HIDDEN_STYLE = re.compile(r"(?:^|;)\s*display\s*:\s*none", re.IGNORECASE)


class Document:
    """A page's tree and address, and what one pass over the tree finds.

    Finding the main content prunes the tree, so it comes last; a property read before keeps its
    value.
    """

    def __init__(self, html: str | bytes, url: str, refresh_header: str | None = None) -> None:
        self.tree = parse_html(html)
        self.url = url
        #: What relative URLs are resolved against.
        self.base = url
        self.title: str | None = None
        #: Where each link, frame and refresh leads, as written.
        self.hrefs: list[str] = []
        #: The places in `hrefs` of the links that are marked nofollow.
        self.nofollow: set[int] = set()
        #: Each lower-cased `name` or `property` with its `content`.
        self.meta_tags: list[tuple[str, str]] = []
        self._has_base = self._has_title = False
        #: The headings, paragraphs and `link` elements.
        self.outline: list[LexborNode] = []
        # A header is read before the page, so <base> does not apply to it.
        if refresh_header and (target := self.resolve(_refresh_target(refresh_header))):
            self.hrefs.append(target)
        if root := self.tree.root:
            self._survey(root)

    def _survey(self, root: LexborNode) -> None:
        hrefs, roles = self.hrefs, _ROLES
        for node in root.traverse():
            if (tag := node.tag_id) not in roles:
                continue
            if (role := roles[tag]) == _KEPT:
                self.outline.append(node)
            elif role == _NOTED:
                self._note(node, node.attributes)
            elif "href" in (attributes := node.attributes):
                if "rel" in attributes and "nofollow" in (attributes["rel"] or "").lower():
                    self.nofollow.add(len(hrefs))
                hrefs.append(attributes["href"] or "")

    def _note(self, node: LexborNode, attributes: Attributes) -> None:
        tag = node.tag
        if tag == "meta":
            self._note_meta(attributes)
        elif tag == "title":
            if not self._has_title and not _is_foreign(node):
                self._has_title, self.title = True, squeeze(node.text()) or None
        elif tag == "base":
            if not self._has_base and "href" in attributes:
                self._has_base = True
                self.base = urls.resolve(self.url, attributes["href"] or "") or self.url
        elif tag in ("frame", "iframe") and (source := attributes.get("src")):
            self.hrefs.append(source)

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
        return urls.resolve(self.base, href) if href else None

    @cached_property
    def meta(self) -> dict[str, str]:
        """Each name in `meta_tags` to its first content."""
        found: dict[str, str] = {}
        for name, content in self.meta_tags:
            found.setdefault(name, content)
        return found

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
    def text(self) -> str:
        """All visible text, a line per block."""
        body = self.tree.body
        if body is None:
            return ""
        hidden = {node.mem_id for node in body.css('[hidden],[style*="none" i]') if is_hidden(node)}
        # A page that hides everything shows it once its scripts have run.
        return block_text([body], hidden) or block_text([body])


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


def is_hidden(node: LexborNode) -> bool:
    attributes = node.attributes
    if "hidden" not in attributes:
        return _HIDDEN_STYLE.search(attributes.get("style") or "") is not None
    # React streams content in hidden elements named S:0, S:1 and so on, and then shows it.
    is_streamed = (attributes.get("id") or "").startswith("S:")
    return attributes["hidden"] != "until-found" and not is_streamed
