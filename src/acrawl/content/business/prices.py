"""The price that a buyer pays, told apart from old, unit, member and delivery prices."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from acrawl.content.business.schema import STRUCK_OUT, Thing
from acrawl.content.html.text import block_text, squeeze

_AMOUNT = (
    r"\d{1,3}(?:[., '’]\d{3}){1,3}(?:[.,]\d\d)?|\d\d?(?:,\d\d){1,2},\d{3}(?:\.\d\d)?"
    r"|\d{1,9}(?:[.,]\d\d?)?"
)
_NO_CENTS = r"(?:[.,][-–—]{1,2})?"
CURRENCY = r"(?:US|CA?|AU?|NZ|R)?\$|[€£¥₹]|USD|EUR|GBP|CAD|AUD|CHF|INR|zł"
PRICE = re.compile(
    rf"({CURRENCY})[^\S\n]?({_AMOUNT})(?![\dkKmM]){_NO_CENTS}"
    rf"|(?<![\d.,])({_AMOUNT}){_NO_CENTS}[^\S\n]?({CURRENCY})"
    # In "2 €5" the sign belongs to the next number, and in "2 € 5 €" it does not.
    rf"(?:(?! ?\d)|(?= ?(?:{_AMOUNT}){_NO_CENTS} ?(?:{CURRENCY})))"
)

# The words before or after an amount that make it something other than the price.
_MEASURE = r"(?:\d+ ?)?(?:k?g|[mc]?l|kilo\w*|lit(?:re|er)|m[²³2]?|met(?:re|er)|(?:fl\.? ?)?oz|lb)\b"
_CHARGE = (
    r"shipping|delivery|postage|p&p|deposit|versand\w*|liefer\w+|pfand|livraison|env[ií]o"
    r"|spedizione|verzend\w+|dostawa|frete"
)
_MEMBER = r"members?|club\w*|mitglied\w*"
_FORMER = r"was|rrp|msrp|list price|compare at|save|saving|uvp|statt|vorher|sparen|avant|antes"
_LABEL_BEFORE = re.compile(
    rf"(?<!free )\b(?:{_CHARGE}|{_MEMBER}|{_FORMER}|unit price|grundpreis|orders? over)\b"
    rf"(?:\W+(?!now|jetzt)\w+){{0,2}}\W*$|\b(?:{_CHARGE}) (?:over|from|ab) $"
    rf"|(?:per |pro ){_MEASURE}\W*$|{_MEASURE} ?= ?$|(?:^| )[-−]$",
    re.IGNORECASE,
)
_LABEL_AFTER = re.compile(rf" ?(?:for )?(?:{_CHARGE}|{_MEMBER}|off|rabatt)\b", re.IGNORECASE)
_PER_MEASURE = re.compile(rf" ?(?:/|per |pro |je |le |al ) ?{_MEASURE}", re.IGNORECASE)
_PRICE_WORDS = re.compile(r"\W+|price|regular|sale|now|from|pre[ic]\w+|prix|(?-i:[A-Z]{3})", re.I)

# Words of a class name. Those of the second kind are also put on a product's only price.
_NEVER_PAID = re.compile(r"strike ?through|line through|shipping|delivery|versand\w*")
_SELDOM_PAID = re.compile(
    r"(?:\b|price)(?:compare\w*|strike\w*|was|old|original|save|savings?|rrp|msrp|unit|member|club)"
    r"(?:\b|price)"
)
_CLASS_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")

# schema.org's names, and UN/CEFACT's codes for a piece and for periods of time.
_PAID_TYPES = frozenset(("", "SalePrice", "RegularPrice"))
_PAID_COMPONENTS = frozenset(("", "Subscription"))
_CHARGES = frozenset(("DeliveryChargeSpecification", "PaymentChargeSpecification"))
_UNAVAILABLE = frozenset(("OutOfStock", "SoldOut", "Discontinued"))
_WHOLE_UNIT = re.compile(r"|c62|h87|ea|ann|day|hur|.*(each|item|piece|unit|mon|wee|year|user).*")


class Price(NamedTuple):
    amount: float
    currency: str | None


def stated_amount(text: str | None) -> float | None:
    """schema.org asks for a decimal point, and gets prices as they are displayed too."""
    if text and re.fullmatch(r"\d{1,9}(\.\d+)?", text):
        return float(text) or None
    amounts = re.findall(_AMOUNT, (text or "")[:40])
    return displayed_amount(amounts[0]) or None if len(amounts) == 1 else None


def displayed_amount(text: str) -> float:
    """A displayed amount: a separator before one or two last digits is the decimal one."""
    cents = re.search(r"[.,](\d\d?)$", text)
    whole = re.sub(r"\D", "", text[: cents.start()] if cents else text)
    return float(f"{whole}.{cents[1] if cents else 0}")


def offered_price(product: Thing) -> Price | None:
    """The lowest price of the offers that are open to anyone, in stock if any is."""
    offers = [o for item in (product, *product.things("hasVariant")) for o in item.things("offers")]
    priced = [
        (terms, Price(price.amount, price.currency or offer.text("priceCurrency")))
        for offer in [product, *offers[:50]]
        for terms in (offer, *offer.things("offers")[:5])
        if _is_for_anyone(terms) and (price := _price_of(terms))
    ]
    in_stock = [price for terms, price in priced if terms.term("availability") not in _UNAVAILABLE]
    prices = in_stock or [price for _, price in priced]
    return min((price for price in prices if price.currency == prices[0].currency), default=None)


def _price_of(offer: Thing) -> Price | None:
    """An offer's own price, or else the one on which its specifications agree."""
    if amount := stated_amount(offer.text("price") or offer.text("lowPrice")):
        return Price(amount, offer.text("priceCurrency"))
    paid = [terms for terms in offer.things("priceSpecification")[:10] if _is_paid(terms)]
    paid = [terms for terms in paid if terms.term("priceType") == "SalePrice"] or paid
    paid = [terms for terms in paid if terms.data.get("valueAddedTaxIncluded") is not False] or paid
    amounts = {stated_amount(terms.text("price")) for terms in paid}
    if len(amounts) == 1 and (amount := amounts.pop()):
        return Price(amount, paid[0].text("priceCurrency") or offer.text("priceCurrency"))
    return None


def _is_for_anyone(terms: Thing) -> bool:
    least = (stated_amount(one.text("minValue")) or 1 for one in terms.things("eligibleQuantity"))
    return not terms.data.get("validForMemberTier") and max(least, default=1) <= 1


def _is_paid(terms: Thing) -> bool:
    return (
        _is_for_anyone(terms)
        and _CHARGES.isdisjoint(terms.types)
        and terms.term("priceType") in _PAID_TYPES
        and terms.term("priceComponentType") in _PAID_COMPONENTS
        and all(map(_is_whole_item, (terms, *terms.things("referenceQuantity"))))
    )


def _is_whole_item(quantity: Thing) -> bool:
    """A quantity with a `valueReference` is the content of the pack, and that is the unit."""
    unit = quantity.text("unitCode") or quantity.text("unitText") or ""
    return "valueReference" in quantity.data or bool(_WHOLE_UNIT.fullmatch(unit.lower()))


def card_price(card: LexborNode) -> Price | None:
    """The one price that a product's card asks, if there is just one."""
    # Digits in neighbouring elements may be cents (19<sup>99</sup>), or another number.
    if not _all_in(block_text([card])[:2000]) <= _all_in(squeeze(card.text(separator=" "))):
        return None
    styled = [(node, _style_words(node)) for node in card.css("*")[1:200]]
    hidden = {n.mem_id for n, words in styled if n.tag in STRUCK_OUT or _NEVER_PAID.search(words)}
    if len(prices := _asked_in(card, hidden)) > 1:
        hidden |= {node.mem_id for node, words in styled if _SELDOM_PAID.search(words)}
        prices = _asked_in(card, hidden)
    return prices.pop() if len(prices) == 1 else None


def _style_words(node: LexborNode) -> str:
    names = f"{node.attrs.get('class') or ''} {node.attrs.get('style') or ''}"
    return " ".join(_CLASS_WORD.findall(names[:500])).lower()


def _price(match: re.Match[str]) -> Price:
    return Price(displayed_amount(match[2] or match[3]), match[1] or match[4])


def _all_in(text: str) -> set[Price]:
    return set(map(_price, PRICE.finditer(text[:20_000])))


def _asked_in(card: LexborNode, hidden: set[int]) -> set[Price]:
    return {
        price
        for line in block_text([card], hidden)[:2000].split("\n")
        for price in asked_prices(line)
    }


def asked_prices(line: str) -> Iterator[Price]:
    """The prices in a line of text, less those that the words around them make something else."""
    matches = list(PRICE.finditer(line))
    for previous, match, following in zip(
        [None, *matches], matches, [*matches[1:], None], strict=False
    ):
        price, after = _price(match), line[match.end() : match.end() + 40]
        before = line[previous.end() if previous else 0 : match.start()][-60:]
        # A label between two amounts is the second's, unless the first could be the charge.
        owns_after = not following or _price(following).amount > price.amount
        is_other = _LABEL_BEFORE.search(before) or _PER_MEASURE.match(after)
        if price.amount and not is_other and not (owns_after and _LABEL_AFTER.match(after)):
            yield price


class ShownPrices:
    """A page's text, as a check on the prices in its structured data."""

    def __init__(self, text: str) -> None:
        self._text = text[:50_000]

    def corrected(self, stated: float) -> float | None:
        """What is meant by a price that was stated in cents, or as `1.299`. None if in doubt."""
        if stated in self._numbers:
            return stated
        if stated != round(stated, 2) and round(stated * 1000) in self._asked:
            return float(round(stated * 1000))
        if stated.is_integer() and stated / 100 in self._asked:
            return stated / 100 if stated / 100 in self._unlabelled else None
        return stated

    @cached_property
    def _numbers(self) -> set[float]:
        return set(map(displayed_amount, re.findall(_AMOUNT, self._text)))

    @cached_property
    def _lines(self) -> list[str]:
        """Those that may be a price tag. Prose names amounts for all sorts of things."""
        return [line for line in self._text.split("\n") if len(line) < 80]

    @cached_property
    def _asked(self) -> set[float]:
        return {price.amount for line in self._lines for price in asked_prices(line)}

    @cached_property
    def _unlabelled(self) -> set[float]:
        bare = (line for line in self._lines if not _PRICE_WORDS.sub("", PRICE.sub("", line)))
        return {price.amount for line in bare for price in asked_prices(line)}
