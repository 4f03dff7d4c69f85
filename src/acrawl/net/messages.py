"""What moves through the engine: requests, where they came from, and their responses."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from multidict import CIMultiDict, CIMultiDictProxy

from acrawl.base import urls
from acrawl.base.page import Error, Redirect, Skip, Source
from acrawl.net.addresses import is_private
from acrawl.net.cookies import CookieJar
from acrawl.net.timing import Stopwatch

if TYPE_CHECKING:
    from asyncio import Future

NO_HEADERS: CIMultiDictProxy[str] = CIMultiDictProxy(CIMultiDict())
REDIRECTS = frozenset((301, 302, 303, 307, 308))
#: An IP address and a port.
Server = tuple[str, int]


class SiteSession:
    """The cookies and permissions of all requests that stem from the seeds of one host."""

    __slots__ = ("__weakref__", "given", "host", "jar", "plain", "private", "seeds")

    def __init__(self, url: str, allow_private: bool, given: bool = True) -> None:
        self.host = urls.host_of(url)
        #: Whether it may reach private addresses. None until the first connection to it tells.
        self.private: bool | None = allow_private and is_private(urls.name_of(url))
        #: Whether the user named it; a redirect's target under --reseed was not.
        self.given = given
        #: Whether the user chose plain http, so that secrets may travel on it.
        self.plain = False
        #: A jar for each site: none can plant a cookie in another, or crowd its cookies out.
        self.jar = CookieJar()
        #: A seed for each distinct scope, by its folder.
        self.seeds: dict[str, Seed] = {}

    def drop_to_http(self) -> None:
        """Note that its seed did not answer over https."""
        # Nobody can stand between two private addresses to force the drop.
        self.plain = self.plain or bool(self.private)


class Seed(Struct):
    url: str
    scope: urls.Scope
    site: SiteSession


class Provenance(Struct):
    """How a URL was found. All links of a page share one."""

    seed: Seed
    source: Source = "seed"
    depth: int = 0
    parent: str | None = None
    #: The `kind` and `data` that a handler gave the parent.
    context: tuple[str | None, Any] = (None, None)
    #: For a link check, whether the page is read for what its fragments can name.
    needs_ids: bool = False

    @property
    def skips_body(self) -> bool:
        return self.source == "check" and not self.needs_ids


class Response(Struct, frozen=True):
    """What came of a request, or why none was sent."""

    status: int | None = None
    headers: CIMultiDictProxy[str] = NO_HEADERS
    content_type: str | None = None
    #: None where the body was not downloaded.
    body: bytes | None = None
    size: int | None = None
    truncated: bool = False
    error: Error | None = None
    skipped: Skip | None = None
    detail: str | None = None
    #: When the request left, in seconds since the epoch. None where none did.
    sent_at: float | None = None
    elapsed_ms: float | None = None
    #: None where no request was sent in this run.
    stopwatch: Stopwatch | None = None
    #: Another try may succeed.
    temporary: bool = False
    #: No connection came about, so the fault is the origin's and not this URL's.
    unreachable: bool = False
    #: A kept-alive connection had been closed, which says nothing about the URL.
    stale: bool = False
    #: The server's certificate is bad, so falling back to plain http is not safe.
    untrusted: bool = False
    #: The certificate's issuer is unknown, perhaps only because the server left it out.
    lacks_issuer: bool = False
    cached: bool = False

    def header(self, name: str) -> str | None:
        """A header's value as text that can be encoded, whatever bytes it came as."""
        value = self.headers.get(name)
        return value if value is None or value.isascii() else header_text(value)

    @property
    def stated_size(self) -> int | None:
        length = self.headers.get("Content-Length", "")
        return int(length) if length.isascii() and length.isdigit() and len(length) < 19 else None

    def location(self, base: str) -> str | None:
        """Where a redirect points, whatever the scheme. Stray bytes go back as they came."""
        value = self.headers.get("Location")
        if value is None or self.status not in REDIRECTS:
            return None
        escaped = (f"%{ord(c) - 0xDC00:02X}" if "\udc80" <= c <= "\udcff" else c for c in value)
        target = urls.join(base, "".join(escaped))
        return target and urls.without_login(target.partition("#")[0])

    def route_after(self, route: str) -> str:
        """The route at a redirect's target. As in a browser, it stays unless another is named."""
        location = self.header("Location") or ""
        return (
            urls.route_of(urls.join("http://host/", location) or "") if "#" in location else route
        )


def header_text(value: str) -> str:
    return value.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


class Request(Struct, kw_only=True):
    """A URL to fetch. The same object goes through all of its retries and redirects."""

    #: The URL to send now, and its host. A redirect changes both.
    target: str
    host: str
    site: SiteSession
    max_retries: int
    #: How many retries `target` has had, and how many outages it has waited out.
    retries: int = 0
    outages: int = 0
    method: str = "GET"
    data: bytes | None = None
    #: Sent on top of the crawl's own.
    headers: Mapping[str, str] | None = None
    cookies: bool = True
    #: Sent without the user's headers and password.
    anonymous: bool = False
    #: Must not go out on a kept-alive connection.
    needs_new_connection: bool = False
    #: Is neither retried nor held back when its origin cannot be reached.
    fail_fast: bool = False
    #: Awaited once a connection is ready, so that slow handshakes cannot bunch requests up.
    wait_to_send: Callable[[], Awaitable[None]] | None = None
    #: Told the server before a connection is taken. Gives what to await if that has no room.
    enter_server: Callable[[Server], Awaitable[None] | None] | None = None
    #: Its response has begun to arrive.
    is_receiving: bool = False
    #: Set where the outcome is known without sending: a duplicate, a refusal, a cached response.
    response: Response | None = None

    def retarget(self, url: str) -> None:
        """Go on to where a redirect points."""
        if url.startswith("http:") and self.target.startswith("https:"):
            self.anonymous = True
        self.target, self.host = url, urls.host_of(url)
        self.retries, self.needs_new_connection, self.response = 0, False, None


class Outgoing(Struct):
    """What `on_request` is given. Only a change to `headers` counts."""

    url: str
    method: str
    headers: MutableMapping[str, str]


class PageRequest(Request, kw_only=True):
    """A request that ends in a line of the output."""

    #: The URL that was queued, and its host.
    url: str
    first_host: str
    provenance: Provenance
    #: It holds one of the lines that the page limits allow.
    reserved: bool = False
    redirects: tuple[Redirect, ...] = ()
    #: The redirect that led to `target`.
    last_redirect: Response | None = None
    #: Other spellings of a seed, such as http for https, to try if `target` cannot be reached.
    fallbacks: tuple[str, ...] = ()
    #: The view of `target` that a browser is to show, such as `#/care`.
    route: str = ""

    @property
    def address(self) -> str:
        """`target` with its route, which is how lines name it."""
        return self.target + self.route

    def set_address(self, url: str) -> None:
        self.target, mark, fragment = url.partition("#")
        self.route = mark + fragment


class InternalRequest(Request, kw_only=True):
    """A request that serves the crawl and has no line: robots.txt, a sitemap, a stylesheet."""

    #: Gets the last response, once no retry is left.
    done: Future[Response]
    max_size: int
    #: Whether the cache may answer it and keep its answer.
    cacheable: bool = True


#: Answers a request in place of the network, with no robots.txt or rate limit. None sends it.
StandIn = Callable[[Request], Response | None]
