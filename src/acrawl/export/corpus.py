"""What every text export starts from: a crawl's pages in a fixed order, each thing said once.

What is decided over a whole host is decided from cheap facts, and goes into each page's `Plan`.
The costly work, from a plan to an `Article`, then needs no other page: it can run in any process,
and is skipped where two crawls have the same plan.
"""

import heapq
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from acrawl.content import outline
from acrawl.content.excerpts import without_excerpts
from acrawl.content.template import on_most_pages, relative_to, without_template
from acrawl.export.selection import Selection
from acrawl.export.store import MAX_LABEL, Body, Line, PageStore, decode_body, page_store

#: A host's template is learned from so many of its pages.
TEMPLATE_SAMPLE = 300

_KEPT = """
FROM pages JOIN bodies USING (digest) WHERE crawl = ? AND host = ? AND left_out IS NULL
"""


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What an export is told to keep."""

    keep_repeats: bool = False
    keep_noindex: bool = False


class Article(NamedTuple):
    """A page as the text exports see it."""

    url: str
    title: str | None
    description: str | None
    lang: str | None
    author: str | None
    published: str | None
    parts: list[outline.Part]


class Plan(NamedTuple):
    """All that a page's article depends on."""

    url: str
    digest: bytes
    #: The digests of the pages that it may hold excerpts of.
    sources: tuple[bytes, ...]
    #: The template's blocks that an earlier page keeps.
    template: frozenset[str]


class Job(NamedTuple):
    """A plan with the bodies that it names."""

    body: bytes
    sources: list[bytes]
    template: frozenset[str]


def articles(
    lines: Iterable[Line], rules: Rules, counts: Counter[str], needs_markdown: bool = True
) -> Iterator[Article]:
    """By host, then by URL. All of `lines` is read before the first is given."""
    with page_store(needs_markdown) as store:
        for job in Corpus(store, 0, lines, rules, counts).jobs():
            if article := article_of(job, counts):
                yield article


class Corpus:
    """One crawl in a store.

    `counts` gets its `lines`; of them the `readable` ones; and of those the pages that are left
    out as `noindex`, `revisions` or `copies`.
    """

    def __init__(
        self,
        store: PageStore,
        crawl: int,
        lines: Iterable[Line],
        rules: Rules,
        counts: Counter[str],
    ) -> None:
        self._store = store
        self._crawl = crawl
        self._rules = rules
        self._counts = counts
        store.add(crawl, lines, counts)

    def jobs(self) -> Iterator[Job]:
        return (self.job(plan) for host in self._store.hosts() for plan in self.plans(host))

    def job(self, plan: Plan) -> Job:
        packed = self._store.packed
        return Job(packed(plan.digest), list(map(packed, plan.sources)), plan.template)

    def plans(self, host: str) -> Iterator[Plan]:
        """By URL. Each of the template's blocks stays on the first page that has it."""
        self._select(host)
        unseen = set() if self._rules.keep_repeats else self._template(host)
        seen: frozenset[str] = frozenset()
        for plan in self._plain_plans(host):
            yield plan._replace(template=seen)
            if unseen and (found := self._blocks_among(unseen, plan)):
                seen |= found
                unseen -= found

    def _select(self, host: str) -> None:
        self._store.study(self._crawl, host)
        selection = Selection(self._store, self._crawl, host)
        if not self._rules.keep_noindex:
            self._counts["noindex"] += selection.leave_out_noindex()
        if not self._rules.keep_repeats:
            self._counts["revisions"] += selection.leave_out_revisions()
            self._counts["copies"] += selection.leave_out_copies()

    def _plain_plans(self, host: str) -> Iterator[Plan]:
        db, query = self._store.db, f"SELECT url, digest, sources {_KEPT} ORDER BY url"
        for url, digest, sources in db.execute(query, (self._crawl, host)):
            named = () if self._rules.keep_repeats else sources.split()
            found = (
                row[0]
                for source in named
                for row in db.execute(
                    f"SELECT digest {_KEPT} AND url = ?", (self._crawl, host, source)
                )
            )
            yield Plan(url, digest, tuple(found), frozenset())

    def _blocks(self, plan: Plan) -> set[str]:
        """A page's blocks that are no excerpts."""
        job = self.job(plan)
        parts, _ = _own_parts(decode_body(job.body), job.sources)
        return {relative_to(block.text, plan.url) for part in parts for block in part.blocks}

    def _template(self, host: str) -> set[str]:
        # A sample by the URL's hash stays the same from night to night.
        plans = self._plain_plans(host)
        sample = heapq.nsmallest(TEMPLATE_SAMPLE, plans, lambda plan: zlib.crc32(plan.url.encode()))
        hashes = [array("q", map(hash, self._blocks(plan))) for plan in sample]
        unfound, template = on_most_pages(lambda: hashes), set[str]()
        for plan, own in zip(sample, hashes, strict=True):
            if not unfound.isdisjoint(own):
                template.update(text for text in self._blocks(plan) if hash(text) in unfound)
                unfound.difference_update(own)
        return template

    def _blocks_among(self, template: set[str], plan: Plan) -> set[str]:
        markdown = self._store.body(plan.digest).markdown.replace("\r\n", "\n")
        may_have_any = any(map(relative_to(markdown, plan.url).__contains__, template))
        return template & self._blocks(plan) if may_have_any else set()


def article_of(job: Job, counts: Counter[str]) -> Article | None:
    """None where nothing of a page is its own.

    `counts` gets the `pages` given, their `excerpts`, the `listings` that were nothing else, the
    pages that were `only_template`, and the characters of `text` and of `template`.
    """
    body = decode_body(job.body)
    parts, excerpts = _own_parts(body, job.sources)
    whole = _length(parts)
    parts = without_template(parts, body.url, job.template)
    counts.update(excerpts=excerpts, text=whole, template=whole - _length(parts))
    if not parts and body.text:
        counts["only_template" if whole else "listings" if excerpts else "blank"] += 1
        return None
    counts["pages"] += 1
    facts = body.description, body.lang, body.author, body.published
    return Article(body.url, body.title, *facts, parts)


def _own_parts(body: Body, sources: list[bytes]) -> tuple[list[outline.Part], int]:
    if isinstance(body.text, list) and not body.is_markdown:
        parts = outline.from_sections(body.text)
    else:
        parts = outline.from_markdown(body.markdown)
    for part in parts:
        part.path[:] = [name[:MAX_LABEL] for name in part.path]
    if not sources:
        return parts, 0
    texts = {source.url: source.markdown for source in map(decode_body, sources)}
    return without_excerpts(parts, body.url, texts)


def _length(parts: list[outline.Part]) -> int:
    return sum([len(block.text) for part in parts for block in part.blocks])
