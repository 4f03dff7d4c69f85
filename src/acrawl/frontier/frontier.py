"""Every URL that the crawl knows, and which of them may still get a line.

- A URL is *seen* once it is queued. It then gets one line, unless it is left out: by a
  limit, by robots.txt, or by what was learned of URLs like it.
- A URL is *answered* once a line holds its final answer. Only that makes a duplicate.
- Each request from `take` ends in `finish` or `drop`. Until then it may come back through `retry`
  and `redirect`, and is taken again.
- A resumed crawl passes its old lines to `restore`, and then calls `start` like any other.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.page import FetchInfo
from acrawl.base.stats import Stats
from acrawl.frontier import redirects
from acrawl.frontier.admission import Admission
from acrawl.frontier.known_urls import KnownUrls, Outlinks
from acrawl.frontier.learning.backlog import Backlog
from acrawl.frontier.learning.learners import Learners
from acrawl.frontier.levels import Levels, joins_hosts
from acrawl.frontier.limits import PageLimits
from acrawl.frontier.queues import Entry, Queues, depth_of
from acrawl.frontier.seeds import SeedFactory, spellings
from acrawl.frontier.shortest_paths import ShortestPaths
from acrawl.net.messages import PageRequest, Provenance, Response, Seed

MAX_WAITING_SEEDS = 10_000


class Frontier:
    def __init__(
        self,
        config: Config,
        admission: Admission,
        wake: Callable[[str], None],
        stats: Stats,
    ) -> None:
        """`wake` is told each host that has news. `stats` gets the URLs that are left out."""
        self._config = config
        self._admission = admission
        self._wake = wake
        self._stats = stats
        self._known = KnownUrls(config, admission, stats.left_out)
        self._levels: Levels[Entry] | None = Levels(config) if config.max_depth else None
        self._paths = ShortestPaths() if config.max_depth and joins_hosts(config) else None
        self._queues = Queues(self._levels, wake)
        self._learners = Learners(config, self._known.seen)
        self._limits = PageLimits(config)
        self._seeds = SeedFactory(config)
        self._bare_seeds: set[str] = set()
        #: Each answered URL's status.
        self._answered: dict[str, int] = {}
        #: URLs whose failed lines are being replaced. They keep their place under a limit.
        self._redone: set[str] = set()
        #: Until `start`, URLs wait here, where a resumed crawl's lines can strike them off.
        self._staged: dict[str, Provenance | None] = {}
        self._has_started = False
        self._waiting_seeds = 0
        self._held_links: list[PageRequest] | None = None

    def __len__(self) -> int:
        """How many URLs are waiting."""
        return self._queues.size + self._learners.held

    def why_left_out(self, url: str) -> str | None:
        """Why a URL was not crawled, as a key of `left_out`."""
        return self._known.why_left_out(url)

    # Adding URLs

    def add_seed(self, url: str, is_bare: bool = False) -> bool:
        """Add one of the user's own URLs, at any time. A bare one was typed without a scheme.

        False if it has its line, or was queued already.
        """
        if url in self._known.seen and self.why_left_out(url) != "low_yield":
            return self._insist(url)
        if is_bare:
            self._bare_seeds.add(url)
        if self._levels:
            self._levels.add_seed_host(urls.host_of(url))
        self._known.see(url)
        self._add(url, urls.host_of(url), None)
        return True

    @property
    def has_enough_seeds(self) -> bool:
        """Whether more would only fill memory. Under `max_pages` they must reserve their lines."""
        return self._waiting_seeds >= MAX_WAITING_SEEDS and not self._config.max_pages

    def hold_links(self) -> None:
        """Until `release_links`, keep what is left of `max_pages` for seeds that may yet come."""
        self._held_links = [] if self._config.max_pages else None

    def release_links(self) -> None:
        held, self._held_links = self._held_links, None
        for request in held or ():
            self._queues.put_back(request, last=True)

    def add_invalid_seed(self) -> bool:
        """Reserve a line for a seed that is no URL. False if a page limit forbids it."""
        if limit := self._limits.reached(""):
            self._stats.left_out[limit] += 1
        else:
            self._limits.reserve("")
        return not limit

    def add_listed(self, listed: Sequence[str], provenance: Provenance) -> None:
        """Add URLs that a sitemap or the previous crawl names. They outweigh what was learned."""
        for url in filter(self._known.seen.__contains__, listed):
            self._insist(url)
        self._add_links(listed, provenance)

    def _insist(self, url: str) -> bool:
        """Queue a URL if learning holds it back."""
        backlog = self._learners.backlog(host := urls.host_of(url))
        entries = backlog.insist(url) if backlog else []
        for entry in entries:
            self._enqueue(host, entry)
        return bool(entries)

    def add_link_checks(self) -> bool:
        """Queue the links to check. They come last: until then any may turn out to be a page."""
        queued = self._queues.size
        for url, provenance in self._known.take_checks():
            if url in self._redone or self._limits.reserve_check():
                self._add(url, urls.host_of(url), provenance)
            else:
                self._known.leave_out(url, "max_pages")
        return self._queues.size > queued

    def start(self) -> Iterator[None]:
        """Queue the URLs that were added so far, shallowest first, one for each step."""
        entries, self._staged, self._has_started = self._staged.items(), {}, True
        for entry in sorted(entries, key=depth_of):
            self._enqueue(urls.host_of(entry[0]), entry)
            yield

    def _add_links(self, links: Iterable[str], provenance: Provenance) -> list[tuple[str, str]]:
        accepted = self._known.accept(links, provenance)
        for url, host in accepted:
            self._add(url, host, provenance)
        return accepted

    def _add(self, url: str, host: str, provenance: Provenance | None) -> None:
        if self._has_started:
            self._enqueue(host, (url, provenance))
        else:
            self._staged[url] = provenance

    def _enqueue(self, host: str, entry: Entry) -> None:
        url, provenance = entry
        if self._limits.are_set and not self._is_exempt_from_limits(url, provenance):
            if limit := self._limits.reached(host):
                self._known.leave_out(url, limit)
                return
            if provenance is None:  # seeds reserve their lines ahead of all links
                self._limits.reserve(host)
        self._waiting_seeds += provenance is None
        self._queues.add(host, entry)

    def _is_exempt_from_limits(self, url: str, provenance: Provenance | None) -> bool:
        """Whether this URL gets its line whatever the page limits say."""
        return url in self._redone or (provenance is not None and provenance.source == "check")

    # Hosts

    def next_dormant_host(self) -> str | None:
        """The host that has waited longest to be opened."""
        return self._queues.next_dormant()

    def open(self, host: str) -> None:
        self._queues.open(host)

    def close(self, host: str) -> None:
        """Forget a host that has run out. The URLs that learning still holds back are left out."""
        self._queues.close(host)
        if backlog := self._learners.close(host):
            limit = self._limits.reached(host)
            for url in backlog.held_urls():
                self._known.leave_out(url, limit or "low_yield")
            self._stats.add_low_yield(() if limit else backlog.left_out())

    def has_run_out(self, host: str) -> bool:
        """Whether an open host has nothing queued, unfinished or still worth a request."""
        if not self._queues.has_run_out(host):
            return False
        backlog = self._learners.backlog(host)
        return backlog is None or not backlog.has_more or self.is_full(host)

    def is_full(self, host: str) -> bool:
        """Whether a page limit forbids another line for this host."""
        return self._limits.reached(host) is not None

    def keep_open(self, host: str) -> None:
        """Keep a host from running out until `let_close`, while more URLs are sought for it."""
        self._queues.hold(host)

    def let_close(self, host: str) -> None:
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
        backlog = self._learners.backlog(host)
        while item := self._queues.pop(host) or (backlog and self._refill(host, backlog)):
            if isinstance(item, tuple) and backlog and backlog.holds(item):
                self._queues.finish(host)
                continue
            request = self._new_request(host, *item) if isinstance(item, tuple) else item
            if self._held_links is not None and not request.reserved:
                self._held_links.append(request)
            elif not self._drop_if_over_limit(request):
                return request
        return None

    def _refill(self, host: str, backlog: Backlog) -> Entry | PageRequest | None:
        if not self.is_full(host):
            for entry in backlog.release(is_idle=self._queues.has_run_out(host)):
                self._queues.add(host, entry)
        return self._queues.pop(host)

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
            reserved=not self._limits.are_set
            or found is None
            or self._is_exempt_from_limits(url, found),
        )
        if "#" in url:
            request.set_address(url)
        if found is None:
            self._waiting_seeds -= 1
            first, *others = spellings(url, url in self._bare_seeds, self._config.upgrade_https)
            request.set_address(first)
            request.fallbacks = tuple(others)
        _hide_offsite_check(request)
        return request

    def _drop_if_over_limit(self, request: PageRequest) -> bool:
        limit = None if request.reserved else self._limits.reached(request.host)
        if limit:
            self.drop(request, limit)
        return limit is not None

    def reserve(self, request: PageRequest, is_forbidden: bool) -> bool:
        """Reserve the request's line under the page limits. False if it was dropped instead."""
        if request.reserved:
            return True
        if self._drop_if_over_limit(request):
            return False
        # A limit's lines are not spent on what robots.txt forbids. A link check still names it.
        if is_forbidden and not self._config.checks_links:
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
        """Try the seed's next spelling. Its line takes that spelling, unless another URL has it."""
        url, request.fallbacks = request.fallbacks[0], request.fallbacks[1:]
        request.set_address(url)
        request.retries, request.response = 0, None
        request.site.drop_to_http()
        if url not in self._known.seen:
            self._known.see(url)
            request.url = url
        self._queues.put_back(request)

    def redirect(self, request: PageRequest, response: Response) -> None:
        """Queue the request again: for the redirect's target, or with the reason not to follow."""
        assert response.status is not None
        request.redirects += ({"url": request.address, "status": response.status},)
        request.response = redirects.refusal(request, response, self._config, self._admission)
        is_queued = False
        if request.response is None and (target := response.location(request.target)):
            request.last_redirect, request.fallbacks = response, ()
            request.retarget(target)
            request.route = response.route_after(request.route) if self._config.renders else ""
            _hide_offsite_check(request)
            is_queued = request.address != request.url and request.address in self._known.seen
        # Behind the target's own entry, so that content lands under its own URL.
        self._queues.put_back(request, last=is_queued)

    def drop(self, request: PageRequest, reason: str) -> None:
        """End a request without a line."""
        self._known.leave_out(request.url, reason)
        if backlog := self._learners.backlog(request.first_host):
            backlog.forget(request.url)
        self._queues.finish(request.first_host)

    def finish(
        self, request: PageRequest, info: FetchInfo, outlinks: Outlinks, line: bytes
    ) -> None:
        """End a request with its line, and queue what the page leads to."""
        self._take_in(request.first_host, info, request.provenance.seed, outlinks, line)
        self._queues.finish(request.first_host)
        self._wake(request.host)

    def _take_in(
        self, host: str, info: FetchInfo, seed: Seed, outlinks: Outlinks, line: bytes
    ) -> None:
        """Learn from a line, new or restored: the one way by which a page leads to others."""
        if info.is_answer:
            assert info.status is not None
            self._answered[info.final_url] = info.status
        if info.source == "check":
            return
        if info.redirect_to and info.source == "seed" and info.skipped == "offsite_redirect":
            self._reseed(info, info.redirect_to, seed)
        provenance = Provenance(seed, "link", info.depth + 1, info.url, outlinks.context)
        links = self._known.links_to_follow(outlinks, provenance)
        added = self._add_links(links, provenance)
        # What a handler has chosen is not for learning to doubt.
        new = [url for url, to in added if to == host] if outlinks.follow is None else []
        self._learners.note(host, info, line, outlinks.links, new)
        for shorter in self._paths.shorter(info.url, links, provenance) if self._paths else ():
            self._add_links(*shorter)
        if self._config.checks_links:
            self._known.check_later(info, outlinks, provenance)

    def _reseed(self, info: FetchInfo, url: str, seed: Seed) -> None:
        # A chain of new seeds ends, since only the user's own seeds may start one.
        is_wanted = self._config.reseed and seed.site.given and url.startswith(urls.WEB_SCHEMES)
        if is_wanted and url not in self._known.seen and not self._admission.forbids(url):
            provenance = Provenance(self._seeds.seed(url, seed.site), parent=info.url)
            self._known.see(url)
            self._add(url, urls.host_of(url), provenance)

    def has_seen(self, url: str) -> bool:
        return url in self._known.seen

    def wants(self, url: str, seed: str) -> bool:
        """Whether a URL that this seed once led to is part of the crawl, limits aside."""
        if url in self._known.seen or seed not in self._known.seen:
            return url in self._known.seen
        scope, host = self._seeds.seed(seed).scope, urls.host_of(url)
        return scope.admits_host(host) and not self._admission.refuses(url, host, scope)

    # Resuming

    def staged_seed(self, url: str) -> Seed | None:
        """The seed that an old line names: one of the user's, or one that `--reseed` found."""
        if found := self._staged.get(url):
            return found.seed if found.source == "seed" else None
        return self._seeds.seed(url) if url in self._staged else None

    def restore_seed(self, url: str) -> None:
        """Take a seed that came while the crawl ran, though an earlier line may link to it."""
        self.add_seed(url)
        self._staged[url] = None

    def restore(self, info: FetchInfo, seed: Seed, outlinks: Outlinks, line: bytes) -> None:
        """Take in a line of the file that is being resumed."""
        self._known.see(info.url)
        self._staged.pop(info.url, None)
        if info.source == "seed":
            self._staged.pop(seed.url, None)
            if info.url.startswith("http:"):
                seed.site.drop_to_http()
        self._take_in(urls.host_of(info.url), info, seed, outlinks, line)
        self._reserve_again(info)

    def _reserve_again(self, info: FetchInfo) -> None:
        is_named_only = (
            self._config.checks_links and info.skipped == "robots" and info.source != "seed"
        )
        if info.source == "check":
            self._limits.reserve_check()
        elif not is_named_only:
            self._limits.reserve(urls.host_of(info.url))

    def restore_invalid_seed(self) -> None:
        self._limits.reserve("")

    def redo(self, info: FetchInfo, seed: Seed) -> bool:
        """Arrange a new line in place of an old one. False if this run would give it none."""
        # A link is still staged from its parent's line. The others have no parent line.
        if info.url not in self._known.seen and info.source in ("link", "sitemap"):
            self._add_links([info.url], Provenance(seed, info.source, info.depth, info.parent))
        url = seed.url if info.source == "seed" else info.url
        if url in self._staged or self._known.will_check(url):
            self._redone.add(url)
            self._reserve_again(info)
        return url in self._redone


def _hide_offsite_check(request: PageRequest) -> None:
    """Another host gets no header, password or cookie with a link check."""
    if request.provenance.source == "check" and request.host != request.site.host:
        request.anonymous, request.cookies = True, False
