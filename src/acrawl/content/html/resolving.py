"""Many hrefs made absolute, with a memory of other pages. This is the hottest code of a crawl."""

import can_ada

from acrawl.base import urls

#: How many resolved hrefs are remembered. A folder counts as ten.
REMEMBERED = 30_000

_ROOTED = ("/", "http://", "https://")


def without_fragments(hrefs: list[str]) -> list[str]:
    # The `#` stays, since white space before it is not trimmed.
    return [href[: href.find("#") + 1] if "#" in href else href for href in hrefs]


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


def resolve_all(base: str, hrefs: list[str]) -> dict[str, str | None]:
    """Each of `without_fragments(hrefs)` to its http(s) URL, which is false if there is none."""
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

    distinct = dict.fromkeys(without_fragments(hrefs))
    found = {href: in_folder.get(href) or in_origin.get(href) or resolve(href) for href in distinct}
    _known.grow(len(in_folder) + len(in_origin) - known_before)
    return found
