"""Every use of aiohttp's private names and undocumented modules.

A test checks that no other file has one, and that the installed aiohttp still has each of these.
"""

from collections.abc import Callable
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.client_reqrep import ConnectionKey
from aiohttp.connector import Connection
from aiohttp.http_exceptions import HttpProcessingError
from aiohttp.http_parser import RawResponseMessage
from aiohttp.http_writer import _serialize_headers as serialize_headers

from acrawl.net.http1 import Head

__all__ = [
    "Connection",
    "ConnectionKey",
    "HttpProcessingError",
    "OpenConnector",
    "ResponseHandler",
    "message_of",
    "serialize_headers",
    "stop_silent_retries",
]


def message_of(head: Head) -> RawResponseMessage:
    """A response's head as aiohttp's session takes it from a protocol."""
    version = aiohttp.HttpVersion10 if head.version == "1.0" else aiohttp.HttpVersion11
    return RawResponseMessage(
        version, head.status, head.reason, head.headers, (), False, None, False, False
    )


def stop_silent_retries(session: aiohttp.ClientSession) -> None:
    """Its second try after a dropped connection would go past the host's rate limit."""
    session._retry_connection = False


class OpenConnector(aiohttp.TCPConnector):
    """A connector whose protocol can be chosen, and whose pool and DNS cache can be reached."""

    def __init__(self, new_protocol: Callable[[], ResponseHandler], **options: Any) -> None:
        super().__init__(**options)
        self._factory = new_protocol  # type: ignore[assignment]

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

    async def addresses_of(self, name: str, port: int = 0) -> list[str]:
        return [entry["host"] for entry in await self._resolve_host(name, port)]
