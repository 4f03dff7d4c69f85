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
UNKNOWN_FRAGMENT = "fragment of a page that was not read in full"

_FILE_NAME = re.compile(r"\.(?:css|m?js|png|jpe?g|gif|webp|avif|svg|ico|mp[34]|webm|woff2?)$", re.I)
#: The top of a page, a script's route or state, and a line of a source file need no element.
_NEEDS_NO_TARGET = re.compile(r"(?i:top)?|[/!].*|.*=.*|L\d+(?:-L?\d+)?", re.DOTALL)


def broken(site: LinkGraph) -> list[Finding]:
    found = LinkFindings(site)
    found.add_urls({n.url: _failure(site, n) for n in _linked(site) if _is_broken(site.end(n))})
    for page in site.pages:
        for href, text in page.malformed.items():
            found.add(href, MALFORMED, page, text)
    found.add_fragments(dict.fromkeys(_unmatched_fragments(site, surely=True), MISSING_FRAGMENT))
    return found.most_linked_first()


def unverified(site: LinkGraph) -> list[Finding]:
    found = LinkFindings(site)
    found.add_urls({n.url: _failure(site, n) for n in _linked(site) if site.end(n).is_unverified})
    found.add_fragments(dict.fromkeys(_unmatched_fragments(site, surely=False), UNKNOWN_FRAGMENT))
    return found.most_linked_first()


def soft_404s(site: LinkGraph) -> list[Finding]:
    signs = ((node.url, _sign_of_absence(site, node)) for node in site.nodes)
    return about_links(site, {url: f"soft 404: {sign}" for url, sign in signs if sign})


def _sign_of_absence(site: LinkGraph, node: Node) -> str | None:
    end = site.content(node)
    if end.outcome == "page" and end.soft_404 and not is_error_page(node.url.split("/", 3)[-1]):
        return f"it answers {end.status} and says “{end.soft_404}”"
    # A link may well lead to a page about an image, but an image's tag may not.
    is_asset = node.source == "check" and end.is_html and not site.is_link(node.url)
    if is_asset and end.content_type and _FILE_NAME.search(node.url.partition("?")[0]):
        return f"it answers {end.status} with a web page in place of the file"
    return None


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


def _unmatched_fragments(site: LinkGraph, surely: bool) -> Iterator[int]:
    """The references whose fragment was not found: in pages read in full, or in the others."""
    ends = ((number, site.end(line)) for number, line in site.targets.items())
    targets = {site.urls[n]: end for n, end in ends if end.is_html and end.has_all_ids == surely}
    ids_at = cache(lambda url: targets[url].ids)
    for number, reference in enumerate(site.references if targets else ()):
        url, _, fragment = reference.partition("#")
        if fragment and url in targets and not _is_found(fragment, ids_at(url)):
            yield number


def _is_found(fragment: str, ids: frozenset[str]) -> bool:
    if fragment in ids:
        return True
    written = fragment.partition(":~:")[0]  # what follows is text for the browser to search
    name = unquote(written)
    # GitHub and GitLab put that prefix before each id, and scroll to it by script.
    spellings = (written, name, f"user-content-{name}")
    return not ids.isdisjoint(spellings) or _NEEDS_NO_TARGET.fullmatch(name) is not None
