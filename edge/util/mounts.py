"""What the system says about the disk, card or share that a folder is on."""

import os
from contextlib import suppress
from pathlib import Path


def mount_of(folder: Path) -> str:
    """Return the mount point that this folder is under, once links are followed."""
    mount = Path(os.path.realpath(folder))
    device = mount.stat().st_dev
    while mount != mount.parent and mount.parent.stat().st_dev == device:
        mount = mount.parent
    return str(mount)


def file_system_id(mount: str) -> str | None:
    """Return an id of what is mounted here that is the same wherever and whenever it is mounted, if it has one."""
    with suppress(OSError):
        status = Path(mount).stat()
        # The inode tells apart two folders of one disk that are mounted by themselves, as in a container.
        # FAT, exFAT, XFS and macOS give only the reader's number here, which every card in that reader shares.
        if (fsid := os.statvfs(mount).f_fsid) not in (0, status.st_dev):
            return f"{fsid:x} {status.st_ino}"
        for link in Path("/dev/disk/by-uuid").iterdir():
            if link.stat().st_rdev == status.st_dev:
                return f"{link.name} {status.st_ino}"
    return None


def unmounted_above(folder: Path, table: Path = Path("/etc/fstab")) -> str | None:
    """Return the mount point that a folder is meant to be under, if nothing is mounted there."""
    with suppress(OSError):
        entries = (line.split() for line in table.read_text(errors="replace").splitlines())
        points = [entry[1].replace(r"\040", " ") for entry in entries if len(entry) > 2 and entry[0][0] != "#"]
        return next((each for each in points if folder.is_relative_to(each) and not _is_mount_point(each)), None)
    return None


def _is_mount_point(path: str) -> bool:
    # A folder of the same disk that is bound here shows only in the system's list.
    with suppress(OSError):
        mounted = Path("/proc/mounts").read_text(errors="replace")
        if " {} ".format(os.path.normpath(path).replace(" ", r"\040")) in mounted:
            return True
    return os.path.ismount(path)
