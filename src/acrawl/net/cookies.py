"""A cookie jar that follows RFC 6265 as browsers do. Names, values and paths stay as they came.

The jars of aiohttp and the standard library change quotes and escapes, and miss deletions.
"""

import calendar
import math
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from email.utils import parsedate
from functools import lru_cache

from msgspec import Struct

from acrawl.base import urls

#: Chromium's limits on the size of a name with its value, and on a domain's cookies.
MAX_SIZE = 4096
MAX_PER_DOMAIN = 180
MAX_DOMAINS = 1000

#: Control characters, and the bytes that were not UTF-8.
_UNSENDABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
_ADDRESS = re.compile(r"[\d.]+|\[.*")


class Cookie(Struct, frozen=True):
    name: str
    value: str
    domain: str
    path: str = "/"
    #: Whether it is kept from the domain's subdomains.
    host_only: bool = True
    secure: bool = False
    http_only: bool = False
    #: In seconds since the epoch.
    expires: float = math.inf
    #: It is from the user's file, and so goes only where the user's other secrets may.
    is_secret: bool = False

    @property
    def pair(self) -> str:
        return f"{self.name}={self.value}" if self.name else self.value

    @property
    def is_sendable(self) -> bool:
        return 0 < len(self.pair) <= MAX_SIZE and not _UNSENDABLE.search(self.pair)

    def matches_path(self, path: str) -> bool:
        return (path + "/").startswith(self.path if self.path[-1] == "/" else self.path + "/")


class CookieJar:
    """The cookies of one site. It is false while it is empty."""

    __slots__ = ("_adopted", "_domains")

    def __init__(self) -> None:
        #: Each domain's cookies by name, path and `host_only`, the latest last.
        self._domains: dict[str, dict[tuple[str, str, bool], Cookie]] = {}
        self._adopted: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self._domains)

    def __iter__(self) -> Iterator[Cookie]:
        return (cookie for cookies in self._domains.values() for cookie in cookies.values())

    def store(self, url: str, lines: Iterable[str]) -> None:
        """Take in the Set-Cookie lines of a response from `url`."""
        is_secure = url.startswith("https:")
        for line in lines:
            if (cookie := _parse(line, url)) and (is_secure or not self._needs_https(cookie)):
                self.add(cookie)

    def _needs_https(self, cookie: Cookie) -> bool:
        """Plain http may neither set a secure cookie nor replace one."""
        old = self._domains.get(cookie.domain, {}).get(_key(cookie))
        return cookie.secure or bool(old and old.secure)

    def add(self, cookie: Cookie) -> None:
        """One that has expired only deletes the one that it replaces."""
        cookies = self._domains.pop(cookie.domain, {})
        cookies.pop(_key(cookie), None)
        if cookie.expires > time.time():
            cookies[_key(cookie)] = cookie
        if len(cookies) > MAX_PER_DOMAIN:
            del cookies[next(iter(cookies))]
        if cookies:
            self._domains[cookie.domain] = cookies
        if len(self._domains) > MAX_DOMAINS:
            del self._domains[next(iter(self._domains))]

    def adopt(self, url: str, saved: Mapping[str, Iterable[Cookie]]) -> None:
        """Take in the saved cookies of the URL's domains. Each domain's are taken only once."""
        for domain in domains_of(urls.origin_of(url)):
            if domain in saved and domain not in self._adopted:
                self._adopted |= {domain}
                for cookie in saved[domain]:
                    self.add(cookie)

    def clear(self) -> None:
        self._domains.clear()

    def for_origin(self, url: str) -> list[Cookie]:
        """Those that may go to the origin of `url`, whatever their paths."""
        domains, now = domains_of(urls.origin_of(url)), time.time()
        is_secure = url.startswith("https:")
        return [
            cookie
            for domain in domains
            if domain in self._domains
            for cookie in self._domains[domain].values()
            if cookie.expires > now
            and (is_secure or not cookie.secure)
            and (domain == domains[0] or not cookie.host_only)
        ]

    def header(self, url: str, with_secrets: bool = True) -> str:
        """The value of the Cookie header for a request to `url`."""
        path = urls.path_of(url).partition("?")[0]
        cookies = [cookie for cookie in self.for_origin(url) if cookie.matches_path(path)]
        if not with_secrets:
            cookies = [cookie for cookie in cookies if not cookie.is_secret]
        cookies.sort(key=lambda cookie: -len(cookie.path))
        return "; ".join([cookie.pair for cookie in cookies])


def _key(cookie: Cookie) -> tuple[str, str, bool]:
    return cookie.name, cookie.path, cookie.host_only


@lru_cache(maxsize=1024)
def domains_of(origin: str) -> tuple[str, ...]:
    """The origin's host name, then the domains above it that may share cookies with it."""
    name = urls.name_of(origin)
    labels = [] if _ADDRESS.fullmatch(name) else name.rstrip(".").split(".")
    return name, *(".".join(labels[start:]) for start in range(1, len(labels) - 1))


def _parse(line: str, url: str) -> Cookie | None:
    pair, *rest = line.split(";")
    name, value = pair.split("=", 1) if "=" in pair else ("", pair)
    split = (attribute.partition("=") for attribute in rest)
    attributes = {key.strip().lower(): text.strip() for key, _, text in split}
    domains = domains_of(urls.origin_of(url))
    domain = attributes.get("domain", "").removeprefix(".").lower()
    path = attributes.get("path", "")
    cookie = Cookie(
        name.strip(" \t"),
        value.strip(" \t"),
        domain or domains[0],
        path[:1024] if path.startswith("/") else _default_path(url),
        host_only=not domain or bool(_ADDRESS.fullmatch(domain)),
        secure="secure" in attributes,
        http_only="httponly" in attributes,
        expires=_expiry(attributes),
    )
    return cookie if cookie.is_sendable and cookie.domain in domains else None


def _default_path(url: str) -> str:
    return urls.path_of(url).partition("?")[0].rpartition("/")[0] or "/"


def _expiry(attributes: dict[str, str]) -> float:
    if re.fullmatch(r"-?[0-9]+", max_age := attributes.get("max-age", "")):
        return time.time() + float(max_age) if float(max_age) > 0 else 0
    try:
        date = parsedate(attributes.get("expires"))
        return calendar.timegm(date) if date else math.inf
    except (ValueError, OverflowError):
        return math.inf
