"""Who wrote a page, and when: from JSON-LD, then meta tags, then the markup."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime

from selectolax.lexbor import LexborNode

from acrawl.content.html.document import Document
from acrawl.content.html.text import block_text, squeeze
from acrawl.content.main.works import items, listed, works

_AUTHOR_META = (
    *("author", "article:author", "citation_author", "dc.creator", "dcterms.creator"),
    *("parsely-author", "sailthru.author", "byl"),
)
_DATE_META = (
    *("article:published_time", "og:published_time", "citation_publication_date", "citation_date"),
    *("dcterms.issued", "dc.date.issued", "dcterms.created", "dc.date", "parsely-pub-date"),
    *("sailthru.date", "datepublished", "publish-date", "publish_date", "pubdate", "date"),
)
_AUTHOR_MARKUP = ":is([itemprop~=author], [rel~=author], [class*=author i], [class*=byline i])"
_DATE_MARKUP = ":is([itemprop~=datePublished], time, [class*=publish i], [class*=date i])"
#: Names of the parts of a page whose authors and dates are those of something else.
_ELSEWHERE = re.compile(r"comment|related|sidebar|review|recent|\b(?:aside|nav)\b", re.I)
_NOT_PUBLICATION = re.compile(r"update|modif|valid|candidate", re.I)
_BY = re.compile(
    r"^(?:(?:written|posted|published|words|story)\s+)?(?:by\b|authors?\s*:)[\s:]*", re.I
)
_AFTER_NAME = re.compile(r"\s+(?:[|·•–—-]|on|in|updated|published)\s.*|\s*[|·•].*", re.I)
_NOT_NAME = re.compile(r"://|^[/#]|^(?:about|authors?|posted|written|view|more|follow)\b", re.I)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"\b(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY, _YEAR = r"\b(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?<!\d)(?P<year>\d{4})"
_DATES = [
    re.compile(pattern, re.I | re.ASCII)
    for pattern in (
        rf"{_YEAR}[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)",
        rf"{_MONTH} {_DAY},? {_YEAR}",
        rf"{_DAY}\.? {_MONTH},? {_YEAR}",
    )
]
_CANDIDATES = 12
_ANCESTORS = 6
_LONGEST_NAME = 120
_FIRST_YEAR = 1000


def byline(doc: Document) -> tuple[str | None, str | None]:
    """The author, and the date of publication in ISO 8601."""
    author = next(filter(None, map(_name, _authors(doc))), None)
    published = next(filter(None, map(_iso_date, _dates(doc))), None)
    return author, published


def _authors(doc: Document) -> Iterator[str]:
    names = {str(item["@id"]): item.get("name") for item in items(doc) if "@id" in item}
    for work in works(doc):
        people = [
            who.get("name") or names.get(str(who.get("@id"))) if isinstance(who, dict) else who
            for who in listed(work.get("author"))
        ]
        found = filter(None, (_name(who) for who in people if isinstance(who, str)))
        yield ", ".join(dict.fromkeys(found))
    yield from (doc.meta.get(name, "") for name in _AUTHOR_META)
    for node in _own(doc, _AUTHOR_MARKUP):
        named = node.css_first("[itemprop~=name]") or node
        text = named.attrs.get("content") or block_text([named])
        if len(text) <= _LONGEST_NAME:
            name = _AFTER_NAME.sub("", _BY.sub("", text).partition("\n")[0])
            yield "" if _iso_date(name) else name


def _dates(doc: Document) -> Iterator[str]:
    for work in works(doc):
        yield str(work.get("datePublished") or work.get("dateCreated") or "")
    yield from (doc.meta.get(name, "") for name in _DATE_META)
    for node in _own(doc, _DATE_MARKUP):
        get = node.attrs.sget
        text = get("datetime") or get("content") or squeeze(node.text())
        names = f"{get('class')} {get('itemprop')} {text[:20]}"
        if len(text) <= _LONGEST_NAME and (
            "publish" in names.lower() or not _NOT_PUBLICATION.search(names)
        ):
            yield text


def _own(doc: Document, selector: str) -> Iterator[LexborNode]:
    """The first few matches, less those that are about a comment or another page."""
    for node in doc.tree.css(selector)[:_CANDIDATES]:
        names: list[str] = []
        outer = node
        while outer.tag not in ("article", "main", "body", "html") and len(names) < _ANCESTORS:
            names.append(f"{outer.tag} {outer.attrs.sget('class')} {outer.id}")
            outer = outer.parent or outer
        if names and not _ELSEWHERE.search(" ".join(names)):
            yield node


def _name(text: str) -> str | None:
    name = _BY.sub("", squeeze(html.unescape(text))).strip(" ,")
    return name if any(map(str.isalpha, name)) and not _NOT_NAME.search(name) else None


def _iso_date(text: str) -> str | None:
    """A date, with its time where the text is ISO 8601. `03/04/2024` is ambiguous, so no date."""
    text = text.strip()
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return _written_date(text)
    if moment.year < _FIRST_YEAR:
        return None
    return moment.isoformat(timespec="seconds") if ":" in text else moment.date().isoformat()


def _written_date(text: str) -> str | None:
    for match in filter(None, (pattern.search(text[:_LONGEST_NAME]) for pattern in _DATES)):
        month = match["month"].lower()
        number = int(month) if month.isdigit() else _MONTHS.index(month) + 1
        with suppress(ValueError):
            if int(match["year"]) >= _FIRST_YEAR:
                return date(int(match["year"]), number, int(match["day"])).isoformat()
    return None
