"""The URLs that a page links to."""

from collections.abc import Iterator

from acrawl.base import urls
from acrawl.content.html.document import Document
from acrawl.content.html.resolving import without_fragments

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
    has_routes = doc.keeps_routes and any(urls.route_of(href) for href in doc.hrefs if "#" in href)
    targets = {href: doc.link(href or "#") for href in doc.hrefs} if has_routes else doc.targets
    links = [*dict.fromkeys([*filter(None, targets.values()), *related])]
    if not doc.nofollow:
        return links, []
    plain = [href for place, href in enumerate(doc.hrefs) if place not in doc.nofollow]
    followed = {*map(targets.get, plain if has_routes else without_fragments(plain)), *related}
    return links, [url for url in links if url not in followed]


def _related_pages(doc: Document) -> Iterator[str]:
    for node in doc.elements["link"]:
        attributes = node.attributes
        if (rel := attributes.get("rel") or "stylesheet") in ("stylesheet", "preload", "icon"):
            continue
        relations = set(rel.lower().split())
        if relations.isdisjoint(_PAGE_RELATIONS) or relations & {"stylesheet", "icon", "nofollow"}:
            continue
        is_page = attributes.get("type") in (None, "text/html", "application/xhtml+xml")
        is_copy = "alternate" in relations and "hreflang" not in attributes
        url = doc.link(attributes.get("href")) if is_page and not is_copy else None
        if url and url != doc.url:
            yield url
