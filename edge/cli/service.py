"""What a command that runs for months needs: a clean stop on a signal, and systemd's watchdog."""

import os
import signal
import socket
import threading
from contextlib import suppress

from edge.util.pacing import Throttle

WATCHDOG_PING_S = 5


def stop_on_signal() -> threading.Event:
    stop = threading.Event()

    def finish(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # a second one does not wait for the work in hand

    signal.signal(signal.SIGTERM, finish)
    signal.signal(signal.SIGINT, finish)
    return stop


class Watchdog:
    """Tells systemd that the service is alive, by its sd_notify protocol."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._pinging = Throttle(WATCHDOG_PING_S)

    def ping(self) -> None:
        if self._address and self._pinging.take_turn():
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                manager.sendto(b"READY=1\nWATCHDOG=1", self._address)
