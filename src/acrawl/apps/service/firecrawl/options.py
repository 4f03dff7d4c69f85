"""From the fields of a Firecrawl request to those of acrawl's own API."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec

from acrawl.apps.remote import Policy
from acrawl.apps.remote.patterns import ON_PATH
from acrawl.apps.remote.policy import DEFAULT_WORKERS
from acrawl.apps.service.firecrawl.forms import Action, Format
from acrawl.base import urls
from acrawl.base.errors import OptionError
from acrawl.base.wording import clipped

Fields = Mapping[str, Any]
Options = dict[str, Any]

#: Firecrawl's own default for a crawl.
DEFAULT_LIMIT = 10_000

#: The parts of the record that each format is made of. Links are in every record.
_PARTS_OF = {
    "markdown": ["markdown"],
    "html": ["content_html"],
    "rawHtml": ["html"],
    "links": [],
    "images": ["images"],
    "json": [],
    "summary": [],
}
_PROMPTS = {
    "json": "Give the facts that this page states.",
    "summary": "Summarize this page in one paragraph.",
}
_PARSER_SETTINGS = {"type": ("pdf",), "mode": ("auto", "fast")}
#: The field that each option comes from, for errors.
_FIELD_OF = {
    **dict.fromkeys(("prompt", "schema", "extract"), "formats"),
    **dict.fromkeys(("render", "wait", "wait_for"), "waitFor"),
    **dict.fromkeys(("workers", "per_host"), "maxConcurrency"),
    "max_pages": "limit",
    "max_depth": "maxDiscoveryDepth",
    "include": "includePaths",
    "exclude": "excludePaths",
    "select": "includeTags",
    "drop": "excludeTags",
    "header_host": "headers",
    "rate": "delay",
    "robots": "ignoreRobotsTxt",
}


@contextmanager
def in_firecrawl_terms() -> Iterator[None]:
    """Make an `OptionError` from the block name the field that the client sent."""
    try:
        yield
    except OptionError as error:
        name = _FIELD_OF.get(error.option, error.option)
        raise OptionError(name, error.problem.replace(ON_PATH, ""), error.other) from None


def _converted(name: str, value: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise OptionError(name, clipped(str(error).replace("`", ""), 300)) from None


def formats_of(fields: Fields) -> dict[str, Format]:
    """The formats that are asked for, by name."""
    given = fields.get("formats") or ["markdown"]
    each = (Format(f) if isinstance(f, str) else _converted("formats", f, Format) for f in given)
    formats = {format.type: format for format in each}
    for name in formats.keys() - _PARTS_OF.keys():
        known = ", ".join(_PARTS_OF)
        raise OptionError("formats", f"acrawl has no {clipped(name, 100)}; it has {known}")
    return formats


def page_options(fields: Fields, formats: Mapping[str, Format], policy: Policy) -> Options:
    """For the fields that say how to read each page."""
    options = {
        "extract": [part for name in formats for part in _PARTS_OF[name]],
        "omit": ["text"],
        "full_page": not fields["onlyMainContent"],
        "reseed": True,
        **_model_options(formats),
        **_waiting_options(fields),
    }
    if "parsers" in fields and not _parses_pdfs(fields["parsers"]):
        options["documents"] = False
    for option in ("select", "drop"):
        if selectors := list(filter(None, fields.get(_FIELD_OF[option], ()))):
            options[option] = selectors
    if fields.get("headers"):
        options["headers"] = fields["headers"]
    if "timeout" in fields:
        options["timeout"] = policy.within_limit("timeout", fields["timeout"] / 1000)
    elif "wait" in options:
        options["timeout"] = policy.within_limit("timeout", policy.config.timeout + options["wait"])
    if "maxConcurrency" in fields:
        options["workers"] = min(fields["maxConcurrency"], policy.config.workers or DEFAULT_WORKERS)
    return options


def _parses_pdfs(parsers: list[str | dict[str, Any]]) -> bool:
    for parser in parsers:
        settings = parser if isinstance(parser, dict) else {"type": parser}
        for name, value in settings.items():
            if value and value not in _PARSER_SETTINGS.get(name, ()):
                raise OptionError(
                    "parsers", clipped(f"acrawl does not support {name}: {value}", 200)
                )
    return bool(parsers)


def _model_options(formats: Mapping[str, Format]) -> Options:
    asked = [formats[name] for name in _PROMPTS if name in formats]
    if not asked:
        return {}
    if len(asked) > 1:
        raise OptionError("formats", "ask for json and summary in separate requests")
    (format,) = asked
    schema = {"schema": format.schema or {"type": "object"}} if format.type == "json" else {}
    return {"prompt": format.prompt or _PROMPTS[format.type], **schema}


def _waiting_options(fields: Fields) -> Options:
    waits = [fields.get("waitFor")]
    for action in _converted("actions", fields.get("actions", []), list[Action]):
        if action.type != "wait":
            raise OptionError("actions", f"acrawl can wait, but not {clipped(action.type, 100)}")
        waits += [action.milliseconds, action.selector]
    options: Options = {}
    if milliseconds := sum(wait for wait in waits if isinstance(wait, int)):
        options["wait"] = milliseconds / 1000
    if selectors := [wait for wait in waits if wait and isinstance(wait, str)]:
        if len(selectors) > 1:
            raise OptionError("actions", "acrawl waits for one selector at most")
        options["wait_for"] = selectors[0]
    return options | {"render": "always"} if options else {}


def scope_of(url: str, whole_host: bool, subdomains: bool) -> urls.ScopeKind:
    if not whole_host and urls.folder_of(urls.seed_url(url) or url) != "/":
        return "path"
    return "subdomains" if subdomains else "host"


def crawl_options(fields: Fields, policy: Policy) -> Options:
    """For the fields that say which pages to read."""
    options = {
        "max_pages": fields.get("limit", policy.within_limit("max_pages", DEFAULT_LIMIT)),
        "scope": scope_of(fields["url"], fields["crawlEntireDomain"], fields["allowSubdomains"]),
        "sitemap_xml": fields["sitemap"] != "skip",
    }
    prefix = "re:" if fields["regexOnFullURL"] else ON_PATH
    for option in ("include", "exclude"):
        if patterns := [prefix + text for text in fields.get(_FIELD_OF[option], ()) if text]:
            options[option] = patterns
    if "maxDiscoveryDepth" in fields:
        options["max_depth"] = fields["maxDiscoveryDepth"]
    if fields["ignoreQueryParameters"]:
        options["max_variants"] = 1
    if fields["ignoreRobotsTxt"]:
        options["robots"] = False
    if delay := fields.get("delay"):
        options["rate"] = min(1 / delay, policy.config.rate or 1e9)
    return options
