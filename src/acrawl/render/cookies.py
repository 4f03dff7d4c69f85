"""Keeping a tab's cookies in step with its site's jar. Requests send only the jar's."""

from collections import defaultdict

from acrawl.base import urls
from acrawl.net.cookies import Cookie, CookieJar


class CookieSync:
    def __init__(self, jar: CookieJar) -> None:
        self._jar = jar
        #: The jar's cookies that the tab holds, by origin and then by name and path.
        self._in_tab: dict[str, dict[tuple[str, str], Cookie]] = {}
        #: Each `name=value` that the tab was ever given. Any other was written by a script.
        self._given: set[str] = set()
        #: For each origin, the pairs from scripts that are already copied to the jar.
        self._copied: defaultdict[str, set[str]] = defaultdict(set)

    def for_tab(self, url: str) -> list[dict[str, object]]:
        """The parameters of the `Network.setCookie` calls that bring the tab up to date."""
        readable = (cookie for cookie in self._jar.for_origin(url) if not cookie.http_only)
        new = {(cookie.name, cookie.path): cookie for cookie in readable}
        old = self._in_tab.get(origin := urls.origin_of(url), {})
        self._in_tab[origin] = new
        self._given.update(cookie.pair for cookie in new.values())
        deleted = [_params(old[key], url) | {"expires": 1} for key in old.keys() - new.keys()]
        return deleted + [_params(new[key], url) for key in new if new[key] != old.get(key)]

    def from_tab(self, url: str, header: str) -> None:
        """Copy to the jar the cookies in this Cookie header that scripts have written."""
        copied = self._copied[urls.origin_of(url)]
        written = set(header.split("; ")) - self._given - copied
        copied |= written
        self._jar.store(url, [f"{pair}; Path=/" for pair in sorted(written)])


def _params(cookie: Cookie, url: str) -> dict[str, object]:
    return {"name": cookie.name, "value": cookie.value, "url": url, "path": cookie.path}
