"""Keeping a tab's cookies in step with its site's jar. Only the jar's are ever sent."""

from collections import defaultdict
from http.cookies import Morsel

from aiohttp import CookieJar
from yarl import URL

from acrawl.base import urls
from acrawl.net.messages import SiteSession


class Cookies:
    def __init__(self, site: SiteSession) -> None:
        self._site = site
        #: The pairs that the tab was given. Any other in it was written by a script.
        self._given: set[str] = set()
        #: The scripts' own that the jar has had for each origin.
        self._taken: defaultdict[str, set[str]] = defaultdict(set)

    def for_tab(self, url: str) -> list[dict[str, str]]:
        """Those that the page at `url` may read and the tab does not have yet."""
        jar = self._site.jar or ()
        host = URL(url, encoded=True).raw_host or ""
        news = [
            cookie
            for cookie in jar
            if f".{host}".endswith(f".{cookie['domain']}")
            and not cookie["httponly"]
            and (url.startswith("https:") or not cookie["secure"])
            and _pair(cookie) not in self._given
        ]
        self._given.update(map(_pair, news))
        return [
            {"name": cookie.key, "value": cookie.coded_value, "url": url, "path": cookie["path"]}
            for cookie in news
        ]

    def from_tab(self, url: str, header: str) -> None:
        """Keep what scripts have added to this Cookie header."""
        taken = self._taken[urls.origin_of(url)]
        if news := set(filter(str.isprintable, header.split("; "))) - self._given - taken - {""}:
            taken |= news
            if self._site.jar is None:
                self._site.jar = CookieJar(unsafe=True, quote_cookie=False)
            lines = [f"{pair}; Path=/" for pair in sorted(news)]
            self._site.jar.update_cookies_from_headers(lines, URL(url, encoded=True))


def _pair(cookie: "Morsel[str]") -> str:
    return f"{cookie.key}={cookie.coded_value}"
