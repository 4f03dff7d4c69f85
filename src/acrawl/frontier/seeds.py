"""What a seed stands for: its scope, its site's session, and the spellings to try for it."""

from weakref import WeakValueDictionary

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.net.addresses import is_private
from acrawl.net.messages import Seed, SiteSession


class SeedFactory:
    """Makes a `Seed` only when its URL's turn comes. A session lives while its seeds do."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._allowed_hosts = frozenset(config.allow_host)
        self._sites: WeakValueDictionary[str, SiteSession] = WeakValueDictionary()

    def seed(self, url: str, referrer: SiteSession | None = None) -> Seed:
        """`referrer` is the site that redirected here, for a seed that the user did not give."""
        site = self._site(url, referrer)
        if url.startswith("http:") and (referrer is None or referrer.plain):
            site.plain = True
        seed = Seed(url, urls.Scope(url, self._config.scope, self._allowed_hosts), site)
        site.seeds.setdefault(seed.scope.folder, seed)
        return seed

    def _site(self, url: str, referrer: SiteSession | None) -> SiteSession:
        # A site that a redirect chose shares nothing with one that the user named.
        key = urls.host_of(url) + (f" {referrer.host}" if referrer else "")
        if (site := self._sites.get(key)) is None:
            allow_private = self._config.allow_private and bool(not referrer or referrer.private)
            site = self._sites[key] = SiteSession(url, allow_private, given=referrer is None)
        return site


def spellings(url: str, is_bare: bool, upgrade_https: bool) -> list[str]:
    """The URLs to try for a seed, in order. A bare seed was typed without a scheme."""
    if not (is_bare or upgrade_https):
        return [url]
    rest, name = url.partition("://")[2], urls.name_of(url)
    is_named = "." in name and is_private(name) is None
    if is_bare:
        twin = [f"https://www.{rest}"] if is_named and not name.startswith("www.") else []
        return [url, *twin, urls.normalize(f"http://{rest}", routes=True) or url]
    has_port = not rest.startswith(name + "/")
    return (
        [f"https://{rest}", url] if url.startswith("http:") and is_named and not has_port else [url]
    )
