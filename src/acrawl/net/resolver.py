"""Looking names up: c-ares first, since it needs no thread, and then the system."""

import asyncio
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from aiohttp import DefaultResolver
from aiohttp.abc import AbstractResolver, ResolveResult

#: How long the system's resolver is waited for, in seconds.
SYSTEM_PATIENCE = 5
#: Lookups in flight. A home router's resolver drops what is over about 150 queries, and a lookup
#: is two.
MAX_LOOKUPS = 64
#: A lookup is overdue after this multiple of the mean time of the others, and so many seconds.
OVERDUE_FACTOR, OVERDUE_SLACK = 4, 1.0


class LookupLimit:
    """Bounds the lookups in flight. An overdue one gives up its place: its domain is at fault."""

    def __init__(self) -> None:
        self._places = asyncio.Semaphore(MAX_LOOKUPS)
        self._mean_time = 0.0

    async def acquire(self) -> None:
        await self._places.acquire()

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Hold an acquired place for one lookup."""
        loop, started, is_overdue = asyncio.get_running_loop(), time.monotonic(), False
        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer, is_overdue
            if is_overdue := time.monotonic() - started > OVERDUE_FACTOR * self._mean_time:
                self._places.release()
            else:
                timer = loop.call_later(OVERDUE_SLACK, check)

        timer = loop.call_later(OVERDUE_SLACK, check)
        try:
            yield
        finally:
            timer.cancel()
            if not is_overdue:
                self._places.release()
                self._mean_time += (time.monotonic() - started - self._mean_time) / 8


class Resolver(AbstractResolver):
    """c-ares knows only DNS and the hosts file. The system may also know a VPN's names, or mDNS."""

    def __init__(self) -> None:
        self._dns = DefaultResolver()
        # The loop's own few threads would be held up by a list with many dead names.
        self._threads = ThreadPoolExecutor(32, "resolver")

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        try:
            return await self._dns.resolve(host, port, family)
        except OSError:
            if not host.rstrip(".").endswith(".onion"):  # RFC 7686 keeps these from DNS
                with suppress(OSError, UnicodeError):
                    return await self._ask_system(host, port, family)
            raise

    async def _ask_system(self, host: str, port: int, family: int) -> list[ResolveResult]:
        lookup = self._threads.submit(socket.getaddrinfo, host, port, family, socket.SOCK_STREAM)
        found = await asyncio.wait_for(asyncio.wrap_future(lookup), SYSTEM_PATIENCE)
        return [
            ResolveResult(
                hostname=host, host=str(peer[0]), port=port, family=kind, proto=0, flags=0
            )
            for kind, _, _, _, peer in found
        ]

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        await self._dns.close()
