"""Responses kept in SQLite, so that a second run needs no network."""

import hashlib
import sqlite3
import time
from collections import defaultdict

import msgspec
from multidict import CIMultiDict, CIMultiDictProxy

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.errors import OptionError
from acrawl.base.page import FetchInfo, Skip
from acrawl.base.stats import Stats
from acrawl.net.credentials import Credentials
from acrawl.net.downloads import Downloads, cut
from acrawl.net.messages import InternalRequest, PageRequest, Request, Response, header_text

_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS responses (key BLOB PRIMARY KEY, stored REAL, response BLOB);
    CREATE TABLE IF NOT EXISTS failures (url TEXT PRIMARY KEY) WITHOUT ROWID;
"""
#: The site's faults that may show only after a response has been stored.
_LATE_ERRORS = ("bot_wall", "redirect_loop", "protocol")


class _Stored(msgspec.Struct):
    status: int
    headers: list[tuple[str, str]]
    content_type: str | None
    body: bytes | None
    size: int | None
    truncated: bool
    skipped: Skip | None
    detail: str | None
    sent_at: float | None
    elapsed_ms: float | None
    #: Which files the crawl that stored it downloaded.
    downloads: str = ""
    #: The names of the cookies that it set.
    cookies: list[str] = []


class Cache:
    def __init__(self, config: Config, credentials: Credentials, stats: Stats) -> None:
        assert config.cache is not None
        self._config = config
        self._credentials = credentials
        self._stats = stats
        #: For each host, the first URL from the cache that would have set each of its cookies.
        self._cookie_setters: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._downloads = Downloads(config)
        try:
            config.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = sqlite3.connect(
                config.cache / "responses.sqlite", isolation_level=None
            )
        except (OSError, sqlite3.Error) as error:
            raise OptionError("cache", f"cannot use {config.cache}: {error}") from None
        try:
            self._database.executescript(_SCHEMA)
        except sqlite3.Error as error:
            self.close()
            raise OptionError("cache", f"cannot use {config.cache}: {error}") from None

    def close(self) -> None:
        self._database.close()

    def _key(self, request: Request) -> bytes | None:
        """Everything that could make the answer differ. Secrets enter it only as a hash."""
        if isinstance(request, InternalRequest):
            purpose = "errand" if request.cacheable else None
        else:
            purpose = (
                "check"
                if isinstance(request, PageRequest) and request.provenance.skips_body
                else "page"
            )
        if purpose is None:
            return None
        # A cookie bounce asks for one URL twice, and gets two answers.
        chain = request.redirects if isinstance(request, PageRequest) else ()
        repeats = sum(hop["url"] == request.target for hop in chain)
        config, secrets = self._config, self._credentials.secrets(request)
        asker = (config.user_agent, config.cookies, secrets, config.allow_private)
        facts = (request.target, purpose, repeats, asker)
        return hashlib.sha256(msgspec.json.encode(facts)).digest()

    def get(self, request: Request) -> Response | None:
        if self._config.since or self._config.warc:
            return None
        try:
            stored = self._stored(request)
            response = self._fitted(stored, request) if stored else None
            if not (stored and response) or self._leads_to_failure(request, response):
                return None
        except (sqlite3.Error, msgspec.DecodeError) as error:
            self._stats.warn(f"The cache could not be read: {error}.")
            return None
        for name in stored.cookies if self._config.cookies else ():
            self._cookie_setters[request.host].setdefault(name, request.target)
        return response

    def take_cookie_setters(self, host: str) -> list[str]:
        """The URLs to request again, in order, for the cookies that the cache could not set."""
        return list(dict.fromkeys(self._cookie_setters.pop(host, {}).values()))

    def _stored(self, request: Request) -> _Stored | None:
        query = "SELECT response FROM responses WHERE key = ? AND stored > ?"
        oldest = time.time() - self._config.cache_ttl
        row = self._database.execute(query, (self._key(request), oldest)).fetchone()
        return msgspec.msgpack.decode(row[0], type=_Stored) if row else None

    def _leads_to_failure(self, request: Request, response: Response | None) -> bool:
        """Whether a redirect was last seen to end badly, and so may have been part of an outage."""
        for _ in range(self._config.max_redirects):
            target = response and response.location(request.target)
            if not (target and target.startswith(urls.WEB_SCHEMES)):
                break
            if self._database.execute("SELECT 1 FROM failures WHERE url = ?", (target,)).fetchone():
                return True
            request = msgspec.structs.replace(request, target=target, host=urls.host_of(target))
            stored = self._stored(request)
            response = self._fitted(stored, request) if stored else None
        return False

    def _fitted(self, stored: _Stored, request: Request) -> Response | None:
        """The response as this crawl would have downloaded it. None if that needs more of it."""
        limit = request.max_size if isinstance(request, InternalRequest) else self._config.max_size
        if stored.truncated and (stored.size or 0) < limit:
            return None
        fields = msgspec.structs.asdict(stored)
        del fields["cookies"]
        signature, downloads = fields.pop("downloads"), self._downloads
        fields.update(headers=CIMultiDictProxy(CIMultiDict(stored.headers)), cached=True)
        response = Response(**fields, error="http" if stored.status >= 400 else None)
        if not isinstance(request, PageRequest):
            return cut(response, limit)
        if stored.body is not None:
            return downloads.sorted_out(response, request.target)
        if stored.skipped == "not_html" and downloads.signature not in (signature, ""):
            return None if downloads.first_limit(stored.content_type) else response
        return response

    def put(self, request: Request, response: Response) -> None:
        # That a host has no robots.txt or sitemap is an answer, not a failure.
        is_absent = (
            isinstance(request, InternalRequest)
            and response.error == "http"
            and not response.temporary
        )
        if (key := self._key(request)) is None:
            return
        has_failed = bool(response.error and not is_absent) or response.skipped == "stand_in"
        self._note_outcome(request.target, has_failed=has_failed)
        if has_failed or response.status == 304:
            return
        fields = {name: getattr(response, name) for name in _Stored.__struct_fields__[:-2]}
        cookies = response.headers.getall("Set-Cookie", ())
        fields["cookies"] = [header_text(line.partition("=")[0]) for line in cookies if "=" in line]
        fields["downloads"] = self._downloads.signature
        fields["headers"] = [
            (header_text(name), header_text(value))
            for name, value in response.headers.items()
            if name.lower() != "set-cookie"
        ]
        row = (key, time.time(), msgspec.msgpack.encode(fields))
        self._write("REPLACE INTO responses VALUES (?, ?, ?)", *row)

    def forget(self, request: PageRequest, info: FetchInfo) -> None:
        """Drop the responses that added up to a failure, and those of a page that is gone."""
        if info.error not in ("too_complex", "document", "render"):  # these are not the site's
            self._note_outcome(request.target, has_failed=True)
        if info.error not in _LATE_ERRORS and info.status not in (404, 410):
            return
        hops = (urls.without_fragment(hop["url"]) for hop in request.redirects)
        for place, url in enumerate([*hops, request.target]):
            step = msgspec.structs.replace(
                request, target=url, host=urls.host_of(url), redirects=request.redirects[:place]
            )
            self._write("DELETE FROM responses WHERE key = ?", self._key(step))

    def _note_outcome(self, url: str, has_failed: bool) -> None:
        if has_failed:
            self._write("INSERT OR IGNORE INTO failures VALUES (?)", url)
        else:
            self._write("DELETE FROM failures WHERE url = ?", url)

    def _write(self, statement: str, *values: object) -> None:
        try:
            self._database.execute(statement, values)
        except sqlite3.Error as error:
            self._stats.warn(f"The cache could not be written: {error}.")
