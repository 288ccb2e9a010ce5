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
