"""The `references` part: all that a link checker needs of a page."""

import re
from collections.abc import Iterator

import can_ada
from selectolax.lexbor import LexborHTMLParser, LexborNode

from acrawl.base import urls
from acrawl.base.page import Record
from acrawl.content.html import soft_404
from acrawl.content.html.document import Document
from acrawl.content.html.nodes import Attributes
from acrawl.content.html.text import squeeze

MAX_LINK_TEXT = 200
#: A page with more links is not short, so its text need not be worked out to know that.
_FEW_LINKS = 60

#: The attributes that name a file, by element. A lazy image has its real source in `data-`.
_SOURCES = {
    "img": ("src", "srcset", "data-src", "data-lazy-src", "data-srcset"),
    "source": ("src", "srcset"),
    "video": ("src", "poster"),
    "object": ("data",),
    "link": ("href",),
    **dict.fromkeys(("script", "audio", "track", "embed", "input"), ("src",)),
    **dict.fromkeys(("image", "use"), ("href", "xlink:href")),
}
#: The parser has no number for `use`, so that is looked for under `svg`.
_TAG_IDS = {LexborHTMLParser("").create_node(tag).tag_id for tag in {*_SOURCES, "svg"} - {"use"}}
#: Other relations name an origin or an endpoint, which need not answer a GET.
_FILE_RELATIONS = frozenset(
    """stylesheet icon apple-touch-icon mask-icon manifest preload modulepreload prefetch canonical
    alternate next prev""".split()  # noqa: SIM905
)
# A URL may hold commas, so a candidate ends only at a comma after white space or a descriptor.
_SRCSET_CANDIDATE = re.compile(r"[\s,]*+(\S*[^\s,])(?:,|[^,]*+)")


def references_part(doc: Document) -> Record:
    ids = _ids(doc)
    links, malformed = _resolved(doc.base, _link_texts(doc, ids))
    assets, malformed_assets = _resolved(doc.base, dict(_asset_labels(doc)))
    return {
        "references": assets | links,
        "assets": list(dict.fromkeys(url.partition("#")[0] for url in assets)),
        "malformed": malformed_assets | malformed,
        "ids": list(ids),
        "soft_404": _not_found_message(doc),
    }


def urls_to_check(url: str, record: Record) -> list[str]:
    """A page's assets, and its links to fragments on other origins, which no crawl reads."""
    own = urls.origin_of(url) + "/"
    fragments = (u for u in record.get("references", ()) if not u.startswith(own) and "#" in u)
    images = (image["url"] for image in record.get("images", ()))
    return [*images, *record.get("assets", ()), *fragments]


def _ids(doc: Document) -> dict[str, None]:
    """What a fragment can name on this page."""
    names = [node.id for node in doc.tree.css("[id]")]
    names += [node.attributes["name"] for node in doc.tree.css("a[name]")]
    return dict.fromkeys(filter(None, names))


def _link_texts(doc: Document, ids: dict[str, None]) -> dict[str, str]:
    """Each href to its first text, less those that plainly lead to a place on this page."""
    texts = dict.fromkeys(doc.hrefs, "")
    if doc.base == urls.without_fragment(doc.url):
        for href in [href for href in texts if href[:1] == "#" and href[1:] in ids]:
            del texts[href]
    for node in doc.elements["anchors"]:
        if texts.get(href := doc.encoded(node.attrs.get("href") or "")) == "":
            texts[href] = squeeze(node.text())[:MAX_LINK_TEXT] or _label(node)
    return texts


def _label(link: LexborNode) -> str:
    """What stands for the text of a link that has none."""
    image = link.css_first("img[alt]")
    label = link.attributes.get("aria-label") or (image or link).attributes.get("alt")
    return squeeze(label or link.attributes.get("title") or "")[:MAX_LINK_TEXT]


def _asset_labels(doc: Document) -> Iterator[tuple[str, str]]:
    """Each asset as written, with its alt text or else its element, as in `<script>`."""
    for node in _asset_nodes(doc):
        attributes, tag = node.attributes, node.tag or ""
        if tag == "link" and not _names_a_file(attributes):
            continue
        label = squeeze(attributes.get("alt") or "")[:MAX_LINK_TEXT] or f"<{tag}>"
        for name in _SOURCES.get(tag, ()):
            value = (attributes.get(name) or "").strip()
            if value and not value.startswith("#"):
                sources = _SRCSET_CANDIDATE.findall(value) if name.endswith("srcset") else [value]
                yield from ((doc.encoded(source), label) for source in sources)


def _asset_nodes(doc: Document) -> Iterator[LexborNode]:
    # A pass over the tree takes half the time of a selector for this many tags.
    nodes = doc.tree.root.traverse() if doc.tree.root else ()
    for node in [node for node in nodes if node.tag_id in _TAG_IDS]:
        yield from node.css("use") if node.tag == "svg" else (node,)


def _names_a_file(link: Attributes) -> bool:
    relations = (link.get("rel") or "").lower().split()
    # WordPress names three API endpoints as alternates of each page.
    is_endpoint = "alternate" in relations and (link.get("type") or "").endswith(("json", "oembed"))
    return not (is_endpoint or _FILE_RELATIONS.isdisjoint(relations))


def _resolved(base: str, texts: dict[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """The texts by http(s) URL, with its fragment, and those of the hrefs that lead nowhere."""
    valid: dict[str, str] = {}
    malformed: dict[str, str] = {}
    parsed, own = can_ada.parse(base), urls.origin_of(base) + "/"
    for href, text in texts.items():
        try:
            url = (parsed + href).href
        except ValueError:
            malformed[urls.redacted(href.strip())] = text
            continue
        if url.startswith(own):
            valid.setdefault(url, text)
        elif url.startswith(urls.WEB_SCHEMES):
            valid.setdefault(urls.without_login(url), text)
        elif _is_mistake(url.partition(":")[0]):
            malformed[urls.redacted(href.strip())] = text
    return valid, malformed


def _is_mistake(scheme: str) -> bool:
    """A local file, a Windows drive or a misspelt `http`. Other schemes may open a program."""
    is_typo = set("tp") <= set(scheme) <= set("htps") or (scheme[:3] == "htt" and len(scheme) < 7)
    return scheme == "file" or len(scheme) == 1 or is_typo


def _not_found_message(doc: Document) -> str | None:
    if (paragraphs := len(doc.elements["p"])) > soft_404.MAX_PARAGRAPHS:
        return None
    h1s = (squeeze(node.text()) for node in doc.elements["headings"] if node.tag == "h1")
    body = doc.tree.body if len(doc.hrefs) <= _FEW_LINKS else None
    text = doc.text if body and soft_404.may_say_so(body.text()) else ""
    return soft_404.not_found_message(doc.title, h1s, paragraphs, text)
