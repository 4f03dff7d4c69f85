"""Which proxy a URL goes through, and tunnels through a SOCKS proxy."""

import ipaddress
import socket
import urllib.request
from collections.abc import Sequence
from functools import lru_cache

from yarl import URL

from acrawl.base import urls
from acrawl.base.config import proxy_url
from acrawl.base.errors import InputError


class Proxies:
    """The usual proxy variables, read once. aiohttp's own reading also sends netrc logins."""

    def __init__(self) -> None:
        variables = urllib.request.getproxies_environment()
        self._exceptions = variables.pop("no", "").lower().replace(",", " ").split()
        self._variables = {} if "*" in self._exceptions else variables
        self._choose = lru_cache(maxsize=4096)(self._for_origin)

    def check(self) -> None:
        for scheme in ("http", "https"):
            self._for_scheme(scheme)

    def for_url(self, url: str) -> URL | None:
        return self._choose(urls.origin_of(url)) if self._variables else None

    def _for_origin(self, origin: str) -> URL | None:
        url = URL(origin, encoded=True)
        is_direct = any(_covers(exception, url) for exception in self._exceptions)
        return None if is_direct else self._for_scheme(url.scheme)

    def _for_scheme(self, scheme: str) -> URL | None:
        name = scheme if scheme in self._variables else "all"
        if name not in self._variables:
            return None
        try:
            return URL(proxy_url(self._variables[name]))
        except ValueError as error:
            raise InputError(f"{name.upper()}_PROXY: {error}.") from None


def _covers(exception: str, url: URL) -> bool:
    """Whether an entry of NO_PROXY names the URL's host: by its network, or by a domain of it."""
    name = (url.raw_host or "").rstrip(".")
    if exception.count(":") == 1 or "]:" in exception:
        exception = exception.removesuffix(f":{url.port}")
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return f".{name}".endswith("." + exception.lstrip("*").strip("."))
    try:
        return address in ipaddress.ip_network(exception.strip("[]"), strict=False)
    except ValueError:
        return False


class SocksError(OSError):
    """The message is a whole sentence, without the proxy's password."""


def is_socks(proxy: URL | None) -> bool:
    return proxy is not None and proxy.scheme.startswith("socks")


def resolves_names(proxy: URL) -> bool:
    return proxy.scheme in ("socks5h", "socks4a")


async def open_tunnel(proxy: URL, addresses: Sequence[str], host: str, port: int) -> socket.socket:
    """A socket to `host` through the SOCKS proxy, at the first of its `addresses` that answers."""
    from python_socks import ProxyConnectionError, ProxyError, ProxyType
    from python_socks.async_.asyncio import Proxy

    kind = ProxyType.SOCKS5 if proxy.scheme.startswith("socks5") else ProxyType.SOCKS4
    for address in addresses:
        client = Proxy(kind, address, proxy.port or 1080, proxy.user, proxy.password, rdns=True)
        try:
            return await client.connect(host, port, timeout=1e9)  # the request has its own
        except ProxyConnectionError:
            continue
        except ProxyError as error:
            why = str(error).lower().rstrip(".") or "it hung up"
            raise SocksError(f"The proxy gave no connection to {host}: {why}.") from None
    raise SocksError("Could not connect to the proxy.")
