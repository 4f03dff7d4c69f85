"""The shapes of the `business` part and of its summary over a site.

Every string but `source`, `network` and `currency` is the site's own text.
"""

from typing import Literal, TypedDict, get_args

#: Where a fact was read, most trusted first.
Source = Literal["json-ld", "microdata", "open-graph", "page"]
TRUST: tuple[Source, ...] = get_args(Source)


class Social(TypedDict):
    network: str
    url: str  # always https, on that network


class Product(TypedDict):
    name: str
    price: float | None
    currency: str | None  # ISO 4217
    sku: str | None  # or a GTIN, ISBN or MPN
    source: Source


class Testimonial(TypedDict):
    text: str
    author: str | None
    source: Source


class Business(TypedDict):
    """One page."""

    name: str | None
    tagline: str | None
    type: str | None
    address: str | None
    emails: list[str]
    phones: list[str]
    social: list[Social]
    products: list[Product]
    testimonials: list[Testimonial]
    words: int
    sources: dict[str, Source]  # of name, tagline, type and address, where they are known


class Fact(TypedDict):
    value: str
    page: str  # a page that says so
    pages: int  # how many do


class SourcedFact(Fact):
    source: Source


class SiteSocial(Social):
    page: str
    pages: int


class SiteProduct(Product):
    page: str


class SiteTestimonial(Testimonial):
    page: str


class BusinessSummary(TypedDict):
    """A site. `pages` is 0 where the crawl did not have the part."""

    pages: int
    name: SourcedFact | None
    tagline: SourcedFact | None
    type: SourcedFact | None
    address: SourcedFact | None
    emails: list[Fact]  # up to 20, commonest first; so are phones and social
    phones: list[Fact]
    social: list[SiteSocial]
    products: list[SiteProduct]
    product_pages: int
    testimonials: list[SiteTestimonial]
    words: int
    words_per_page: int
