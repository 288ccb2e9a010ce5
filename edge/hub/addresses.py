"""Where the hub listens, and what others can call it."""

import ipaddress
import re
import socket
from contextlib import suppress
from urllib.parse import urlsplit

import psutil

from edge.errors import EdgetagError
from edge.settings import Settings
from edge.sync.mdns import MAX_ADDRESSES
from edge.sync.transport import LOOPBACK

ORIGINALS_PORT = 8472
_VIRTUAL_INTERFACES = ("docker", "br-", "veth", "virbr", "hassio")


def listen(port: int, *, lan: bool, option: str) -> socket.socket:
    try:
        listener = socket.create_server(("" if lan else LOOPBACK, port), backlog=256)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise EdgetagError(f"cannot listen on port {port}: {cause}; choose another with {option}") from None
    # Connections inherit this. Without it, an answer's body waits 40 ms for the client to acknowledge its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def listen_for_originals(settings: Settings) -> socket.socket:
    """Listen on the port that is set or the usual one. If that is taken, any will do: devices are told it."""
    if settings.originals_port is None:
        with suppress(EdgetagError):
            return listen(ORIGINALS_PORT, lan=settings.lan, option="")
    return listen(settings.originals_port or 0, lan=settings.lan, option="`originals_port` in config.toml")


def host_names(settings: Settings) -> list[str]:
    """List the hub's host names, starting with the one that a home network's mDNS answers to."""
    own = re.sub(r"[^a-z0-9-]", "", socket.gethostname().lower().partition(".")[0]) or "localhost"
    given = filter(None, [*settings.hub_names, urlsplit(settings.public_url or "").hostname])
    return [f"{own}.local", own, "localhost", *(name.lower() for name in given)]


def lan_addresses() -> list[str]:
    """List this machine's network addresses, those of a home network first."""
    states = psutil.net_if_stats()
    found = [
        ipaddress.IPv4Address(address.address)
        for name, addresses in psutil.net_if_addrs().items()
        if name in states and states[name].isup and not name.startswith(_VIRTUAL_INTERFACES)
        for address in addresses
        if address.family == socket.AF_INET
    ]
    usable = [address for address in found if not address.is_loopback]
    usable.sort(key=lambda address: (address.is_link_local, not address.is_private))
    return [str(address) for address in usable[:MAX_ADDRESSES]]


def reachable_hosts(settings: Settings) -> list[str]:
    """List the addresses and names that go into a pairing code.

    A device tries each in turn.
    """
    return [*lan_addresses(), *settings.hub_names, host_names(settings)[0]] if settings.lan else [LOOPBACK]
