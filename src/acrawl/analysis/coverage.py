"""What a crawl did not see, and how to see it. A check passes only where this finds no gap.

What the user excluded is no part of the site, and so no gap. All else that was not read is one.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from acrawl.analysis.linkgraph import LinkGraph, Node, host_of
from acrawl.base.wording import counted
from acrawl.frontier.admission import REASONS

#: The reasons for leaving a URL out that are the user's own word on where the site ends.
_CHOSEN = frozenset(("excluded", "not_included", "outside_path", "logout", "action"))
#: A page that robots.txt or nofollow keeps from crawlers leads them to no orphan either.
_CLOSED = frozenset(("robots", "nofollow"))

#: Why URLs were not seen, and what to do about it.
_PAGE_GAPS = {
    **{reason: f"{{urls}} went unread: {why}." for reason, why in REASONS.items()},
    "max_pages": "{urls} past the page limit went unread. Raise --max-pages.",
    "unknown": "The crawl left out {linked}. Crawl the site again, without limits or excludes.",
    "robots": "robots.txt kept the crawl from {urls}. Use --no-robots on a site of your own, or "
    "--exclude.",
    "nofollow": "{urls} marked nofollow went unread. Add --follow-nofollow, or --exclude.",
    "refused": "{urls} on the site could not be verified. Mend the cause that is listed with "
    "each, or use --exclude.",
    "no_answer": "{urls} on the site gave no whole answer. Try again, or raise --timeout.",
    "truncated": "{pages} had to be cut. Raise --max-size.",
    "needs_js": "{pages} looked empty without JavaScript. Add --render auto.",
}
_LINK_GAPS = _PAGE_GAPS | {
    "unchecked": "{urls} of images and other files went unchecked. Add --check-assets.",
    "offsite": "{urls} on other hosts went unchecked. Add --check-links.",
}
_NO_REFERENCES = (
    "The crawl did not look for scripts, stylesheets, media, fragments or malformed links. "
    "Crawl with --check-assets."
)


class Coverage:
    """The gaps of a crawl whose lines are all in `site`."""

    def __init__(self, site: LinkGraph) -> None:
        self._site = site
        self._facts = site.facts
        self._hosts = {page.host for page in site.pages}

    def nothing_read(self) -> str | None:
        if self._site.pages:
            return None
        return " ".join(["No page could be read.", *self._lost_seeds[:1]])

    def no_meta(self) -> str | None:
        has_meta = "headings" in self._site.keys
        return None if has_meta else "The crawl has no meta part. Do not --omit it."

    def no_text(self) -> str | None:
        has_text = self._site.keys & {"text", "content", "markdown"}
        return None if has_text else "The crawl has no text. Do not --omit it."

    def page_gaps(self) -> Iterator[str]:
        """What a check of each page has missed."""
        yield from self._site_gaps()
        yield from _worded(self._unread_pages, _PAGE_GAPS)
        yield from self._error_pages()

    def all_gaps(self) -> Iterator[str]:
        yield from self.link_gaps()
        yield from self._error_pages()

    def _error_pages(self) -> Iterator[str]:
        if count := sum(map(_may_hide_a_page, self._own_lines)):
            yield f"{counted(count, 'URL')} answered with an error. Mend the broken links first."

    def link_gaps(self) -> Iterator[str]:
        """What the search for broken links has missed. An error status is its finding."""
        yield from self._site_gaps()
        yield from _worded(self._unread_pages + self._unchecked_links, _LINK_GAPS)
        if not self._site.has_references:
            yield _NO_REFERENCES

    def orphans_unknown(self) -> str | None:
        """Why orphans cannot be told: that takes the sitemap, and every page that may link on."""
        facts = self._facts
        if facts is None and not any(node.source == "sitemap" for node in self._site.nodes):
            return "The crawl does not show that a sitemap was read. Run acrawl report on the URL."
        if facts and facts.sitemaps_off:
            return "No sitemap was read. Crawl without --no-sitemap-xml and --max-depth."
        unread = Counter({why: n for why, n in self._unread.items() if why not in _CLOSED})
        return " ".join([*self._site_gaps(), *_worded(unread, _PAGE_GAPS)]) or None

    def _site_gaps(self) -> Iterator[str]:
        """Whole parts of a site that may have been missed."""
        if lost := self._lost_seeds:
            yield f"{counted(len(lost), 'seed')} gave no page. {lost[0]}"
        if self._facts:
            yield from self._facts.problems

    @cached_property
    def _lost_seeds(self) -> list[str]:
        ends = ((n, self._site.end(n)) for n in self._site.nodes if n.source == "seed")
        return [f"{n.url}: {end.detail}" for n, end in ends if end.outcome not in ("page", "file")]

    @cached_property
    def _own_lines(self) -> list[Node]:
        return [node for node in self._site.nodes if node.host in self._hosts]

    def _reason(self, url: str) -> str:
        """Why a URL on one of the site's hosts was not read as a page."""
        if self._facts and (reason := self._facts.why_left_out(url)):
            return reason
        return "nofollow" if self._site.is_nofollow(url) else "unknown"

    @cached_property
    def _unread(self) -> Counter[str]:
        """How many URLs on the site's hosts may be pages and were not read in full, by reason."""
        site = self._site
        only_checked = {n.url for n in site.nodes if n.outcome == "checked" and site.is_link(n.url)}
        excluded = {node.redirect_to for node in site.nodes if node.skipped == "excluded"}
        links = (site.unanswered_links | only_checked).difference(excluded)
        unread = Counter(self._reason(url) for url in links if host_of(url) in self._hosts)
        unread.update(filter(None, (_flaw(n) for n in self._own_lines if n.source != "check")))
        # A limit also drops URLs that no page links to, such as a sitemap's.
        dropped = Counter(self._facts.left_out if self._facts else ())
        del dropped["offsite"]
        return unread | dropped

    @cached_property
    def _unread_pages(self) -> Counter[str]:
        return Counter({why: count for why, count in self._unread.items() if why not in _CHOSEN})

    @cached_property
    def _unchecked_links(self) -> Counter[str]:
        """How many other URLs have no verdict, by reason. Another host's refusal is a verdict."""
        site, facts = self._site, self._facts
        gaps = Counter(filter(None, (_flaw(n) for n in self._own_lines if n.source == "check")))
        for url in site.unanswered_links | site.unanswered_assets:
            if facts and facts.why_left_out(url) in (*_CHOSEN, "max_pages"):
                continue  # it is no gap, or is among the unread
            if host_of(url) not in self._hosts:
                gaps["offsite"] += not (facts and facts.offline)
            elif url not in site.unanswered_links:
                gaps["unchecked"] += 1
        return +gaps


def _flaw(node: Node) -> str | None:
    """Why a line does not show all that is at its URL."""
    if node.is_unverified:
        return "robots" if node.skipped == "robots" else "refused"
    is_answered = node.error in (None, "http", "redirect_loop", "document")
    if node.source in ("link", "sitemap") and not is_answered:
        return "no_answer"
    if node.outcome == "page" and (node.truncated or node.needs_js):
        return "truncated" if node.truncated else "needs_js"
    return None


def _may_hide_a_page(node: Node) -> bool:
    is_error = node.outcome == "broken" and node.error == "http" and node.status not in (404, 410)
    return is_error and node.source in ("link", "sitemap")


def _worded(gaps: Counter[str], wording: dict[str, str]) -> Iterable[str]:
    for reason, count in sorted(gaps.items(), key=lambda gap: (-gap[1], gap[0])):
        nouns = {"urls": "URL", "linked": "linked URL", "pages": "page"}
        yield wording[reason].format_map({key: counted(count, noun) for key, noun in nouns.items()})
