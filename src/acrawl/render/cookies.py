"""Keeping a tab's cookies in step with its site's jar. Only the jar's are ever sent."""

from http.cookies import Morsel

from aiohttp import CookieJar
from yarl import URL

from acrawl.visits import Site


class Cookies:
    def __init__(self, site: Site) -> None:
        self._site = site
        #: What the tab is known to hold. Any other pair in it was written by a script.
        self._known: set[str] = set()

    def for_tab(self, url: str) -> list[dict[str, str]]:
        """Those that the page at `url` may read and the tab does not have yet."""
        jar = self._site.jar or ()
        host = URL(url, encoded=True).raw_host or ""
        news = [
            cookie
            for cookie in jar
            if f".{host}".endswith(f".{cookie['domain']}")
            and not cookie["httponly"]
            and _pair(cookie) not in self._known
        ]
        self._known.update(map(_pair, news))
        return [
            {"name": cookie.key, "value": cookie.coded_value, "url": url, "path": cookie["path"]}
            for cookie in news
        ]

    def from_tab(self, url: str, header: str) -> None:
        """Keep what scripts have added to this Cookie header."""
        news = [p for p in header.split("; ") if p and p.isprintable() and p not in self._known]
        if news:
            self._known.update(news)
            if self._site.jar is None:
                self._site.jar = CookieJar(unsafe=True, quote_cookie=False)
            lines = [f"{pair}; Path=/" for pair in news]
            self._site.jar.update_cookies_from_headers(lines, URL(url, encoded=True))


def _pair(cookie: "Morsel[str]") -> str:
    return f"{cookie.key}={cookie.coded_value}"
