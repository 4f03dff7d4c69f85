"""What a crawl did not see, and how to see it. A check passes only where this finds no gap."""

from collections.abc import Iterator

from acrawl.analysis.linkgraph import LinkGraph
from acrawl.base.wording import counted


def nothing_read(site: LinkGraph) -> str | None:
    if site.pages:
        return None
    seeds = (node for node in site.nodes if node.source == "seed" and node.detail)
    return "No page could be read." + next((f" {n.url}: {n.detail}" for n in seeds), "")


def unread_pages(site: LinkGraph) -> Iterator[str]:
    """The gaps of every check: pages of the site that may exist and were not read."""
    if count := site.unvisited.total():
        yield (
            f"The crawl left out {counted(count, 'linked URL')}. "
            "Crawl again without limits such as --max-pages."
        )


def unchecked_links(site: LinkGraph) -> Iterator[str]:
    """The gaps of a check that needs an answer from every link."""
    yield from unread_pages(site)
    if count := site.unchecked_offsite:
        yield f"The crawl did not check {counted(count, 'link')} to other hosts. Add --check-links."
