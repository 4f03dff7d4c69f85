"""A crawl boiled down to what its structure needs: a small node per line, and links as numbers.

Nothing here depends on the order in which lines are added.
"""

import itertools
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal, Self

import msgspec

from acrawl.base import urls
from acrawl.base.facts import CrawlFacts
from acrawl.base.page import Heading, Page, Redirect
from acrawl.content.html.soft_404 import not_found_message

Outcome = Literal["page", "file", "checked", "broken", "unverified", "skipped"]

_HTML = (None, "text/html", "application/xhtml+xml")
#: Failures that say something about the crawler's welcome or limits, and nothing about the link.
_NO_VERDICT = ("bot_wall", "blocked_address", "too_complex", "internal", "render")
#: How other sites turn crawlers away. 999 is LinkedIn's.
_REFUSALS = (401, 403, 405, 406, 451, 999)
#: Cloudflare's script turns such a link back into an email address. Without it, it is a 404.
_HIDDEN_EMAIL = "/cdn-cgi/l/email-protection"
_NONE_MALFORMED: Mapping[str, str] = {}
_decode_texts = msgspec.msgpack.Decoder(list[str]).decode
_decode_ids = msgspec.msgpack.Decoder(frozenset[str]).decode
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
    #: The words by which the page says that it does not exist.
    soft_404: str | None
    kind: str | None
    #: As JSON.
    data: bytes | None
    links: Sequence[int]
    #: What else the line leads to: assets, a handler's choices, a redirect that was not followed.
    extras: Sequence[int]
    #: Its links and assets with their fragments, as numbers, and the text of each.
    references: Sequence[int]
    packed_texts: bytes
    packed_ids: bytes | None
    malformed: Mapping[str, str]

    @property
    def texts(self) -> dict[int, str]:
        """Each of `references` to its text."""
        texts = _decode_texts(self.packed_texts) if self.references else ()
        return dict(zip(self.references, texts, strict=True))

    @property
    def ids(self) -> frozenset[str]:
        return _decode_ids(self.packed_ids) if self.packed_ids else frozenset()

    @property
    def has_all_ids(self) -> bool:
        """Whether a fragment that is not among `ids` is surely missing."""
        return self.packed_ids is not None and not (self.truncated or self.needs_js)

    @property
    def is_html(self) -> bool:
        """Whether the URL answered with a page, read or not."""
        return self.outcome in ("page", "checked")

    @property
    def is_unverified(self) -> bool:
        return self.outcome == "unverified" or self.skipped == "robots"

    @property
    def headings(self) -> list[tuple[int, str]]:
        """The level and text of each h1 to h3."""
        return _decode_headings(self.packed_headings) if self.packed_headings else []

    @property
    def path(self) -> str:
        """The path and query of the last URL."""
        return urls.path_of(urls.normalize(self.final_url, routes=True) or "http://host/")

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
    if page.final_url.endswith(_HIDDEN_EMAIL):
        return "skipped"
    if page.error == "document":  # the link works
        return "file"
    if page.error in _NO_VERDICT or (page.error and _is_refusal(page)):
        return "unverified"
    if page.error:
        return "broken"
    if page.skipped not in (None, "not_html"):
        return "skipped"
    if page.skipped or page.content_type not in _HTML:
        return "file"
    return "checked" if page.source == "check" else "page"


def _is_refusal(page: Page) -> bool:
    # With no status, the host's Retry-After kept the request from being sent.
    if page.status == 429 or (page.error == "http" and page.status is None):
        return True
    is_offsite = page.source == "check" and host_of(page.final_url) != host_of(page.seed or "")
    return is_offsite and page.status in _REFUSALS


def _not_found_message(page: Page) -> str | None:
    h1s = (heading["text"] for heading in page.headings if heading["level"] == 1)
    return not_found_message(page.title, h1s, page.paragraphs, page.text or "")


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
        #: The same for the `references` part, whose URLs keep their fragments.
        self.reference_ids: dict[str, int] = defaultdict(itertools.count().__next__)
        #: Each line by its `url`.
        self.lines: dict[str, Node] = {}
        #: The keys of the crawl's records.
        self.keys: frozenset[str] = frozenset()
        #: None for a crawl that was read from a file.
        self.facts: CrawlFacts | None = None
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
        if page.skipped == "not_reached":  # a recrawl's note of what it did not see
            return
        for stale in self.__dict__.keys() - self._state:  # the cached properties
            del self.__dict__[stale]
        self.keys = self.keys or frozenset(page.to_dict())
        self._nofollow.update(self._numbers(page.nofollow))
        node = self._node(page)
        known = self.lines.get(page.url)
        if known is None or _recency(node) >= _recency(known):
            self.lines[page.url] = node

    def add_facts(self, facts: CrawlFacts) -> None:
        """Take in what the crawl itself knows, once it has ended."""
        self.facts = facts

    def _numbers(self, targets: Collection[str]) -> Sequence[int]:
        return array("I", map(self.ids.__getitem__, targets)) if targets else ()

    @property
    def has_references(self) -> bool:
        return "references" in self.keys

    def _node(self, page: Page) -> Node:
        images = (image["url"] for image in page.images)
        extras = [*images, *page.assets, *(page.follow or ()), page.redirect_to]
        linked = {page.final_url, *page.links} if any(extras) else ()
        encode, references = msgspec.msgpack.encode, page.references if page.ok else {}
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
            soft_404=page.soft_404 if self.has_references else _not_found_message(page),
            references=array("I", map(self.reference_ids.__getitem__, references))
            if references
            else (),
            packed_texts=encode(list(references.values())) if references else b"",
            packed_ids=None if page.ids is None else encode(page.ids),
            malformed=page.malformed or _NONE_MALFORMED,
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

    def line_of(self, url: str) -> Node | None:
        """The line that tells of a linked URL."""
        return self.targets.get(self.ids.get(url, -1))

    def end(self, node: Node) -> Node:
        """The line that holds this one's last answer, also past a redirect to another host."""
        node = self.content(node)
        return self.content((node.redirect_to and self.line_of(node.redirect_to)) or node)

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

    def holders(self, wanted: Iterable[str]) -> Iterator[tuple[Node, list[str]]]:
        """Each page that leads to any of the wanted URLs, with those that it leads to."""
        numbers = {self.ids[url] for url in wanted if url in self.ids}
        for page in self.pages if numbers else ():
            if held := numbers.intersection(itertools.chain(page.links, page.extras)):
                yield page, [self.urls[number] for number in held]

    @cached_property
    def references(self) -> list[str]:
        """The URL, with its fragment, that each of a node's `references` stands for."""
        return list(self.reference_ids)

    def link_texts(self, page: Node, targets: Sequence[str]) -> list[str]:
        """The text of the page's link to each URL, or else of its first to a fragment there."""
        texts = page.texts
        found = [texts.get(self.reference_ids.get(url, -1), "") for url in targets]
        if all(found):
            return found
        by_url = {self.references[n].partition("#")[0]: t for n, t in reversed(texts.items()) if t}
        return [text or by_url.get(url, "") for url, text in zip(targets, found, strict=True)]

    @cached_property
    def _link_numbers(self) -> set[int]:
        numbers: set[int] = set()
        for node in self.nodes:
            if node.outcome == "page":
                numbers.update(node.links)
            elif node.redirect_to and node.redirect_to.startswith(urls.WEB_SCHEMES):
                numbers.update(node.extras)
        return numbers

    def is_link(self, url: str) -> bool:
        """Whether a link or a redirect leads to this URL, as against an asset's tag alone."""
        return self.ids.get(url) in self._link_numbers

    def is_nofollow(self, url: str) -> bool:
        return self.ids.get(url) in self._nofollow

    def _unanswered(self, numbers: set[int]) -> set[str]:
        found = (self.urls[number] for number in numbers.difference(self.targets))
        return {url for url in found if not url.endswith(_HIDDEN_EMAIL)}

    @cached_property
    def unanswered_links(self) -> set[str]:
        """The URLs, on any host, that a link or a redirect leads to and that have no line."""
        return self._unanswered(self._link_numbers)

    @cached_property
    def unanswered_assets(self) -> set[str]:
        return self._unanswered(set().union(*(page.extras for page in self.pages)))

    @cached_property
    def unvisited(self) -> Counter[str]:
        """For each crawled host, how many of its linked URLs have no line, nofollow aside."""
        crawled = {page.host for page in self.pages}
        hosts = (host_of(url) for url in self.unanswered_links if not self.is_nofollow(url))
        return Counter(host for host in hosts if host in crawled)
