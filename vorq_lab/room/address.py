"""The address that attendees are given."""

import socket
from ipaddress import ip_address

import psutil

from vorq_lab.errors import InputError

# What Docker, virtual machines and VPNs call their networks, which no attendee is on.
_VIRTUAL = ("docker", "br-", "veth", "virbr", "vmnet", "vboxnet", "tun", "utun", "wg", "tailscale")


def addresses(host: str, port: int) -> list[str]:
    """Return where a server that listens on `host` may be reached, the likeliest first."""
    names = (_local_ips() or [socket.gethostname()]) if host in ("0.0.0.0", "::") else [host]
    return [f"http://{f'[{name}]' if ':' in name else name}:{port}" for name in names]


def stated_address(text: str) -> str:
    """Return an address that the host gave, as a link.

    >>> stated_address("room.example:8765/")
    'http://room.example:8765'
    """
    text = text.strip().rstrip("/")
    if not 0 < len(text) <= 200 or not text.isprintable():
        raise InputError("--address must be a link of 1 to 200 characters.")
    return text if "://" in text else f"http://{text}"


def _local_ips() -> list[str]:
    """A phone can seldom look up a laptop's name, so the laptop is given by its number."""
    running = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = []
    for name, links in psutil.net_if_addrs().items():
        addresses = [ip_address(link.address) for link in links if link.family == socket.AF_INET]
        for ip in addresses:
            if name in running and not (ip.is_loopback or ip.is_link_local):
                found.append((name.startswith(_VIRTUAL), not ip.is_private, str(ip)))
    return [ip for *_, ip in sorted(found, key=lambda ranked: ranked[:2])]
