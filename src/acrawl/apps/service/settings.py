"""The service's own options. Those of its crawls are in `Config`."""

import ipaddress
import re
from dataclasses import dataclass, field
from pathlib import Path

from acrawl.base.errors import InputError


def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name.strip("[]")).is_loopback
    except ValueError:
        return name.lower() == "localhost"


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8080
    data: Path = Path("acrawl-data")
    token: str | None = field(default=None, repr=False)
    max_jobs: int = 64
    max_fetches: int = 1024

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise InputError("The token is one word of printable ASCII.")
        if not self.token and not is_loopback(self.host):
            raise InputError(
                f"Anyone who can reach {self.host or 'this machine'} could use the service. "
                "Set ACRAWL_TOKEN or --token, or leave out --host."
            )
