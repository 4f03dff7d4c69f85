"""Reading a sitemap: XML, an index, a feed or plain text, gzipped or not."""

import html
import re
from typing import NamedTuple

from acrawl import urls
from acrawl.bodies import GZIP_MAGIC, BrokenBodyError, Unpacker
from acrawl.extract import decode

MAX_SIZE = 50 * 2**20

# Real sitemaps are often not well-formed (a bare &, text before the declaration, an early end), and
# an XML parser would lose every URL after the fault. A scan also expands no entities.
_COMMENT = r"<!--.*?(?:-->|\Z)"
_VALUE = r"\s*+(?:<!\[CDATA\[([^<]*?)\]\]>|([^<]*+))\s*+</"
_FIRST_ELEMENT = re.compile(rf"{_COMMENT}|<(?:([\w.-]++):)?+([\w.-]++)", re.DOTALL)
_ATOM_LINK = r"<link(?![^<>]*?rel=[\"'](?!alternate))[^<>]*?href=[\"']()([^\"'<>]*+)"
_ENTITY = re.compile(r"&#?\w{1,10};")


class Listing(NamedTuple):
    pages: list[str]
    sitemaps: list[str]


def read_sitemap(body: bytes, url: str) -> Listing:
    text = decode(_unpacked(body), "text/plain; charset=utf-8").lstrip()
    if not text.startswith("<"):
        lines = (line for line in map(str.strip, text.splitlines()) if line[:4].lower() == "http")
        return Listing(_resolved(url, list(lines)), [])
    root = next((found for found in _FIRST_ELEMENT.finditer(text) if found[2]), None)
    prefix, kind = (root[1], root[2].lower()) if root else (None, "html")
    # Only the root's own prefix: `image:loc` and `video:loc` are not pages.
    loc = rf"<(?:{re.escape(prefix)}:)?loc" if prefix else "<loc"
    pattern = {"rss": f"<link>{_VALUE}", "feed": _ATOM_LINK}.get(
        kind, rf"{loc}(?:\s[^<>]*+)?>{_VALUE}"
    )
    found = re.findall(f"{_COMMENT}|{pattern}", text, re.DOTALL | re.IGNORECASE)
    listed = _resolved(url, [raw or _unescaped(escaped) for raw, escaped in found])
    return Listing([], listed) if kind == "sitemapindex" else Listing(listed, [])


def _unpacked(body: bytes) -> bytes:
    for _ in range(2):
        if body.startswith(GZIP_MAGIC):
            try:
                body = Unpacker("gzip").feed(body, MAX_SIZE)
            except BrokenBodyError:
                return b""
    return body


def _unescaped(text: str) -> str:
    # Only with a semicolon: `?a=1&copy=2` holds no entity.
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def _resolved(base: str, hrefs: list[str]) -> list[str]:
    return [url for href in hrefs if href.strip() and (url := urls.resolve(base, href))]
