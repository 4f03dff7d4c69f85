"""Looking names up: c-ares first, since it needs no thread, and then the system."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from aiohttp import DefaultResolver
from aiohttp.abc import AbstractResolver, ResolveResult

#: How long the system's resolver is waited for, in seconds.
SYSTEM_PATIENCE = 5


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
