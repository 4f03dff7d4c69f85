"""Finding a job's pages by their words and by what became of them.

There is no index. A search reads the crawl file once and remembers where its matches are, so paging
through them, or asking again while the job runs, reads only what is new.
"""

import asyncio
import itertools
import re
from array import array
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import msgspec
from cachetools import LRUCache

from acrawl.apps.service import tail
from acrawl.base.page import Page

#: So many searches are remembered, at 8 bytes a match.
KEPT_SEARCHES = 32
#: Matches are sorted into so many ranks, and keep the order of the crawl within each.
RANKS = 10
#: Characters of a snippet before its word, and in all.
SNIPPET_LEAD, SNIPPET_LENGTH = 60, 200

_TERM = re.compile(r'"([^"]+)"|([^\s"]+)')


class Result(msgspec.Struct):
    #: The text around the first word that the text has.
    snippet: str | None
    #: The whole record.
    page: msgspec.Raw


class Results(msgspec.Struct):
    results: list[Result]
    total: int


@dataclass(frozen=True)
class Query:
    #: Case-folded words and phrases, all of which a page must have.
    terms: tuple[str, ...]
    outcome: str | None = None
    status: int | None = None
    change: str | None = None

    def rank(self, page: Page) -> int | None:
        """0 if the title has all terms, 1 with the URL, and then by how often the text has them."""
        if not self._admits(page):
            return None
        missing = self.terms
        for rank, text in enumerate((page.title or "", unquote(page.url))):
            if not (missing := tuple(term for term in missing if term not in text.casefold())):
                return rank
        count = min(map(_text_of(page).casefold().count, missing))
        return max(2, RANKS - count.bit_length()) if count else None

    def _admits(self, page: Page) -> bool:
        kind = "error" if page.error else "skipped" if page.skipped else "ok"
        return (
            self.outcome in (None, kind, page.error, page.skipped)
            and self.status in (None, page.status)
            and self.change in (None, page.change)
        )

    def snippet(self, page: Page) -> str | None:
        text = _text_of(page)
        found = (re.search(re.escape(term), text, re.IGNORECASE) for term in self.terms)
        if not (first := next(filter(None, found), None)):
            return None
        start = max(0, first.start() - SNIPPET_LEAD)
        start = max(start, text.find(" ", start, first.start()) + 1) if start else 0
        end = start + SNIPPET_LENGTH
        return "…" * bool(start) + text[start:end] + "…" * (end < len(text))


def terms_of(text: str) -> tuple[str, ...]:
    """Its words, and the phrases that it has in quotes."""
    return tuple(" ".join((a or b).casefold().split()) for a, b in _TERM.findall(text))


def _text_of(page: Page) -> str:
    """Plain text where the record has it, and the main content first, since menus match always."""
    sections = (section["markdown"] for section in page.sections)
    text = page.content or page.text or page.markdown or " ".join(sections) or page.detail or ""
    return text.replace("\n", " ")


@dataclass
class _Matches:
    #: For each rank, the positions of its lines in the file.
    positions: list["array[int]"] = field(
        default_factory=lambda: [array("q") for _ in range(RANKS)]
    )
    #: The position of the last line that has been looked at.
    last: int = -1
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def update(self, crawl: Path, query: Query) -> None:
        async with self.lock:
            async for position, page in tail.records(crawl, Page, max(0, self.last)):
                if position > self.last and (rank := query.rank(page)) is not None:
                    self.positions[rank].append(position)
                self.last = position


class Searches:
    def __init__(self) -> None:
        self._matches: LRUCache[tuple[Path, Query], _Matches] = LRUCache(KEPT_SEARCHES)

    async def search(self, crawl: Path, query: Query, offset: int, limit: int) -> Results:
        matches = self._matches.setdefault((crawl, query), _Matches())
        await matches.update(crawl, query)
        shown = itertools.islice(itertools.chain(*matches.positions), offset, offset + limit)
        results = [_result(tail.line_at(crawl, position), query) for position in shown]
        return Results(results, sum(map(len, matches.positions)))


def _result(line: bytes, query: Query) -> Result:
    return Result(query.snippet(Page.from_json(line)), msgspec.Raw(line.rstrip()))
