"""What is known and what may still get a line. No I/O.

- A URL is `seen` once it is queued, and then gets one line unless a limit or robots.txt drops it.
- A URL is `answered` once a line holds its final answer. Only that makes a duplicate.
- A page limit is reserved before the request, so it never overshoots. Seeds reserve first.
- A resumed crawl feeds its old lines through `settle`, as a live one feeds new lines.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from weakref import WeakValueDictionary

from msgspec import Struct

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.lines import FetchInfo
from acrawl.frontier.admission import FINAL_REASONS, Admission
from acrawl.frontier.queues import Entry, Queues
from acrawl.net.addresses import is_private
from acrawl.net.messages import PageRequest, Provenance, Seed, SiteSession

#: Every page repeats its site's footer, so the first off-host links are not judged again.
REMEMBERED_OFFSITE = 200


class Outlinks(Struct):
    """Where a page leads."""

    links: Sequence[str] = ()
    nofollow: Sequence[str] = ()
    images: Sequence[str] = ()
    #: A handler's choice, which replaces `links`.
    follow: Sequence[str] | None = None
    context: tuple[str | None, Any] = (None, None)


class Frontier:
    def __init__(self, config: Config, admission: Admission, judges_links: bool = True) -> None:
        self.queues = Queues(config)
        self.admission = admission
        self.seen: set[str] = set()
        #: Each answered URL's status.
        self.answered: dict[str, int] = {}
        self.left_out: Counter[str] = Counter()
        self.is_limited = bool(config.max_pages or config.max_pages_per_host)
        self._config = config
        self._judges_links = judges_links
        self._allowed = frozenset(config.allow_host)
        self._refused: dict[str, str] = {}
        self._checks: dict[str, Provenance] = {}
        self._sites: WeakValueDictionary[str, SiteSession] = WeakValueDictionary()
        self._reserved = 0
        self._reserved_by_host: Counter[str] = Counter()
        #: URLs whose failed lines are being replaced. They keep their place under a limit.
        self._promised: set[str] = set()
        #: Until `start`, URLs gather here, where a resumed crawl's lines can strike them off.
        self.gathered: dict[str, Provenance | bool] | None = {}

    def add_seed(self, url: str, bare: bool) -> None:
        assert self.gathered is not None
        if url not in self.seen:
            self.seen.add(url)
            self.gathered[url] = bare
            self.queues.note_seed(url)

    def seed(self, url: str, origin: SiteSession | None = None) -> Seed:
        """`origin` is the site that redirected here, for a seed that the user did not give."""
        host = urls.host_of(url)
        # A site that a redirect chose shares nothing with one that the user named.
        key = host if origin is None else f"{host} {origin.host}"
        site = self._sites.get(key)
        if site is None:
            allow_private = self._config.allow_private and (origin is None or bool(origin.private))
            site = self._sites[key] = SiteSession(url, allow_private)
            site.given = origin is None
        site.plain = site.plain or (url.startswith("http:") and (origin is None or origin.plain))
        seed = Seed(url, urls.Scope(url, self._config.scope, self._allowed), site)
        site.seeds.setdefault(seed.scope.folder, seed)
        return seed

    def start(self) -> Iterator[None]:
        """Queue what has gathered, shallowest first, a URL for each step."""
        assert self.gathered is not None
        entries, self.gathered = self.gathered.items(), None
        for entry in sorted(entries, key=_depth):
            host = urls.host_of(entry[0])
            if not isinstance(entry[1], bool):
                self.queues.add(host, entry, entry[1].depth)
            elif entry[0] in self._promised:
                self.queues.add(host, entry, 0)
            elif reason := self.lacks_room(host):
                self.left_out[reason] += 1
            else:
                self.reserve(host)
                self.queues.add(host, entry, 0)
            yield

    def pop(self, host: str) -> PageRequest | None:
        item = self.queues.pop(host)
        if not isinstance(item, tuple):
            return item
        url, found = item
        referrer = Provenance(self.seed(url)) if isinstance(found, bool) else found
        site, retries = referrer.seed.site, self._config.retries
        visit = PageRequest(
            target=url, host=host, site=site, retries=retries, url=url, home=host, referrer=referrer
        )
        if isinstance(found, bool):
            visit.reserved = True
            visit.target, *fallbacks = _spellings(url, found, self._config.upgrade_https)
            visit.fallbacks = tuple(fallbacks)
        elif referrer.source == "check":
            visit.anonymous = host != site.host
            visit.cookies = not visit.anonymous
        if self._promised and url in self._promised:
            visit.reserved = True
        return visit

    def fall_back(self, visit: PageRequest) -> None:
        """Try the seed's next spelling. A bare seed's line takes the one that is tried last."""
        url, visit.fallbacks = visit.fallbacks[0], visit.fallbacks[1:]
        visit.target, visit.attempt, visit.response = url, 0, None
        visit.site.drop_to_http()
        if url not in self.seen:
            self.seen.add(url)
            visit.url = url

    def lacks_room(self, host: str) -> str | None:
        """The limit that forbids another line for this host."""
        config = self._config
        if config.max_pages and self._reserved >= config.max_pages:
            return "max_pages"
        if config.max_pages_per_host and self._reserved_by_host[host] >= config.max_pages_per_host:
            return "max_pages_per_host"
        return None

    def reserve(self, host: str) -> None:
        self._reserved += 1
        if self._config.max_pages_per_host:
            self._reserved_by_host[host] += 1

    def promise(self, url: str) -> bool:
        """Reserve a line for a URL that has gathered, whatever the limits. False if it has not."""
        assert self.gathered is not None
        is_due = url in self.gathered or (url in self._checks and not self.admission.forbids(url))
        if is_due:
            self._promised.add(url)
            self.reserve(urls.host_of(url))
        return is_due

    def drop(self, visit: PageRequest, reason: str) -> None:
        """End a visit without a line."""
        self.left_out[reason] += 1
        self.queues.finish(visit.home)

    def settle(self, info: FetchInfo, seed: Seed, leads: Outlinks) -> None:
        """Take in a line: the one way by which a page leads to others."""
        if info.is_answer:
            assert info.status is not None
            self.answered[info.final_url] = info.status
        if info.source == "check":
            return
        if info.redirect_to and info.source == "seed" and info.skipped == "offsite_redirect":
            self._reseed(info, info.redirect_to, seed)
        if not self._judges_links:
            return
        referrer = Provenance(seed, "link", info.depth + 1, info.url, leads.context)
        config, links = self._config, leads.links
        if leads.follow is not None:
            self._without(links, set(links).difference(leads.follow), "handler", referrer)
            links = leads.follow
        if leads.nofollow and config.robots and not config.follow_nofollow:
            links = self._without(links, set(leads.nofollow), "nofollow", referrer)
        self.offer(links, referrer)
        for image in leads.images:
            self._check(image, referrer)

    def _reseed(self, info: FetchInfo, url: str, seed: Seed) -> None:
        # A chain of new seeds ends, since only the user's own seeds may start one.
        is_wanted = self._config.reseed and seed.site.given and url.startswith(urls.WEB_SCHEMES)
        if is_wanted and url not in self.seen and not self.admission.forbids(url):
            self.admit(
                url, urls.host_of(url), Provenance(self.seed(url, seed.site), parent=info.url)
            )

    def _without(
        self, links: Sequence[str], unwanted: set[str], reason: str, referrer: Provenance
    ) -> list[str]:
        for url in unwanted - self.seen:
            is_offsite = not referrer.seed.scope.admits_host(urls.host_of(url))
            self._refuse(url, "offsite" if is_offsite else reason, referrer)
        return [url for url in links if url not in unwanted]

    def offer(self, links: Iterable[str], referrer: Provenance) -> None:
        """Queue those links that are new and allowed."""
        seen, scope, max_depth = self.seen, referrer.seed.scope, self._config.max_depth
        elsewhere = scope.elsewhere
        for url in [url for url in links if url not in seen and url not in elsewhere]:
            if self._refused.get(url) in FINAL_REASONS or url in seen:
                continue
            host = urls.host_of(url)
            if not scope.admits_host(host):
                reason: str | None = "offsite"
                if referrer.source == "link" and len(elsewhere) < REMEMBERED_OFFSITE:
                    elsewhere.add(url)
            elif not (reason := self.admission.refuses(url, host, scope)):
                # A too-deep link is not marked seen: a shorter path may still reach it.
                is_too_deep = max_depth is not None and referrer.depth > max_depth
                reason = "max_depth" if is_too_deep else self.admission.traps(url, referrer.depth)
            if reason:
                self._refuse(url, reason, referrer)
            else:
                self.admit(url, host, referrer)

    def admit(self, url: str, host: str, referrer: Provenance) -> None:
        self.see(url)
        if self.gathered is not None:
            self.gathered[url] = referrer
        elif self.is_limited and url not in self._promised and (reason := self.lacks_room(host)):
            self.left_out[reason] += 1
        else:
            self.queues.add(host, (url, referrer), referrer.depth)

    def see(self, url: str) -> None:
        self.seen.add(url)
        if reason := self._refused.pop(url, None):
            self.left_out[reason] -= 1

    def _refuse(self, url: str, reason: str, referrer: Provenance) -> None:
        if url not in self._refused:
            self._refused[url] = reason
            self.left_out[reason] += 1
        if reason == "offsite" and referrer.source == "link":
            self._check(url, referrer)

    def _check(self, url: str, referrer: Provenance) -> None:
        if self._config.check_links and url not in self.seen:
            self._checks.setdefault(url, referrer)

    def start_checks(self) -> bool:
        """Queue the links to check. They come last: until then any may turn out to be a page."""
        checks, self._checks = self._checks, {}
        for url, found in checks.items():
            if url not in self.seen and not self.admission.forbids(url):
                referrer = Provenance(found.seed, "check", found.depth, found.parent)
                self.admit(url, urls.host_of(url), referrer)
        return bool(checks)


def _depth(entry: Entry) -> int:
    return 0 if isinstance(entry[1], bool) else entry[1].depth


def _spellings(url: str, bare: bool, upgrade_https: bool) -> list[str]:
    """The URLs to try for a seed, in order."""
    if not (bare or upgrade_https):
        return [url]
    rest, name = url.partition("://")[2], urls.name_of(url)
    is_named = "." in name and is_private(name) is None
    if bare:
        twin = [f"https://www.{rest}"] if is_named and not name.startswith("www.") else []
        return [url, *twin, urls.normalize(f"http://{rest}") or url]
    has_port = not rest.startswith(name + "/")
    return (
        [f"https://{rest}", url] if url.startswith("http:") and is_named and not has_port else [url]
    )
