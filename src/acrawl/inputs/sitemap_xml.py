"""Reading a sitemap: XML, an index, a feed or plain text, gzipped or not."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from acrawl.base import urls
from acrawl.content.html.decoding import decode
from acrawl.content.sniffing import GZIP_MAGIC
from acrawl.net.bodies import BrokenBodyError, Unpacker

MAX_SIZE = 50 * 2**20
#: What a URL counts for against that size, on top of its length.
_URL_COST = 50
_MAX_BASE = 4096
TOO_LONG = "Only its first 50 MiB were read."

# Real sitemaps are often not well-formed (a bare &, text before the declaration, an early end), and
# an XML parser would lose every URL after the fault. A scan also expands no entities.
_COMMENT = r"<!--.*?(?:-->|\Z)"
_VALUE = r"\s*+(?:<!\[CDATA\[([^<]*?)\]\]>|([^<]*+))\s*+</"
_ROOT = re.compile(
    rf"{_COMMENT}|<(?:([\w.-]{{1,64}}+):)?+(urlset|sitemapindex|rss|rdf|feed)[\s>]",
    re.DOTALL | re.IGNORECASE,
)
_RSS_PART = re.compile(
    rf"{_COMMENT}|<!\[CDATA\[.*?(?:\]\]>|\Z)|</?item[\s>]|<(link|guid)(\s[^<>]*+)?>{_VALUE}",
    re.DOTALL | re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r"""(?<![\w:-])([\w:-]++)\s*+=\s*+["']([^"'<>]*+)""")
_LINE = re.compile(r"(?<![^\r\n])[ \t]*+(http[^\r\n]*+)", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,10};")


class Listing(NamedTuple):
    pages: list[str]
    sitemaps: list[str]
    #: Why these may not be all.
    problem: str | None = None


def read_sitemap(body: bytes, url: str, room: float = MAX_SIZE, routes: bool = False) -> Listing:
    """`room` bounds the URLs, which can be far longer than the text that they come from."""
    try:
        body = _unpacked(body)
    except BrokenBodyError:
        return Listing([], [], "Its gzip data is damaged.")
    is_cut = len(body) >= room
    text = decode(body, "text/plain; charset=utf-8")
    root = next((found for found in _ROOT.finditer(text) if found[2]), None)
    prefix, kind = (root[1], root[2].lower()) if root else (None, "")
    if root or text.lstrip().startswith("<"):
        hrefs = _in_markup(text, prefix, kind, url)
    else:
        hrefs = (line[1] for line in _LINE.finditer(text) if not is_cut or line.end() < len(text))
    listed = []
    for found in filter(None, (urls.resolve(url, href, routes) for href in hrefs if href.strip())):
        if (room := room - len(found) - _URL_COST) < 0:
            break
        listed.append(found)
    problem = TOO_LONG if is_cut or room < 0 else None
    return Listing([], listed, problem) if kind == "sitemapindex" else Listing(listed, [], problem)


def _in_markup(text: str, prefix: str | None, kind: str, url: str) -> Iterable[str]:
    if kind in ("rss", "rdf"):
        return _in_rss(text)
    # Only the root's own prefix: `image:loc` and `video:loc` are not pages.
    own = f"(?:{re.escape(prefix)}:)?" if prefix else ""
    if kind == "feed":
        return _in_atom(_scan(text, rf"<(/?){own}(feed|entry|link)(?=[\s>/])([^<>]*+)"), url)
    found = _scan(text, rf"<{own}loc(?:\s[^<>]*+)?>{_VALUE}")
    return (match[1] or _unescaped(match[2] or "") for match in found)


def _scan(text: str, pattern: str) -> Iterator[re.Match[str]]:
    return re.finditer(f"{_COMMENT}|{pattern}", text, re.DOTALL | re.IGNORECASE)


def _in_rss(text: str) -> Iterator[str]:
    """Each link, and the permalink of an item that has none."""
    permalink, has_link = "", False
    for found in _RSS_PART.finditer(text):
        tag, value = (found[1] or "").lower(), found[3] or _unescaped(found[4] or "")
        if tag == "link" and value.strip():
            has_link = True
            yield value
        elif tag == "guid" and value.lower().startswith(urls.WEB_SCHEMES):
            is_permalink = _attributes(found[2]).get("ispermalink", "").lower() != "false"
            permalink = value if is_permalink else ""
        elif not tag and not found[0].startswith("<!"):  # an item starts or ends
            yield "" if has_link else permalink
            permalink, has_link = "", False


def _in_atom(tags: Iterable[re.Match[str]], url: str) -> Iterator[str]:
    feed_base = base = url
    for found in tags:
        tag, attributes = (found[2] or "").lower(), _attributes(found[3])
        outer = feed_base if tag == "entry" else base
        inner = _rebased(outer, attributes.get("xml:base"))
        if tag == "link" and attributes.get("rel", "alternate") == "alternate":
            href = attributes.get("href", "").strip()
            yield (href and urls.resolve(inner, href)) or ""
        elif tag == "entry":
            base = inner
        elif tag == "feed":
            feed_base = base = inner


def _rebased(base: str, href: str | None) -> str:
    """A base longer than any real one is ignored, since every link would copy it."""
    joined = href and urls.resolve(base, href)
    return joined if joined and len(joined) <= _MAX_BASE else base


def _attributes(text: str | None) -> dict[str, str]:
    return {name.lower(): _unescaped(value) for name, value in _ATTRIBUTE.findall(text or "")}


def _unpacked(body: bytes) -> bytes:
    for _ in range(2):
        if body.startswith(GZIP_MAGIC):
            body = Unpacker("gzip").feed(body, MAX_SIZE)
    return body


def _unescaped(text: str) -> str:
    # Only with a semicolon: `?a=1&copy=2` holds no entity.
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text
