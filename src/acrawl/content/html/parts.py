"""The parts of the record that are read straight off the tree."""

import re
from collections.abc import Container

from selectolax.lexbor import LexborNode

from acrawl.base.page import Anchor, Heading, Image, Record
from acrawl.content.html.document import Document
from acrawl.content.html.images import source_of
from acrawl.content.html.text import block_text, squeeze

# Directives that take a value, which a crawler's name before a colon must not be mistaken for.
_VALUED = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")


def directives(doc: Document | None, header: str | None, token: str) -> set[str]:
    """What the robots meta tags and X-Robots-Tag lines ask of this crawler."""
    texts = []
    if doc is not None:
        texts = [text for name, text in doc.meta_tags if name in ("robots", token)]
    for line in (header or "").lower().splitlines():
        agent, colon, rest = line.partition(":")
        is_addressed = colon and "," not in agent and agent.strip() not in _VALUED
        if not is_addressed or agent.strip() == token:
            texts.append(rest if is_addressed else line)
    if not texts:
        return set()
    asked = set(re.findall(r"[\w-]+(?::\s*[\w-]+)?", ",".join(texts).lower()))
    return asked | {"noindex", "nofollow"} if "none" in asked else asked


def meta_part(doc: Document) -> Record:
    tree, meta = doc.tree, doc.meta
    root = tree.root.attributes if tree.root else {}
    record: Record = {
        "description": meta.get("description") or meta.get("og:description") or None,
        "lang": (root.get("lang") or root.get("xml:lang") or "").strip() or None,
        "meta": meta,
        "headings": _headings(doc),
        "paragraphs": len(doc.elements["p"]),
    }
    return record | _related(doc)


def _related(doc: Document) -> Record:
    related: Record = {"hreflang": {}}
    for node in doc.elements["link"]:
        attributes = node.attributes
        rel = (attributes.get("rel") or "").lower().split()
        if "canonical" in rel:
            into, key = related, "canonical"
        elif "icon" in rel:
            into, key = related, "favicon"
        elif "alternate" in rel and (key := (attributes.get("hreflang") or "").strip()):
            into = related["hreflang"]
        else:
            continue
        if url := doc.link(attributes.get("href")):
            into.setdefault(key, url)
    return related


def _one_line(node: LexborNode, hidden: Container[int] = ()) -> str:
    first = node.first_child
    text = first.text_content if first is not None and first.next is None else None
    return squeeze(text if text and text.isascii() else block_text([node], hidden))


def _headings(doc: Document) -> list[Heading]:
    controls = doc.reading.controls
    return [
        {"level": int((node.tag or "h1")[1]), "text": text}
        for node in doc.elements["headings"]
        if (text := _one_line(node, controls).removesuffix("¶").rstrip())
    ]


def anchors(doc: Document) -> list[Anchor]:
    found: list[Anchor] = []
    for node in doc.tree.css("a[href],area[href]"):
        attributes = node.attributes
        if url := doc.link(attributes.get("href") or "#"):
            image = node.css_first("img[alt]")
            label = attributes.get("aria-label") or (image or node).attributes.get("alt") or ""
            text = _one_line(node) or squeeze(label)
            found.append({"url": url, "text": text, "rel": attributes.get("rel")})
    return found


def images(doc: Document) -> list[Image]:
    """Each image once. `alt` is None where it is missing, and empty where it says decorative."""
    found: dict[str, Image] = {}
    for node in doc.tree.tags("img"):
        attributes = node.attributes
        if url := doc.resolve(source_of(node, attributes)):
            alt = squeeze(attributes["alt"] or "") if "alt" in attributes else None
            found.setdefault(url, {"url": url, "alt": alt})
    return list(found.values())
