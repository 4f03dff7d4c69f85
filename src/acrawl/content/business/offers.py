"""What the business sells, and what its customers say."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import TypeVar

from selectolax.lexbor import LexborNode

from acrawl.base import urls
from acrawl.content.business.identity import Site, letters
from acrawl.content.business.prices import (
    PRICE,
    Price,
    ShownPrices,
    card_price,
    offered_price,
    stated_amount,
)
from acrawl.content.business.schema import Thing, ancestors, clean, text_of
from acrawl.content.business.types import TRUST, Product, Source, Testimonial
from acrawl.content.html.text import block_text, squeeze

#: Of one page. It is far more than a shop shows at once.
MAX_PRODUCTS = 5000

P = TypeVar("P", bound=Product)

_GOODS = frozenset(("Product", "ProductGroup", "IndividualProduct", "ProductModel", "Vehicle"))
# These are also merely written about, so they count only with a price.
_SOLD = frozenset(
    ("Service", "Course", "SoftwareApplication", "WebApplication", "Book", "MenuItem")
)
_ARTICLES = frozenset(("NewsArticle", "BlogPosting", "ReviewNewsArticle"))
_RATED = frozenset(("aggregateRating", "review"))
_STOCKED = frozenset(("offers", "sku", "hasVariant"))
_IDENTIFIERS = ("sku", "gtin", "gtin13", "gtin12", "gtin14", "gtin8", "isbn", "mpn")
_NOT_OFFERED = frozenset(("itemReviewed", "hasVariant", "isVariantOf", "model", "mentions"))

#: A bare $ or ¥ belongs to several currencies.
_CODES = {
    "€": "EUR",
    "£": "GBP",
    "₹": "INR",
    "zł": "PLN",
    "US$": "USD",
    "R$": "BRL",
    "NZ$": "NZD",
    "C$": "CAD",
    "CA$": "CAD",
    "A$": "AUD",
    "AU$": "AUD",
}
# What stands between digits, and a minus sign, are part of a number.
_PUNCTUATION = re.compile(r"(?P<kept>(?<=\d)[ .,/:-](?=\d)|(?<= )-(?=\d))|[\s.,/:;!'’()|_–—-]")
_CARD = re.compile(r"product|pricing|plan\b|package|entry-summary", re.IGNORECASE)

_TESTIMONIALS = ":is([class*=testimonial i], [id*=testimonial i]):not(html, body, main, a, li > a)"
_AUTHOR = ":is(cite, figcaption, footer, [class*=author i], [class*=name i])"
_QUOTED = ":is(blockquote, q, p, [class*=text i], [class*=content i], [class*=quote i])"
_NOT_NAMES = ("Read ", "See ", "Watch ", "Learn ", "View ", "★", "“", '"')
_FIRST_PERSON = re.compile(r"\b(I|[Mm]y|me)\b")
_QUOTES = '"“”„«»'


def products(site: Site) -> list[Product]:
    """From the most trusted source that has any; a price missing there is taken from the next."""
    if not site.has_cart and any(_ARTICLES.intersection(thing.types) for thing in site.things):
        return []  # a review of what others sell
    goods = [thing for thing in site.things if (_GOODS | _SOLD).intersection(thing.types)]
    goods = [thing for thing in goods if thing.role not in _NOT_OFFERED][:MAX_PRODUCTS]
    own = (thing for thing in goods if not _is_sold_elsewhere(thing, site))
    stated = _from_one_source([product for thing in own if (product := _stated(thing))])
    if not _priced(stated) and len(stated) <= 1 and (shared := _open_graph(site)):
        stated = [{**shared, "name": stated[0]["name"]} if stated else shared]
    found = _priced(stated) or stated or list(_cards(site))
    shown = ShownPrices(site.doc.text)
    for product in found:
        product["name"] = site.without_name(product["name"])
        if product["price"] and product["source"] != "page":
            product["price"] = shown.corrected(product["price"])
            product["currency"] = product["currency"] if product["price"] else None
    if len(found := distinct(found)) == 1 and found[0]["source"] != "page":
        return [_as_tagged(found[0], site)]
    return found


def _as_tagged(product: Product, site: Site) -> Product:
    """Structured data may hold a price before tax or discount. The buyer pays that on the tag."""
    key = name_key(product["name"])
    tags = [card for card in _cards(site) if name_key(card["name"]) == key]
    prices = {tag["price"] for tag in tags if tag["currency"] in (None, product["currency"])}
    if not product["price"] or len(prices) != 1 or product["price"] in prices:
        return product
    return {**product, "price": prices.pop(), "source": "page"}


def name_key(name: str) -> str:
    """A product's name less case, spaces and punctuation. Signs and numbers stay as they are."""
    text = unicodedata.normalize("NFKC", re.sub("[™®©]", "", name)).casefold().replace("&", "and")
    return _PUNCTUATION.sub(lambda match: match["kept"] or "", text)


def distinct(found: Iterable[P]) -> list[P]:
    """Each product once. Of equally good descriptions the first is kept."""
    by_name: dict[str, list[P]] = defaultdict(list)
    for product in found:
        by_name[name_key(product["name"])].append(product)
    return [product for namesakes in by_name.values() for product in _told_apart(namesakes)]


def _told_apart(namesakes: list[P]) -> Iterable[P]:
    """One name is several products if it has several SKUs, or several prices from one source."""
    ranked = sorted(namesakes, key=_doubt)
    kept: dict[object, P] = {}
    with_sku = [product for product in ranked if product["sku"]]
    if len({product["sku"] for product in with_sku}) > 1:
        for product in with_sku:
            kept.setdefault(product["sku"], product)
    else:
        for product in takewhile(lambda other: _doubt(other) == _doubt(ranked[0]), ranked):
            kept.setdefault(product["sku"] or (product["price"], product["currency"]), product)
    return kept.values()


def _doubt(product: Product) -> tuple[bool, int, bool]:
    return product["price"] is None, TRUST.index(product["source"]), not product["sku"]


def _is_sold_elsewhere(thing: Thing, site: Site) -> bool:
    """Whether its offers lead to other shops, as those of a buyer's guide do."""
    links = [urls.normalize(offer.text("url") or "") for offer in thing.things("offers")]
    return bool(links) and all(link and site.label not in urls.host_of(link) for link in links)


def _from_one_source(found: list[Product]) -> list[Product]:
    """Less microdata's copies of what JSON-LD describes, which may number them differently."""
    known = {name_key(one["name"]) for one in _priced(found) if one["source"] == "json-ld"}
    return [
        one for one in found if one["source"] == "json-ld" or name_key(one["name"]) not in known
    ]


def _priced(found: list[Product]) -> list[Product]:
    return [product for product in found if product["price"]]


def _stated(thing: Thing) -> Product | None:
    is_goods = not _GOODS.isdisjoint(thing.types)
    price = offered_price(thing)
    # Sites call themselves a product to get stars in search results: a rating and nothing else.
    is_bait = _RATED.intersection(thing.data) and _STOCKED.isdisjoint(thing.data)
    name = thing.text("name")
    is_real = price or (is_goods and not is_bait)
    sku = next(filter(None, map(thing.text, _IDENTIFIERS)), None)
    return _product(name, price, thing.source, sku) if name and is_real else None


def _open_graph(site: Site) -> Product | None:
    meta = site.doc.meta
    name = clean(meta.get("og:title"))
    for prefix in ("product:sale_price", "product:price", "og:price"):
        # Category pages call themselves products too, but have no price.
        if name and (amount := stated_amount(meta.get(f"{prefix}:amount"))):
            return _product(name, Price(amount, meta.get(f"{prefix}:currency")), "open-graph")
    return None


def _product(name: str, price: Price | None, source: Source, sku: str | None = None) -> Product:
    amount, sign = price or (None, None)
    code = _CODES.get(sign or "", sign or "").upper()
    known = code if re.fullmatch("[A-Z]{3}", code) else None
    return Product(name=name[:200], price=amount, currency=known, sku=sku, source=source)


def _cards(site: Site) -> Iterator[Product]:
    """Product cards and pricing plans that show one name and one current price."""
    cards: dict[int, LexborNode] = {}
    for node in site.doc.tree.css("[class*=price i]:not(html, body)")[: 10 * MAX_PRODUCTS]:
        for card in ancestors(node, 5) if PRICE.search(squeeze(node.text()[:2000])) else ():
            if card.mem_id in cards or card.tag in ("body", "main"):
                break
            if _CARD.search(card.attrs.get("class") or "") and card.css_first("h1, h2, h3, h4, h5"):
                cards[card.mem_id] = card
                break
    for card in list(cards.values())[:MAX_PRODUCTS]:
        titles = card.css(":is(h1, h2, h3, h4, h5)")
        if len(titles) == 1 and (price := card_price(card)):
            name = text_of(titles[0])
            if 2 < len(name) < 150 and not PRICE.search(name):
                yield _product(name, price, "page")


def testimonials(site: Site) -> list[Testimonial]:
    stated = [
        Testimonial(text=text, author=thing.text("author"), source=thing.source)
        for thing in site.things
        if "Review" in thing.types and _is_praise(thing)
        if (text := thing.text("reviewBody") or thing.text("description")) and len(text) >= 20
    ]
    found = {letters(one["text"]): one for one in stated or _marked(site)}
    return list(found.values())


def _is_praise(review: Thing) -> bool:
    """Whether a review is a customer's and favourable, and not the site's own of something else."""
    for rating in review.things("reviewRating"):
        value, best = (stated_amount(rating.text(key)) for key in ("ratingValue", "bestRating"))
        if value and value < 0.7 * (best or 5):
            return False
    return bool(review.role) or "publisher" not in review.data


def _marked(site: Site) -> Iterator[Testimonial]:
    """Quotations inside elements that the site itself calls testimonials."""
    seen: set[int] = set()
    for area in site.doc.tree.css(_TESTIMONIALS)[:100]:
        if area.mem_id in seen or any(up.mem_id in seen for up in ancestors(area)):
            continue
        seen.add(area.mem_id)
        taken: set[int] = set()
        quotes: list[Testimonial] = []
        for node in reversed(area.css(_QUOTED)[:100]):  # inner ones first
            if node.mem_id not in taken and (quote := _quotation(node)):
                taken.update(up.mem_id for up in ancestors(node))
                quotes.append(quote)
        yield from reversed(quotes)


def _quotation(node: LexborNode) -> Testimonial | None:
    text = max(_lines(node), key=len)
    if not 30 <= len(text) <= 2000 or not _is_prose(text):
        return None
    author = _author(node, text)
    is_quoted = text[0] in _QUOTES or "blockquote" in (node.tag, node.parent and node.parent.tag)
    # A heading's blurb ("Hear from our clients") is in the same area, and is none of these.
    if not (is_quoted or author or _FIRST_PERSON.search(text)):
        return None
    text = clean(text.removesuffix(author or "").strip(_QUOTES + " –—-")) or ""
    return Testimonial(text=text, author=author, source="page") if text else None


def _lines(node: LexborNode) -> list[str]:
    """One empty line for an element too large to be one testimonial, which is slow to read."""
    return block_text([node] if len(node.text()) < 10_000 else []).split("\n")


def _is_prose(text: str) -> bool:
    """Not a heading or a job title, whose words start with capitals."""
    words = text.split()
    return len(words) >= 5 and 2 * sum(word[0].isupper() for word in words) < len(words)


def _author(quote: LexborNode, text: str) -> str | None:
    """The one name in the smallest element around a quotation that holds no other."""
    for around in (quote, *ancestors(quote, 3)):
        lines = _lines(around)
        if lines == [""] or any(len(line) > 80 for line in lines if line != text):
            return None
        if names := {name for node in around.css(_AUTHOR)[:6] if (name := _name_in(node))}:
            return names.pop() if len(names) == 1 else None
    return None


def _name_in(byline: LexborNode) -> str | None:
    pieces = (squeeze(piece).strip("–—-~/| ,") for piece in byline.text(separator="\0").split("\0"))
    name = next(filter(None, pieces), "")
    is_name = 1 < len(name) <= 80 and not name[0].islower() and not name.startswith(_NOT_NAMES)
    return name if is_name else None
