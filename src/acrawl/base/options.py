"""The options as keyword arguments, for type checkers and editors.

`make docs` writes the class from `Config`, which is where an option is defined.
"""

from collections.abc import Callable, Collection, Mapping
from os import PathLike
from typing import Any, Literal, TypedDict

from acrawl.base import urls


class Options(TypedDict, total=False):
    output: str | PathLike[str] | None
    resume: bool
    retry_failed: bool
    overwrite: bool
    save_files: str | PathLike[str] | None
    warc: str | PathLike[str] | None
    extract: str | Collection[str]
    omit: str | Collection[str]
    full_page: bool
    select: str | Collection[str]
    drop: str | Collection[str]
    documents: bool | None
    fields: Mapping[str, Any] | str | PathLike[str] | None
    handlers: Mapping[Any, Callable[..., Any]] | None
    max_pages: int | None
    max_pages_per_host: int | None
    max_depth: int | None
    scope: urls.ScopeKind
    allow_host: str | Collection[str]
    include: urls.Pattern | Collection[urls.Pattern]
    exclude: urls.Pattern | Collection[urls.Pattern]
    exclude_from: str | PathLike[str] | None
    exhaustive: bool
    strip_param: str | Collection[str]
    keep_param: str | Collection[str]
    sitemap_xml: bool
    check_assets: bool
    check_links: bool
    max_redirects: int
    reseed: bool
    rate: float
    per_host: int
    workers: int | Literal["auto"] | None
    processes: int | Literal["auto"] | None
    robots: bool
    follow_nofollow: bool
    timeout: float
    retries: int
    max_wait: float
    outage_wait: float
    max_size: int | str
    max_file_size: int | str
    parse_timeout: float
    max_url_length: int
    max_repeats: int
    max_chain: int
    max_variants: int
    user_agent: str
    headers: Mapping[str, str] | str | Collection[str] | None
    header_host: str | Collection[str]
    cookies: bool
    cookie_file: str | PathLike[str] | None
    login: str | None
    login_field: Mapping[str, str] | str | Collection[str]
    on_request: Callable[..., Any] | None
    proxy: str | None
    ca_file: str | PathLike[str] | None
    insecure: bool
    allow_private: bool
    upgrade_https: bool
    since: str | PathLike[str] | None
    cache: str | PathLike[str] | None
    cache_ttl: float
    render: Literal["never", "auto", "always"]
    wait_for: str | None
    wait: float
    max_scrolls: int
    browser: str | PathLike[str] | None
    prompt: str | None
    schema: Mapping[str, Any] | str | PathLike[str] | None
    model: str | None
    llm_url: str
    llm_concurrency: int
    llm_timeout: float
    llm_retries: int
    llm_context: int | None
    llm_max_tokens: int | None
    llm_max_pieces: int
