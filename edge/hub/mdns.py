"""Following this machine's addresses, and announcing the hub at them by mDNS."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from edge.errors import StorageError
from edge.hub.addresses import lan_addresses
from edge.sync.mdns import SERVICE_TYPE, hub_name

CHECK_S = 5

_log = logging.getLogger(__name__)


def _announce(until: ExitStack, addresses: list[str], fingerprint: str, port: int) -> None:
    from zeroconf import Error, ServiceInfo, Zeroconf

    name = hub_name(fingerprint)
    service = ServiceInfo(
        SERVICE_TYPE, f"{name}.{SERVICE_TYPE}", port, server=f"{name}.local.", parsed_addresses=addresses
    )
    try:
        zeroconf = until.enter_context(closing(Zeroconf(addresses)))
        zeroconf.register_service(service, cooperating_responders=True)  # the name is this hub's alone
    except (OSError, RuntimeError, Error) as error:
        _log.warning("The hub is not announced by mDNS, so devices will not follow a new address: %s", error)


def follow_addresses(
    fingerprint: str, port: int | None, on_change: Callable[[], object], stop: threading.Event
) -> None:
    """Call `on_change` when the addresses change, until `stop` is set. With a `port`, announce the broker on it."""
    while not stop.is_set():
        addresses = lan_addresses()
        with suppress(StorageError):  # a full disk must not stop the hub
            on_change()
        with ExitStack() as announcement:
            if port and addresses:
                _announce(announcement, addresses, fingerprint, port)
            while not stop.wait(CHECK_S) and lan_addresses() == addresses:
                pass
