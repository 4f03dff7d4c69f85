"""The verdict on each link, asset and fragment of a site: broken, unverified or sound."""

import re
from collections.abc import Iterator
from functools import cache
from urllib.parse import unquote

from acrawl.analysis.findings import Finding, LinkFindings, about_links
from acrawl.analysis.linkgraph import LinkGraph, Node
from acrawl.content.html.soft_404 import is_error_page

MALFORMED = "malformed link"
MISSING_FRAGMENT = "missing fragment"

#: The top of a page, a script's route or state, and a line of a source file need no element.
_NEEDS_NO_TARGET = re.compile(r"(?i:top)?|[/!].*|.*=.*|L\d+(?:-L?\d+)?", re.DOTALL)


def broken(site: LinkGraph) -> list[Finding]:
    found = LinkFindings(site)
    found.add_urls({n.url: _failure(site, n) for n in _linked(site) if _is_broken(site.end(n))})
    for page in site.pages:
        for href, text in page.malformed.items():
            found.add(href, MALFORMED, page, text)
    for page, url, text, target in _unmatched_fragments(site):
        if target.has_all_ids:
            found.add(url, MISSING_FRAGMENT, page, text)
    return found.most_linked_first()


def unverified(site: LinkGraph) -> list[Finding]:
    found = LinkFindings(site)
    found.add_urls({n.url: _failure(site, n) for n in _linked(site) if site.end(n).is_unverified})
    if not all(node.has_all_ids for node in site.answers.values() if node.is_html):
        for page, url, text, target in _unmatched_fragments(site):
            if not target.has_all_ids:
                found.add(url, "fragment of a page that was not read in full", page, text)
    return found.most_linked_first()


def soft_404s(site: LinkGraph) -> list[Finding]:
    details = {
        node.url: f"soft 404: it answers {end.status} and says “{end.soft_404}”"
        for node in site.nodes
        if (end := site.content(node)).outcome == "page" and end.soft_404
        if not is_error_page(node.url.split("/", 3)[-1])
    }
    return about_links(site, details)


def _is_broken(node: Node) -> bool:
    return node.outcome == "broken"


def _linked(site: LinkGraph) -> Iterator[Node]:
    """The lines, less those that only follow up another line's redirect."""
    return (node for node in site.nodes if node.source != "check" or site.inbound(node.url))


def _failure(site: LinkGraph, node: Node) -> str:
    end = site.end(node)
    cause = end.detail if end.error != "http" or end.status is None else None
    detail = ": ".join(filter(None, (end.problem, cause)))
    if end.final_url != node.url:
        detail += f", after a redirect to {end.final_url}"
    return detail + ", listed in a sitemap" * (node.source == "sitemap")


def _unmatched_fragments(site: LinkGraph) -> Iterator[tuple[Node, str, str, Node]]:
    """Each page, link and link text whose fragment was not found, with the page that lacks it."""

    @cache
    def target_of(url: str) -> tuple[Node, frozenset[str]] | None:
        line = site.line_of(url)
        return (end, end.ids) if line and (end := site.end(line)).is_html else None

    for page in site.pages:
        for url, text in page.references.items():
            address, _, fragment = url.partition("#")
            target = target_of(address) if fragment else None
            if target and fragment not in target[1] and not _is_found(fragment, target[1]):
                yield page, url, text, target[0]


def _is_found(fragment: str, ids: frozenset[str]) -> bool:
    written = fragment.partition(":~:")[0]  # what follows is text for the browser to search
    name = unquote(written)
    # GitHub and GitLab put that prefix before each id, and scroll to it by script.
    spellings = (written, name, f"user-content-{name}")
    return not ids.isdisjoint(spellings) or _NEEDS_NO_TARGET.fullmatch(name) is not None
