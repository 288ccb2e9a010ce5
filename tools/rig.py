"""Real processes on loopback, for the tests and benchmarks of a household: Mosquitto, a hub, and any other command."""

import getpass
import json
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self, TypeVar
from urllib.parse import urlsplit

import psutil

from edge.settings import Settings
from edge.sync.household import Household
from edge.sync.membership import join
from tools.measure.memory import megabytes_of

ACL = Path(__file__).parent / "deploy" / "mosquitto.acl"
HUB_USER = "edgetag-hub"
MAX_RESERVED_PORTS = 128  # far more than a test needs, and far fewer than a process may have open files

Found = TypeVar("Found")

_reservations: list[socket.socket] = []


def until(condition: Callable[[], Found | None], seconds: float = 60, every_s: float = 0.01) -> Found:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every_s)
    return result


def written_by(pid: int) -> int:
    """Return the bytes that a process has had written to disks."""
    return int(re.findall(r"^write_bytes: (\d+)", Path(f"/proc/{pid}/io").read_text(), re.MULTILINE)[0])


def free_port() -> int:
    """Reserve a port for a server that is yet to start, or will start again.

    The port stays bound here, so Linux gives it to no other test and to no outgoing connection. As nothing listens
    on it, a server that also sets SO_REUSEADDR can still take it.
    """
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    _reservations.append(reservation)
    if len(_reservations) > MAX_RESERVED_PORTS:
        _reservations.pop(0).close()
    return int(reservation.getsockname()[1])


def find_mosquitto() -> str | None:
    return shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin:/usr/local/sbin")


def rclone_remote(url: str) -> str:
    """Spell a WebDAV URL, with its login, as rclone takes it."""
    parts = urlsplit(url)
    password = subprocess.check_output(["rclone", "obscure", parts.password or "none"], text=True).strip()
    address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return f":webdav,url='{address}',user='{parts.username or 'none'}',pass='{password}':"


@contextmanager
def disk_in_memory(folder: Path, megabytes: int) -> Iterator[Path]:
    """Mount a small file system that can be filled. It needs root."""
    folder.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


class Process:
    """Can be killed and started again. What it says goes to `log`."""

    def __init__(self, command: Sequence[object], log: Path) -> None:
        self.command, self.log = list(map(str, command)), log
        self._popen: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        if self._popen is None:
            self.log.parent.mkdir(parents=True, exist_ok=True)
            with self.log.open("ab") as log:
                self._popen = subprocess.Popen(self.command, stdout=log, stderr=log)

    def kill(self) -> None:
        if self._popen:
            self._popen.kill()
            self._popen.wait()
            self._popen = None

    def stop(self) -> int:
        assert self._popen
        self._popen.terminate()
        status, self._popen = self._popen.wait(30), None
        return status

    def is_running(self) -> bool:
        return self._popen is not None and self._popen.poll() is None

    @property
    def pid(self) -> int:
        assert self._popen
        return self._popen.pid

    def megabytes(self, field: str) -> float:
        return megabytes_of(self.pid, field)

    def cpu_s(self) -> float:
        return sum(psutil.Process(self.pid).cpu_times()[:2])

    def written_bytes(self) -> int:
        return written_by(self.pid)


def _edgetag(home: Path, *arguments: object) -> tuple[list[object], Path]:
    return [sys.executable, "-m", "edge", "--home", home, *arguments], home.with_name(f"{home.name}.log")


def edgetag(home: Path, *arguments: object) -> Process:
    return Process(*_edgetag(home, *arguments))


class HubProcess(Process):
    """Keeps its ports when it starts again. `link` is its latest login link."""

    def __init__(self, home: Path, *options: object) -> None:
        self.home, self.link, self.mqtt_port = home, "", free_port()
        ports = "--port", free_port(), "--mqtt-port", self.mqtt_port
        super().__init__(*_edgetag(home, "hub", "--json", *ports, *options))

    def start(self) -> None:
        if self._popen is None:
            before = self.log.stat().st_size if self.log.exists() else 0
            super().start()
            line = until(lambda: re.search(rb"^\{.*\}$", self.log.read_bytes()[before:], re.MULTILINE))
            self.link = json.loads(line[0])["link"]

    def pair(self, settings: Settings, name: str, mosquitto: "Mosquitto | None") -> None:
        code = Household(self.home).invite(name)
        join(settings.overridden(broker=mosquitto and mosquitto.url(name)), str(code))


class Mosquitto(Process):
    """With the ACL that we ship, and a password for each user."""

    def __init__(self, folder: Path, devices: Sequence[str]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.port, passwords = free_port(), folder / "passwords"
        self.acl = Path(shutil.copy(ACL, folder))
        passwords.touch(mode=0o600)
        passwords.write_text("".join(f"{user}:secret-of-{user}\n" for user in (HUB_USER, "homeassistant", *devices)))
        subprocess.run(["mosquitto_passwd", "-U", passwords], check=True, capture_output=True)
        lines = [f"listener {self.port} 127.0.0.1", f"password_file {passwords}", f"acl_file {self.acl}"]
        (folder / "mosquitto.conf").write_text("\n".join([*lines, f"user {getpass.getuser()}", ""]))
        super().__init__([find_mosquitto(), "-c", folder / "mosquitto.conf"], folder / "mosquitto.log")

    def url(self, user: str) -> str:
        return f"mqtt://{user}:secret-of-{user}@127.0.0.1:{self.port}"

    def start(self) -> None:
        def listens() -> bool:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return True
            return False

        super().start()
        until(listens)
