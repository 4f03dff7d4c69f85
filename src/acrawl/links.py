"""The URLs that a page links to."""

import re

import can_ada

from acrawl import urls
from acrawl.document import Document

_LINKERS = "a[href],area[href],frame[src],iframe[src],meta[http-equiv]"
_REFRESH = re.compile(
    r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.+))""", re.IGNORECASE | re.DOTALL
)


def find_links(doc: Document) -> tuple[list[str], list[str]]:
    """All links, once each in document order, and those that are only ever marked nofollow."""
    #: Each href to whether it may be followed.
    hrefs: dict[str, bool] = {}
    for node in doc.tree.css(_LINKERS):
        attributes = node.attributes
        if "href" in attributes:
            href = attributes["href"] or ""
        elif not (href := attributes.get("src") or _refresh_target(attributes)):
            continue
        if "rel" in attributes and "nofollow" in (attributes["rel"] or "").lower():
            hrefs.setdefault(href, False)
        else:
            hrefs[href] = True
    return _resolved(doc.base, hrefs)


def _refresh_target(attributes: dict[str, str | None]) -> str:
    if (attributes.get("http-equiv") or "").strip().lower() != "refresh":
        return ""
    found = _REFRESH.match(attributes.get("content") or "")
    return found[found.lastindex or 0] if found else ""


def _resolved(base_url: str, hrefs: dict[str, bool]) -> tuple[list[str], list[str]]:
    # `urls.resolve`, unrolled: this is the hottest loop of a crawl.
    base = can_ada.parse(base_url)
    links: dict[str, bool] = {}
    for href, followed in hrefs.items():
        try:
            url = (base + href).href.partition("#")[0]
        except ValueError:
            continue
        if url.startswith(urls.WEB_SCHEMES):
            if "@" in url:
                url = urls.without_login(url)
            links[url] = followed or links.get(url, False)
    return list(links), [url for url, followed in links.items() if not followed]
