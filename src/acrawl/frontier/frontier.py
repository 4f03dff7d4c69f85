"""Every URL that the crawl knows, and which of them may still get a line.

- A URL is *seen* once it is queued. It then gets one line, unless a limit or robots.txt drops it.
- A URL is *answered* once a line holds its final answer. Only that makes a duplicate.
- Each request from `take` ends in `finish` or `drop`. Until then it may come back through `retry`
  and `redirect`, and is taken again.
- A resumed crawl passes its old lines to `restore`, and then calls `start` like any other.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.page import FetchInfo
from acrawl.frontier import redirects
from acrawl.frontier.admission import FINAL_REASONS, Admission
from acrawl.frontier.checks import LinkChecks
from acrawl.frontier.levels import Levels, joins_hosts
from acrawl.frontier.limits import PageLimits
from acrawl.frontier.queues import Entry, Queues, depth_of
from acrawl.frontier.seeds import SeedFactory, spellings
from acrawl.frontier.shortest_paths import ShortestPaths
from acrawl.net.messages import PageRequest, Provenance, Response, Seed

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


class Frontier:
    def __init__(
        self,
        config: Config,
        admission: Admission,
        wake: Callable[[str], None],
        left_out: Counter[str],
    ) -> None:
        """`wake` is told each host that has news. `left_out` counts URLs that get no line."""
        self._config = config
        self._admission = admission
        self._wake = wake
        self._left_out = left_out
        self._levels: Levels[Entry] | None = Levels(config) if config.max_depth else None
        self._paths = ShortestPaths() if config.max_depth and joins_hosts(config) else None
        self._queues = Queues(self._levels, wake)
        self._limits = PageLimits(config)
        self._seeds = SeedFactory(config)
        self._seen: set[str] = set()
        self._bare_seeds: set[str] = set()
        #: Each answered URL's status, and why each URL that gets no line was left out.
        self._answered: dict[str, int] = {}
        self._refused: dict[str, str] = {}
        self._checks = LinkChecks(config)
        #: Why each link that is only checked was not followed.
        self._only_checked: dict[str, str] = {}
        #: URLs whose failed lines are being replaced. They keep their place under a limit.
        self._redone: set[str] = set()
        #: Until `start`, URLs wait here, where a resumed crawl's lines can strike them off.
        self._staged: dict[str, Provenance | None] = {}
        self._has_started = False

    def __len__(self) -> int:
        """How many URLs are waiting."""
        return self._queues.size

    def why_left_out(self, url: str) -> str | None:
        """Why a URL was not crawled, as a key of `left_out`."""
        return self._admission.forbids(url) or self._refused.get(url) or self._only_checked.get(url)

    # Adding URLs

    def add_seed(self, url: str, is_bare: bool = False) -> None:
        """Add one of the user's own URLs, at any time. A bare one was typed without a scheme."""
        if url in self._seen:
            return
        if is_bare:
            self._bare_seeds.add(url)
        if self._levels:
            self._levels.add_seed_host(urls.host_of(url))
        self._admit(url, urls.host_of(url), None)

    def add_invalid_seed(self) -> bool:
        """Reserve a line for a seed that is no URL. False if a page limit forbids it."""
        if limit := self._limits.reached(""):
            self._left_out[limit] += 1
        else:
            self._limits.reserve("")
        return not limit

    def add_links(self, links: Iterable[str], provenance: Provenance) -> None:
        """Queue those links that are new and allowed."""
        seen, elsewhere = self._seen, provenance.seed.scope.elsewhere
        for url in [url for url in links if url not in seen and url not in elsewhere]:
            if self._refused.get(url) in FINAL_REASONS or url in seen:
                continue
            host = urls.host_of(url)
            if reason := self._why_not_follow(url, host, provenance):
                self._refuse(url, reason, provenance)
            else:
                self._admit(url, host, provenance)

    def add_link_checks(self) -> bool:
        """Queue the links to check. They come last: until then any may turn out to be a page."""
        queued = len(self)
        for url, provenance in self._checks.take():
            if url not in self._seen and not self._admission.forbids(url):
                if reason := self._refused.get(url):
                    self._only_checked[url] = reason
                self._admit_check(url, provenance)
        return len(self) > queued

    def _admit_check(self, url: str, provenance: Provenance) -> None:
        if url in self._redone or self._limits.reserve_check():
            self._admit(url, urls.host_of(url), provenance)
        else:
            self._see(url)
            self._leave_out(url, "max_pages")

    def start(self) -> Iterator[None]:
        """Queue the URLs that were added so far, shallowest first, one for each step."""
        entries, self._staged, self._has_started = self._staged.items(), {}, True
        for entry in sorted(entries, key=depth_of):
            self._enqueue(urls.host_of(entry[0]), entry)
            yield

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

    def _admit(self, url: str, host: str, provenance: Provenance | None) -> None:
        self._see(url)
        if self._has_started:
            self._enqueue(host, (url, provenance))
        else:
            self._staged[url] = provenance

    def _enqueue(self, host: str, entry: Entry) -> None:
        url, provenance = entry
        if self._limits.are_set and not self._is_past_limits(url, provenance):
            if limit := self._limits.reached(host):
                self._leave_out(url, limit)
                return
            if provenance is None:  # seeds reserve their lines ahead of all links
                self._limits.reserve(host)
        self._queues.add(host, entry)

    def _is_past_limits(self, url: str, provenance: Provenance | None) -> bool:
        """Whether this URL gets its line whatever the page limits say."""
        return url in self._redone or (provenance is not None and provenance.source == "check")

    def _see(self, url: str) -> None:
        self._seen.add(url)
        if reason := self._refused.pop(url, None):
            self._left_out[reason] -= 1

    def _leave_out(self, url: str, reason: str) -> None:
        self._refused[url] = reason
        self._left_out[reason] += 1

    def _refuse(self, url: str, reason: str, provenance: Provenance) -> None:
        if url not in self._refused:
            self._leave_out(url, reason)
        # Sites mark as nofollow the links that act for a user who is logged in.
        may_act = reason == "nofollow" and self._admission.has_credentials
        if reason in _CHECKABLE and provenance.source == "link" and not may_act:
            self._checks.add(url, provenance)

    # Hosts

    def next_dormant_host(self) -> str | None:
        """The host that has waited longest to be opened."""
        return self._queues.next_dormant()

    def open(self, host: str) -> None:
        self._queues.open(host)

    def close(self, host: str) -> None:
        self._queues.close(host)

    def has_run_out(self, host: str) -> bool:
        """Whether an open host has nothing queued and nothing unfinished."""
        return self._queues.has_run_out(host)

    def is_full(self, host: str) -> bool:
        """Whether a page limit forbids another line for this host."""
        return self._limits.reached(host) is not None

    def hold(self, host: str) -> None:
        """Keep a host from running out until `release`, while more URLs are sought for it."""
        self._queues.hold(host)

    def release(self, host: str) -> None:
        self._queues.finish(host)

    @property
    def has_shared_levels(self) -> bool:
        """Whether hosts may wait for each other under a depth limit."""
        return self._paths is not None

    def release_waiting_hosts(self) -> None:
        """Call this now and then: hosts that have waited since the last call stop waiting."""
        self._queues.release_waiting()

    def add_host(self, host: str) -> None:
        """Have a host opened in its turn, even if nothing is queued for it."""
        self._queues.add_host(host)

    # A request's way

    def take(self, host: str) -> PageRequest | None:
        """The next request for an open host."""
        while item := self._queues.pop(host):
            request = self._new_request(host, *item) if isinstance(item, tuple) else item
            if self._fits_limits(request):
                return request
        return None

    def _new_request(self, host: str, url: str, found: Provenance | None) -> PageRequest:
        provenance = found or Provenance(self._seeds.seed(url))
        if self._paths and provenance.source != "check":
            provenance = self._paths.best(url, provenance)
        request = PageRequest(
            target=url,
            host=host,
            site=provenance.seed.site,
            max_retries=self._config.retries,
            url=url,
            first_host=host,
            provenance=provenance,
            reserved=not self._limits.are_set or found is None or self._is_past_limits(url, found),
        )
        if found is None:
            first, *others = spellings(url, url in self._bare_seeds, self._config.upgrade_https)
            request.target, request.fallbacks = first, tuple(others)
        _hide_offsite_check(request)
        return request

    def _fits_limits(self, request: PageRequest) -> bool:
        if not request.reserved and (limit := self._limits.reached(request.host)):
            self.drop(request, limit)
            return False
        return True

    def reserve(self, request: PageRequest, is_forbidden: bool) -> bool:
        """Reserve the request's line under the page limits. False if it was dropped instead."""
        if request.reserved:
            return True
        if not self._fits_limits(request):
            return False
        # A limit's lines are not spent on what robots.txt forbids. A link check still names it.
        if is_forbidden and not self._checks.are_on:
            self.drop(request, "robots")
            return False
        request.reserved = True
        if not is_forbidden:
            self._limits.reserve(request.host)
        return True

    def duplicate(self, url: str) -> Response | None:
        """What stands in for a response, if another line already holds this URL's answer."""
        if (status := self._answered.get(url)) is None:
            return None
        detail = f"Another line holds the answer of {url}"
        return Response(status, skipped="duplicate", detail=detail)

    def retry(self, request: PageRequest) -> None:
        self._queues.put_back(request)

    def fall_back(self, request: PageRequest) -> None:
        """Try the seed's next spelling. A bare seed's line takes the one that is tried last."""
        url, request.fallbacks = request.fallbacks[0], request.fallbacks[1:]
        request.target, request.retries, request.response = url, 0, None
        request.site.drop_to_http()
        if url not in self._seen:
            self._seen.add(url)
            request.url = url
        self._queues.put_back(request)

    def redirect(self, request: PageRequest, response: Response) -> None:
        """Queue the request again: for the redirect's target, or with the reason not to follow."""
        assert response.status is not None
        request.redirects += ({"url": request.target, "status": response.status},)
        request.response = redirects.refusal(request, response, self._config, self._admission)
        is_queued = False
        if request.response is None and (target := response.location(request.target)):
            request.last_redirect, request.fallbacks = response, ()
            request.retarget(target)
            _hide_offsite_check(request)
            is_queued = target != request.url and target in self._seen
        # Behind the target's own entry, so that content lands under its own URL.
        self._queues.put_back(request, last=is_queued)

    def drop(self, request: PageRequest, reason: str) -> None:
        """End a request without a line."""
        self._leave_out(request.url, reason)
        self._queues.finish(request.first_host)

    def finish(self, request: PageRequest, info: FetchInfo, outlinks: Outlinks) -> None:
        """End a request with its line, and queue what the page leads to."""
        self._take_in(info, request.provenance.seed, outlinks)
        self._queues.finish(request.first_host)
        if request.host != request.first_host:
            self._wake(request.host)

    def _take_in(self, info: FetchInfo, seed: Seed, outlinks: Outlinks) -> None:
        """Learn from a line, new or restored: the one way by which a page leads to others."""
        if info.is_answer:
            assert info.status is not None
            self._answered[info.final_url] = info.status
        if info.source == "check":
            return
        if info.redirect_to and info.source == "seed" and info.skipped == "offsite_redirect":
            self._reseed(info, info.redirect_to, seed)
        provenance = Provenance(seed, "link", info.depth + 1, info.url, outlinks.context)
        config, links = self._config, outlinks.links
        if outlinks.follow is not None:
            self._refuse_all(set(links).difference(outlinks.follow), "handler", provenance)
            links = outlinks.follow
        if outlinks.nofollow and config.robots and not config.follow_nofollow:
            self._refuse_all(nofollow := set(outlinks.nofollow), "nofollow", provenance)
            links = [url for url in links if url not in nofollow]
        self.add_links(links, provenance)
        for shorter in self._paths.shorter(info.url, links, provenance) if self._paths else ():
            self.add_links(*shorter)
        if self._checks.are_on:
            self._add_checks(info, outlinks, provenance)

    def _add_checks(self, info: FetchInfo, outlinks: Outlinks, provenance: Provenance) -> None:
        for url in outlinks.to_check:
            self._checks.add(url, provenance)
        if info.source != "seed" and (info.redirect_to or "").startswith(urls.WEB_SCHEMES):
            self._checks.add(info.redirect_to or "", provenance)

    def _reseed(self, info: FetchInfo, url: str, seed: Seed) -> None:
        # A chain of new seeds ends, since only the user's own seeds may start one.
        is_wanted = self._config.reseed and seed.site.given and url.startswith(urls.WEB_SCHEMES)
        if is_wanted and url not in self._seen and not self._admission.forbids(url):
            provenance = Provenance(self._seeds.seed(url, seed.site), parent=info.url)
            self._admit(url, urls.host_of(url), provenance)

    def _refuse_all(self, links: set[str], reason: str, provenance: Provenance) -> None:
        for url in links - self._seen:
            is_offsite = not provenance.seed.scope.admits_host(urls.host_of(url))
            self._refuse(url, "offsite" if is_offsite else reason, provenance)

    def has_seen(self, url: str) -> bool:
        return url in self._seen

    def wants(self, url: str, seed: str) -> bool:
        """Whether a URL that this seed once led to is part of the crawl, limits aside."""
        if url in self._seen or seed not in self._seen:
            return url in self._seen
        scope, host = self._seeds.seed(seed).scope, urls.host_of(url)
        return scope.admits_host(host) and not self._admission.refuses(url, host, scope)

    # Resuming

    def staged_seed(self, url: str) -> Seed | None:
        """The seed that an old line names: one of the user's, or one that `--reseed` found."""
        if found := self._staged.get(url):
            return found.seed if found.source == "seed" else None
        return self._seeds.seed(url) if url in self._staged else None

    def restore(self, info: FetchInfo, seed: Seed, outlinks: Outlinks) -> None:
        """Take in a line of the file that is being resumed."""
        self._see(info.url)
        self._staged.pop(info.url, None)
        if info.source == "seed":
            self._staged.pop(seed.url, None)
            if info.url.startswith("http:"):
                seed.site.drop_to_http()
        self._take_in(info, seed, outlinks)
        self._reserve_again(info)

    def _reserve_again(self, info: FetchInfo) -> None:
        is_named_only = self._checks.are_on and info.skipped == "robots" and info.source != "seed"
        if info.source == "check":
            self._limits.reserve_check()
        elif not is_named_only:
            self._limits.reserve(urls.host_of(info.url))

    def restore_invalid_seed(self) -> None:
        self._limits.reserve("")

    def redo(self, info: FetchInfo, seed: Seed) -> bool:
        """Arrange a new line in place of an old one. False if this run would give it none."""
        # A link is still staged from its parent's line. The others have no parent line.
        if info.url not in self._seen and info.source in ("link", "sitemap"):
            self.add_links([info.url], Provenance(seed, info.source, info.depth, info.parent))
        url = seed.url if info.source == "seed" else info.url
        if url in self._staged or (url in self._checks and not self._admission.forbids(url)):
            self._redone.add(url)
            self._reserve_again(info)
        return url in self._redone


def _hide_offsite_check(request: PageRequest) -> None:
    """Another host gets no header, password or cookie with a link check."""
    if request.provenance.source == "check" and request.host != request.site.host:
        request.anonymous, request.cookies = True, False
