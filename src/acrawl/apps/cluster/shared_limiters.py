"""Pacing for hosts that are not a group's own: where sitemaps lie, or robots.txt redirects to.

Any number of groups may ask one such host, so they take turns through a file lock.
"""

import asyncio
import zlib
from collections.abc import Container
from contextlib import closing
from pathlib import Path

from acrawl.apps.cluster.folder import try_lock
from acrawl.apps.cluster.groups import owner
from acrawl.base.config import Config
from acrawl.client import Client
from acrawl.scheduling.limiter import HostLimiter

#: Hosts share so many files. Two that share one only wait a little longer.
LOCK_FILES = 1024


class _SharedLimiter(HostLimiter):
    def __init__(self, lock: Path, interval: float) -> None:
        super().__init__()
        self._lock = lock
        self._interval = interval

    async def try_acquire(self, max_in_flight: int) -> bool:
        return False

    async def acquire(self, max_in_flight: int) -> None:
        """Whoever asks has held the lock for an interval, so no two ask within one."""
        await super().acquire(max_in_flight)
        while (held := try_lock(self._lock)) is None:
            await asyncio.sleep(self._interval)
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
        if not rate or owner(host, self._own_hosts, has_subdomains) in self._own_hosts:
            return HostLimiter()
        number = zlib.crc32(host.encode()) % LOCK_FILES
        return _SharedLimiter(self._folder / f"turn-{number}", 1 / rate)
