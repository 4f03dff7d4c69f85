"""A crawl boiled down to what its structure needs: a small node per line, and links as numbers.

Nothing here depends on the order in which lines are added.
"""

import itertools
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Literal, Self

import msgspec

from acrawl.base import urls
from acrawl.base.page import Heading, Page, Redirect

Outcome = Literal["page", "file", "checked", "broken", "unverified", "skipped"]

_HTML = (None, "text/html", "application/xhtml+xml")
#: Failures that say something about the crawler's welcome or limits, and nothing about the link.
_NO_VERDICT = ("bot_wall", "blocked_address", "too_complex", "render")
_decode_headings = msgspec.msgpack.Decoder(list[tuple[int, str]]).decode


class Node(msgspec.Struct, kw_only=True, gc=False, eq=False):
    """One line of a crawl, less its content."""

    url: str
    final_url: str
    host: str
    outcome: Outcome
    redirects: Sequence[Redirect]
    redirect_to: str | None
    status: int | None
    content_type: str | None
    size: int | None
    truncated: bool
    error: str | None
    skipped: str | None
    detail: str | None
    seed: str | None
    depth: int
    source: str
    fetched_at: str | None
    elapsed_ms: float | None
    last_modified: str | None
    title: str | None
    description: str | None
    canonical: str | None
    noindex: bool
    needs_js: bool
    paragraphs: int
    has_h1: bool
    packed_headings: bytes
    #: Equal for pages with the same text, within one process. None where there is no text.
    fingerprint: int | None
    kind: str | None
    #: As JSON.
    data: bytes | None
    links: Sequence[int]
    #: What else the line leads to: images, a handler's choices, a redirect that was not followed.
    extras: Sequence[int]

    @property
    def headings(self) -> list[tuple[int, str]]:
        """The level and text of each h1 to h3."""
        return _decode_headings(self.packed_headings) if self.packed_headings else []

    @property
    def path(self) -> str:
        """The path and query of the last URL."""
        return urls.path_of(urls.normalize(self.final_url) or "http://host/")

    @property
    def other_canonical(self) -> str | None:
        """The canonical URL, where that is not the page's own."""
        return self.canonical if self.canonical != self.final_url else None

    @property
    def problem(self) -> str:
        """What went wrong in a word or two: `404`, `timeout`, `robots`."""
        failed = self.status is not None and self.status >= 400 and self.error in (None, "http")
        return str(self.status) if failed else (self.error or self.skipped or "").replace("_", " ")


def _outcome(page: Page) -> Outcome:
    checked = page.source == "check"
    if page.error in _NO_VERDICT or page.status == 429 or (checked and page.status == 403):
        return "unverified"
    if page.error:
        return "broken"
    if page.skipped not in (None, "not_html"):
        return "skipped"
    if page.skipped or page.content_type not in _HTML:
        return "file"
    return "checked" if checked else "page"


def host_of(url: str) -> str:
    """The host; empty for the text of an `invalid_url` line."""
    valid = urls.normalize(url)
    return sys.intern(urls.host_of(valid)) if valid else ""


def _packed(headings: list[Heading]) -> bytes:
    return msgspec.msgpack.encode([(h["level"], h["text"]) for h in headings if h["level"] <= 3])


def _shared(text: str | None) -> str | None:
    return text and sys.intern(text)


def _recency(node: Node) -> tuple[bool, str]:
    return node.source != "check", node.fetched_at or ""


class LinkGraph:
    """The lines of a crawl and the links between them. Without `headings` it keeps less."""

    def __init__(self, *, headings: bool = True) -> None:
        self._keeps_headings = headings
        #: A number for every URL that any line names.
        self.ids: dict[str, int] = defaultdict(itertools.count().__next__)
        #: Each line by its `url`.
        self.lines: dict[str, Node] = {}
        #: The keys of the crawl's records.
        self.keys: frozenset[str] = frozenset()
        self._nofollow: set[int] = set()
        self._state = {*self.__dict__, "_state"}

    @classmethod
    def from_pages(cls, pages: Iterable[Page], *, headings: bool = True) -> Self:
        graph = cls(headings=headings)
        for page in pages:
            graph.add(page)
        return graph

    def __len__(self) -> int:
        return len(self.lines)

    def add(self, page: Page) -> None:
        """Take in one line. Of two lines for one URL, the later fetch counts."""
        for stale in self.__dict__.keys() - self._state:  # the cached properties
            del self.__dict__[stale]
        self.keys = self.keys or frozenset(page.to_dict())
        self._nofollow.update(self._numbers(page.nofollow))
        node = self._node(page)
        known = self.lines.get(page.url)
        if known is None or _recency(node) >= _recency(known):
            self.lines[page.url] = node

    def _numbers(self, targets: Collection[str]) -> Sequence[int]:
        return array("I", map(self.ids.__getitem__, targets)) if targets else ()

    def _node(self, page: Page) -> Node:
        extras = [*(image["url"] for image in page.images), *(page.follow or ()), page.redirect_to]
        linked = set(page.links) if any(extras) else ()
        text = page.text or page.content or page.markdown
        return Node(
            url=page.url,
            final_url=page.url if page.final_url == page.url else page.final_url,
            host=host_of(page.final_url),
            outcome=_outcome(page),
            redirects=page.redirects or (),
            redirect_to=page.redirect_to,
            status=page.status,
            content_type=_shared(page.content_type),
            size=page.size,
            truncated=page.truncated,
            error=page.error,
            skipped=page.skipped,
            detail=page.detail,
            seed=_shared(page.seed),
            depth=page.depth,
            source=page.source,
            fetched_at=page.fetched_at,
            elapsed_ms=page.elapsed_ms,
            last_modified=page.last_modified,
            title=page.title,
            description=page.description,
            canonical=page.canonical,
            noindex=page.noindex,
            needs_js=page.needs_js,
            paragraphs=page.paragraphs,
            has_h1=any(heading["level"] == 1 for heading in page.headings),
            packed_headings=_packed(page.headings) if self._keeps_headings else b"",
            fingerprint=hash(text) if text else None,
            kind=_shared(page.kind),
            data=None if page.data is None else msgspec.json.encode(page.data),
            links=self._numbers(page.links),
            extras=self._numbers([u for u in dict.fromkeys(extras) if u and u not in linked]),
        )

    @cached_property
    def urls(self) -> list[str]:
        """The URL that each number stands for."""
        return list(self.ids)

    @cached_property
    def nodes(self) -> list[Node]:
        """Every line, by URL."""
        return [self.lines[url] for url in sorted(self.lines)]

    @cached_property
    def answers(self) -> dict[str, Node]:
        """Each last URL to the line that holds what it answered."""
        answered = (n for n in self.nodes if n.skipped != "duplicate" and not n.redirect_to)
        ranked = sorted(answered, key=lambda n: (n.outcome == "page", n.url == n.final_url))
        return {node.final_url: node for node in ranked}

    def content(self, node: Node) -> Node:
        """The line that holds this one's answer: another, where this is a duplicate."""
        if node.skipped == "duplicate" or node.outcome == "page":
            return self.answers.get(node.final_url, node)
        return node

    @cached_property
    def pages(self) -> list[Node]:
        """The HTML pages that were read, once each, by their last URL."""
        return [node for _, node in sorted(self.answers.items()) if node.outcome == "page"]

    @cached_property
    def targets(self) -> dict[int, Node]:
        """The number of each linked URL that was visited, to the line that tells of it."""
        hops = {hop["url"]: node for node in self.nodes for hop in node.redirects}
        visited = hops | self.answers | self.lines
        return {self.ids[url]: node for url, node in visited.items() if url in self.ids}

    @cached_property
    def _inbound(self) -> Counter[int]:
        lists = (numbers for page in self.pages for numbers in (page.links, page.extras))
        counts = Counter(itertools.chain.from_iterable(lists))
        for page in self.pages:
            if (own := self.ids.get(page.final_url, -1)) in page.links:
                counts[own] -= 1
        return counts

    def inbound(self, url: str) -> int:
        """How many other pages link to exactly this URL."""
        return self._inbound.get(self.ids.get(url, -1), 0)

    @cached_property
    def linked(self) -> set[str]:
        """The last URLs that some other page leads to, through redirects too."""
        return {node.final_url for number, node in self.targets.items() if self._inbound[number]}

    def holders(self, wanted: Iterable[str]) -> dict[str, list[str]]:
        """Each wanted URL to the pages that link to it."""
        found: dict[str, list[str]] = {url: [] for url in wanted}
        numbers = {self.ids[url] for url in found if url in self.ids}
        for page in self.pages if numbers else ():
            for number in numbers.intersection(itertools.chain(page.links, page.extras)):
                found[self.urls[number]].append(page.final_url)
        return found

    @cached_property
    def _unanswered(self) -> set[int]:
        linked: set[int] = set()
        for page in self.pages:
            linked.update(page.links)
        return linked.difference(self.targets)

    @cached_property
    def unvisited(self) -> Counter[str]:
        """For each crawled host, how many of its linked URLs have no line, nofollow aside."""
        crawled = {page.host for page in self.pages}
        hosts = (host_of(self.urls[n]) for n in self._unanswered - self._nofollow)
        return Counter(host for host in hosts if host in crawled)

    @cached_property
    def unchecked_offsite(self) -> int:
        """How many linked URLs on other hosts have no line."""
        crawled = {page.host for page in self.pages}
        return sum(host_of(self.urls[n]) not in crawled for n in self._unanswered)
