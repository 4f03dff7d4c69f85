"""What the business sells, and what its customers say."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from acrawl.base import urls
from acrawl.content.business.identity import Site, letters
from acrawl.content.business.schema import Thing, ancestors, clean, text_of
from acrawl.content.business.types import Product, Source, Testimonial
from acrawl.content.html.text import block_text, squeeze

MAX_PRODUCTS = 50
MAX_TESTIMONIALS = 10

_GOODS = frozenset(("Product", "ProductGroup", "IndividualProduct", "ProductModel", "Vehicle"))
# These are also merely written about, so they count only with a price.
_SOLD = frozenset(
    ("Service", "Course", "SoftwareApplication", "WebApplication", "Book", "MenuItem")
)
_ARTICLES = frozenset(("NewsArticle", "BlogPosting", "ReviewNewsArticle"))
_RATED = frozenset(("aggregateRating", "review"))
_STOCKED = frozenset(("offers", "sku", "hasVariant"))
_NOT_OFFERED = frozenset(("itemReviewed", "hasVariant", "isVariantOf", "model", "mentions"))

_AMOUNT = r"\d{1,3}(?:[., ]\d{3}){1,3}(?:[.,]\d\d)?|\d{1,9}(?:[.,]\d\d?)?"
_CURRENCY = r"(?:US|CA?|AU?|NZ|R)?\$|[€£¥₹]|USD|EUR|GBP|CAD|AUD|CHF|INR|zł"
_PRICE = re.compile(
    rf"({_CURRENCY}) ?({_AMOUNT})(?![\dkKmM])|(?<![\d.,])({_AMOUNT}) ?({_CURRENCY})(?! ?\d)"
)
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
_OLD_PRICE = re.compile(r"compare|was|old|strike|line-through|original|sav(e|ing)|rrp|msrp", re.I)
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
    goods = [thing for thing in goods if thing.role not in _NOT_OFFERED][: 2 * MAX_PRODUCTS]
    own = (thing for thing in goods if not _is_sold_elsewhere(thing, site))
    stated = [product for thing in own if (product := _stated(thing))]
    if not _priced(stated) and len(stated) <= 1 and (shared := _open_graph(site)):
        stated = [{**shared, "name": stated[0]["name"]} if stated else shared]
    found: dict[str, Product] = {}
    for product in _priced(stated) or stated or _cards(site):
        name = site.without_name(product["name"])
        found.setdefault(letters(name), {**product, "name": name})
    return _in_units(list(found.values())[:MAX_PRODUCTS], site.doc.text)


def _is_sold_elsewhere(thing: Thing, site: Site) -> bool:
    """Whether its offers lead to other shops, as those of a buyer's guide do."""
    links = [urls.normalize(offer.text("url") or "") for offer in thing.things("offers")]
    return bool(links) and all(link and site.label not in urls.host_of(link) for link in links)


def _priced(found: list[Product]) -> list[Product]:
    return [product for product in found if product["price"]]


def _in_units(found: list[Product], text: str) -> list[Product]:
    """Shop templates leak prices in cents. The page shows what is meant."""
    shown = {amount for amount, _ in _prices_in(text[:50_000])} if found else set()
    for product in found:
        if (price := product["price"]) and price not in shown and price / 100 in shown:
            product["price"] = price / 100
    return found


def _stated(thing: Thing) -> Product | None:
    is_goods = not _GOODS.isdisjoint(thing.types)
    price, currency = _lowest_offer(thing)
    # Sites call themselves a product to get stars in search results: a rating and nothing else.
    is_bait = _RATED.intersection(thing.data) and _STOCKED.isdisjoint(thing.data)
    name = thing.text("name")
    is_real = price or (is_goods and not is_bait)
    return _product(name, price, currency, thing.source) if name and is_real else None


def _lowest_offer(product: Thing) -> tuple[float | None, str | None]:
    offers = [o for item in (product, *product.things("hasVariant")) for o in item.things("offers")]
    prices = [
        (price, terms.text("priceCurrency") or offer.text("priceCurrency"))
        for offer in [product, *offers[:50]]
        for terms in (offer, *offer.things("priceSpecification")[:1], *offer.things("offers")[:5])
        if (price := _stated_amount(terms.text("price") or terms.text("lowPrice")))
    ]
    same_currency = [pair for pair in prices if pair[1] == prices[0][1]]
    return min(same_currency, key=lambda pair: pair[0], default=(None, None))


def _open_graph(site: Site) -> Product | None:
    meta = site.doc.meta
    prefix = "product" if "product:price:amount" in meta else "og"
    price = _stated_amount(meta.get(f"{prefix}:price:amount"))
    name = clean(meta.get("og:title"))
    if not name or not price:  # category pages call themselves products too
        return None
    return _product(name, price, meta.get(f"{prefix}:price:currency"), "open-graph")


def _product(name: str, price: float | None, currency: str | None, source: Source) -> Product:
    code = _CODES.get(currency or "", currency or "").upper()
    known = code if price and re.fullmatch("[A-Z]{3}", code) else None
    return Product(name=name[:200], price=price, currency=known, source=source)


def _stated_amount(text: str | None) -> float | None:
    """schema.org asks for a decimal point, and gets prices as they are displayed too."""
    if text and re.fullmatch(r"\d{1,9}(\.\d+)?", text):
        return float(text) or None
    amounts = re.findall(_AMOUNT, (text or "")[:40])
    return _amount(amounts[0]) or None if len(amounts) == 1 else None


def _amount(text: str) -> float:
    """A displayed amount: a separator before one or two last digits is the decimal one."""
    cents = re.search(r"[.,](\d\d?)$", text)
    whole = re.sub(r"\D", "", text[: cents.start()] if cents else text)
    return float(f"{whole}.{cents[1] if cents else 0}")


def _cards(site: Site) -> Iterator[Product]:
    """Product cards and pricing plans that show one name and one current price."""
    cards: dict[int, LexborNode] = {}
    for node in site.doc.tree.css("[class*=price i]:not(html, body)")[:300]:
        for card in ancestors(node, 5) if _PRICE.search(squeeze(node.text()[:2000])) else ():
            if card.mem_id in cards or card.tag in ("body", "main"):
                break
            if _CARD.search(card.attrs.get("class") or "") and card.css_first("h1, h2, h3, h4, h5"):
                cards[card.mem_id] = card
                break
    for card in list(cards.values())[: 2 * MAX_PRODUCTS]:
        titles = card.css(":is(h1, h2, h3, h4, h5)")
        if len(titles) == 1 and len(prices := _current_prices(card)) == 1:
            name = text_of(titles[0])
            if 2 < len(name) < 150 and not _PRICE.search(name):
                yield _product(name, *prices.pop(), "page")


def _current_prices(card: LexborNode) -> set[tuple[float, str]]:
    shown = _prices_in(text_of(card)[:2000])
    # Digits in neighbouring elements may be cents (19<sup>99</sup>), or another number.
    if not shown <= _prices_in(squeeze(card.text(separator=" "))[:20_000]):
        return set()
    for node in card.css(":is(del, s, strike, [class*=price i])")[:20] if len(shown) > 1 else ():
        if node.tag in ("del", "s", "strike") or _OLD_PRICE.search(node.attrs.get("class") or ""):
            shown -= _prices_in(text_of(node)[:2000])
    return shown


def _prices_in(text: str) -> set[tuple[float, str]]:
    found = _PRICE.findall(text)
    return {(amount, a or d) for a, b, c, d in found if (amount := _amount(b or c))}


def testimonials(site: Site) -> list[Testimonial]:
    stated = [
        Testimonial(text=text, author=thing.text("author"), source=thing.source)
        for thing in site.things
        if "Review" in thing.types and _is_praise(thing)
        if (text := thing.text("reviewBody") or thing.text("description")) and len(text) >= 20
    ]
    found = {letters(one["text"]): one for one in stated or _marked(site)}
    return list(found.values())[:MAX_TESTIMONIALS]


def _is_praise(review: Thing) -> bool:
    """Whether a review is a customer's and favourable, and not the site's own of something else."""
    for rating in review.things("reviewRating"):
        value, best = (_stated_amount(rating.text(key)) for key in ("ratingValue", "bestRating"))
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
