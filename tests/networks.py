"""Hosts on a network of their own: network namespaces on one bridge, with no way out."""

import os
import secrets
import shutil
import subprocess

from tests.support import unavailable

AS_ROOT = ["sudo", "-n", "--preserve-env"] if os.geteuid() and os.environ.get("CI") else []


def _ip(command):
    return subprocess.run([*AS_ROOT, "ip", *command.split()], capture_output=True, text=True)


class Network:
    def __init__(self):
        self._id = f"edgetag-{secrets.token_hex(3)}"
        if not shutil.which("ip") or _ip(f"netns add {self._id}").returncode:
            unavailable("network namespaces need iproute2, and root on Linux")
        self._spaces = [self._id]
        self._run(f"-n {self._id} link add name switch up type bridge mcast_snooping 0")

    def _run(self, *commands):
        for done in map(_ip, commands):
            assert not done.returncode, done.stderr

    def host(self, name, address):
        """Returns what to put before a command, for it to run there."""
        space = f"{self._id}-{name}"
        self._spaces.append(space)
        self._run(
            f"netns add {space}",
            f"-n {self._id} link add name {name} up master switch type veth peer name eth0 netns {space}",
            f"-n {space} link set lo up",
            f"-n {space} link set eth0 up",
        )
        self.move(name, address)
        back_to_us = ["setpriv", f"--reuid={os.getuid()}", f"--regid={os.getgid()}", "--clear-groups"]
        return [*AS_ROOT, "ip", "netns", "exec", space, *back_to_us]

    def move(self, name, address):
        space = f"{self._id}-{name}"
        self._run(f"-n {space} address flush eth0", f"-n {space} address add {address}/24 dev eth0")

    def close(self):
        for space in self._spaces:
            _ip(f"netns delete {space}")
