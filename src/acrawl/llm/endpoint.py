"""HTTP with the model's server: its key, the concurrency limit, the timeout and retries."""

import asyncio
import itertools
import os
from functools import cached_property
from typing import Any, TypeVar

import aiohttp
import msgspec
from yarl import URL

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.errors import InputError, OptionError
from acrawl.base.wording import clipped
from acrawl.llm.protocol import ModelError, Refusal, Unreachable, error_in, reason_in
from acrawl.net.addresses import is_private
from acrawl.net.proxies import Proxies, is_socks
from acrawl.scheduling.retries import back_off, parse_retry_after

T = TypeVar("T")

KEY_VARIABLE = "ACRAWL_LLM_KEY"
#: Hosted providers, and the variable in which each one's users keep its key.
PROVIDERS = {
    "https://api.openai.com": "OPENAI_API_KEY",
    "https://api.anthropic.com": "ANTHROPIC_API_KEY",
    "https://generativelanguage.googleapis.com": "GEMINI_API_KEY",
    "https://api.groq.com": "GROQ_API_KEY",
    "https://api.mistral.ai": "MISTRAL_API_KEY",
    "https://openrouter.ai": "OPENROUTER_API_KEY",
}
_MAX_RESPONSE = 16 * 2**20


def base_url(typed: str) -> URL:
    """The URL under which `/models` and `/chat/completions` lie."""
    if urls.is_bare(typed) or not (normal := urls.normalize(typed)):
        raise OptionError("llm_url", "expected a URL such as http://localhost:11434/v1")
    url = URL(normal, encoded=True)
    path = url.raw_path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return url.with_path(path, encoded=True, keep_query=True)


def key_for(url: URL) -> str:
    """The key to send there. A provider's own variable goes to that provider alone."""
    variables = dict(PROVIDERS)
    if other := urls.normalize(os.environ.get("OPENAI_BASE_URL", "")):
        # The user has said whose key OPENAI_API_KEY is.
        del variables["https://api.openai.com"]
        variables[str(URL(other).origin())] = "OPENAI_API_KEY"
    for name in (KEY_VARIABLE, variables.get(str(url.origin()), KEY_VARIABLE)):
        if key := os.environ.get(name, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise InputError(f"{name} is not a key: it must be one line of ASCII.")
            return key
    return ""


class Endpoint:
    """A session with one server. Call `close` when done."""

    def __init__(self, config: Config, usage: dict[str, int]) -> None:
        url = base_url(config.llm_url)
        self._config = config
        self._url = url.with_user(None)
        #: The URL without what may be secret.
        self.shown = str(self._url.with_query(None))
        self.is_hosted = str(url.origin()) in PROVIDERS
        self._usage = usage
        self._proxy = None if is_private(url.host or "") else Proxies().for_url(self.shown)
        if is_socks(self._proxy):
            raise InputError(
                "A model cannot be reached through a SOCKS proxy. List it in NO_PROXY."
            )
        self._slots = asyncio.Semaphore(config.llm_concurrency)
        scheme, key = "Bearer", key_for(url)
        if url.user or url.password:
            user, _, password = f"{url.user or ''}:{url.password or ''}".partition(":")
            scheme, key = aiohttp.encode_basic_auth(user, password).split()
        self.has_key = bool(key)
        self._secrets = [key, url.password or "", *url.query.values(), url.raw_query_string]
        self._headers = {"Authorization": f"{scheme} {key}"} if key else {}

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers=self._headers,
            timeout=aiohttp.ClientTimeout(total=self._config.llm_timeout, sock_connect=10),
        )

    async def close(self) -> None:
        await self._session.close()

    def redacted(self, text: str) -> str:
        """The server's words less any secret that it echoed."""
        for secret in self._secrets:
            # A shorter one is a placeholder such as "ollama", and would match ordinary words.
            if len(secret) >= 8:
                text = text.replace(secret, "***")
        return text

    async def call(self, path: str, kind: type[T], body: dict[str, Any] | None = None) -> T:
        """GET, or POST the body, and decode the response. Raises `ModelError`."""
        # The slot is kept between tries, so a server that asks for a pause gets one.
        async with self._slots:
            data = await self._persist(path, body)
        try:
            return msgspec.json.decode(data, type=kind)
        except (ValueError, RecursionError):
            said = self._line(reason_in(data))
            raise ModelError(
                f"The response is not that of an OpenAI-compatible API: {said}."
            ) from None

    async def _persist(self, path: str, body: dict[str, Any] | None) -> bytes:
        for attempt in itertools.count(1):
            asked, is_last = None, attempt > self._config.llm_retries
            try:
                response, data = await self._exchange(path, body)
            except Unreachable:
                if is_last:
                    raise
            else:
                if (refusal := self._refusal(response.status, data)) is None:
                    break
                asked = parse_retry_after(response.headers.get("Retry-After"))
                if is_last or not refusal.may_pass or (asked or 0) > self._config.max_wait:
                    raise refusal
            await asyncio.sleep(back_off(attempt) if asked is None else asked)
        return data

    def _refusal(self, status: int, data: bytes) -> Refusal | None:
        if status != 200:
            return Refusal(status, self._line(reason_in(data)))
        error = error_in(data)
        return Refusal(error[0], self._line(error[1]), in_body=True) if error else None

    async def _exchange(
        self, path: str, body: dict[str, Any] | None
    ) -> tuple[aiohttp.ClientResponse, bytes]:
        self._usage["requests"] += body is not None
        url = (self._url / path).with_query(self._url.query)
        try:
            # A redirect would take the pages, if not the key, to a server that nobody named.
            async with self._session.request(
                "POST" if body else "GET", url, json=body, proxy=self._proxy, allow_redirects=False
            ) as response:
                return response, await _body_of(response)
        except (aiohttp.ClientError, OSError, UnicodeError) as error:
            raise Unreachable(f"{self._line(self._cause(error))}.") from None

    def _cause(self, error: Exception) -> str:
        match error:
            case aiohttp.ClientConnectorDNSError():
                return f"The name {error.host} does not resolve"
            case aiohttp.ClientSSLError():
                return f"TLS failed: {error.os_error}"
            case aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError():
                return f"The {'proxy' if self._proxy else 'endpoint'} accepts no connection"
            case TimeoutError():
                return f"No answer came within {self._config.llm_timeout:g} s (--llm-timeout)"
            case aiohttp.ClientResponseError():  # its whole text has the URL, or the proxy's
                return f"The connection failed: {error.message}"
        return f"The connection failed: {error}"

    def _line(self, text: str) -> str:
        return clipped(self.redacted(text), 300) or "no reason given"


async def _body_of(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > _MAX_RESPONSE:
            raise ModelError(f"The response is over {_MAX_RESPONSE // 2**20} MiB.")
    return bytes(body)
