"""What must be so before an install changes anything."""

import json
import os
import platform
import shutil
import sys
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from tools.installer.system import InstallError, System

BUNDLE_FILE = "bundle.json"
# With the downloads and the build, which are deleted afterwards.
ENVIRONMENT_MB, MB_OF_EXTRA = 1000, {"onnx": 130, "server": 60, "learn": 330, "maps": 20}
HOME_MB = 300  # the models, and what a camera keeps free
CATALOG_COPIES = 3  # for the backup, and for migrating it


def check_system(system: System) -> None:
    if os.geteuid() and system.root == Path("/"):
        raise InstallError("This needs root: put `sudo` before it.")
    if not (system.root / "run/systemd/system").is_dir():
        raise InstallError("This system does not run systemd. Use `tools/run`, or `tools/install-termux` on Android.")


def this_platform() -> dict[str, str]:
    """Return what a bundle's wheels must have been made for."""
    return {"machine": platform.machine(), "python": "{}.{}".format(*sys.version_info)}


def check_bundle(bundle: Path) -> None:
    made_for, here = json.loads((bundle / BUNDLE_FILE).read_bytes()), this_platform()
    if made_for != here:
        raise InstallError(
            f"This bundle is for Python {made_for['python']} on {made_for['machine']}, and this system has Python"
            f" {here['python']} on {here['machine']}. Bookworm has 3.11, and Trixie 3.13."
            " Make a bundle for the right one."
        )


def check_room(system: System, extras: Collection[str]) -> None:
    catalog_mb = sum(path.stat().st_size for path in system.home.glob("catalog.db*")) / 1e6
    needs = {
        system.environments: ENVIRONMENT_MB + sum(MB_OF_EXTRA[extra] for extra in extras),
        system.home: HOME_MB + round(CATALOG_COPIES * catalog_mb),
    }
    needed_on_disk = Counter[int]()
    for folder, megabytes in needs.items():
        existing = next(place for place in (folder, *folder.parents) if place.exists())
        disk = existing.stat().st_dev
        needed_on_disk[disk] += megabytes
        free_mb = shutil.disk_usage(existing).free // 10**6
        if free_mb < needed_on_disk[disk]:
            raise InstallError(
                f"There is no room: this needs at least {needed_on_disk[disk]:,} MB on the disk of {existing},"
                f" and {free_mb:,} MB is free."
            )
