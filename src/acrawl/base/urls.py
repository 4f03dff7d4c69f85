"""URL rules: resolving as a browser does, hosts, scope and patterns.

A URL here is a string in the URL standard's own serialisation, without a fragment. Nothing else is
normalised: slashes, letter case, query order and escapes all tell pages apart on some server.

A crawl that renders keeps one kind of fragment, where it passes `routes`: a script's route, as in
`/#/care` and `/#!/care`. That names a view of the page, and is never sent to a server.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Literal

import can_ada

Pattern = str | re.Pattern[str] | Callable[[str], bool]
Matcher = Callable[[str], object]
ScopeKind = Literal["host", "subdomains", "path"]

WEB_SCHEMES = ("http://", "https://")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_LOGIN = re.compile(
    r"\A(?!mailto:)(\s*+(?:[\w+.-]*+:)?//|(?=[^@]*:)).*@", re.IGNORECASE | re.DOTALL
)
# `#/`, `#!` and `#!/` are the page itself. A second `#` names a place in the view.
_ROUTE = re.compile(r"[^#]*+(#(?:!/?+|/)[^#]+)")


def route_of(url: str) -> str:
    """The route with its `#`, or an empty string."""
    return found[1] if (found := _ROUTE.match(url)) else ""


def without_fragment(url: str, routes: bool = False) -> str:
    page, mark, _ = url.partition("#")
    return page + route_of(url) if mark and routes else page


def normalize(url: str, routes: bool = False) -> str | None:
    """The absolute http(s) URL without its fragment, or None if it is not one."""
    try:
        href = can_ada.parse(url).href
    except (ValueError, TypeError):  # a lone surrogate is a TypeError
        return None
    return without_fragment(href, routes) if href.startswith(WEB_SCHEMES) else None


def join(base: str, href: str) -> str | None:
    """`href` made absolute, whatever its scheme and with its fragment, or None if it is invalid."""
    try:
        return (_parsed(base) + href).href
    except (ValueError, TypeError):
        return None


_parsed = lru_cache(maxsize=8)(can_ada.parse)


def resolve(base: str, href: str, routes: bool = False) -> str | None:
    """The http(s) URL that `href` leads to, without its fragment and password."""
    url = join(base, href)
    if url is None or not url.startswith(WEB_SCHEMES):
        return None
    return without_login(without_fragment(url, routes))


def is_bare(seed: str) -> bool:
    """Whether a seed lacks a scheme, like `example.com/a` and `localhost:8000`."""
    return _SCHEME.match(seed) is None


def seed_url(seed: str, routes: bool = False) -> str | None:
    """The URL that a typed seed means; https where it names no scheme."""
    seed = seed.strip()
    return normalize("https://" + seed.removeprefix("//") if is_bare(seed) else seed, routes)


def without_login(url: str) -> str:
    """The URL less its `user:password@`."""
    if "@" not in url:
        return url
    start = url.find(":") + 3
    if url[start - 2 : start] != "//":
        return url
    end = url.find("/", start)
    at = url.rfind("@", start, end if end >= 0 else len(url))
    return url if at < 0 else url[:start] + url[at + 1 :]


def redacted(text: str) -> str:
    """Text that is no valid URL, less all that may be meant as a password."""
    return _LOGIN.sub(r"\1", text.encode("utf-8", "replace").decode(), count=1)


def origin_of(url: str) -> str:
    """`scheme://name[:port]`."""
    return url[: url.index("/", 8)]


def path_of(url: str) -> str:
    """The path, the query and the route."""
    return url[url.index("/", 8) :]


def path_with_route(url: str) -> str:
    """The path and the query, with a route as further segments: `/app/#/care` is `/app/care`."""
    page, _, route = path_of(url).partition("#")
    return f"{page.rstrip('/')}/{route.lstrip('!/')}" if route else page


def host_of(url: str) -> str:
    """The host name less a leading `www.`, with its port unless that is 80 or 443."""
    name = url.split("/", 3)[2]
    return name.removeprefix("www.").removesuffix(":80").removesuffix(":443")


def name_of(url: str) -> str:
    """The host name as DNS knows it, or the address."""
    return can_ada.parse(url).hostname


def folder_of(url: str) -> str:
    """The folder that a seed stands for: `/docs/` for `/docs`, `/docs/` and `/docs/a.html`."""
    path = path_of(without_fragment(url)).partition("?")[0]
    folder, _, name = path.rpartition("/")
    is_file = re.search(r"\.[a-z][a-z0-9]{1,4}$", name, re.IGNORECASE)
    return folder + "/" if is_file or not name else path + "/"


class Scope:
    """What may be reached from one seed."""

    __slots__ = ("allowed", "elsewhere", "folder", "host", "suffix")

    def __init__(self, seed: str, kind: ScopeKind, allowed: frozenset[str]) -> None:
        self.host = host_of(seed)
        self.suffix = "." + self.host if kind == "subdomains" else None
        self.folder = folder_of(seed) if kind == "path" else "/"
        self.allowed = allowed
        #: Links that are known to be on other hosts.
        self.elsewhere: set[str] = set()

    def admits_host(self, host: str) -> bool:
        return (
            host == self.host
            or host in self.allowed
            or (self.suffix is not None and host.endswith(self.suffix))
        )

    def admits_path(self, url: str, host: str) -> bool:
        if self.folder == "/" or host != self.host:
            return True
        return (path_of(without_fragment(url)).partition("?")[0] + "/").startswith(self.folder)


def matcher(patterns: Iterable[Pattern]) -> Matcher:
    """A test of whether a URL matches any of the patterns."""
    exact: set[str] = set()
    tests: list[Matcher] = []
    for pattern in patterns:
        if isinstance(pattern, re.Pattern):
            tests.append(pattern.search)
        elif callable(pattern):
            tests.append(pattern)
        elif pattern.startswith("re:"):
            tests.append(re.compile(pattern[3:]).search)
        elif "*" not in pattern and (url := normalize(pattern, routes=True)):
            exact.add(url)
        else:
            tests.append(_glob(pattern))
    return lambda url: url in exact or any(test(url) for test in tests)


def _glob(pattern: str) -> Matcher:
    # Written as a user reads it (`/café/*`), compared as it is sent (`/caf%C3%A9/x`).
    whole_url = pattern.lower().startswith(WEB_SCHEMES)
    if whole_url:
        pattern = normalize(pattern, routes=True) or pattern
    else:
        lead = "" if pattern.startswith("/") else "/"
        url = normalize(f"http://host{lead}{pattern}", routes=True)
        pattern = path_of(url or "http://host/")
        if pattern.startswith("/*") and lead:
            pattern = pattern[1:]
    first, *middle = pattern.split("*")
    last = middle.pop() if middle else None

    def matches(url: str) -> bool:
        # Leftmost matching needs no backtracking, so no pattern is slow.
        text = url if whole_url else path_of(url)
        if last is None:
            return text == first
        at = len(first) if text.startswith(first) else -1
        for piece in middle:
            if at < 0 or (at := text.find(piece, at)) < 0:
                return False
            at += len(piece)
        return at >= 0 and text.endswith(last, at)

    return matches
