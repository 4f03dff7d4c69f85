"""Keeping a tab's cookies in step with its site's jar. Only the jar's are ever sent."""

from collections import defaultdict

from acrawl.base import urls
from acrawl.net.cookies import Cookie, CookieJar


class Cookies:
    def __init__(self, jar: CookieJar) -> None:
        self._jar = jar
        #: What the tab has of the jar for each origin, by name and path.
        self._in_tab: dict[str, dict[tuple[str, str], Cookie]] = {}
        #: The pairs that the tab was ever given. Any other in it was written by a script.
        self._given: set[str] = set()
        #: The scripts' own that the jar has had for each origin.
        self._taken: defaultdict[str, set[str]] = defaultdict(set)

    def for_tab(self, url: str) -> list[dict[str, object]]:
        """The `Network.setCookie` calls that show the page at `url` what the jar has now."""
        readable = (cookie for cookie in self._jar.for_origin(url) if not cookie.http_only)
        new = {(cookie.name, cookie.path): cookie for cookie in readable}
        old = self._in_tab.get(origin := urls.origin_of(url), {})
        self._in_tab[origin] = new
        self._given.update(cookie.pair for cookie in new.values())
        deleted = [_call(old[key], url) | {"expires": 1} for key in old.keys() - new.keys()]
        return deleted + [_call(new[key], url) for key in new if new[key] != old.get(key)]

    def from_tab(self, url: str, header: str) -> None:
        """Keep what scripts have added to this Cookie header."""
        taken = self._taken[urls.origin_of(url)]
        news = set(header.split("; ")) - self._given - taken
        taken |= news
        self._jar.store(url, [f"{pair}; Path=/" for pair in sorted(news)])


def _call(cookie: Cookie, url: str) -> dict[str, object]:
    return {"name": cookie.name, "value": cookie.value, "url": url, "path": cookie.path}
