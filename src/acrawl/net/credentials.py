"""How one crawl presents itself to each host: headers, passwords, cookies, proxy and TLS."""

import base64
import ssl
import urllib.parse
import urllib.request
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path

from multidict import CIMultiDict
from yarl import URL

from acrawl.base import urls
from acrawl.base.config import Config, proxy_url
from acrawl.base.errors import InputError, OptionError
from acrawl.net.messages import Request, Response

SECRET_HEADERS = ("Authorization", "Cookie")


class Proxies:
    """The usual proxy variables, read once. aiohttp's own reading also sends netrc logins."""

    def __init__(self) -> None:
        self._variables = urllib.request.getproxies_environment()
        self._choose = lru_cache(maxsize=4096)(self._for_origin)

    def check(self) -> None:
        for scheme in ("http", "https"):
            self._for_scheme(scheme)

    def for_url(self, url: str) -> URL | None:
        return self._choose(urls.origin_of(url)) if self._variables else None

    def _for_origin(self, origin: str) -> URL | None:
        scheme, _, name = origin.partition("://")
        bypassed = urllib.request.proxy_bypass_environment(name, self._variables)  # type: ignore[attr-defined]
        return None if bypassed else self._for_scheme(scheme)

    def _for_scheme(self, scheme: str) -> URL | None:
        name = scheme if scheme in self._variables else "all"
        if name not in self._variables:
            return None
        try:
            return URL(proxy_url(self._variables[name]))
        except ValueError as error:
            raise InputError(f"{name.upper()}_PROXY: {error}.") from None


@cache
def _trusting(ca_file: Path) -> ssl.SSLContext:
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(ca_file)
    except OSError as error:
        problem = (
            "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        )
        raise OptionError("ca_file", f"cannot read {ca_file}: {problem}") from None
    return context


class Credentials:
    def __init__(self, config: Config, proxies: Proxies) -> None:
        self._config = config
        self._proxies = proxies
        self._proxy = URL(config.proxy) if config.proxy else None
        if self._proxy is None:
            proxies.check()
        self._logins: dict[str, str] = {}
        self._has_secret_header = any(name in (config.headers or ()) for name in SECRET_HEADERS)
        self._seed_hosts: set[str] = set()
        self._common = CIMultiDict(
            {
                "User-Agent": config.user_agent,
                "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
                "Accept-Language": "en,*;q=0.5",
                "Accept-Encoding": "gzip, deflate, br, zstd",
            }
        )
        self.tls: ssl.SSLContext | bool = not config.insecure and (
            _trusting(config.ca_file) if config.ca_file else True
        )

    def add_seed(self, url: str) -> str:
        """Keep a seed's `user:password@`, and give its URL without it."""
        url = self._keep_login(url)
        self.check_hosts([url])
        return url

    def check_hosts(self, seeds: Iterable[str]) -> None:
        """Refuse to hand one site's login to the others among the seeds so far."""
        if self._has_secret_header and not self._config.header_host:
            self._seed_hosts.update(map(urls.host_of, seeds))
            if len(self._seed_hosts) > 1:
                raise InputError(
                    "The seeds are on several hosts, and each would get your Authorization or "
                    "Cookie header. Name those that may with --header-host."
                )

    @property
    def has_credentials(self) -> bool:
        return bool(self._logins or self._config.headers)

    def _keep_login(self, url: str) -> str:
        """Remember a seed's `user:password@` for its origin, and give the URL without it."""
        clean = urls.without_login(url)
        if clean is not url:
            user, _, password = url.split("/")[2].rpartition("@")[0].partition(":")
            pair = urllib.parse.unquote_to_bytes(f"{user}:{password}")
            origin, login = urls.origin_of(clean), f"Basic {base64.b64encode(pair).decode()}"
            self._logins[origin] = login
            if self._config.upgrade_https and origin == f"http://{urls.name_of(clean)}":
                self._logins.setdefault(origin.replace("http", "https", 1), login)
        return clean

    def proxy(self, url: str) -> URL | None:
        return self._proxy or self._proxies.for_url(url)

    def secrets(self, request: Request) -> Mapping[str, str]:
        """Those of the user's headers and passwords that may go with this request."""
        if request.anonymous or not self.has_credentials:
            return {}
        config, site = self._config, request.site
        secrets: dict[str, str] = {}
        if config.header_host:
            is_chosen = request.host in config.header_host
        else:
            is_chosen = site.given and request.host == site.host
        if is_chosen and (site.plain or request.target.startswith("https:")):
            secrets.update(config.headers or {})
        if site.given and (login := self._logins.get(urls.origin_of(request.target))):
            secrets["Authorization"] = login
        return secrets

    def headers(self, request: Request) -> CIMultiDict[str]:
        jar = request.site.jar if request.cookies else None
        if not (request.headers or jar or self.has_credentials):
            return self._common
        headers = self._common.copy()
        headers.update(request.headers or {})
        headers.update(self.secrets(request))
        if jar and (cookies := jar.header(request.target)):
            headers["Cookie"] = "; ".join([*headers.getall("Cookie", ()), cookies])
        return headers

    def keep_cookies(self, request: Request, response: Response) -> None:
        if "Set-Cookie" in response.headers and self._config.cookies and request.cookies:
            request.site.jar.store(request.target, response.headers.getall("Set-Cookie"))
