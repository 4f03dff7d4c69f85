"""The URLs that a page links to. This is the hottest code of a crawl."""

from collections.abc import Iterator

import can_ada

from acrawl.base import urls
from acrawl.content.html.document import Document

#: How many resolved hrefs are remembered. A folder counts as ten.
REMEMBERED = 30_000

_ROOTED = ("/", "http://", "https://")
#: The kinds of `link` element that lead to another page. Feeds, AMP and short links are copies.
_PAGE_RELATIONS = frozenset(
    """next prev previous first last start up index contents toc chapter section subsection appendix
    glossary help canonical alternate""".split()  # noqa: SIM905
)


def find_links(doc: Document) -> tuple[list[str], list[str]]:
    """All links once each, and those that are only ever marked nofollow.

    They are in document order, but those that only a `link` element has come last.
    """
    related = [*_related_pages(doc)]
    links = _resolved(doc.base, doc.hrefs + related)
    if not doc.nofollow:
        return links, []
    plain = [href for place, href in enumerate(doc.hrefs) if place not in doc.nofollow]
    followed = set(_resolved(doc.base, plain + related))
    return links, [url for url in links if url not in followed]


def _related_pages(doc: Document) -> Iterator[str]:
    for node in doc.elements["link"]:
        attributes = node.attributes
        if (rel := attributes.get("rel")) in (None, "stylesheet", "preload"):
            continue
        relations = set(str(rel).lower().split())
        if relations.isdisjoint(_PAGE_RELATIONS) or relations & {"stylesheet", "icon", "nofollow"}:
            continue
        is_page = attributes.get("type") in (None, "text/html", "application/xhtml+xml")
        is_copy = "alternate" in relations and "hreflang" not in attributes
        url = doc.resolve(attributes.get("href")) if is_page and not is_copy else None
        if url and url != doc.url:
            yield url


class _Memory(dict[str, dict[str, str]]):
    """The pages of a folder share most links, and those of an origin all that start at its root."""

    size = 0

    def __missing__(self, place: str) -> dict[str, str]:
        self.grow(10)
        return self.setdefault(place, {})

    def grow(self, count: int) -> None:
        self.size += count
        if self.size > REMEMBERED:
            self.clear()
            self.size = 0


_known = _Memory()


def _resolved(base: str, hrefs: list[str]) -> list[str]:
    page = base.partition("?")[0]
    origin = urls.origin_of(page)
    in_folder, in_origin = _known[page[: page.rindex("/") + 1]], _known[origin]
    known_before = len(in_folder) + len(in_origin)
    # An href that is only a fragment or a query, or nothing, depends on the page's own name.
    on_page = (page + "?", page + "#")
    parsed, own = can_ada.parse(base), origin + "/"

    def resolve(href: str) -> str | None:
        try:
            url = (parsed + href).href
        except ValueError:
            return None
        depends_on_page = url.startswith(on_page) or url == page
        url = url.partition("#")[0]
        if not url.startswith(own):
            url = urls.without_login(url) if url.startswith(urls.WEB_SCHEMES) else ""
        if not depends_on_page and len(url) + len(href) < 1000:
            (in_origin if href.startswith(_ROOTED) else in_folder)[href] = url
        return url

    # The `#` stays, since white space before it is not trimmed.
    distinct = {href[: href.find("#") + 1] if "#" in href else href: None for href in hrefs}
    found = [in_folder.get(href) or in_origin.get(href) or resolve(href) for href in distinct]
    _known.grow(len(in_folder) + len(in_origin) - known_before)
    return list(dict.fromkeys(filter(None, found)))
