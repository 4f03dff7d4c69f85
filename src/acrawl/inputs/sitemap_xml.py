"""Reading a sitemap: XML, an index, a feed or plain text, gzipped or not."""

import html
import re
from collections.abc import Iterable
from typing import NamedTuple

from acrawl.base import urls
from acrawl.content.html.decoding import decode
from acrawl.content.sniffing import GZIP_MAGIC
from acrawl.net.bodies import BrokenBodyError, Unpacker

MAX_SIZE = 50 * 2**20
#: What a URL counts for against that size, on top of its length.
_URL_COST = 50
TOO_LONG = "Only its first 50 MiB were read."

# Real sitemaps are often not well-formed (a bare &, text before the declaration, an early end), and
# an XML parser would lose every URL after the fault. A scan also expands no entities.
_COMMENT = r"<!--.*?(?:-->|\Z)"
_VALUE = r"\s*+(?:<!\[CDATA\[([^<]*?)\]\]>|([^<]*+))\s*+</"
_ROOT = re.compile(
    rf"{_COMMENT}|<(?:([\w.-]{{1,64}}+):)?+(urlset|sitemapindex|rss|feed)[\s>]",
    re.DOTALL | re.IGNORECASE,
)
_ATOM_LINK = r"<link(?![^<>]*?rel=[\"'](?!alternate))[^<>]*?href=[\"']()([^\"'<>]*+)"
_LINE = re.compile(r"(?<![^\r\n])[ \t]*+(http[^\r\n]*+)", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,10};")


class Listing(NamedTuple):
    pages: list[str]
    sitemaps: list[str]
    #: Why these may not be all.
    problem: str | None = None


def read_sitemap(body: bytes, url: str, room: float = MAX_SIZE) -> Listing:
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
        hrefs = _in_markup(text, prefix, kind)
    else:
        hrefs = (line[1] for line in _LINE.finditer(text) if not is_cut or line.end() < len(text))
    listed = []
    for found in filter(None, (urls.resolve(url, href) for href in hrefs if href.strip())):
        if (room := room - len(found) - _URL_COST) < 0:
            break
        listed.append(found)
    problem = TOO_LONG if is_cut or room < 0 else None
    return Listing([], listed, problem) if kind == "sitemapindex" else Listing(listed, [], problem)


def _in_markup(text: str, prefix: str | None, kind: str) -> Iterable[str]:
    # Only the root's own prefix: `image:loc` and `video:loc` are not pages.
    loc = rf"<(?:{re.escape(prefix)}:)?loc" if prefix else "<loc"
    pattern = {"rss": f"<link>{_VALUE}", "feed": _ATOM_LINK}.get(
        kind, rf"{loc}(?:\s[^<>]*+)?>{_VALUE}"
    )
    found = re.finditer(f"{_COMMENT}|{pattern}", text, re.DOTALL | re.IGNORECASE)
    return (match[1] or _unescaped(match[2] or "") for match in found)


def _unpacked(body: bytes) -> bytes:
    for _ in range(2):
        if body.startswith(GZIP_MAGIC):
            body = Unpacker("gzip").feed(body, MAX_SIZE)
    return body


def _unescaped(text: str) -> str:
    # Only with a semicolon: `?a=1&copy=2` holds no entity.
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text
