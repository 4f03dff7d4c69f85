"""What a request may ask for.

The operator's options are each request's defaults, and those that the operator named are also its
limits. A request sets only the options that `Config` marks as `remote`.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from acrawl.apps.remote.forms import MODEL_OPTIONS, Field, in_json_terms
from acrawl.apps.remote.patterns import Metered
from acrawl.base import urls
from acrawl.base.config import FIELDS, OPTIONS, Config
from acrawl.base.errors import InputError, OptionError
from acrawl.base.field_rules import Kind, read_rules
from acrawl.base.page import PARTS
from acrawl.base.wording import clipped
from acrawl.frontier.admission import Admission
from acrawl.net.addresses import is_private
from acrawl.net.credentials import Credentials
from acrawl.net.proxies import Proxies

REMOTE = tuple(name for name, option in OPTIONS.items() if option.remote)
#: The limit on each number that the operator has not named, if it has one.
CEILINGS: Mapping[str, float | None] = {
    "max_pages": None,
    "max_pages_per_host": None,
    "max_depth": None,
    "rate": None,
    "per_host": 256,
    "workers": 256,
    "timeout": 300,
    "retries": 10,
    "max_redirects": 30,
    "max_size": 64 * 2**20,
    "max_file_size": 100 * 2**20,
    "max_url_length": 16_384,
    "max_repeats": 100,
    "max_chain": 1_000_000,
    "max_variants": 1_000_000,
    "max_scrolls": 100,
    "wait": 60,
}
DEFAULT_WORKERS = 64
MAX_SCHEMA = 32_000
#: Connections are shared, and these could redirect one or put it out of step.
_RESERVED_HEADERS = frozenset(
    ("Host", "Connection", "Content-Length", "Transfer-Encoding", "Upgrade", "Expect")
)
_RENDERING = ("never", "auto", "always")

_Text = Annotated[str, Meta(min_length=1, max_length=2000)]
_Texts = Annotated[list[_Text], Meta(max_length=100)] | _Text
_Size = Annotated[int, Meta(ge=1)] | Annotated[str, Meta(max_length=20)]
_Part: Any = Literal[tuple(PARTS)]
_HeaderValue = Annotated[str, Meta(max_length=8192, pattern=r"^[^\x00-\x08\x0a-\x1f\x7f]*$")]
#: The JSON types of the options that take more than JSON in Python.
_TYPES: Mapping[str, Any] = {
    **dict.fromkeys(("allow_host", "header_host", "include", "exclude"), _Texts),
    **dict.fromkeys(("strip_param", "keep_param", "select", "drop"), _Texts),
    **dict.fromkeys(("extract", "omit"), Annotated[list[_Part], Meta(max_length=100)] | _Part),
    **dict.fromkeys(("max_size", "max_file_size"), _Size),
    "workers": Annotated[int, Meta(ge=1)],
    "user_agent": _HeaderValue,
    "headers": Annotated[dict[_Text, _HeaderValue], Meta(max_length=50)] | None,
    "wait_for": _Text | None,
    "prompt": Annotated[str, Meta(min_length=1, max_length=10_000)],
    "schema": dict[str, Any],
    "fields": dict[str, Any] | None,
}


class Policy:
    def __init__(self, config: Config, named: Collection[str] = ()) -> None:
        """`named` are the options that the operator chose, as against defaults."""
        if config.headers and not config.header_host:
            raise OptionError("headers", "needs --header-host, or any request could collect it")
        # A bad proxy, CA file or list of excludes is for the operator to hear of, and now.
        Credentials(config, Proxies())
        Admission(config)
        # Many jobs share the process, so none may take all that the network can.
        config = config.replace(workers=config.workers or DEFAULT_WORKERS)
        # As a function, the operator's excludes are named in no request's notes on patterns.
        self.config = config.replace(exclude=_as_function(config.exclude))
        chosen = {name: getattr(config, name) for name in CEILINGS if name in named}
        self._limits = {
            name: top for name, top in {**CEILINGS, **chosen}.items() if top is not None
        }
        if not self._limits.get("rate"):
            self._limits.pop("rate", None)
        self._fixed = {"user_agent"} & set(named)
        if not {"model", "llm_url"} & set(named):
            self._fixed |= set(MODEL_OPTIONS)
        if config.robots and "robots" in named:
            self._fixed |= {"robots", "follow_nofollow"}
        if config.headers:
            self._fixed |= {"headers", "header_host"}

    def fields(self, names: Iterable[str] = (*REMOTE, *MODEL_OPTIONS)) -> dict[str, Field]:
        """Those of these options that a request may set."""
        return {name: self._field(name) for name in names if name not in self._fixed}

    def _field(self, name: str) -> Field:
        keywords: dict[str, Any] = {}
        default = getattr(self.config, name)
        if isinstance(default, int | float | str):
            keywords["default"] = default
        elif name == "extract":
            keywords["default"] = list(default)
        if name in self._limits:
            keywords["maximum"] = self._limits[name]
        if name == "render":
            keywords["enum"] = self._rendering
        described = in_json_terms(OPTIONS[name].help.removesuffix(" May repeat."))
        return Field(_TYPES.get(name, FIELDS[name].type), described, keywords=keywords)

    @property
    def _rendering(self) -> tuple[str, ...]:
        return _RENDERING[:1] if self.config.render == "never" else _RENDERING

    def within_limit(self, name: str, number: float) -> float:
        return min(number, self._limits.get(name, number))

    def options(self, asked: Mapping[str, Any], seeds: Iterable[str] = ()) -> dict[str, Any]:
        """What to hand a client with the operator's config, for options that a `Form` has read."""
        options = dict(asked)
        lists = {name: options.pop(name) for name in ("include", "exclude") if name in options}
        if "fields" in options:
            options["fields"] = _linear_rules(options["fields"])
        config = self.config.replace(**options)
        for name in options:
            self._check(name, getattr(config, name))
        if "headers" in options:
            _check_hosts(config, seeds)
        for name, patterns in lists.items():
            if patterns:
                listed = [patterns] if isinstance(patterns, str) else patterns
                metered = Metered(name, listed, config.max_url_length)
                options[name] = (*getattr(config, name), metered)
        return options

    def check_seeds(self, seeds: Iterable[str]) -> None:
        """Refuse a seed that is sure to give no page. A name is judged when it is dialled."""
        for seed in seeds:
            if not (url := urls.seed_url(seed)):
                shown = clipped(urls.redacted(seed), 100)
                raise OptionError("seeds", f"{shown} is not an http or https URL")
            if not self.config.allow_private and is_private(name := urls.name_of(url)):
                raise OptionError(
                    "seeds",
                    f"{name} is a private address. To crawl it, start the service with "
                    "--allow-private",
                )

    def _check(self, name: str, value: Any) -> None:
        limit = self._limits.get(name)
        if limit is not None and (value > limit or (name == "rate" and not value)):
            raise OptionError(name, f"the limit here is {limit:,.10g}")
        # The slowest rate on a host holds for all who crawl it.
        if name == "rate" and 0 < value < (slowest := 1 / self.config.max_wait):
            raise OptionError(name, f"the slowest rate here is {slowest:.2g}")
        if name == "render" and value not in self._rendering:
            raise OptionError(name, "this server was started without --render")
        if name == "schema":
            _check_schema(value)
        if name == "headers":
            reserved = _RESERVED_HEADERS | (
                {"User-Agent"} if "user_agent" in self._fixed else set()
            )
            if refused := reserved.intersection(value):
                raise OptionError(name, f"a request cannot set {min(refused)}")


def _linear_rules(fields: Mapping[str, Any]) -> tuple[Kind, ...]:
    """They are checked on the loop that everyone shares, and their expressions go to RE2."""
    if len(msgspec.json.encode(fields)) > MAX_SCHEMA:
        raise OptionError("fields", f"the limit here is {MAX_SCHEMA:,} bytes")
    try:
        return read_rules(fields, linear=True)
    except ValueError as error:
        raise OptionError("fields", str(error)) from None


def _as_function(patterns: Sequence[urls.Pattern]) -> list[urls.Pattern]:
    matches = urls.matcher(patterns)
    return [lambda url: bool(matches(url))] if patterns else []


def _check_schema(schema: Mapping[str, Any]) -> None:
    """Answers are validated on the loop that everyone shares, and patterns by Python's `re`."""
    text = msgspec.json.encode(schema)
    if len(text) > MAX_SCHEMA:
        raise OptionError("schema", f"the limit here is {MAX_SCHEMA:,} bytes")
    if b'"pattern":"' in text or b'"patternProperties":' in text:
        raise OptionError("schema", "a schema that is sent to a server cannot have a pattern")
    from acrawl.llm.schema import Schema

    Schema(schema)


def _check_hosts(config: Config, seeds: Iterable[str]) -> None:
    valid = map(urls.without_login, filter(None, map(urls.seed_url, seeds)))
    try:
        Credentials(config, Proxies()).check_hosts(valid)
    except InputError as error:
        raise OptionError("header_host", in_json_terms(str(error))) from None
