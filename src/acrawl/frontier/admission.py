"""Whether a link may be followed: scope, patterns and the caps on crawl traps."""

from collections import Counter

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.errors import OptionError
from acrawl.base.patterns import PatternList
from acrawl.frontier import actions
from acrawl.net.credentials import Credentials

#: Why a URL got no line, for a person.
REASONS = {
    "offsite": "on another host (see --scope and --allow-host)",
    "outside_path": "outside the seed's folder",
    "excluded": "excluded by a pattern",
    "not_included": "not matched by --include",
    "nofollow": "marked nofollow (see --follow-nofollow)",
    "logout": "log-out links",
    "action": "links that would act on the site with your credentials, such as to delete or buy",
    "handler": "not chosen by a handler",
    "robots": "forbidden by robots.txt",
    "low_yield": "like others that held nothing new (see --exhaustive)",
    "outage": "on a host that stopped answering (continue with --resume)",
    "max_depth": "past --max-depth",
    "max_pages": "past --max-pages",
    "max_pages_per_host": "past --max-pages-per-host",
    "max_url_length": "longer than --max-url-length",
    "max_repeats": "repeating a path segment, as a crawl trap does (see --max-repeats)",
    "max_chain": "at the end of a chain as long as a crawl trap's (see --max-chain)",
    "max_variants": "past --max-variants of one path, as in a crawl trap",
}
#: Those that hold whichever page the link is on.
FINAL_REASONS = frozenset(
    (
        "excluded",
        "not_included",
        "logout",
        "action",
        "max_url_length",
        "max_repeats",
        "max_variants",
    )
)


def _listed_patterns(config: Config) -> list[str]:
    if config.exclude_from is None:
        return []
    from acrawl.base.files import reading
    from acrawl.inputs.delimited import decoded

    with reading(config.exclude_from) as file:
        lines = map(str.strip, decoded(file.read(), str(config.exclude_from))[1].splitlines())
    patterns = [line.strip('"') for line in lines if line and not line.startswith("#")]
    try:
        Config(exclude=patterns)
    except OptionError as error:
        raise OptionError("exclude_from", error.problem) from None
    return patterns


class Admission:
    def __init__(self, config: Config, credentials: Credentials | None = None) -> None:
        self._config = config
        self._credentials = credentials
        excluded = [*config.exclude, *_listed_patterns(config)]
        self._excluded = PatternList("exclude", excluded) if excluded else None
        self._included = PatternList("include", config.include) if config.include else None
        self._variants: Counter[str] = Counter()

    @property
    def has_credentials(self) -> bool:
        return self._credentials is not None and self._credentials.has_credentials

    def pattern_notes(self) -> list[str]:
        """Which patterns seem not to have matched what was meant."""
        lists = filter(None, (self._included, self._excluded))
        return [note for patterns in lists for note in patterns.notes()]

    def forbids(self, url: str) -> str | None:
        """Why the user wants no request for this URL, however it is reached."""
        if "#" in url and (reason := self.forbids(urls.without_fragment(url))):
            return reason  # a view needs its page
        if self._excluded and self._excluded(url):
            return "excluded"
        if not self.has_credentials:
            return None
        return "logout" if actions.logs_out(url) else "action" if actions.acts(url) else None

    def refuses(self, url: str, host: str, scope: urls.Scope) -> str | None:
        """Why a link on an admitted host is not followed."""
        if not scope.admits_path(url, host):
            return "outside_path"
        if reason := self.forbids(url):
            return reason
        if self._included and not self._included(url):
            return "not_included"
        return None

    def traps(self, url: str, depth: int) -> str | None:
        """Why a link looks endless. Ask once for each URL, and last: it counts."""
        config = self._config
        if depth > config.max_chain:
            return "max_chain"
        if len(url) > config.max_url_length:
            return "max_url_length"
        path, _, query = url.partition("?")
        if path.count("/") > config.max_repeats + 2:
            segments = path.split("/")[3:]
            repeats = len(segments) - len(set(segments))
            if (
                repeats >= config.max_repeats
                and max(Counter(segments).values()) > config.max_repeats
            ):
                return "max_repeats"
        if query:
            if self._variants[path] >= config.max_variants:
                return "max_variants"
            self._variants[path] += 1
        return None
