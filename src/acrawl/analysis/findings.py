"""What a check found: a URL, what is wrong with it, and the pages that have to do with it."""

from collections.abc import Iterable, Mapping
from typing import TypedDict

from acrawl.analysis.linkgraph import LinkGraph, Node
from acrawl.base.wording import clipped


class Finding(TypedDict):
    url: str
    detail: str
    #: For a link, the pages that hold it; for a duplicate, the other pages.
    pages: list[str]
    page_count: int
    #: For a link, its text on each of `pages`. Empty where the crawl did not keep link texts.
    texts: list[str]


def about_page(page: Node, detail: str | None, others: Iterable[Node] = ()) -> Finding:
    pages = [other.final_url for other in others]
    detail = clipped(detail or "", 300)
    return Finding(url=page.final_url, detail=detail, pages=pages, page_count=len(pages), texts=[])


class LinkFindings:
    """Gathers one finding for each URL, from the pages that hold it."""

    def __init__(self, site: LinkGraph) -> None:
        self._site = site
        self._found: dict[str, Finding] = {}

    def add(self, url: str, detail: str, page: Node | None = None, text: str = "") -> None:
        if (finding := self._found.get(url)) is None:
            finding = Finding(url=url, detail=detail, pages=[], page_count=0, texts=[])
            self._found[url] = finding
        if page is not None:
            finding["pages"].append(page.final_url)
            finding["page_count"] += 1
            if self._site.has_references:
                finding["texts"].append(text)

    def add_urls(self, details: Mapping[str, str]) -> None:
        """Add these URLs, each with every page that holds it."""
        for url, detail in details.items():
            self.add(url, detail)
        for page, held in self._site.holders(details):
            for url, text in zip(held, self._site.link_texts(page, held), strict=True):
                self.add(url, details[url], page, text)

    def add_fragments(self, details: Mapping[int, str]) -> None:
        """Add these of the site's `references`, each with every page that holds it."""
        numbers = set(details)
        for page in self._site.pages if numbers else ():
            if held := numbers.intersection(page.references):
                texts = page.texts
                for number in held:
                    self.add(self._site.references[number], details[number], page, texts[number])

    def most_linked_first(self) -> list[Finding]:
        return sorted(self._found.values(), key=lambda f: (-f["page_count"], f["url"]))


def about_links(site: LinkGraph, details: Mapping[str, str]) -> list[Finding]:
    found = LinkFindings(site)
    found.add_urls(details)
    return found.most_linked_first()
