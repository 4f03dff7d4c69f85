"""One HTTP exchange: the timeout, the type gate and the size cap. It never retries.

A fault of the network is a response. Only a hook or a sink can make it raise.
"""

import asyncio
import ssl
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from http import HTTPStatus
from typing import cast

import aiohttp
from msgspec.structs import replace
from multidict import CIMultiDict
from yarl import URL

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.content import sniffing
from acrawl.content.html import bot_challenge
from acrawl.content.media_types import media_type
from acrawl.net import bodies, faults, keepalive
from acrawl.net.aiohttp_private import stop_silent_retries
from acrawl.net.connector import Connector, Exchange, current
from acrawl.net.credentials import Credentials
from acrawl.net.downloads import Downloads
from acrawl.net.issuers import Issuers
from acrawl.net.keepalive import Answer
from acrawl.net.messages import (
    REDIRECTS,
    InternalRequest,
    PageRequest,
    Request,
    Response,
    header_text,
)
from acrawl.net.protocol import OutOfStepError
from acrawl.net.timing import Stopwatch

#: How much of an error page is read, to tell a bot wall from a plain refusal.
ERROR_PAGE_SIZE = 256 * 1024
#: Seconds in which a server's stray response can show itself, before the next request would take
#: it for its answer. Only a crawl whose rate leaves twice that between requests waits for it.
QUIET_TIME = 0.05
_PHRASES = {status.value: f" {status.phrase}" for status in HTTPStatus}

#: Called before each send, retries and redirects included. It may change the request's `headers`.
BeforeSend = Callable[[Request], Awaitable[None] | None]
#: Called with each exchange as it ends, whatever becomes of it afterwards.
Sink = Callable[[Request, Response], None]


def open_session() -> aiohttp.ClientSession:
    """A session that only moves bytes: cookies, redirects, retries and decoding are ours."""
    session = aiohttp.ClientSession(
        connector=Connector(),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
    )
    stop_silent_retries(session)
    return session


class Fetcher:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        config: Config,
        credentials: Credentials,
        before_send: Sequence[BeforeSend] = (),
        sinks: Sequence[Sink] = (),
    ) -> None:
        self._session = session
        self._config = config
        self._credentials = credentials
        self._downloads = Downloads(config)
        self._before_send = before_send
        self._sinks = sinks
        self._quiet_time = QUIET_TIME if 0 < config.rate <= 0.5 / QUIET_TIME else 0
        self._connector = cast(Connector, session.connector)
        self._issuers = Issuers(
            self._connector.intermediates, self._certificate_of, self._fetch_issuer
        )

    async def fetch(self, request: Request) -> Response:
        response = await self.send(request)
        self.keep(request, response)
        return response

    def keep(self, request: Request, response: Response) -> None:
        for sink in self._sinks:
            sink(request, response)

    async def send(self, request: Request) -> Response:
        """An exchange that the sinks are not told of."""
        for hook in self._before_send:
            if (pending := hook(request)) is not None:
                await pending
        headers = self._credentials.headers(request)
        if self._config.on_request:
            headers = await self._credentials.after_hook(request, headers)
        response = await self._exchange(request, headers)
        if response.lacks_issuer and await self._issuers.find(request):
            response = await self._exchange(request, headers)
        return response

    async def _fetch_issuer(self, request: Request) -> Response:
        return await self._exchange(request, self._credentials.headers(request))

    async def _exchange(self, request: Request, headers: CIMultiDict[str]) -> Response:
        exchange = Exchange(request, self._credentials.proxy(request.target), self._quiet_time)
        response = Response(sent_at=time.time())
        try:
            async with asyncio.timeout(self._config.timeout) as exchange.timeout:
                answer = await self._send(exchange, headers)
                try:
                    request.is_receiving = True
                    response = _with_headers(response, answer, request.target)
                    self._credentials.keep_cookies(request, response)
                    response = await self._with_body(request, answer, response)
                finally:
                    answer.release()
        except faults.FAULTS as fault:
            # An error's status has said what matters, if it is the answer to this request.
            if (response.status or 0) < 400 or isinstance(fault, OutOfStepError):
                response = faults.explained(fault, exchange, response, self._config.timeout)
                return _timed(response, exchange.stopwatch, is_answered=False)
        return _timed(_judged(request, response), exchange.stopwatch, is_answered=True)

    async def _send(self, exchange: Exchange, headers: CIMultiDict[str]) -> Answer:
        request, tls = exchange.request, self._tls(exchange)
        is_plain = request.method == "GET" and not (
            exchange.proxy or request.data or request.needs_new_connection
        )
        if is_plain and (connection := await self._connector.reuse(exchange, tls)):
            return await keepalive.get(connection, request.target, headers)
        current.set(exchange)
        answer = await self._session.request(
            request.method,
            _as_written(request.target),
            data=request.data,
            headers=headers,
            allow_redirects=False,
            proxy=exchange.http_proxy,
            ssl=tls,
        )
        return Answer(answer.status, answer.headers, answer.content, answer.release)

    def _tls(self, exchange: Exchange) -> ssl.SSLContext | bool:
        """Loading the authorities takes time, so a request without TLS gets no context."""
        url = exchange.request.target
        if not (url.startswith("https:") or exchange.proxy):
            return True
        return self._credentials.tls(self._connector.intermediates.get(urls.origin_of(url), b""))

    async def _certificate_of(self, request: Request) -> bytes | None:
        unpaced = replace(request, wait_to_send=None, needs_new_connection=True)
        exchange = Exchange(unpaced, self._credentials.proxy(request.target))
        try:
            async with asyncio.timeout(self._config.timeout) as exchange.timeout:
                return await self._connector.certificate_of(exchange)
        except faults.FAULTS:
            return None

    async def _with_body(self, request: Request, answer: Answer, response: Response) -> Response:
        """Read as much of the body as the request has a use for."""
        status = answer.status
        is_check = isinstance(request, PageRequest) and request.provenance.skips_body
        if isinstance(request, InternalRequest) and status not in REDIRECTS:
            return await _read(answer, response, request.max_size)
        if status >= 400:
            return replace(await _read(answer, response, ERROR_PAGE_SIZE), truncated=False)
        if is_check or status in REDIRECTS or status == 304:
            return replace(response, size=response.stated_size)
        downloads, url = self._downloads, request.target
        if not (limit := downloads.first_limit(response.content_type)):
            return downloads.passed_over(response, url)
        limit_for = partial(downloads.limit, response, url)
        return downloads.sorted_out(await _read(answer, response, limit, limit_for), url)


def _with_headers(response: Response, answer: Answer, url: str) -> Response:
    content_type = media_type(header_text(answer.headers.get("Content-Type", "")), url)
    return Response(answer.status, answer.headers, content_type, sent_at=response.sent_at)


def _timed(response: Response, stopwatch: Stopwatch, is_answered: bool) -> Response:
    return replace(response, elapsed_ms=stopwatch.elapsed_ms(is_answered), stopwatch=stopwatch)


def _as_written(target: str) -> URL:
    """The URL for aiohttp to send byte for byte."""
    if not target.endswith("?") or target.count("?") > 1:
        return URL(target, encoded=True)
    # yarl drops an empty query, unless it is passed off as the end of the path.
    url = URL(target, encoded=True)
    return url.with_path(url.raw_path + "?", encoded=True)


async def _read(
    answer: Answer, response: Response, limit: int, limit_for: Callable[[bytes], int] | None = None
) -> Response:
    """Keep up to `limit` decoded bytes, or as many as `limit_for` says once it sees the first."""
    codings = response.headers.getall("Content-Encoding", ())
    unpackers = bodies.unpackers(",".join(codings)) if codings else ()
    pieces: list[bytes] = []
    stream, size = answer.content, 0
    while size <= limit and not stream.at_eof() and (piece := await stream.readany()):
        if unpackers and not (piece := bodies.unpack(piece, unpackers, limit + 1 - size)):
            continue
        pieces.append(piece)
        # What follows a piece that was cut while it was unpacked is lost.
        if limit_for and size < sniffing.SNIFFED and not (unpackers and size + len(piece) > limit):
            limit = limit_for(b"".join(pieces))
        size += len(piece)
    if size <= limit:
        for unpacker in unpackers:
            unpacker.finish()
    body = b"".join(pieces)[: max(limit, sniffing.SNIFFED) if limit_for else limit]
    return replace(response, body=body, size=len(body), truncated=size > limit)


def _judged(request: Request, response: Response) -> Response:
    """The response with its error, if its status or a bot challenge makes it one."""
    status = response.status or 0
    if status == 200 and "cf-mitigated" not in response.headers:
        return response
    if bot_challenge.is_challenge(response.headers, (status >= 400 and response.body) or b""):
        return replace(response, error="bot_wall", detail=bot_challenge.DETAIL)
    if status >= 400:
        detail = f"The server answered {status}{_PHRASES.get(status, '')}."
        is_temporary = status in (408, 429) or 500 <= status < 600
        return replace(response, error="http", detail=detail, temporary=is_temporary)
    if status < 200 or (status == 304 and not request.headers):
        return replace(response, error="protocol", detail=f"The server answered {status} unasked.")
    return response
