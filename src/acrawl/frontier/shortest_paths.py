"""Depths under `--max-depth` where hosts link to each other and do not wait for each other.

A slow host may then show a shorter path to a page that is already done. The page's links are kept,
so that they can be offered again at their true depth.
"""

import sys
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from acrawl.base import urls
from acrawl.net.messages import Provenance

#: Links, and how they were found.
Offer = tuple[list[str], Provenance]


class ShortestPaths:
    def __init__(self) -> None:
        self._best: dict[str, Provenance] = {}
        self._links: dict[str, Offer] = {}

    def best(self, url: str, known: Provenance) -> Provenance:
        """The shortest path to a URL, of which one is `known`."""
        best = self._best.get(url, known)
        return best if best.depth < known.depth else known

    def shorter(self, page: str, links: Iterable[str], provenance: Provenance) -> Iterator[Offer]:
        """Take in a finished page. Gives the links of each page that is now nearer to a seed."""
        scope = provenance.seed.scope
        kept = [sys.intern(url) for url in links if scope.admits_host(urls.host_of(url))]
        self._links[page] = (kept, provenance)
        pages = [page]
        while pages:
            kept, provenance = self._links[page := pages.pop()]
            if page in self._best and (depth := self._best[page].depth + 1) < provenance.depth:
                self._links[page] = (kept, provenance := replace(provenance, depth=depth))
                yield kept, provenance
            for url in kept:
                if url not in self._best or provenance.depth < self._best[url].depth:
                    self._best[url] = provenance
                    if url in self._links:
                        pages.append(url)
