"""Which network addresses are private."""

import ipaddress
from functools import lru_cache

# Each carries an IPv4 address in its last 32 bits: compatible, mapped, translated and NAT64.
_CARRIERS = [
    ipaddress.IPv6Network(network)
    for network in ("::/96", "::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")
]
# Local NAT64 and protocol assignments, which older Pythons call global, and Azure's host agent.
_LOCAL = [
    ipaddress.ip_network(network) for network in ("64:ff9b:1::/48", "192.0.0.0/24", "168.63.129.16")
]


@lru_cache(maxsize=4096)
def is_private(name: str) -> bool | None:
    """Whether an address is anything but public unicast. None for a name that needs DNS."""
    name = name.strip("[]").rstrip(".")
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return True if name == "localhost" or name.endswith(".localhost") else None
    if isinstance(address, ipaddress.IPv6Address):
        if address.is_site_local:
            return True
        if any(address in network for network in _CARRIERS):
            address = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF)
        else:
            address = address.sixtofour or address
    return not address.is_global or address.is_multicast or any(address in n for n in _LOCAL)
