"""The URLs that are requested only to see whether they work. What they lead to is not followed."""

from collections.abc import Iterator

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.net.messages import Provenance


class LinkChecks:
    def __init__(self, config: Config) -> None:
        self.are_on = config.checks_links
        self._any_host = config.check_links
        self._keeps_routes = config.renders
        self._waiting: dict[str, Provenance] = {}
        self._with_fragments: set[str] = set()

    def __contains__(self, url: str) -> bool:
        return url in self._waiting

    def add(self, link: str, found: Provenance) -> None:
        """A link with a fragment needs its page's body, for the ids."""
        url = urls.without_fragment(link, self._keeps_routes)
        if self._any_host or (self.are_on and found.seed.scope.admits_host(urls.host_of(url))):
            self._waiting.setdefault(url, found)
            if link.removesuffix("#") != url:
                self._with_fragments.add(url)

    def take(self) -> Iterator[tuple[str, Provenance]]:
        waiting, self._waiting = self._waiting, {}
        for url, found in waiting.items():
            needs_ids = url in self._with_fragments
            yield (
                url,
                Provenance(found.seed, "check", found.depth, found.parent, needs_ids=needs_ids),
            )
