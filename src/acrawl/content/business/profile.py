"""The `business` part: who runs a site, how to reach them and what they sell."""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeVar, cast

import msgspec

from acrawl.base.page import Page
from acrawl.content.business.contacts import Contacts, phone_detail, phone_key
from acrawl.content.business.identity import Site, alike, letters
from acrawl.content.business.offers import distinct, name_key, products, testimonials
from acrawl.content.business.types import (
    TRUST,
    Business,
    BusinessSummary,
    Fact,
    SiteProduct,
    SiteSocial,
    SiteTestimonial,
    Source,
    SourcedFact,
)
from acrawl.content.html.document import Document

#: Pages that a site's name, address and contacts are drawn from.
MAX_PAGES = 2000

# Chinese and Japanese put no spaces between words, and are counted by character.
_UNSPACED = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")
_WORD = re.compile(r"\w\S*")

T = TypeVar("T")
#: A page's folder depth, the length of its URL, and the URL: least for the top of a site.
Place = tuple[int, int, str]


def page_business(doc: Document) -> Business:
    """What one page says about the business behind the site."""
    site = Site(doc)
    contacts = Contacts(site)
    sold = products(site)
    sources: dict[str, Source] = {}

    def first(key: str, candidates: Iterable[tuple[str | None, Source]]) -> str | None:
        for value, source in candidates:
            if value:
                sources[key] = source
                return value
        return None

    name = first("name", site.names())
    return Business(
        name=name,
        tagline=first("tagline", site.taglines(name)),
        type=first("type", site.types(sells=any(product["price"] for product in sold))),
        address=first("address", contacts.addresses()),
        emails=contacts.emails(),
        phones=contacts.phones(),
        social=contacts.social(name),
        products=sold,
        testimonials=testimonials(site),
        words=_count_words(doc.text),
        sources=sources,
    )


def _count_words(text: str) -> int:
    spaced, characters = _UNSPACED.subn(" ", text)
    return characters + _WORD.subn("", spaced)[1]


class _Entry(NamedTuple):
    """Greatest for the page nearest the top of a site."""

    depth: int
    length: int
    url: str
    business: bytes  # JSON is a fifth of the size of its objects


class _TopPages:
    """The pages with the shortest URLs: a bounded sample that no order of arrival changes."""

    def __init__(self) -> None:
        self._heap: list[_Entry] = []

    def add(self, entry: _Entry) -> None:
        keep = heapq.heappush if len(self._heap) < MAX_PAGES else heapq.heappushpop
        keep(self._heap, entry)

    def __iter__(self) -> Iterator[tuple[str, Business]]:
        for entry in sorted(self._heap, reverse=True):
            yield entry.url, msgspec.json.decode(entry.business)


class _Firsts(Generic[T]):
    """For each key the value of the least rank, in the order of their ranks."""

    def __init__(self) -> None:
        self._best: dict[Hashable, tuple[tuple[Any, ...], T]] = {}

    def add(self, key: Hashable, rank: tuple[Any, ...], value: T) -> None:
        if key not in self._best or rank < self._best[key][0]:
            self._best[key] = rank, value

    def __iter__(self) -> Iterator[T]:
        return (value for _, value in sorted(self._best.values(), key=lambda pair: pair[0]))


@dataclass
class _Seen(Generic[T]):
    page: str
    values: list[T] = field(default_factory=list)  # one for each page


def _tally(found: Iterable[tuple[str, T]], key: Callable[[T], str]) -> list[_Seen[T]]:
    """Equal values together, in the order of their first pages."""
    seen: dict[str, _Seen[T]] = {}
    for page, value in found:
        seen.setdefault(key(value), _Seen(page)).values.append(value)
    return list(seen.values())


def _commonest(tally: list[_Seen[T]]) -> list[_Seen[T]]:
    return sorted(tally, key=lambda seen: -len(seen.values))[:20]


class SiteBusiness:
    """The business behind a site. The order of the pages makes no difference."""

    def __init__(self) -> None:
        self._pages = _TopPages()
        self._products: _Firsts[SiteProduct] = _Firsts()
        self._testimonials: _Firsts[SiteTestimonial] = _Firsts()
        self._totals: Counter[str] = Counter()

    def add(self, page: Page) -> None:
        if not page.ok or not page.business:
            return
        business, url = cast(Business, page.business), page.final_url
        depth = url.rstrip("/").count("/")
        self._pages.add(_Entry(-depth, -len(url), url, msgspec.json.encode(business)))
        self._add_offers(url, (depth, len(url), url), business)
        self._totals.update(pages=1, words=business["words"], selling=len(business["products"][:1]))

    def summary(self) -> BusinessSummary:
        pages = _own_pages(list(self._pages))
        emails = _tally(((url, v) for url, one in pages for v in one["emails"]), str.lower)
        phones = _tally(((url, v) for url, one in pages for v in one["phones"]), phone_key)
        profiles = ((url, profile) for url, one in pages for profile in one["social"])
        social = _commonest(_tally(profiles, lambda profile: profile["url"].lower()))
        return BusinessSummary(
            pages=self._totals["pages"],
            name=_agreed(pages, "name"),
            tagline=_agreed(pages, "tagline"),
            type=_agreed(pages, "type"),
            address=_agreed(pages, "address"),
            emails=[_fact(seen.values[0], seen) for seen in _commonest(emails)],
            phones=[_fact(max(seen.values, key=phone_detail), seen) for seen in _commonest(phones)],
            social=[SiteSocial(**s.values[0], page=s.page, pages=len(s.values)) for s in social],
            products=distinct(self._products),
            product_pages=self._totals["selling"],
            testimonials=list(self._testimonials),
            words=self._totals["words"],
            words_per_page=round(self._totals["words"] / (self._totals["pages"] or 1)),
        )

    def _add_offers(self, url: str, place: Place, business: Business) -> None:
        for at, one in enumerate(business["products"]):
            product = SiteProduct(**one, page=url)
            product.setdefault("sku", None)  # older crawls have none
            key = (
                name_key(one["name"]),
                product["sku"],
                one["price"],
                one["currency"],
                one["source"],
            )
            # A product's own page comes before the lists that show it.
            self._products.add(key, (len(business["products"]), *place, at), product)
        for at, quote in enumerate(business["testimonials"]):
            cited = SiteTestimonial(**quote, page=url)
            self._testimonials.add(letters(quote["text"]), (*place, at), cited)


def _own_pages(pages: list[tuple[str, Business]]) -> list[tuple[str, Business]]:
    """Less those that describe another business, as a directory's entries do."""
    names = Counter(business["name"] for _, business in pages if business["name"])
    if not names:
        return pages
    known = (next(iter(names)), names.most_common(1)[0][0])  # the top page's, and the commonest
    others = {name for name in names if not any(name == k or alike(name, k) for k in known)}
    return [(url, business) for url, business in pages if business["name"] not in others]


def _fact(value: str, seen: _Seen[T]) -> Fact:
    return Fact(value=value, page=seen.page, pages=len(seen.values))


def _agreed(
    pages: list[tuple[str, Business]], key: Literal["name", "tagline", "type", "address"]
) -> SourcedFact | None:
    """The commonest value of the most trusted source. The top page's own statement comes first."""
    stated = [(url, (value, one["sources"][key])) for url, one in pages if (value := one[key])]
    if not stated:
        return None

    def rank(seen: _Seen[tuple[str, Source]]) -> tuple[int, bool, int]:
        trust = min(TRUST.index(source) for _, source in seen.values)
        return trust, seen.page != pages[0][0], -len(seen.values)

    best = min(_tally(stated, lambda pair: letters(pair[0])), key=rank)
    value, source = best.values[0]
    return SourcedFact(**_fact(value, best), source=source)
