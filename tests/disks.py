"""Small real file systems in memory, to fill up, write-protect, swap and unmount."""

import os
import shutil
import subprocess
from contextlib import suppress

from tests.support import unavailable


def _as_root(*command):
    prefix = ["sudo", "-n"] if os.geteuid() and os.environ.get("CI") else []
    return subprocess.run([*prefix, *map(str, command)], capture_output=True, text=True)


class Disks:
    def __init__(self):
        self._mounted = []

    def _mount(self, at, *options):
        at.mkdir(parents=True, exist_ok=True)
        if not shutil.which("mount") or _as_root("mount", *options, at).returncode:
            unavailable("mounting a file system needs root on Linux")
        self._mounted.append(at)
        return at

    def new(self, at, megabytes=8):
        return self._mount(at, "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs")

    def new_without_id(self, at):
        """Like a FAT card where no udev runs: only its files tell it from another."""
        return self._mount(at, "-t", "ramfs", "-o", "mode=777", "ramfs")

    def plug(self, disk, at):
        return self._mount(at, "--bind", disk)

    def unplug(self, at):
        assert _as_root("umount", at).returncode == 0
        self._mounted.remove(at)

    def write_protect(self, at):
        assert _as_root("mount", "-o", "remount,ro", at).returncode == 0

    def close(self):
        for at in reversed(self._mounted):
            _as_root("umount", "--lazy", at)


def fill(disk, leave_bytes=0):
    """Returns the file that takes up the room."""
    filler = disk / "filler"
    with suppress(OSError), filler.open("ab", buffering=0) as file:
        while file.write(bytes(65536)):
            pass
    os.truncate(filler, filler.stat().st_size - leave_bytes)
    return filler
