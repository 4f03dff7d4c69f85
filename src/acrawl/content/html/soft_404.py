"""Recognising a page that answers 200 and says that it does not exist."""

import re
from collections.abc import Iterable

#: A page with more paragraphs is an article, even if it is about missing pages.
MAX_PARAGRAPHS = 15
#: In a longer text, a line that says so is more likely a quotation than the page's message.
MAX_TEXT = 1000

_LEAD = r"(?:(?:oops|whoops|sorry|error|http|fehler|erreur|404|410)\W*)*"
_NO_PAGE = r"""
    (?:(?:the|this|that)\ )?(?:requested\ )?page
    (?:\ (?:that\ )?you(?:\ are|'re|\ were)?\ (?:looking\ for|requested))?
    \ (?:(?:was\ |is\ )?not\ found|(?:could\ ?n[o']t|can(?:\ ?no|')t)\ be\ found
        |does\ ?n[o']t\ exist|no\ longer\ exists)
    |we\ (?:could\ ?n[o']t|can(?:\ ?no|')t)\ find\ th(?:e|at|is)\ page(?:\ you.{,20})?
    |seite\ (?:wurde\ )?nicht\ gefunden|page\ (?:introuvable|non\ trouvée)
    |página\ (?:no|não)\ encontrada|pagina\ (?:non\ trovata|niet\ gevonden)
    |nie\ znaleziono\ strony|страница\ не\ найдена|ページが見つかりません|页面未找到|页面不存在
"""
_NO_THING = r"(?:(?:article|content|document|file|item|post|product)\ )?not\ found|404(?:\ error)?"
_SENTENCE = re.compile(rf"{_LEAD}(?:{_NO_PAGE})(?:\W+404)?(?:\W*|[.!]\ .*)", re.VERBOSE)
_HEADLINE = re.compile(rf"{_LEAD}(?:{_NO_PAGE}|{_NO_THING})(?:\W+404)?\W*", re.VERBOSE)
#: Each of the sentences holds one of these.
_STEMS = (
    *("found", "find", "exist", "funden", "trouv", "encontrad", "trovata", "vonden", "znalez"),
    *("найден", "見つか", "找到", "存在"),
)
#: What parts a title from the name of its site.
_SEPARATOR = re.compile(r" (?:[-–—|·•»]|::) ")
_ABOUT_ERRORS = re.compile(r"(?<!\d)404(?!\d)|not[-_]?found", re.IGNORECASE)


def not_found_message(
    title: str | None, h1s: Iterable[str], paragraphs: int, text: str
) -> str | None:
    """The words by which a page says that it does not exist."""
    if paragraphs > MAX_PARAGRAPHS:
        return None
    headlines = [*_SEPARATOR.split(title or ""), *h1s]
    lines = text.splitlines() if len(text) <= MAX_TEXT else []
    return _first_match(_HEADLINE, headlines) or _first_match(_SENTENCE, lines)


def may_say_so(text: str) -> bool:
    """A quick test of a page's raw text, which spares most pages the work of laying it out."""
    return any(map(text.lower().__contains__, _STEMS))


def _first_match(pattern: re.Pattern[str], texts: list[str]) -> str | None:
    short = (text for text in texts if len(text) < 200)
    return next((text for text in short if pattern.fullmatch(text.lower().replace("’", "'"))), None)


def is_error_page(path: str) -> bool:
    """Whether a URL asks for the site's error page or a page about errors, as `/404.html` does."""
    return _ABOUT_ERRORS.search(path) is not None
