"""Numbers as sites write them. Where there is doubt, there is no number."""

import re
from decimal import Decimal

from selectolax.lexbor import LexborNode

from acrawl.content.business.prices import CURRENCY, asked_prices, displayed_amount
from acrawl.content.business.schema import STRUCK_OUT
from acrawl.content.html.nodes import is_hidden
from acrawl.content.html.text import block_text, squeeze

#: A number is looked for in no longer a text.
MAX_TEXT = 500

_MONEY = rf"(?:{CURRENCY}|[₩₽₺₫₴₪฿]|\b(?:kr|Kč|Ft|lei|Rp|Rs)\b\.?)"
_SCALES = {
    **dict.fromkeys(("k", "K", "thousand", "Tsd"), 10**3),
    **dict.fromkeys(("M", "million", "Million", "millions", "Millionen", "Mio"), 10**6),
    **dict.fromkeys(("bn", "billion", "Mrd"), 10**9),
    "万": 10**4,
    "萬": 10**4,
    "만": 10**4,
    "億": 10**8,
    "亿": 10**8,
    "lakh": 10**5,
    "crore": 10**7,
}
#: After an amount of money, these are no metres and no bytes.
_MONEY_SCALES = _SCALES | {"m": 10**6, "B": 10**9}
#: The Arabic decimal separator, which never groups thousands. It also joins cents to their amount.
_POINT = "\u066b"
_NUMBER = re.compile(
    rf"(?P<minus>(?<![\w%])[-−–])?(?P<before>{_MONEY} ?)?(?P<late_minus>(?<=[^\w ])[-−])?"
    rf"(?P<digits>(?:\d{{1,3}}(?:[ '’\u066c]\d{{3}}(?!\d))+|\d+|(?<![\w.,])(?=\.\d))"
    rf"(?:[.,{_POINT}]\d+)*)(?:[.,][-–—]+)?"
    rf"(?: ?(?P<scale>[万萬만億亿]|(?:{'|'.join(_MONEY_SCALES)})\b))?(?P<after> ?{_MONEY}(?!\d))?"
)
_GROUPED = re.compile(r"(?!0)\d{1,3}(\D)(?:\d{2,3}\1)*\d{3}")
_PLAIN = re.compile(r"-?\d{1,15}(?:\.\d+)?(?:[eE][-+]?\d\d?)?")
_RATING = re.compile(r" ?(?:/|out of|of|von|sur|de|su|van) ?(?:5|10|100)(?:[.,]0)?(?![\d/])")
_CENTS_AFTER_SIGN = re.compile(r"(?<=\d)€(\d\d)\b(?![.,]\d)")
#: Digits on both sides of an element's edge.
_PARTED = re.compile(r"(?<!\d)(\d+)\0+(\d+)")
_LEFT_OUT = f'{",".join(STRUCK_OUT)},[hidden],[style*="none" i]'
#: Languages and regions that write a decimal point. The others write a comma.
_POINT_LANGUAGES = re.compile(
    r"(?:en|zh|ja|ko|th|he|hi|bn|ta|te|ur|ms|fil|tl|sw|ga|mt|cy|ar)\b"
    r"|(?:de|it)-(?:ch|li)|es-(?:mx|us|pe|pr|gt|do|hn|ni|pa|sv|419)"
)


def shown_number(node: LexborNode) -> str:
    """An element's text less what is hidden or struck out. `19<sup>99</sup>` is not 1999."""
    gone = {n.mem_id for n in node.css(_LEFT_OUT) if n.tag in STRUCK_OUT or is_hidden(n)}
    if not any(map(str.isdigit, text := block_text([node], gone))):
        text = block_text([node])
    if len(text) <= MAX_TEXT:
        for whole, rest in _PARTED.findall(node.text(separator="\0")):
            are_cents = len(rest) == 2 and (re.search(_MONEY, text) or node.css_first("sup"))
            text = text.replace(whole + rest, whole + (_POINT if are_cents else " ") + rest)
    return text


def read_number(text: str, language: str, decimal: str | None, is_data: bool) -> float | None:
    """The one number that a text states.

    `decimal` is the user's word on the decimal mark. `is_data` says that the text is meant for
    programs, as an attribute is, so that a lone point is a decimal one.
    """
    is_plain = decimal != "," and _PLAIN.fullmatch(text)
    if is_plain and (is_data or not _GROUPED.fullmatch(text.lstrip("-"))):
        return float(text)
    if len(text) > MAX_TEXT:
        return None
    text = _CENTS_AFTER_SIGN.sub(rf"{_POINT}\1 €", "; ".join(map(squeeze, text.split("\n"))))
    matches = list(_NUMBER.finditer(text))
    if len(matches) == 2 and _RATING.match(text, matches[0].end()):
        del matches[1]
    numbers = {_value(match, language, decimal) for match in matches}
    if len(numbers) > 1:
        numbers &= {price.amount for price in asked_prices(text)}
    return numbers.pop() if len(numbers) == 1 else None


def _value(match: re.Match[str], language: str, decimal: str | None) -> float | None:
    digits = match["digits"]
    if len(digits) > 24 or (mark := decimal or _decimal_mark(match, language)) is None:
        return None
    whole, _, fraction = digits.replace(_POINT, "\0").replace(mark, "\0").partition("\0")
    is_whole = not whole or whole.isdecimal() or _GROUPED.fullmatch(whole)
    if not is_whole or (fraction and not fraction.isdecimal()):
        return None
    number = Decimal(f"{displayed_amount(whole or '0'):.0f}.{fraction}")
    scales = _MONEY_SCALES if match["before"] or match["after"] else _SCALES
    sign = -1 if match["minus"] or match["late_minus"] else 1
    return float(sign * number * scales.get(match["scale"], 1))


def _decimal_mark(match: re.Match[str], language: str) -> str | None:
    """The mark that is the decimal one, whether or not the number has it. None if in doubt."""
    digits = match["digits"]
    last = max(digits.rfind("."), digits.rfind(","))
    if last < 0 or _POINT in digits:
        return _POINT
    if not _GROUPED.fullmatch(digits):
        return digits[last]
    is_grouping = digits.count(digits[last]) > 1 or _groups_thousands(match, digits[last], language)
    return None if is_grouping is None else _POINT if is_grouping else digits[last]


def _groups_thousands(match: re.Match[str], mark: str, language: str) -> bool | None:
    """For `1.299` and `1,299`. Money seldom has three decimals, and `lang` is often wrong."""
    is_money = bool(match["before"] or match["after"])
    if not language:
        return True if is_money or mark == "," else None
    if mark != ("." if _POINT_LANGUAGES.match(language) else ","):
        return True
    if is_money:
        return True if mark == "." and match["after"] else None
    return False
