"""The URLs that a crawl has met: those that it has queued, and why it left the others out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.page import FetchInfo
from acrawl.frontier.admission import FINAL_REASONS, Admission
from acrawl.frontier.checks import LinkChecks
from acrawl.net.messages import Provenance

#: Every page repeats its site's footer, so this many off-host links are not judged again.
REMEMBERED_OFFSITE = 200
#: A link that is not followed for one of these reasons can still be checked.
_CHECKABLE = ("offsite", "nofollow", "outside_path", "not_included")


class Outlinks(Struct):
    """Where a page leads."""

    links: Sequence[str] = ()
    nofollow: Sequence[str] = ()
    #: What a link check requests beside the links.
    to_check: Sequence[str] = ()
    #: A handler's choice, which replaces `links`, and the `kind` and `data` that it passes on.
    follow: Sequence[str] | None = None
    context: tuple[str | None, Any] = (None, None)


class KnownUrls:
    def __init__(self, config: Config, admission: Admission, left_out: Counter[str]) -> None:
        self.seen: set[str] = set()
        self._config = config
        self._admission = admission
        self._left_out = left_out
        self._checks = LinkChecks(config)
        #: Why each URL was left out, and why each link that is only checked was not followed.
        self._reasons: dict[str, str] = {}
        self._only_checked: dict[str, str] = {}

    def see(self, url: str) -> None:
        self.seen.add(url)
        if reason := self._reasons.pop(url, None):
            self._left_out[reason] -= 1

    def leave_out(self, url: str, reason: str) -> None:
        self._reasons[url] = reason
        self._left_out[reason] += 1

    def why_left_out(self, url: str) -> str | None:
        return self._admission.forbids(url) or self._reasons.get(url) or self._only_checked.get(url)

    def links_to_follow(self, outlinks: Outlinks, provenance: Provenance) -> Sequence[str]:
        """A page's links, less those that a handler or the page itself rules out."""
        config, links = self._config, outlinks.links
        if outlinks.follow is not None:
            self._refuse_all(set(links).difference(outlinks.follow), "handler", provenance)
            links = outlinks.follow
        if outlinks.nofollow and config.robots and not config.follow_nofollow:
            self._refuse_all(nofollow := set(outlinks.nofollow), "nofollow", provenance)
            links = [url for url in links if url not in nofollow]
        return links

    def accept(self, links: Iterable[str], provenance: Provenance) -> list[tuple[str, str]]:
        """The links that are new and allowed, each with its host. They now count as seen."""
        seen, elsewhere = self.seen, provenance.seed.scope.elsewhere
        accepted = []
        for url in [url for url in links if url not in seen and url not in elsewhere]:
            if self._reasons.get(url) in FINAL_REASONS or url in seen:
                continue
            host = urls.host_of(url)
            if reason := self._why_not_follow(url, host, provenance):
                self._refuse(url, reason, provenance)
            else:
                self.see(url)
                accepted.append((url, host))
        return accepted

    def _why_not_follow(self, url: str, host: str, provenance: Provenance) -> str | None:
        scope, max_depth = provenance.seed.scope, self._config.max_depth
        if not scope.admits_host(host):
            if provenance.source == "link" and len(scope.elsewhere) < REMEMBERED_OFFSITE:
                scope.elsewhere.add(url)
            return "offsite"
        if reason := self._admission.refuses(url, host, scope):
            return reason
        if max_depth is not None and provenance.depth > max_depth:
            return "max_depth"  # it is not marked as seen: a shorter path may still reach it
        return self._admission.traps(url, provenance.depth)

    def _refuse(self, url: str, reason: str, provenance: Provenance) -> None:
        if url not in self._reasons:
            self.leave_out(url, reason)
        # Sites mark as nofollow the links that act for a user who is logged in.
        may_act = reason == "nofollow" and self._admission.has_credentials
        if reason in _CHECKABLE and provenance.source == "link" and not may_act:
            self._checks.add(url, provenance)

    def _refuse_all(self, links: set[str], reason: str, provenance: Provenance) -> None:
        for url in links - self.seen:
            is_offsite = not provenance.seed.scope.admits_host(urls.host_of(url))
            self._refuse(url, "offsite" if is_offsite else reason, provenance)

    def check_later(self, info: FetchInfo, outlinks: Outlinks, provenance: Provenance) -> None:
        """Note a page's assets, and the target of a redirect that was not followed."""
        for url in outlinks.to_check:
            self._checks.add(url, provenance)
        if info.source != "seed" and (info.redirect_to or "").startswith(urls.WEB_SCHEMES):
            self._checks.add(info.redirect_to or "", provenance)

    def will_check(self, url: str) -> bool:
        return url in self._checks and not self._admission.forbids(url)

    def take_checks(self) -> Iterator[tuple[str, Provenance]]:
        """The URLs to check that have not turned out to be pages. They now count as seen."""
        for url, provenance in self._checks.take():
            if url not in self.seen and not self._admission.forbids(url):
                if reason := self._reasons.get(url):
                    self._only_checked[url] = reason
                self.see(url)
                yield url, provenance
