"""Connections: the address guard, the last word on pacing, and a cap on idle sockets."""

import asyncio
import socket
import sys
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, cast

import aiohttp
from cachetools import LRUCache
from msgspec import Struct

from acrawl.base import urls
from acrawl.net.addresses import is_private
from acrawl.net.aiohttp_private import Connection, ConnectionKey, OpenConnector
from acrawl.net.messages import Request
from acrawl.net.protocol import Protocol

MAX_IDLE_SOCKETS = 1024


class BlockedAddressError(OSError):
    def __init__(self) -> None:
        # aiohttp keeps the class only if every address of a host failed with the same words.
        super().__init__("private address")


class Exchange(Struct):
    """One try at a request, as the connector sees it."""

    request: Request
    proxied: bool
    dialled: bool = False
    connected: bool = False


#: aiohttp has no way to hand a connector anything per request.
current: ContextVar[Exchange] = ContextVar("exchange")


def descriptor_limit() -> int:
    """How many files this process may hold open."""
    if sys.platform == "win32":
        return 2**14
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return limit if limit > 0 else 2**20


def _allow(request: Request, address: str) -> None:
    """Refuse a private address, unless the seed's own host is or may yet prove to be private."""
    site = request.site
    may_be_private = site.private or (site.private is None and request.host == site.host)
    if not may_be_private and is_private(address):
        raise BlockedAddressError


def _learn(request: Request, address: str) -> None:
    """A site is private only while every connection to its own host is."""
    site = request.site
    if site.private is not False and request.host == site.host:
        site.private = bool(is_private(address))


async def _cleared(connection: Connection, exchange: Exchange) -> Connection:
    """The connection, once the request may go out on it."""
    try:
        exchange.connected = True
        transport = None if exchange.proxied else connection.transport
        # A pooled connection may have been opened for another site.
        if transport and (peer := transport.get_extra_info("peername")):
            _allow(exchange.request, peer[0])
            _learn(exchange.request, peer[0])
        if exchange.request.wait_to_send:
            await exchange.request.wait_to_send()
        cast(Protocol, connection.protocol).claim(urls.origin_of(exchange.request.target))
    except BaseException:
        connection.close()
        raise
    return connection


class Connector(OpenConnector):
    def __init__(self) -> None:
        new_protocol = partial(Protocol, LRUCache(maxsize=4096))
        # Concurrency is limited outside, where waiting does not count against a timeout.
        super().__init__(new_protocol, limit=0, ttl_dns_cache=300, socket_factory=self._dial)
        self._max_idle = min(MAX_IDLE_SOCKETS, descriptor_limit() // 4)
        self._keys: dict[tuple[str, object], ConnectionKey] = {}

    async def connect(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> Connection:
        exchange = current.get()
        request = exchange.request
        if exchange.proxied:
            await self._guard_by_name(request, req.host)
        if request.needs_new_connection:
            self.close_idle(req.connection_key)
        if not exchange.proxied:
            if len(self._keys) > 4 * self._max_idle:
                self._keys.clear()
            self._keys[urls.origin_of(request.target), req.ssl] = req.connection_key
        return await _cleared(await super().connect(req, traces, timeout), exchange)

    async def reuse(self, exchange: Exchange, tls: object) -> Connection | None:
        """An idle connection straight to the request's origin, if there is one."""
        key = self._keys.get((urls.origin_of(exchange.request.target), tls))
        connection = await self.take_idle(key) if key else None
        return None if connection is None else await _cleared(connection, exchange)

    def _dial(self, address: aiohttp.AddrInfoType) -> socket.socket:
        exchange = current.get()
        exchange.dialled = True
        family, kind, protocol, _, peer = address
        if not exchange.proxied:
            _allow(exchange.request, str(peer[0]))
        self.limit_idle(self._max_idle)
        return socket.socket(family, kind, protocol)

    async def _guard_by_name(self, request: Request, name: str) -> None:
        """Behind a proxy the socket shows only the proxy, so the name is judged instead."""
        addresses = [name]
        if is_private(name) is None:
            with suppress(OSError):  # where only the proxy has DNS, the name counts as public
                addresses = await asyncio.wait_for(self.addresses_of(name), 2)
        for address in addresses:
            _allow(request, address)
            _learn(request, address)
