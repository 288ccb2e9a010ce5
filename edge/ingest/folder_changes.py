"""Learning which paths under a folder may have changed: from the kernel where it tells, else by looking."""

import os
import re
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

from edge.media.folders import is_skipped
from edge.records import Notice
from edge.util.extras import is_installed
from edge.util.mounts import mount_of
from edge.util.pacing import Throttle

TICK_S = 0.25
POLL_S = 1.0
MAX_POLL_CPU_SHARE = 0.003
# A folder's time can be as coarse as two seconds, so it is looked at once more after that long.
_COARSE_MTIME_S = 2.5

# Another machine's writes to these raise no event here.
_SILENT_FILE_SYSTEMS = re.compile(r"nfs|cifs|smb|fuse(?!blk)|9p|afs|ceph|davfs|vboxsf|virtiofs|sdcardfs")

# Each step waits a tick at most. The first comes at once, when nothing more can be missed.
Changes = Generator[set[Path] | Notice, None, None]


def must_poll(root: Path) -> bool:
    if not is_installed("watchfiles"):
        return True
    with suppress(OSError):
        mount = mount_of(root).replace(" ", r"\040")
        entries = [line.split() for line in Path("/proc/mounts").read_text(errors="replace").splitlines()]
        return any(entry[1] == mount and _SILENT_FILE_SYSTEMS.match(entry[2]) for entry in entries)
    return False


def _identity(root: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = root.stat()
        return status.st_dev, status.st_ino
    return None


def _notified(root: Path) -> Changes:
    """Yield the changes that the kernel reports, until the folder is replaced or a drive is mounted on it."""
    import watchfiles

    identity, first = _identity(root), True
    for changes in watchfiles.watch(
        root,
        watch_filter=None,
        debounce=100,
        step=20,
        rust_timeout=int(TICK_S * 1000),
        yield_on_timeout=True,
        force_polling=False,
        ignore_permission_denied=True,
    ):
        if _identity(root) != identity:
            return
        paths = {Path(path) for _, path in changes}
        wanted = {
            path
            for path in paths
            if path.is_relative_to(root) and not any(map(is_skipped, path.relative_to(root).parts))
        }
        yield {root} if first else wanted
        first = False


def _folder_times(root: Path) -> dict[str, int]:
    times, pending, visited = {}, [str(root)], set()
    while pending:
        folder = pending.pop()
        with suppress(OSError):
            status = os.stat(folder)  # noqa: PTH116
            if (status.st_dev, status.st_ino) not in visited:
                visited.add((status.st_dev, status.st_ino))
                times[folder] = status.st_mtime_ns
                with os.scandir(folder) as entries:
                    pending += [each.path for each in entries if not is_skipped(each.name) and os.path.isdir(each)]  # noqa: PTH112
    return times


def _mtime(folder: str) -> int | None:
    with suppress(OSError):
        return Path(folder).stat().st_mtime_ns
    return None


def _polled(root: Path) -> Changes:
    """Yield the changes that polling finds.

    Only folders are looked at, so this sees files come and go, but not one rewritten in place.
    """
    times = _folder_times(root)
    yield {root}
    again: dict[Path, float] = {}
    polling = Throttle(POLL_S, MAX_POLL_CPU_SHARE)
    while True:
        time.sleep(TICK_S)
        now, changed = time.monotonic(), set[Path]()
        if polling.is_due:
            started = time.process_time()
            changed = {Path(folder) for folder, mtime in ({str(root): None} | times).items() if _mtime(folder) != mtime}
            polling.rest(time.process_time() - started)
            for folder in changed:
                times.pop(str(folder), None)
                times = _folder_times(folder) | times  # a subfolder keeps its old time until it is looked at itself
            again |= dict.fromkeys(changed, now + _COARSE_MTIME_S)
        ready = {folder for folder, at in again.items() if at <= now}
        again = {folder: at for folder, at in again.items() if at > now}
        yield changed | ready


def changes_under(root: Path, *, poll: bool) -> Changes:
    """Yield sets of paths that may have changed.

    Whenever changes may have been missed, as at the start, `root` itself is reported.
    """
    while not (poll or must_poll(root)):
        try:
            yield from _notified(root)
        except (OSError, RuntimeError) as error:
            # A name that is not UTF-8 ends watchfiles' watch, as does a missing folder. Both are worth another try.
            if root.is_dir() and "decode" not in str(error):
                yield Notice(f"{root} cannot be watched for events ({error}); looking at it every second instead")
                break
            time.sleep(TICK_S)
            yield set()
    yield from _polled(root)
