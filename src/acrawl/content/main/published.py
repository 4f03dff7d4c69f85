"""When a page was published. The date of a change, a comment or an event is not that."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from itertools import chain, islice

from selectolax.lexbor import LexborNode

from acrawl.content.html.document import Document
from acrawl.content.html.text import block_text, squeeze
from acrawl.content.main import dates
from acrawl.content.main.layout import Part
from acrawl.content.main.masthead import LONGEST_LINE, Masthead
from acrawl.content.main.works import works

_META = ("article:published_time", "citation_publication_date", "citation_date")
#: Each publishing system has its own name for it.
_OTHER_META = re.compile(r"publish(?!er)|pub(?:lication)?[-_.]?date|issued|sailthru.date")
#: Sites also use these for the last change, or for the day on which a draft was begun.
_VAGUE_META = ("dcterms.created", "dc.date.created", "dc.date", "dcterms.date", "date")
_MARKUP = """:is(time, [itemprop~=datePublished], [class*=publish i], [class*=date i],
    [class*=created])"""
#: A quick test of a block's text, in the digits of Latin, Arabic, Persian, Hindi and Bengali.
_YEAR = re.compile(r"(?:19|20)\d\d|\d\.\d\d\.\d\d|٢٠|۲۰|२०|২০".encode())
_OTHER_NAMES = re.compile(r"update|modif|valid|candidate|event|expir", re.I)
#: Words ahead of the date of publication.
_PUBLISHED = re.compile(
    r"""publi | posted | written | \bdat(?:e|um|a)\b | veröffentlicht | erschienen | erstellt
    | \bstand\b | mitteilung | fecha | pubblicat | geplaatst | dodano | опубликов | дата
    | 发布 | 發布 | 公開 | 投稿 | 입력""",
    re.I | re.X,
)
#: Words just ahead of some other date, or the start of a range.
_OTHER = re.compile(
    r"""(?: updat | modif | edited | revis | review | last\s(?:post|repl|activ) | deadline | expir
        | joined | born | aktuali[sz] | änder | bearbeitet | mise?\sà\sjour | ac?tualiz | aggiorn
        | bijgewerkt | обновл | 更新 | 수정 ) \D{0,20} $
    | (?: \b(?: until | since | from | through | effective | due | as\sof | bis | zum | ab | seit
        | hasta | desde ) | (?<![\d:.])\d\d?\.?\s?[–-] ) \s? $""",
    re.I | re.X,
)
#: What comes before and after a date that is set apart: `Oslo, 5 March 2024 - The story`.
_OPENS = re.compile(r"(?:[^\d,]{2,30}[,(|/·•][ (]*)?")
_CLOSES = re.compile(r"\)\.|\)?(?: ?[–—|/·•:]| -|\.? ?$)")
_MOST_WORDS, _MOST_LINES = 15, 8
#: With more lines that hold a year, or this many dates of one kind, a page is a list.
_MOST_DATED, _SEVERAL = 6, 3
_LONGEST_LABEL = 25
_LINES = frozenset({"", "p", "div", "span", "address", "li", "ul", "td"})


def published(page: Masthead) -> str | None:
    """In ISO 8601, with the time where the page gives it in that form."""
    others = (n for n in page.doc.meta if _OTHER_META.search(n) and not _OTHER_NAMES.search(n))
    found = _stated(page, "datePublished", chain(_META, others)) or _implied(page)
    if isinstance(found, datetime):
        return found.isoformat(timespec="seconds")
    return found.isoformat() if found else None


def _stated(page: Masthead, key: str, names: Iterable[str]) -> date | None:
    """The date under this key in JSON-LD, or in one of these meta tags."""
    fields = chain((work.get(key) for work in works(page.doc)), map(page.doc.meta.get, names))
    return next(filter(None, (dates.stated(str(f), page.language) for f in fields if f)), None)


def _implied(page: Masthead) -> date | None:
    shown, vague = _shown(page), _stated(page, "dateCreated", _VAGUE_META)
    if vague and (shown is None or shown.toordinal() == vague.toordinal()):
        return vague
    return shown or _marked(page) or _in_address(page.doc) or _in_title(page) or _only_one(page)


def _in_title(page: Masthead) -> date | None:
    title = page.doc.title or ""
    found = dates.written(title[:_LONGEST_LABEL], page.language)
    return next(
        (day for day, at in found if not at.start() and _CLOSES.match(title, at.end())), None
    )


def _shown(page: Masthead) -> date | None:
    """The first date around the headline."""
    return next((day for block in page.blocks for day in _in_block(block, page)), None)


def _only_one(page: Masthead) -> date | None:
    """The date on a line of its own, if the page has just one such."""
    lines = (b for b in page.layout.blocks if b.size <= LONGEST_LINE and b.tag in _LINES)
    dated = [*islice((block for block in lines if _YEAR.search(block.text)), _MOST_DATED + 1)]
    if len(dated) > _MOST_DATED:
        return None
    found = {day for block in dated for day in _in_block(block, page, most_words=0)}
    return found.pop() if len(found) == 1 else None


def _in_block(block: Part, page: Masthead, most_words: int = _MOST_WORDS) -> Iterator[date]:
    if not _YEAR.search(block.text, 0, LONGEST_LINE) or block.tag == "pre":
        return
    if not page.is_own(block.nodes[0]):
        return
    # What the date is may be said by the block or the line before it.
    previous = page.layout.blocks[block.start - 1]
    label = block_text(previous.nodes) if previous.size < _LONGEST_LABEL else ""
    for line in block_text(block.nodes).split("\n", _MOST_LINES)[:_MOST_LINES]:
        for day in _in_text(line, page.language, label, most_words):
            yield _with_time(day, block, page.language)
        label = line if len(line) < _LONGEST_LABEL else ""


def _with_time(day: date, block: Part, language: str) -> date:
    """What a `time` element of the block says of this day, or else the day itself."""
    times = (time for node in block.nodes if node.is_element_node for time in node.css("time"))
    moments = filter(None, (dates.stated(time.attrs.sget("datetime"), language) for time in times))
    return next((moment for moment in moments if moment.toordinal() == day.toordinal()), day)


def _may_be_publication(node: LexborNode) -> bool:
    names = f"{node.attrs.sget('class')} {node.attrs.sget('itemprop')}"
    return "publish" in names.lower() or not _OTHER_NAMES.search(names)


def _in_text(text: str, language: str, label: str, most_words: int = _MOST_WORDS) -> Iterator[date]:
    """The dates that are labelled, set apart, or in a brief line that is no sentence."""
    is_sentence = len(text) > LONGEST_LINE or text.endswith((".", "!", "?", ":"))
    is_brief = text.count(" ") < most_words and not is_sentence
    start = 0
    for day, match in dates.written(text[:LONGEST_LINE], language):
        before, after = text[start : match.start()], text[match.end() :]
        start = match.end()
        if _OTHER.search(before or label):
            continue
        goes_on = is_sentence and not _PUBLISHED.search(before[:_LONGEST_LABEL].partition(",")[0])
        is_labelled = before.rstrip().endswith(":")
        if (
            (_PUBLISHED.search(before[-_LONGEST_LABEL:]) and not goes_on)
            or (is_brief and not is_labelled)
            or (_OPENS.fullmatch(before) and _CLOSES.match(after))
        ):
            yield day


def _in_address(doc: Document) -> date | None:
    addresses = (doc.url, doc.meta.get("og:url", ""))
    return next(filter(None, (dates.in_path(url.partition("?")[0]) for url in addresses)), None)


def _marked(page: Masthead) -> date | None:
    """The first date that the markup names as one, unless it is one of a list."""
    found = [
        (node, day)
        for node in filter(_may_be_publication, page.marked(_MARKUP))
        for day in _in_element(node, page.language)
    ]
    if not found:
        return None
    node, first = found[0]
    alike = {day.toordinal() for other, day in found if _kind(other) == _kind(node)}
    return first if len(alike) < _SEVERAL else None


def _kind(node: LexborNode) -> list[str]:
    return [f"{n.tag} {n.attrs.sget('class')}" for n in (node, node.parent) if n is not None]


def _in_element(node: LexborNode, language: str) -> Iterator[date]:
    before = node.prev
    label = squeeze(before.text()[-_LONGEST_LABEL:]) if before is not None else ""
    if field := node.attrs.sget("datetime") or node.attrs.sget("content"):
        if not _OTHER.search(label) and (moment := dates.stated(field, language)):
            yield moment
    elif len(text := squeeze(node.text(separator=" "))) <= LONGEST_LINE:
        yield from _in_text(text, language, label)
