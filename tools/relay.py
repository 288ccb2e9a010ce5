"""A TCP relay on loopback that can be partitioned, to stand between devices and their hub."""

import socket
import threading
import time
from collections.abc import Iterable
from contextlib import suppress

HOST = "127.0.0.2"  # a hub listens on 127.0.0.1 alone, so the same ports are free here


class Relay:
    """Passes connections to these ports of `HOST` on to the same ports of 127.0.0.1."""

    def __init__(self, ports: Iterable[int]) -> None:
        self._listeners = [socket.create_server((HOST, port)) for port in ports]
        self._open: list[socket.socket] = []
        self._is_partitioned = False
        for listener in self._listeners:
            threading.Thread(target=self._accept, args=[listener], daemon=True).start()

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            while True:
                near, _ = listener.accept()
                try:
                    far = socket.create_connection(("127.0.0.1", listener.getsockname()[1]))
                except OSError:
                    near.close()
                    continue
                self._open += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source: socket.socket, target: socket.socket) -> None:
        has_lost_bytes = False
        with source, suppress(OSError):
            while content := source.recv(65536):
                has_lost_bytes |= self._is_partitioned
                if has_lost_bytes and not self._is_partitioned:
                    break
                if not has_lost_bytes:
                    target.sendall(content)
        _hang_up([target])

    def partition_for(self, seconds: float) -> None:
        """Lose all that is sent for this long, without a sign. Then every connection breaks."""
        self._is_partitioned = True
        time.sleep(seconds)
        self._is_partitioned, broken, self._open = False, self._open, []
        _hang_up(broken)

    def close(self) -> None:
        _hang_up([*self._listeners, *self._open])
        for listener in self._listeners:
            listener.close()


def _hang_up(sockets: Iterable[socket.socket]) -> None:
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
