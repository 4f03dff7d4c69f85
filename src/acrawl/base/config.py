"""Every option, defined once for the command, the library, the service and MCP."""

import dataclasses
import difflib
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, Unpack, cast

import msgspec
from msgspec import Meta

from acrawl.base import urls
from acrawl.base.errors import OptionError
from acrawl.base.extras import has_documents
from acrawl.base.options import Options
from acrawl.base.page import FIXED_KEYS, PARTS, STAGE_KEYS
from acrawl.base.selectors import MAIN_PARTS, check_selector
from acrawl.base.version import __version__

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Rate = Annotated[float, Meta(ge=0, le=1e9)]
Seconds = Annotated[float, Meta(gt=0, le=1e9)]
Handler = Callable[..., Any]

DEFAULT_PARTS = ("meta", "text")
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")


def _many(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple | set | frozenset) else (value,)


def _strings(value: Any) -> tuple[str, ...]:
    return msgspec.convert(_many(value), tuple[str, ...])


def _size(value: int | str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmg]i?|)b?", str(value).strip().lower())
    if not found or (size := int(float(found[1]) * _UNITS[found[2]])) < 1:
        raise ValueError(f"{value!r} is not a size such as 500KB or 10MiB")
    return size


def _parts(value: str | Collection[str]) -> tuple[str, ...]:
    names = [name for item in _strings(value) for name in item.lower().replace(",", " ").split()]
    for name in names:
        if name not in PARTS:
            raise ValueError(f"there is no part {name!r}; the parts are {', '.join(PARTS)}")
    return tuple(names)


def _patterns(value: urls.Pattern | Collection[urls.Pattern]) -> tuple[urls.Pattern, ...]:
    patterns = _many(value)
    for pattern in patterns:
        if not (isinstance(pattern, str | re.Pattern) or callable(pattern)) or pattern == "":
            raise ValueError(f"{pattern!r} is not a URL, a glob or re:REGEX")
        try:
            urls.matcher([pattern])
        except re.error as error:
            raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return patterns


def _names(value: str | Collection[str]) -> tuple[str, ...]:
    names = tuple(name for item in _strings(value) for name in item.replace(",", " ").split())
    if wrong := [name for name in names if re.search(r"[=&]", name)]:
        raise ValueError(f"{wrong[0]!r} is not a parameter's name, such as ref or utm_*")
    return names


def _selector(value: str) -> str:
    return check_selector(msgspec.convert(value, str))


def _selectors(value: str | Collection[str]) -> tuple[str, ...]:
    return tuple(map(check_selector, _strings(value)))


def _hosts(value: str | Collection[str]) -> tuple[str, ...]:
    hosts = []
    for name in _strings(value):
        if "*" in name or not (url := urls.seed_url(name)):
            raise ValueError(f"{name!r} is not a host name")
        hosts.append(urls.host_of(urls.without_login(url)))
    return tuple(hosts)


def header_value(value: str) -> str:
    # The message never shows the value: it may be a secret.
    if not isinstance(value, str) or re.search(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]", value):
        raise ValueError("a header's value is one line of text")
    return value.strip()


def _headers(value: Mapping[str, str] | str | Collection[str]) -> dict[str, str]:
    if not isinstance(value, Mapping):
        lines = _strings(value)
        if not all(":" in line for line in lines):
            raise ValueError("write a header as 'Name: value'")
        value = dict(line.split(":", 1) for line in lines)
    if not all(isinstance(name, str) and _TOKEN.fullmatch(name.strip()) for name in value):
        raise ValueError("a header's name is one word, as in 'Name: value'")
    return {name.strip().title(): header_value(text) for name, text in value.items()}


def _login_url(value: str) -> str:
    url = urls.seed_url(msgspec.convert(value, str))
    if url is None or url != urls.without_login(url):
        raise ValueError("expected the http or https URL of a login form, without a password in it")
    return url


def _login_fields(value: Mapping[str, str] | str | Collection[str]) -> tuple[str, ...]:
    pairs = [f"{n}={text}" for n, text in value.items()] if isinstance(value, Mapping) else value
    login_values(fields := _strings(pairs))
    return fields


def login_values(fields: Collection[str]) -> dict[str, str]:
    """Each field's value, from the environment where it says so. No message shows a value."""
    values = {}
    for name, sign, value in (field.partition("=") for field in fields):
        if not (name and sign):
            raise ValueError("write a field as NAME=VALUE, or NAME=env:VAR")
        if value.startswith("env:") and not os.environ.get(value[4:]):
            raise ValueError(f"the environment variable {value[4:]} is not set, or is empty")
        values[name] = os.environ[value[4:]] if value.startswith("env:") else value
    return values


def proxy_url(value: str) -> str:
    """A proxy's address as a URL. Raises ValueError for one that is neither HTTP nor SOCKS."""
    text = msgspec.convert(value, str).strip()
    scheme, rest = text.split("://", 1) if "://" in text else ("http", text)
    if scheme.lower() in ("socks", "socks4", "socks4a", "socks5", "socks5h"):
        url = urls.join("http://host/", text) if rest.strip("/") else None
    else:
        url = urls.normalize(f"{scheme}://{rest}")
    if not url:
        raise ValueError("expected an http://, https://, socks5:// or socks5h:// address")
    return url


def _handlers(value: Mapping[Any, Handler]) -> dict[urls.Pattern, Handler]:
    if not isinstance(value, Mapping) or not all(map(callable, value.values())):
        raise ValueError("expected a mapping from patterns to functions")
    _patterns(list(value))
    return dict(value)


def _function(value: Handler) -> Handler:
    if not callable(value):
        raise ValueError("expected a function")
    return value


def _schema(value: Mapping[str, Any] | str | PathLike[str]) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    return msgspec.json.decode(Path(value).read_bytes(), type=dict[str, Any])


def _fields(value: Mapping[str, Any] | str | PathLike[str]) -> tuple[Any, ...]:
    from acrawl.base.field_rules import read_rules

    return read_rules(value)


def _number_or_auto(value: int | Literal["auto"]) -> int | None:
    return None if value == "auto" else int(_typed(value, Positive))


@dataclass(frozen=True)
class Option:
    """How one field of `Config` is shown and checked."""

    group: str
    help: str
    metavar: str | None = None
    #: Turns what a user gave into the field's value; its parameter's type is what users may give.
    #: Without it, the field's type does both.
    parse: Callable[[Any], Any] | None = None
    #: The command's spelling, where that is not the field's name. Empty for the library alone.
    flag: str | None = None
    #: Whether a stranger may set it, through the service or MCP.
    remote: bool = False
    #: Its value is never shown or stored.
    secret: bool = False
    #: Whether the crawl file keeps it for `--resume`. One that it cannot store, such as a secret
    #: or a function, must then be given again.
    remembered: bool = True
    #: Whether it changes what a line means. `--resume` then refuses another value, and `--since`
    #: reuses no line that was made with one.
    shapes_lines: bool = True


#: What a group's options are unless they say otherwise.
_GROUP_DEFAULTS: dict[str, dict[str, Any]] = {
    **{group: {"remembered": False, "shapes_lines": False} for group in ("Output", "Recrawl")},
    **{group: {"shapes_lines": False} for group in ("Reach", "Pace", "Limits", "Requests")},
}


def _option(default: Any, *shown: str, **how: Any) -> Any:
    option = Option(*shown, **_GROUP_DEFAULTS.get(shown[0], {}) | how)  # type: ignore[arg-type]
    return dataclasses.field(default=default, metadata={"option": option}, repr=not option.secret)


@dataclass(frozen=True, kw_only=True)
class Config:
    """The options of a crawl. A bad value raises `OptionError`."""

    # fmt: off
    output: Path | None = _option(
        None, "Output", "Write the crawl to this file.", "FILE", parse=Path, flag="-o --output")
    resume: bool = _option(
        False, "Output", "Continue the crawl in the output file.")
    retry_failed: bool = _option(
        False, "Output", "With --resume, fetch failed pages again.")
    overwrite: bool = _option(
        False, "Output", "Replace files that exist.")
    save_files: Path | None = _option(
        None, "Output", "Keep each PDF or other file in this folder.", "DIR", parse=Path)
    warc: Path | None = _option(
        None, "Output", "Also write each exchange to this .warc.gz or .warc, without secrets.",
        "FILE", parse=Path, remembered=True)

    extract: Sequence[str] = _option(
        (), "Record", f"Add parts to the default meta,text: {', '.join(list(PARTS)[2:])}.", "PARTS",
        parse=_parts, remote=True, remembered=False, shapes_lines=False)
    omit: Sequence[str] = _option(
        (), "Record", "Drop parts from the record.", "PARTS", parse=_parts, remote=True,
        remembered=False, shapes_lines=False)
    full_page: bool = _option(
        False, "Record", "Make Markdown and sections of the whole page, not its main content.",
        remote=True)
    select: Sequence[str] = _option(
        (), "Record", "Take what this CSS selector matches as the main content.", "CSS",
        parse=_selectors, remote=True)
    drop: Sequence[str] = _option(
        (), "Record", "Leave what this CSS selector matches out of the main content.", "CSS",
        parse=_selectors, remote=True)
    documents: bool | None = _option(
        None, "Record", "Read PDF and Office files. By default they are read where content, "
        "markdown or sections is asked for.", remote=True)
    fields: Sequence[Any] | None = _option(
        None, "Record", "Add items, with the fields that these selectors find.", "FILE",
        parse=_fields, remote=True)
    handlers: Mapping[urls.Pattern, Handler] | None = _option(
        None, "Record", "A Python file whose HANDLERS maps URL patterns to functions.", "FILE",
        parse=_handlers)

    max_pages: Positive | None = _option(
        None, "Reach", "Write at most N lines, link checks aside.", "N", remote=True)
    max_pages_per_host: Positive | None = _option(
        None, "Reach", "Write at most N lines for each host.", "N", remote=True)
    max_depth: Count | None = _option(
        None, "Reach", "Go at most N links from a seed; 0 reads the seeds alone.", "N", remote=True)
    scope: urls.ScopeKind = _option(
        "host", "Reach", "Stay on a seed's host, with its subdomains, or under its folder.",
        remote=True)
    allow_host: Sequence[str] = _option(
        (), "Reach", "Also crawl this host. May repeat.", "HOST", parse=_hosts, remote=True)
    include: Sequence[urls.Pattern] = _option(
        (), "Reach", "Follow only links that match: a URL, a glob on path and query (/blog/*) or "
        "re:REGEX. May repeat.", "PATTERN", parse=_patterns, remote=True)
    exclude: Sequence[urls.Pattern] = _option(
        (), "Reach", "Follow no link that matches. May repeat.", "PATTERN", parse=_patterns,
        remote=True)
    exclude_from: Path | None = _option(
        None, "Reach", "Read patterns to exclude from a file, one a line.", "FILE", parse=Path)
    exhaustive: bool = _option(
        False, "Reach", "Fetch every URL in scope, even those like others that held nothing new.",
        remote=True)
    strip_param: Sequence[str] = _option(
        (), "Reach", "Take parameters whose names match this glob out of links, as tracking and "
        "session parameters are. May repeat.", "NAME", parse=_names, remote=True)
    keep_param: Sequence[str] = _option(
        (), "Reach", "Leave parameters whose names match this glob in links. May repeat.", "NAME",
        parse=_names, remote=True)
    sitemap_xml: bool = _option(
        True, "Reach", "Read a host's sitemaps once its links have run out.", remote=True)
    check_assets: bool = _option(
        False, "Reach", "Request each of the site's own assets and unfollowed links once, to see "
        "that it works.", remote=True)
    check_links: bool = _option(
        False, "Reach", "Do as --check-assets does, on other hosts too.", remote=True)
    max_redirects: Count = _option(
        10, "Reach", "Follow at most N redirects in a row.", "N", remote=True)
    reseed: bool = _option(
        False, "Reach", "When a seed redirects to another host, crawl that host.", remote=True)

    rate: Rate = _option(
        10.0, "Pace", "Requests a second to one host; 0 is no limit.", "R", remote=True)
    per_host: Positive = _option(
        8, "Pace", "Requests in flight to one host.", "N", remote=True)
    workers: Positive | None = _option(
        None, "Pace", "Requests in flight over all hosts. By default as many as the network and "
        "the CPU can take.", "N", parse=_number_or_auto, remote=True)
    processes: Positive | None = _option(
        None, "Pace", "Cores to use. By default more than one only when CPU is the limit.", "N",
        parse=_number_or_auto, remembered=False)
    robots: bool = _option(
        True, "Pace", "Obey robots.txt, its Crawl-delay, and nofollow.", remote=True)
    follow_nofollow: bool = _option(
        False, "Pace", "Follow links marked nofollow.", remote=True)

    timeout: Seconds = _option(
        30.0, "Limits", "Seconds for one request, body included.", "S", remote=True)
    retries: Count = _option(
        2, "Limits", "Retries after a connection fault, a timeout, 408, 429 or 5xx.", "N",
        remote=True)
    max_wait: Seconds = _option(
        120.0, "Limits", "Give up on a host whose Retry-After or Crawl-delay is longer.", "S")
    outage_wait: Rate = _option(
        30.0, "Limits", "Seconds to wait for a host or a network that went away; 0 does not wait.",
        "S")
    max_size: int = _option(
        10 * 2**20, "Limits", "Cut a body after this many decoded bytes, such as 500KB or 10MiB.",
        "SIZE", parse=_size, remote=True)
    max_file_size: int = _option(
        100 * 2**20, "Limits", "Read no document, and save no file, that is larger.", "SIZE",
        parse=_size, remote=True)
    parse_timeout: Seconds = _option(
        10.0, "Limits", "Seconds to extract one page before it is too_complex.", "S")
    max_url_length: Positive = _option(
        4096, "Limits", "Follow no link longer than this.", "N", remote=True)
    max_repeats: Positive = _option(
        5, "Limits", "Follow no link whose path has one segment more than N times.", "N",
        remote=True)
    max_chain: Positive = _option(
        10_000, "Limits", "Follow no chain of links longer than N, such as a calendar's.", "N",
        remote=True)
    max_variants: Positive = _option(
        250_000, "Limits", "Follow at most N queries of one path.", "N", remote=True)

    user_agent: str = _option(
        f"acrawl/{__version__}", "Requests", "The User-Agent; its first word is matched in "
        "robots.txt.", "TEXT", parse=header_value, remote=True)
    headers: Mapping[str, str] | None = _option(
        None, "Requests", "Send 'Name: value' to the seeds' hosts. May repeat.", "HEADER",
        parse=_headers, flag="-H --header", remote=True, secret=True)
    header_host: Sequence[str] = _option(
        (), "Requests", "Send --header to this host only. May repeat.", "HOST", parse=_hosts,
        remote=True)
    cookies: bool = _option(
        True, "Requests", "Keep cookies for the length of the crawl.", remote=True)
    cookie_file: Path | None = _option(
        None, "Requests", "Start with the cookies of a browser's or curl's cookies.txt.", "FILE",
        parse=Path)
    login: str | None = _option(
        None, "Requests", "Send this page's form before the crawl, and whenever the session "
        "lapses.", "URL", parse=_login_url, secret=True)
    login_field: Sequence[str] = _option(
        (), "Requests", "What to fill in there; NAME=env:VAR reads the environment. May repeat.",
        "NAME=VALUE", parse=_login_fields, secret=True)
    on_request: Handler | None = _option(
        None, "Requests", "A function that may change a request's headers before each send.",
        parse=_function, flag="")
    proxy: str | None = _option(
        None, "Requests", "An HTTP or SOCKS proxy. By default HTTP_PROXY, HTTPS_PROXY, ALL_PROXY "
        "and NO_PROXY decide.", "URL", parse=proxy_url, secret=True)
    ca_file: Path | None = _option(
        None, "Requests", "Also trust the certificates in this PEM file.", "FILE", parse=Path,
        remembered=False)
    insecure: bool = _option(
        False, "Requests", "Do not verify TLS certificates.")
    allow_private: bool = _option(
        True, "Requests", "Let a seed be a private or loopback address.")
    upgrade_https: bool = _option(
        False, "Requests", "Try https first for an http:// seed with a host name and no port.",
        remote=True)

    since: Path | None = _option(
        None, "Recrawl", "Revisit the URLs of an earlier crawl and mark what changed.", "FILE",
        parse=Path)
    cache: Path | None = _option(
        None, "Recrawl", "Keep responses here, so that a second run needs no network.", "DIR",
        parse=Path)
    cache_ttl: Seconds = _option(
        12 * 3600.0, "Recrawl", "Seconds for which a cached response is used.", "S")

    render: Literal["never", "auto", "always"] = _option(
        "never", "Browser", "Run pages in Chromium; auto only where the HTML is an empty shell.",
        remote=True)
    wait_for: str | None = _option(
        None, "Browser", "Wait until this CSS selector matches.", "SELECTOR", parse=_selector,
        remote=True)
    wait: Rate = _option(
        0.0, "Browser", "Let each page run for at least S seconds, within --timeout.", "S",
        remote=True)
    max_scrolls: Count = _option(
        10, "Browser", "Scroll to the end of a page that keeps growing at most N times.", "N",
        remote=True)
    browser: Path | None = _option(
        None, "Browser", "The Chromium program. By default it is found on PATH.", "FILE",
        parse=Path, remembered=False, shapes_lines=False)

    prompt: str | None = _option(
        None, "Model", "Ask a model this about each page.", "TEXT")
    schema: Mapping[str, Any] | Path | None = _option(
        None, "Model", "A JSON Schema that the answer must fit.", "FILE", parse=_schema)
    model: str | None = _option(
        None, "Model", "The model's name. By default the only one that the endpoint serves.",
        "NAME")
    llm_url: str = _option(
        "http://localhost:11434/v1", "Model", "An OpenAI-compatible endpoint. Its key is read from "
        "ACRAWL_LLM_KEY.", "URL", secret=True, shapes_lines=False)
    llm_concurrency: Positive = _option(
        4, "Model", "Requests in flight to the model.", "N", shapes_lines=False)
    llm_timeout: Seconds = _option(
        300.0, "Model", "Seconds for one request to the model.", "S", shapes_lines=False)
    llm_retries: Count = _option(
        2, "Model", "Retries after a model's connection fault, timeout, 408, 429 or 5xx.", "N",
        shapes_lines=False)
    llm_context: Annotated[int, Meta(ge=512)] | None = _option(
        None, "Model", "The model's context in tokens; a longer page is asked in pieces. By "
        "default what the endpoint states, else 4096.", "N")
    llm_max_tokens: Positive | None = _option(
        None, "Model", "Let the model write at most N tokens in one answer.", "N")
    llm_max_pieces: Positive = _option(
        100, "Model", "Give no answer for a page that needs more than N pieces.", "N",
        shapes_lines=False)
    # fmt: on

    if TYPE_CHECKING:  # an option takes more types than its field holds, such as a str for a Path

        def __init__(self, **options: Unpack[Options]) -> None: ...

    def __new__(cls, **options: Any) -> Self:
        config = super().__new__(cls)
        vars(config)["_given"] = frozenset(options)
        return config

    @property
    def given(self) -> frozenset[str]:
        """The options that were named, if only to choose the default."""
        return cast(frozenset[str], vars(self)["_given"])

    def __post_init__(self) -> None:
        for name, field in FIELDS.items():
            value = getattr(self, name)
            if value is not field.default:
                object.__setattr__(self, name, _checked(field, value))
        if self.resume and self.overwrite:
            raise OptionError("resume", "cannot be combined with", "overwrite")
        if (self.wait or self.wait_for is not None) and self.render == "never":
            raise OptionError("wait" if self.wait else "wait_for", "works only with", "render")
        for option, needed in _NEEDS:
            if getattr(self, option) and not getattr(self, needed):
                raise OptionError(option, "works only with", needed)

    def replace(self, **options: Unpack[Options]) -> "Config":
        """A copy with other values."""
        for name in options.keys() - FIELDS.keys():
            near = difflib.get_close_matches(name, FIELDS, 1)
            hint = f"; did you mean {near[0]}?" if near else ""
            raise OptionError(name, f"there is no such option{hint}")
        changed: dict[str, Any] = {name: getattr(self, name) for name in self.given} | {**options}
        return Config(**changed) if options else self

    def with_documents(self) -> "Config":
        """For URLs that the user named one by one: documents are read whatever the parts are."""
        return self.replace(documents=True) if self.documents is None and has_documents() else self

    @cached_property
    def token(self) -> str:
        """The name in robots rules: `bot` for `Bot/1` and `Mozilla/5.0 (compatible; Bot/1)`."""
        agent = self.user_agent.lower()
        found = re.search(r"compatible; *([\w-]+)", agent) or re.search(r"([\w-]+)", agent)
        return found[1] if found else "*"

    @property
    def renders(self) -> bool:
        return self.render != "never"

    @property
    def checks_links(self) -> bool:
        return self.check_links or self.check_assets

    @cached_property
    def parts(self) -> frozenset[str]:
        """The parts that the record has."""
        needed = ["images"] * self.check_links + ["markdown"] * bool(self.prompt)
        implied = ["references"] * self.checks_links
        if (self.select or self.drop) and MAIN_PARTS.isdisjoint((*self.extract, *needed)):
            implied.append("content")
        return (
            frozenset((*DEFAULT_PARTS, *implied, *self.extract)).difference(self.omit).union(needed)
        )

    @cached_property
    def reads_documents(self) -> bool:
        if self.documents is not None:
            return self.documents
        return not self.parts.isdisjoint(("content", "markdown", "sections")) and has_documents()

    @property
    def lacks_documents_extra(self) -> bool:
        """Whether to tell the user what would let a document be read."""
        return self.documents is None and not has_documents()

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """The keys of every line, in order."""
        return (
            *FIXED_KEYS,
            *(key for part, keys in PARTS.items() if part in self.parts for key in keys),
            *["page_count"] * self.reads_documents,
            *(key for option, keys in STAGE_KEYS.items() if getattr(self, option) for key in keys),
        )


FIELDS = {field.name: field for field in dataclasses.fields(Config)}
OPTIONS: dict[str, Option] = {name: field.metadata["option"] for name, field in FIELDS.items()}
_NEEDS: Collection[tuple[str, str]] = (
    ("resume", "output"),
    ("retry_failed", "resume"),
    ("schema", "prompt"),
    ("cookie_file", "cookies"),
    ("login", "cookies"),
    ("login", "login_field"),
    ("login_field", "login"),
)


def _typed(value: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        wanted = str(error).partition(", got")[0].replace(" | null", "").replace("`", "")
        raise ValueError(f"{value!r} is not valid ({wanted[0].lower()}{wanted[1:]})") from None


def _checked(field: "dataclasses.Field[Any]", value: Any) -> Any:
    parse = OPTIONS[field.name].parse
    try:
        return parse(value) if parse else _typed(value, field.type)
    except OSError as error:
        raise OptionError(field.name, f"cannot read {value}: {error.strerror}") from None
    except (ValueError, TypeError, msgspec.MsgspecError) as error:
        raise OptionError(field.name, str(error)) from None
