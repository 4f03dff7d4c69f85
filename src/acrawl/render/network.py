"""Making the browser's requests, under the crawl's own rules."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from cachetools import LRUCache

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.stats import Stats
from acrawl.frontier.admission import Admission
from acrawl.net.messages import Response, SiteSession
from acrawl.scheduling.internal import InternalRequests
from acrawl.scheduling.robots import Robots

#: Limits for one page: its requests in all and at once, and its bytes as a multiple of `max_size`.
MAX_REQUESTS = 500
MAX_CONCURRENT = 6
MAX_SIZE_FACTOR = 5
#: Bytes of scripts and styles that a crawl keeps.
ASSET_CACHE_SIZE = 64 * 2**20

ASSETS = ("Script", "Stylesheet")
_ALLOWED_TYPES = (*ASSETS, "XHR", "Fetch", "Preflight", "Other")
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
#: Prefixes of the headers that the crawl sets itself. The browser's are dropped.
_OWN_HEADERS = (
    *("cookie", "user-agent", "accept-encoding", "accept-language", "content-length"),
    *("sec-ch-", "if-"),
)


@dataclass(frozen=True)
class BrowserRequest:
    url: str
    resource_type: str
    method: str
    headers: Mapping[str, str]
    data: bytes | None

    @property
    def may_bring_content(self) -> bool:
        # Sites read through POST too. The other methods only change things.
        is_read = self.method in (*_SAFE_METHODS, "POST") and self.resource_type in _ALLOWED_TYPES
        # Icons, endless streams and prefetches have the same resource types as what is needed.
        is_unneeded = self.headers.get("Accept", "").startswith(("image/", "text/event-stream"))
        return is_read and not is_unneeded and "Sec-Purpose" not in self.headers


class AssetCache:
    """Scripts and styles, so that a host's rate is spent on pages. It is an LRU cache."""

    def __init__(self) -> None:
        self.responses: LRUCache[tuple[str, str], Response] = LRUCache(ASSET_CACHE_SIZE, _size_of)
        #: One request serves all tabs that wait for a URL.
        self.locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    def put(self, key: tuple[str, str], response: Response) -> None:
        is_final = response.status and not response.temporary
        if is_final and is_storable(response) and _size_of(response) <= ASSET_CACHE_SIZE:
            self.responses[key] = response


def is_storable(response: Response) -> bool:
    return "no-store" not in response.headers.get("Cache-Control", "")


def _size_of(response: Response) -> int:
    return len(response.body or b"") + 2048 + sum(map(len, response.headers.values()))


@dataclass
class Network:
    """Makes the browser's requests for one crawl."""

    config: Config
    admission: Admission
    robots: Robots
    internal: InternalRequests
    stats: Stats
    assets: AssetCache = field(default_factory=AssetCache)

    async def get(self, request: BrowserRequest, site: SiteSession) -> Response | None:
        """None where the request is not sent. The browser follows a redirect by asking again."""
        if request.resource_type not in ASSETS or request.method != "GET":
            return await self._send(request, site)
        # Cached for each site, since a response may depend on its cookies and permissions.
        key = (site.host, request.url)
        async with self.assets.locks.setdefault(key, asyncio.Lock()):
            response = self.assets.responses.get(key)
            if response is None and (response := await self._send(request, site)):
                self.assets.put(key, response)
            return response

    async def _send(self, request: BrowserRequest, site: SiteSession) -> Response | None:
        url, config = request.url, self.config
        if self.admission.forbids(url):
            return None
        if not await self.robots.allows(url, site):
            self._warn(url, site, "robots.txt does not allow it")
            return None
        response = await self.internal.fetch(
            url,
            site,
            config.max_size,
            redirects=0,
            method=request.method,
            data=request.data,
            headers=_forwarded(request.headers),
            max_retries=config.retries if request.method in _SAFE_METHODS else 0,
            # The cache goes by the URL alone.
            cacheable=request.method == "GET" and "Range" not in request.headers,
            # A third party that is down, such as an ad server, is not worth retrying.
            fail_fast=urls.host_of(url) != site.host,
        )
        if response.truncated:
            self._warn(url, site, "it is larger than --max-size")
        return response

    def _warn(self, url: str, site: SiteSession, why: str) -> None:
        if urls.host_of(url) == site.host:
            self.stats.warn(f"A page was rendered without {url.partition('?')[0][:200]}: {why}.")

    def has_queue(self, host: str) -> bool:
        return self.internal.peek(host) is not None


def _forwarded(headers: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in headers.items()
        if value.isprintable() and not name.lower().startswith(_OWN_HEADERS)
    }


class PageNetwork:
    """One page's use of the network, within a page's limits."""

    def __init__(self, network: Network, site: SiteSession) -> None:
        self._network = network
        self._site = site
        self._slots = asyncio.Semaphore(MAX_CONCURRENT)
        self._open_by_host: Counter[str] = Counter()
        self._requests_left = MAX_REQUESTS
        self._bytes_left = MAX_SIZE_FACTOR * network.config.max_size

    @property
    def is_rate_limited(self) -> bool:
        """Whether a request waits for its host's rate limit. That time is not the page's."""
        return any(map(self._network.has_queue, +self._open_by_host))

    async def get(self, request: BrowserRequest) -> Response | None:
        """The response, or None if the request is refused, fails or is cut short."""
        if not request.may_bring_content:
            return None
        self._requests_left -= 1
        if self._requests_left < 0:
            return None
        async with self._slots:
            response = await self._get(request) if self._bytes_left > 0 else None
        if response is None:
            return None
        self._bytes_left -= response.size or 0
        is_whole = response.error in (None, "http") and not response.truncated
        return response if response.status and is_whole else None

    async def _get(self, request: BrowserRequest) -> Response | None:
        host = urls.host_of(request.url)
        self._open_by_host[host] += 1
        try:
            return await self._network.get(request, self._site)
        finally:
            self._open_by_host[host] -= 1
