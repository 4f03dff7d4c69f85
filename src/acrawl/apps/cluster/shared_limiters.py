"""Pacing for hosts that are not a group's own: where sitemaps lie, or robots.txt redirects to.

Any number of groups may ask one such host, so they take turns through a file lock.
"""

import asyncio
import zlib
from collections.abc import Container
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from acrawl.apps.cluster.folder import try_lock
from acrawl.apps.cluster.groups import owner
from acrawl.scheduling.limiter import HostLimiter

#: Hosts share so many files. Two that share one only wait a little longer.
LOCK_FILES = 1024


class _SharedPace(HostLimiter):
    def __init__(self, lock: Path, interval: float) -> None:
        super().__init__()
        self._lock = lock
        self._interval = interval

    async def try_turn(self, slots: int) -> bool:
        return False

    async def turn(self, slots: int) -> None:
        """Whoever asks has held the lock for an interval, so no two ask within one."""
        await super().turn(slots)
        while (held := try_lock(self._lock)) is None:
            await asyncio.sleep(self._interval)
        with closing(held):
            held.keep(0)
            await asyncio.sleep(self._interval)


@dataclass
class SharedLimiters:
    folder: Path
    own_hosts: Container[str]
    subdomains: bool
    rate: float

    def pace_for(self, host: str) -> HostLimiter:
        if not self.rate or owner(host, self.own_hosts, self.subdomains) in self.own_hosts:
            return HostLimiter()
        number = zlib.crc32(host.encode()) % LOCK_FILES
        return _SharedPace(self.folder / f"turn-{number}", 1 / self.rate)
