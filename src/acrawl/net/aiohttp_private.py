"""Every use of aiohttp's private names and undocumented modules.

A test checks that no other file has one, and that the installed aiohttp still has each of these.
"""

import asyncio
import socket
import ssl
from collections.abc import Callable
from typing import Any

import aiohttp
from aiohttp.abc import ResolveResult
from aiohttp.client_proto import ResponseHandler
from aiohttp.client_reqrep import ConnectionKey
from aiohttp.connector import Connection
from aiohttp.http_exceptions import HttpProcessingError
from aiohttp.http_parser import RawResponseMessage
from aiohttp.http_writer import _serialize_headers as serialize_headers
from multidict import CIMultiDict
from yarl import URL

from acrawl.net.http1 import Head

__all__ = [
    "Connection",
    "ConnectionKey",
    "HttpProcessingError",
    "OpenConnector",
    "ResponseHandler",
    "bare_request",
    "message_of",
    "pool_apart",
    "serialize_headers",
    "stop_silent_retries",
]


def message_of(head: Head) -> RawResponseMessage:
    """A response's head as aiohttp's session takes it from a protocol."""
    version = aiohttp.HttpVersion10 if head.version == "1.0" else aiohttp.HttpVersion11
    return RawResponseMessage(
        version, head.status, head.reason, head.headers, (), False, None, False, False
    )


def bare_request(url: URL, proxy: URL | None, tls: ssl.SSLContext) -> aiohttp.ClientRequest:
    """Enough of a request to connect with."""
    return aiohttp.ClientRequest("GET", url, proxy=proxy, ssl=tls, loop=asyncio.get_running_loop())


def pool_apart(req: aiohttp.ClientRequest, label: str) -> None:
    """Let a request that has no HTTP proxy share connections only with those of the same label."""
    req.proxy_headers = CIMultiDict(Via=label)  # part of the pool's key, and never sent


def stop_silent_retries(session: aiohttp.ClientSession) -> None:
    """Its second try after a dropped connection would go past the host's rate limit."""
    session._retry_connection = False


class OpenConnector(aiohttp.TCPConnector):
    """A connector whose protocol can be chosen, and whose pool and DNS cache can be reached."""

    def __init__(self, new_protocol: Callable[[], ResponseHandler], **options: Any) -> None:
        super().__init__(**options)
        self._factory = new_protocol  # type: ignore[assignment]

    async def open_socket(self, req: aiohttp.ClientRequest) -> socket.socket | None:
        """A subclass's own way to the request's host, to use in place of aiohttp's."""
        return None

    async def _create_connection(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> ResponseHandler:
        if (sock := await self.open_socket(req)) is None:
            return await super()._create_connection(req, traces, timeout)
        tls, name = (req.ssl, req.host.rstrip(".")) if req.is_ssl() else (None, None)
        _, protocol = await self._wrap_existing_connection(
            self._factory, sock=sock, req=req, timeout=timeout, ssl=tls, server_hostname=name
        )
        return protocol

    async def take_idle(self, key: ConnectionKey) -> Connection | None:
        return await self._get(key, [])

    def close_idle(self, key: ConnectionKey) -> int:
        idle = self._conns.pop(key, ())
        for protocol, _ in idle:
            protocol.abort()
        return len(idle)

    def limit_idle(self, limit: int) -> None:
        idle = sum(map(len, self._conns.values()))
        while idle > limit:
            idle -= self.close_idle(next(iter(self._conns)))

    async def before_dialling(self, name: str, port: int) -> list[ResolveResult]:
        """Where a new connection may go. A subclass can make it wait here."""
        return await self.look_up(name, port)

    async def _resolve_host(self, host: str, port: int, traces: Any = None) -> list[ResolveResult]:
        return await self.before_dialling(host, port)

    async def look_up(self, name: str, port: int) -> list[ResolveResult]:
        return await super()._resolve_host(name, port)

    def is_cached(self, name: str, port: int) -> bool:
        return (name, port) in self._cached_hosts and not self._cached_hosts.expired((name, port))
