"""How one crawl presents itself to each host: headers, passwords, cookies, proxy and TLS."""

import base64
import inspect
import ssl
import time
import urllib.parse
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from multidict import CIMultiDict
from yarl import URL

from acrawl.base import urls
from acrawl.base.config import Config, header_value, login_values
from acrawl.base.errors import InputError, OptionError
from acrawl.net import tls
from acrawl.net.cookies import Cookie, CookieJar, domains_of
from acrawl.net.messages import Outgoing, Request, Response
from acrawl.net.proxies import Proxies

SECRET_HEADERS = ("Authorization", "Cookie")


def _cookies_by_domain(file: Path) -> dict[str, list[Cookie]]:
    from acrawl.inputs.cookie_file import read_cookies

    cookies = defaultdict(list)
    for cookie in read_cookies(file):
        cookies[cookie.domain].append(cookie)
    return dict(cookies)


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
        self._saved_cookies = _cookies_by_domain(config.cookie_file) if config.cookie_file else {}
        #: Whether the cookie file has a cookie for any seed so far. None before the first.
        self._has_seed_cookie: bool | None = None
        self._has_given_secrets = bool(
            config.headers or config.cookie_file or config.on_request or config.login
        )
        self._common = CIMultiDict(
            {
                "User-Agent": config.user_agent,
                "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
                "Accept-Language": "en,*;q=0.5",
                "Accept-Encoding": "gzip, deflate, br, zstd",
            }
        )
        if config.login:
            self.check_hosts([config.login])
        if config.ca_file:
            self.tls()  # a bad file is refused before any request

    def add_seed(self, url: str) -> str:
        """Keep a seed's `user:password@`, and give its URL without it."""
        url = self._keep_login(url)
        self.check_hosts([url])
        if self._config.cookie_file and not self._has_seed_cookie:
            self._has_seed_cookie = self._has_cookie_for(url)
        return url

    def check_hosts(self, seeds: Iterable[str]) -> None:
        """Refuse to hand one site's login to the others among the seeds so far."""
        if self.has_header_for_one_host:
            hosts = self._seed_hosts.union(map(urls.host_of, seeds))
            if len(hosts) > 1:
                raise InputError(
                    "The seeds are on several hosts, and each would get your Authorization or "
                    "Cookie header. Name those that may with --header-host."
                )
            self._seed_hosts = hosts

    @property
    def has_header_for_one_host(self) -> bool:
        return self._has_secret_header and not self._config.header_host

    def has_password(self, origin: str) -> bool:
        return origin in self._logins

    @property
    def has_credentials(self) -> bool:
        return self._has_given_secrets or bool(self._logins)

    @property
    def warning(self) -> str | None:
        if self._has_seed_cookie is not False:
            return None
        return f"{self._config.cookie_file} has no cookie for the seeds, or only expired ones."

    def _has_cookie_for(self, seed: str) -> bool:
        cookies = self._saved_for(seed, "www." + urls.name_of(seed))
        return any(cookie.expires > time.time() for cookie in cookies)

    def _saved_for(self, url: str, *other_domains: str) -> list[Cookie]:
        domains = (*domains_of(urls.origin_of(url)), *other_domains)
        return [cookie for domain in domains for cookie in self._saved_cookies.get(domain, ())]

    def _keep_login(self, url: str) -> str:
        """Remember a seed's `user:password@` for its origin, and give the URL without it."""
        clean = urls.without_login(url)
        if clean is not url:
            user, _, password = url.split("/")[2].rpartition("@")[0].partition(":")
            pair = urllib.parse.unquote_to_bytes(f"{user}:{password}")
            origin, login = urls.origin_of(clean), f"Basic {base64.b64encode(pair).decode()}"
            self._add_login(origin, login)
            if self._config.upgrade_https and origin == f"http://{urls.name_of(clean)}":
                self._add_login(origin.replace("http", "https", 1), login)
        return clean

    def _add_login(self, origin: str, login: str) -> None:
        # A page that both seeds link to has one line, and so cannot be read as each of them.
        if self._logins.setdefault(origin, login) != login:
            raise InputError(
                f"The seeds on {origin} have different logins. Crawl each in a run of its own."
            )

    def tls(self, intermediates: bytes = b"") -> ssl.SSLContext:
        config = self._config
        return tls.unverified() if config.insecure else tls.verifying(config.ca_file, intermediates)

    def proxy(self, url: str) -> URL | None:
        return self._proxy or self._proxies.for_url(url)

    def may_have_secrets(self, request: Request) -> bool:
        """Whether the request goes to one of the crawl's own hosts, and not on http by a trick."""
        config, site, host = self._config, request.site, request.host
        is_subdomain = config.scope == "subdomains" and host.endswith("." + site.host)
        is_named = host in config.allow_host or host in config.header_host
        is_safe = not request.anonymous and (site.plain or request.target.startswith("https:"))
        return is_safe and (is_named or (site.given and (host == site.host or is_subdomain)))

    def secrets(self, request: Request) -> Mapping[str, str]:
        """All that tells whose request this is, for a cache to keep users apart by."""
        secrets = self._secret_headers(request)
        if self._has_given_secrets and self.may_have_secrets(request):
            if saved := self._saved_for(request.target):
                secrets["cookie_file"] = "; ".join(cookie.pair for cookie in saved)
            if login := self._config.login:
                secrets["login"] = repr((login, login_values(self._config.login_field)))
            if hook := self._config.on_request:
                secrets["on_request"] = getattr(hook, "__qualname__", type(hook).__qualname__)
        return secrets

    def _secret_headers(self, request: Request) -> dict[str, str]:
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
        headers.update(self._secret_headers(request))
        if jar is not None and (cookies := self._cookie_header(jar, request)):
            headers["Cookie"] = "; ".join([*headers.getall("Cookie", ()), cookies])
        return headers

    def public_headers(self, request: Request) -> dict[str, str]:
        """Those of a request's headers that are the same for every user, and so hold no secret."""
        replaced = {
            name.title() for name in (*(request.headers or ()), *self._secret_headers(request))
        }
        return {name: value for name, value in self._common.items() if name not in replaced}

    def _cookie_header(self, jar: CookieJar, request: Request) -> str:
        with_secrets = bool(self._saved_cookies) and self.may_have_secrets(request)
        if with_secrets:
            jar.adopt(request.target, self._saved_cookies)
        return jar.header(request.target, with_secrets) if jar else ""

    async def after_hook(self, request: Request, headers: CIMultiDict[str]) -> CIMultiDict[str]:
        """The headers as `on_request` leaves them. Its changes are taken for secrets."""
        assert self._config.on_request
        outgoing = Outgoing(request.target, request.method, headers.copy())
        if inspect.isawaitable(pending := self._config.on_request(outgoing)):
            await pending
        try:
            changed = CIMultiDict([(n, header_value(v)) for n, v in outgoing.headers.items()])
        except ValueError as error:
            raise OptionError("on_request", str(error)) from None
        return changed if self.may_have_secrets(request) else headers

    def keep_cookies(self, request: Request, response: Response) -> None:
        if "Set-Cookie" in response.headers and self._config.cookies and request.cookies:
            request.site.jar.store(request.target, response.headers.getall("Set-Cookie"))
