"""The helpers that start real servers for the other tests."""

import socket
import subprocess
import sys

import pytest

from tools.rig import MAX_RESERVED_PORTS, free_port


def test_a_free_port_is_kept_from_others_until_a_server_listens_on_it():
    port = free_port()
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.bind(("127.0.0.1", port))
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
    with socket.create_server(("", port)), socket.create_connection(("127.0.0.1", port)) as client:
        assert client.getpeername()[1] == port


def test_tests_that_run_at_once_are_never_given_the_same_port():
    script = f"from tools.rig import free_port\nprint(*(free_port() for _ in range({MAX_RESERVED_PORTS})))"
    own = [free_port() for _ in range(MAX_RESERVED_PORTS)]
    others = [int(port) for port in subprocess.check_output([sys.executable, "-c", script]).split()]
    assert len({*own, *others}) == 2 * MAX_RESERVED_PORTS
