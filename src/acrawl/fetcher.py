"""One HTTP exchange: the timeout, the type gate and the size cap. It never raises or retries."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import cast

import aiohttp
from yarl import URL

from acrawl.base.config import Config
from acrawl.content import sniffing
from acrawl.content.html import bot_challenge
from acrawl.net import bodies, faults, keepalive
from acrawl.net.connector import Connector, Exchange, current
from acrawl.net.credentials import Credentials
from acrawl.net.keepalive import MAX_HEADER_SIZE, MAX_HEADERS, Answer
from acrawl.net.messages import REDIRECTS, InternalRequest, PageRequest, Request, Response

#: How much of an error page is read, to tell a bot wall from a plain refusal.
ERROR_PAGE_SIZE = 256 * 1024
_PHRASES = {status.value: f" {status.phrase}" for status in HTTPStatus}


def open_session() -> aiohttp.ClientSession:
    """A session that only moves bytes: cookies, redirects, retries and decoding are ours."""
    session = aiohttp.ClientSession(
        connector=Connector(),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        auto_decompress=False,
        max_line_size=MAX_HEADER_SIZE,
        max_field_size=MAX_HEADER_SIZE,
        max_headers=MAX_HEADERS,
    )
    # Its silent second try after a dropped connection would go past the host's rate limit.
    session._retry_connection = False
    return session


class Fetcher:
    def __init__(
        self, session: aiohttp.ClientSession, config: Config, credentials: Credentials
    ) -> None:
        self._session = session
        self._config = config
        self._credentials = credentials
        self._connector = cast(Connector, session.connector)

    async def fetch(self, request: Request, gate: Callable[[], Awaitable[None]] | None) -> Response:
        """Send the request once `gate` lets it through."""
        proxy = self._credentials.proxy(request.target)
        exchange = Exchange(request, gate, proxy is not None)
        response = Response(sent_at=time.time())
        started = time.perf_counter()
        try:
            async with asyncio.timeout(self._config.timeout):
                answer = await self._ask(request, exchange, proxy)
                try:
                    await self._receive(request, answer, response)
                finally:
                    answer.release()
        except faults.FAULTS as fault:
            if response.status and response.status >= 400:
                _refuse(request, response, response.status)  # the status has said what matters
            else:
                faults.explain(fault, exchange, response, self._config.timeout)
        response.elapsed_ms = int((time.perf_counter() - started) * 10_000) / 10
        return response

    async def _ask(self, request: Request, exchange: Exchange, proxy: URL | None) -> Answer:
        headers, tls = self._credentials.headers(request), self._credentials.tls
        is_plain = request.method == "GET" and not (proxy or request.data or request.fresh)
        if is_plain and (connection := await self._connector.reuse(exchange, tls)):
            return await keepalive.get(connection, request.target, headers)
        current.set(exchange)
        answer = await self._session.request(
            request.method,
            _as_written(request.target),
            data=request.data,
            headers=headers,
            allow_redirects=False,
            proxy=proxy,
            ssl=tls,
        )
        return Answer(answer.status, answer.headers, answer.content, answer.release)

    async def _receive(self, request: Request, answer: Answer, response: Response) -> None:
        status, response.headers = answer.status, answer.headers
        response.status = status
        response.content_type = bodies.media_type(response.header("Content-Type"), request.target)
        self._credentials.keep_cookies(request, response)
        if isinstance(request, InternalRequest):
            if status not in REDIRECTS:
                await _read(answer, response, request.max_size)
        elif isinstance(request, PageRequest) and request.referrer.source == "check":
            response.size = _stated_size(response)
        elif status >= 400:
            await _read(answer, response, ERROR_PAGE_SIZE)
            response.truncated = False
        elif status in REDIRECTS or status == 304:
            response.size = _stated_size(response)
        elif not bodies.is_readable(response.content_type):
            _pass_over(response, f"It is a file of type {response.content_type}.")
        elif not await _read(answer, response, self._config.max_size, text_only=True):
            _pass_over(response, "It is a binary file, whatever its Content-Type says.")
        if status != 200 or "cf-mitigated" in response.headers:
            _refuse(request, response, status)


def _as_written(target: str) -> URL:
    """The URL for aiohttp to send byte for byte."""
    if not target.endswith("?") or target.count("?") > 1:
        return URL(target, encoded=True)
    # yarl drops an empty query, unless it is passed off as the end of the path.
    url = URL(target, encoded=True)
    return url.with_path(url.raw_path + "?", encoded=True)


async def _read(answer: Answer, response: Response, limit: int, text_only: bool = False) -> bool:
    """Keep up to `limit` decoded bytes. False if `text_only` and they prove to be binary."""
    codings = response.headers.getall("Content-Encoding", ())
    unpackers = bodies.unpackers(",".join(codings)) if codings else ()
    pieces: list[bytes] = []
    stream, size = answer.content, 0
    while size <= limit and not stream.at_eof() and (piece := await stream.readany()):
        if unpackers and not (piece := bodies.unpack(piece, unpackers, limit + 1 - size)):
            continue
        pieces.append(piece)
        if text_only and size < sniffing.SNIFFED:
            kind = response.headers.get("Content-Type", "")
            if sniffing.is_binary(b"".join(pieces), kind):
                return False
        size += len(piece)
    if size <= limit:
        for unpacker in unpackers:
            unpacker.finish()
    response.body = b"".join(pieces)[:limit]
    response.size, response.truncated = min(size, limit), size > limit
    return True


def _stated_size(response: Response) -> int | None:
    length = response.headers.get("Content-Length", "")
    return int(length) if length.isascii() and length.isdigit() and len(length) < 19 else None


def _pass_over(response: Response, detail: str) -> None:
    response.skipped, response.detail, response.size = "not_html", detail, _stated_size(response)


def _refuse(request: Request, response: Response, status: int) -> None:
    if bot_challenge.is_challenge(response.headers, (status >= 400 and response.body) or b""):
        response.error, response.detail = "bot_wall", bot_challenge.DETAIL
    elif status >= 400:
        response.error = "http"
        response.detail = f"The server answered {status}{_PHRASES.get(status, '')}."
        response.temporary = status in (408, 429) or 500 <= status < 600
    elif status < 200 or (status == 304 and not request.headers):
        response.error, response.detail = "protocol", f"The server answered {status} unasked."
