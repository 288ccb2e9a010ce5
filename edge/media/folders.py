"""Finding the photo files under a folder."""

import errno
import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge.media.sidecar_names import Sidecars
from edge.records import PhotoFile, Problem
from edge.util.mounts import mount_of
from edge.util.storage import fingerprint

# Thumbnail caches, bins and half-transferred files. Hidden names cover .thumbnails, ._*, .pending-* and .trashed-*.
_SKIPPED_PREFIXES = (".", "~syncthing~")
_SKIPPED_SUFFIXES = (".lrdata",)
_SKIPPED_NAMES = {"@eadir", "@recycle", "#recycle", "#snapshot", "$recycle.bin", "lost+found", "__macosx"} | {
    "system volume information"
}


def is_skipped(name: str) -> bool:
    name = name.lower()
    return name.startswith(_SKIPPED_PREFIXES) or name.endswith(_SKIPPED_SUFFIXES) or name in _SKIPPED_NAMES


def _photo_file(path: Path, status: os.stat_result, sidecars: Sidecars, mount: str) -> PhotoFile:
    xmp = tuple(path.with_name(name) for name in sidecars.xmp_of(path.name))
    takeout = sidecars.takeout_of(path.name)
    json = path.with_name(takeout) if takeout else None
    parts = [status, *(sidecar.stat() for sidecar in (*xmp, json) if sidecar)]
    changed_s = max(part.st_ctime for part in parts)
    return PhotoFile(path, " ".join(map(fingerprint, parts)), xmp, json, mount, status.st_size, changed_s)


def new_file(path: Path) -> PhotoFile:
    """Describe a file that we have just made, and that so has no sidecars to look for."""
    return _photo_file(path, path.stat(), Sidecars([]), mount_of(path.parent))


def with_sidecar(file: PhotoFile, written: Path) -> PhotoFile:
    """Describe a file as a scan would now that this sidecar is written, but for any change to the photo itself."""
    names = [path.name for path in (*file.xmp, file.takeout, written) if path]
    found = _photo_file(file.path, file.path.stat(), Sidecars(names), file.mount)
    return replace(found, signature=" ".join([file.signature.split()[0], *found.signature.split()[1:]]))


def _is_sidecar(name: str) -> bool:
    return name.lower().endswith((".xmp", ".json"))


def photos_beside(changed: set[Path]) -> set[Path]:
    """Replace each sidecar among these paths with the files that it may belong to."""
    paths = {path for path in changed if not _is_sidecar(path.name)}
    sidecar_names: dict[Path, list[str]] = defaultdict(list)
    for path in changed - paths:
        sidecar_names[path.parent].append(path.name)
    for folder, names in sidecar_names.items():
        sidecars = Sidecars(names)
        with suppress(OSError):
            owners = (name for name in os.listdir(folder) if not _is_sidecar(name) and not is_skipped(name))  # noqa: PTH208
            paths.update(folder / name for name in owners if sidecars.xmp_of(name) or sidecars.takeout_of(name))
    return paths


def _listing(folder: Path) -> tuple[list[str], Sidecars]:
    with os.scandir(folder) as entries:
        kept = [entry for entry in entries if not is_skipped(entry.name)]
        sidecars = Sidecars(entry.name for entry in kept if _is_sidecar(entry.name) and entry.is_file())
    return sorted(entry.name for entry in kept), sidecars


def _problem(path: Path, error: OSError) -> Problem:
    return Problem(path, "symbolic link loop" if error.errno == errno.ELOOP else f"cannot be read: {error.strerror}")


class Finder:
    """Walks folders for files. It follows links, and visits each folder once however many paths lead to it."""

    def __init__(self, is_photo: Callable[[Path], bool]) -> None:
        self._is_photo = is_photo
        self._visited: set[tuple[int, int]] = set()
        self._mounts: dict[int, str] = {}  # by device number
        self._sidecars_in: dict[Path, Sidecars] = {}  # a shell glob names thousands of files in one folder

    def find(self, root: Path) -> Iterator[PhotoFile | Problem]:
        try:
            status = root.stat()
            if stat.S_ISDIR(status.st_mode):
                yield from self._walk(root)
            elif stat.S_ISREG(status.st_mode) and self._is_photo(root):
                if root.parent not in self._sidecars_in:
                    self._sidecars_in[root.parent] = _listing(root.parent)[1]
                yield _photo_file(root, status, self._sidecars_in[root.parent], self._mount_of(root.parent))
        except OSError as error:
            yield _problem(root, error)

    def _mount_of(self, folder: Path) -> str:
        device = folder.stat().st_dev
        if device not in self._mounts:
            self._mounts[device] = mount_of(folder)
        return self._mounts[device]

    def _walk(self, root: Path) -> Iterator[PhotoFile | Problem]:
        pending: list[tuple[Path, frozenset[tuple[int, int]]]] = [(root, frozenset())]
        while pending:
            folder, above = pending.pop()
            try:
                status = folder.stat()
                identity = status.st_dev, status.st_ino
                if identity in above or (folder.is_symlink() and folder.resolve() in root.parents):
                    raise OSError(errno.ELOOP, "")
                if identity in self._visited:
                    continue
                self._visited.add(identity)
                names, sidecars = _listing(folder)
                mount = self._mount_of(folder)
            except OSError as error:
                yield _problem(folder, error)
                continue
            below = []
            for path in (folder / name for name in names):
                try:
                    status = path.stat()
                    if stat.S_ISDIR(status.st_mode):
                        below.append((path, above | {identity}))
                    elif stat.S_ISREG(status.st_mode) and self._is_photo(path):
                        yield _photo_file(path, status, sidecars, mount)
                except OSError as error:
                    if error.errno != errno.ENOENT or (path.is_symlink() and self._is_photo(path)):
                        yield _problem(path, error)
            pending += reversed(below)
