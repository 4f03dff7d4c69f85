"""Rate limits for hosts that several groups ask: where sitemaps lie, or robots.txt redirects to.

The groups take turns through a lock file. A group that finds such a file for one of its own hosts
takes turns too, so a guest creates the file and then gives the owner time to notice it.
"""

import asyncio
import hashlib
import time
from collections.abc import Container
from contextlib import closing
from pathlib import Path

from acrawl.apps.cluster.folder import try_lock
from acrawl.apps.cluster.groups import owner
from acrawl.base.config import Config
from acrawl.client import Client
from acrawl.scheduling.limiter import HostLimiter

#: Seconds between an owner's looks for the lock file.
LOOK_INTERVAL = 0.5


class _SharedLimiter(HostLimiter):
    def __init__(self, lock: Path, interval: float, is_owner: bool) -> None:
        super().__init__()
        self._lock = lock
        self._interval = interval
        self._is_owner = is_owner
        self._is_shared = False
        self._next_look = 0.0

    def _is_alone(self) -> bool:
        if self._is_owner and not self._is_shared and time.monotonic() > self._next_look:
            self._is_shared = self._lock.exists()
            self._next_look = time.monotonic() + LOOK_INTERVAL
        return self._is_owner and not self._is_shared

    async def try_acquire(self, max_in_flight: int) -> bool:
        return self._is_alone() and await super().try_acquire(max_in_flight)

    async def acquire(self, max_in_flight: int) -> None:
        await super().acquire(max_in_flight)
        if self._is_alone():
            return
        if not self._is_shared:
            self._is_shared = True
            await self._take_turn()
            await asyncio.sleep(2 * LOOK_INTERVAL)
        await self._take_turn()

    async def _take_turn(self) -> None:
        """Whoever asks has held the lock for an interval, so no two ask within one."""
        # The pause lets a group that is waiting go before the one that has just had its turn.
        await asyncio.sleep(self._interval / 5)
        while (held := try_lock(self._lock)) is None:
            await asyncio.sleep(self._interval / 10)
        with closing(held):
            held.keep(0)
            await asyncio.sleep(self._interval)


class GroupClient(Client):
    """The client of one group of hosts. `folder` holds the lock files of all groups."""

    def __init__(self, config: Config, folder: Path, own_hosts: Container[str]) -> None:
        super().__init__(config)
        self._folder = folder
        self._own_hosts = own_hosts

    def _new_limiter(self, host: str) -> HostLimiter:
        rate, has_subdomains = self.config.rate, self.config.scope == "subdomains"
        if not rate:
            return HostLimiter()
        is_owner = owner(host, self._own_hosts, has_subdomains) in self._own_hosts
        name = hashlib.blake2b(host.encode(), digest_size=8).hexdigest()
        return _SharedLimiter(self._folder / f"rate-{name}", 1 / rate, is_owner)
