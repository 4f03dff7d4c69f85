"""The URLs that a page links to. This is the hottest code of a crawl."""

import re
from functools import lru_cache

from acrawl import urls
from acrawl.document import Attributes, Document

#: How many folders keep their resolved hrefs, and how many each may have.
REMEMBERED_FOLDERS = 32
REMEMBERED_HREFS = 2000

_REFRESH = re.compile(
    r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.+))""", re.IGNORECASE | re.DOTALL
)
_FRAGMENT = re.compile("#[^\0]+")


def find_links(doc: Document) -> tuple[list[str], list[str]]:
    """All links, once each in document order, and those that are only ever marked nofollow."""
    linkers = doc.linkers
    hrefs = [(a["href"] or "") if "href" in a else _other_target(a) for a in linkers]
    links = _resolved(doc.base, hrefs)
    if not any(_is_nofollow(a) for a in linkers if "rel" in a):
        return links, []
    plain = [href for href, a in zip(hrefs, linkers, strict=True) if not _is_nofollow(a)]
    followed = set(_resolved(doc.base, plain))
    return links, [url for url in links if url not in followed]


def _is_nofollow(attributes: Attributes) -> bool:
    return "nofollow" in (attributes.get("rel") or "").lower()


def _other_target(attributes: Attributes) -> str:
    """Where a frame or a meta refresh leads."""
    if source := attributes.get("src"):
        return source
    found = _REFRESH.match(attributes.get("content") or "")
    return found[found.lastindex or 0] if found else "about:blank"


@lru_cache(maxsize=REMEMBERED_FOLDERS)
def _known_in(folder: str) -> dict[str, str]:
    """The pages of a folder share most links, and those of an origin all that start at its root."""
    return {}


def _resolved(base: str, hrefs: list[str]) -> list[str]:
    page = base.partition("?")[0]
    in_folder, in_origin = _known_in(page[: page.rindex("/") + 1]), _known_in(urls.origin_of(page))

    def resolve(href: str) -> str | None:
        url = urls.resolve(base, href)
        # An href that leads back to this page may be one, like `?p=2`, that depends on its name.
        if url and url.partition("?")[0] != page and len(url) < 500:
            known = in_origin if href.startswith(("/", "http://", "https://")) else in_folder
            if len(known) >= REMEMBERED_HREFS:
                known.clear()
            known[href] = url
        return url

    # No attribute holds a NUL, so one pass can cut all fragments down to their `#`.
    distinct = dict.fromkeys(_FRAGMENT.sub("#", "\0".join(hrefs)).split("\0")) if hrefs else ()
    found = [in_folder.get(href) or in_origin.get(href) or resolve(href) for href in distinct]
    return list(dict.fromkeys(filter(None, found)))
