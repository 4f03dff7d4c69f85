"""Connections: the address guard, the last word on pacing, and a cap on idle sockets."""

import asyncio
import socket
import sys
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, closing
from contextvars import ContextVar
from functools import partial
from typing import Any, cast

import aiohttp
from aiohttp.abc import ResolveResult
from cachetools import LRUCache, TTLCache
from msgspec import Struct, field
from yarl import URL

from acrawl.base import urls
from acrawl.net import proxies, timing, tls
from acrawl.net.addresses import is_private
from acrawl.net.aiohttp_private import (
    Connection,
    ConnectionKey,
    OpenConnector,
    bare_request,
    pool_apart,
)
from acrawl.net.messages import Request, Server
from acrawl.net.protocol import Protocol
from acrawl.net.resolver import LookupLimit, Resolver

#: Idle connections. The event loop holds a buffer of 256 KiB for each one that has TLS.
MAX_IDLE_SOCKETS, MAX_IDLE_WITH_TLS = 2048, 1024


class BlockedAddressError(OSError):
    def __init__(self) -> None:
        # aiohttp keeps the class only if every address of a host failed with the same words.
        super().__init__("private address")


class TargetDNSError(aiohttp.ClientConnectorDNSError):
    """Behind a proxy, the name that was not found is the site's and not the proxy's."""


class Exchange(Struct):
    """One try at a request, as the connector sees it."""

    request: Request
    proxy: URL | None
    #: For how many seconds a connection must have been idle before it is used again.
    quiet_time: float = 0
    dialled: bool = False
    connected: bool = False
    stopwatch: timing.Stopwatch = field(default_factory=timing.Stopwatch)
    timeout: asyncio.Timeout | None = None

    async def wait_untimed(self, turn: Awaitable[None]) -> None:
        """Wait in a queue of our own, which counts neither as latency nor against the timeout."""
        timeout, started = self.timeout, time.monotonic()
        if timeout is None or timeout.expired() or (deadline := timeout.when()) is None:
            await turn
            return
        timeout.reschedule(None)
        await turn
        waited = time.monotonic() - started
        timeout.reschedule(deadline + waited)
        self.stopwatch.leave_out(waited)

    def enter(self, server: Server) -> Awaitable[None] | None:
        """Take a place at the server. The result, if there is one, must be awaited first."""
        turn = self.request.enter_server(server) if self.request.enter_server else None
        return None if turn is None else self.wait_untimed(turn)

    @property
    def http_proxy(self) -> URL | None:
        """The proxy, if it is one that aiohttp speaks to."""
        return None if proxies.is_socks(self.proxy) else self.proxy


#: aiohttp has no way to hand a connector anything per request.
current: ContextVar[Exchange] = ContextVar("exchange")


def descriptor_limit() -> int:
    """How many files this process may hold open."""
    if sys.platform == "win32":
        return 2**14
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return limit if limit > 0 else 2**20


def idle_limit(url: str) -> int:
    """How many connections are kept idle while URLs like this one are fetched."""
    return MAX_IDLE_WITH_TLS if url.startswith("https:") else MAX_IDLE_SOCKETS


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


async def _cleared(
    connection: Connection, exchange: Exchange, arrivals: timing.Arrivals
) -> Connection:
    """The connection, once the request may go out on it."""
    try:
        exchange.connected = True
        protocol = cast(Protocol, connection.protocol)
        if protocol.meter is None:
            exchange.stopwatch.connected()
            protocol.meter = timing.Meter(arrivals, exchange.stopwatch)
        transport = None if exchange.proxy else connection.transport
        # A pooled connection may have been opened for another site.
        if transport and (peer := transport.get_extra_info("peername")):
            _allow(exchange.request, peer[0])
            _learn(exchange.request, peer[0])
        if exchange.quiet_time or exchange.request.wait_to_send:
            await _wait_to_send(protocol, exchange)
        protocol.claim(urls.origin_of(exchange.request.target))
        protocol.meter.stopwatch = exchange.stopwatch
        exchange.stopwatch.sending()
    except BaseException:
        connection.close()
        raise
    return connection


async def _wait_to_send(protocol: Protocol, exchange: Exchange) -> None:
    if (left := protocol.idle_since + exchange.quiet_time - time.monotonic()) > 0:
        await asyncio.sleep(left)
    if exchange.request.wait_to_send:
        await exchange.request.wait_to_send()


class Connector(OpenConnector):
    def __init__(self) -> None:
        new_protocol = partial(Protocol, LRUCache(maxsize=4096))
        self._names = Resolver()
        self._lookups = LookupLimit()
        self._arrivals = timing.Arrivals()
        # Concurrency is limited outside, where waiting does not count against a timeout.
        super().__init__(
            new_protocol,
            limit=0,
            resolver=self._names,
            ttl_dns_cache=300,
            dns_cache_max_size=4 * MAX_IDLE_SOCKETS,
            socket_factory=self._dial,
        )
        #: The intermediate certificates that each origin leaves out.
        self.intermediates: LRUCache[str, bytes] = LRUCache(maxsize=4096)
        #: Names that only the proxy can resolve.
        self._unresolved: TTLCache[str, bool] = TTLCache(maxsize=4096, ttl=60)
        self._max_idle = min(MAX_IDLE_SOCKETS, descriptor_limit() // 4)
        self._keys: dict[tuple[str, object], ConnectionKey] = {}
        #: Where the last connection to each origin went.
        self._servers: dict[str, Server] = {}

    async def close(self, *, abort_ssl: bool = False) -> None:
        self._arrivals.close()
        await super().close(abort_ssl=abort_ssl)
        await self._names.close()

    async def connect(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> Connection:
        exchange = current.get()
        request = exchange.request
        exchange.stopwatch.start_connecting()
        if exchange.proxy:
            await self._guard_by_name(request, req.host)
        if proxies.is_socks(exchange.proxy):
            pool_apart(req, str(exchange.proxy))
        if request.needs_new_connection:
            self.close_idle(req.connection_key)
        if not exchange.proxy:
            origin = urls.origin_of(request.target)
            self._remember(origin, req)
            if (server := self._servers.get(origin)) and (turn := exchange.enter(server)):
                await turn
        return await _cleared(await super().connect(req, traces, timeout), exchange, self._arrivals)

    def _remember(self, origin: str, req: aiohttp.ClientRequest) -> None:
        if len(self._keys) > 8 * self._max_idle:
            self._keys.clear()
            self._servers.clear()
        self._keys[origin, req.ssl] = req.connection_key

    async def before_dialling(self, name: str, port: int) -> list[ResolveResult]:
        if (exchange := current.get()).proxy:
            return await self.look_up(name, port)
        async with self._turn_to_look_up(name, port):
            found = await self.look_up(name, port)
        # A name's addresses come in changing order, so the lowest stands for them all.
        server = min((entry["host"], entry["port"]) for entry in found)
        self._servers[urls.origin_of(exchange.request.target)] = server
        if turn := exchange.enter(server):
            await turn
        return found

    @asynccontextmanager
    async def _turn_to_look_up(self, name: str, port: int) -> AsyncIterator[None]:
        if self.is_cached(name, port) or is_private(name) is not None:
            yield
        else:
            await current.get().wait_untimed(self._lookups.acquire())
            with self._lookups.holding():
                yield

    async def addresses_of(self, name: str) -> list[str]:
        return [entry["host"] for entry in await self.look_up(name, 0)]

    async def reuse(self, exchange: Exchange, tls: object) -> Connection | None:
        """An idle connection straight to the request's origin, if there is one."""
        origin = urls.origin_of(exchange.request.target)
        if (server := self._servers.get(origin)) and (turn := exchange.enter(server)):
            await turn
        key = self._keys.get((origin, tls))
        connection = await self.take_idle(key) if key else None
        return None if connection is None else await _cleared(connection, exchange, self._arrivals)

    async def certificate_of(self, exchange: Exchange) -> bytes | None:
        """The certificate that the request's origin shows, unverified. No request is sent."""
        current.set(exchange)
        url = URL(urls.origin_of(exchange.request.target), encoded=True)
        req = bare_request(url, exchange.http_proxy, tls.unverified())
        with closing(await self.connect(req, [], aiohttp.ClientTimeout())) as connection:
            session = connection.transport and connection.transport.get_extra_info("ssl_object")
            return session.getpeercert(binary_form=True) if session else None

    async def open_socket(self, req: aiohttp.ClientRequest) -> socket.socket | None:
        exchange = current.get()
        if (proxy := exchange.proxy) is None or not proxies.is_socks(proxy):
            return None
        exchange.dialled = True
        self._make_room(exchange)
        host = req.host if proxies.resolves_names(proxy) else await self._address_for(req, exchange)
        try:
            addresses = await self.addresses_of(proxy.raw_host or "")
        except OSError as error:
            raise aiohttp.ClientConnectorDNSError(req.connection_key, error) from error
        sock = await proxies.open_tunnel(proxy, addresses, host, req.port or 0)
        exchange.stopwatch.dialling(sock, has_name=False, is_direct=False)
        return sock

    async def _address_for(self, req: aiohttp.ClientRequest, exchange: Exchange) -> str:
        """The address to ask a SOCKS proxy for: one that the guard has seen, and IPv4 if it can."""
        try:
            address = min(await self.addresses_of(req.host), key=lambda address: ":" in address)
        except OSError as error:
            raise TargetDNSError(req.connection_key, error) from error
        _allow(exchange.request, address)
        _learn(exchange.request, address)
        return address

    def _make_room(self, exchange: Exchange) -> None:
        self.limit_idle(min(self._max_idle, idle_limit(exchange.request.target)))

    def _dial(self, address: aiohttp.AddrInfoType) -> socket.socket:
        exchange = current.get()
        exchange.dialled = True
        family, kind, protocol, _, peer = address
        if not exchange.proxy:
            _allow(exchange.request, str(peer[0]))
        self._make_room(exchange)
        sock = socket.socket(family, kind, protocol)
        has_name = is_private(urls.name_of(exchange.request.target)) is None
        exchange.stopwatch.dialling(sock, has_name=has_name, is_direct=not exchange.proxy)
        return sock

    async def _guard_by_name(self, request: Request, name: str) -> None:
        """Behind a proxy the socket shows only the proxy, so the name is judged instead."""
        addresses = [name]
        if is_private(name) is None and name not in self._unresolved:
            try:
                async with self._turn_to_look_up(name, 0):
                    addresses = await asyncio.wait_for(self.addresses_of(name), 2)
            except OSError:
                self._unresolved[name] = True  # it counts as public
        for address in addresses:
            _allow(request, address)
            _learn(request, address)
