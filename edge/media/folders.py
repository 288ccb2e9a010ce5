"""Finding the photo files under a folder."""

import errno
import os
import stat
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from edge.media.exports import Parts, is_icloud_sheet
from edge.media.sidecar_names import SIDECAR_SUFFIXES, Sidecars
from edge.records import PhotoFile, Problem
from edge.util.mounts import mount_of
from edge.util.storage import cause_of, fingerprint
from edge.util.text import tag_key

_MAX_FOLDERS_KEPT = 100
# Thumbnail caches, bins and half-transferred files. Hidden names cover .thumbnails, ._*, .pending-* and .trashed-*.
_SKIPPED_PREFIXES = (".", "~syncthing~")
_SKIPPED_SUFFIXES = (".lrdata",)
_SKIPPED_NAMES = {"@eadir", "@recycle", "#recycle", "#snapshot", "$recycle.bin", "lost+found", "__macosx"} | {
    "system volume information"
}


def is_skipped(name: str) -> bool:
    name = name.lower()
    return name.startswith(_SKIPPED_PREFIXES) or name.endswith(_SKIPPED_SUFFIXES) or name in _SKIPPED_NAMES


def is_sidecar(name: str) -> bool:
    return name.lower().endswith(SIDECAR_SUFFIXES) or is_icloud_sheet(name)


class _Listing:
    """What is in one folder."""

    def __init__(self, folder: Path) -> None:
        with os.scandir(folder) as entries:
            kept = [entry for entry in entries if not is_skipped(entry.name)]
            beside = sorted(entry.name for entry in kept if is_sidecar(entry.name) and entry.is_file())
        self.folder, self.names = folder, sorted(entry.name for entry in kept)
        self.sidecars = Sidecars(beside, self.names)
        self.sheets = [folder / name for name in beside if is_icloud_sheet(name)]

    @cached_property
    def folded_names(self) -> set[str]:
        return set(map(tag_key, self.names))


def _takeout_of(name: str, listings: list[_Listing]) -> tuple[Path | None, bool]:
    """Return a photo's JSON, and whether it is only borrowed."""
    for find in (Sidecars.takeout_of, Sidecars.borrowed_takeout):
        for listing in listings:
            if listing.sidecars.has_json and (found := find(listing.sidecars, name)):
                return listing.folder / found, find is Sidecars.borrowed_takeout
    return None, False


class _Folder:
    """Finds the sidecars of a folder's photos: in it, and in the same folder of an export's other parts."""

    def __init__(self, folder: Path, parts: Parts) -> None:
        self.modified_ns = folder.stat().st_mtime_ns
        listings = [_Listing(folder)]
        for other in parts.same_folder_elsewhere(folder):
            with suppress(OSError):
                listings.append(_Listing(other))
        self._own, *self._elsewhere = listings
        self.names = self._own.names
        states = " ".join(fingerprint(sheet.stat()) for listing in listings for sheet in listing.sheets)
        self._sheets_state = [f"sheets:{zlib.crc32(states.encode())}"] if states else []

    def _listings_for(self, name: str) -> list[_Listing]:
        """List the folders that may describe a photo. One with a photo of the same name describes that one."""
        return [self._own, *(other for other in self._elsewhere if tag_key(name) not in other.folded_names)]

    def describe(self, path: Path, status: os.stat_result, mount: str) -> PhotoFile:
        sidecars, listings = self._own.sidecars, self._listings_for(path.name)
        xmp = tuple(path.with_name(name) for name in sidecars.xmp_of(path.name))
        (takeout, is_borrowed), thm_name = _takeout_of(path.name, listings), sidecars.thm_of(path.name)
        thm = path.with_name(thm_name) if thm_name else None
        borrowed = {each for each in xmp if each.name == sidecars.borrowed_xmp(path.name)}
        borrowed.update([takeout] if takeout and is_borrowed else [])
        parts = [status, *(sidecar.stat() for sidecar in (*xmp, takeout, thm) if sidecar)]
        signature = " ".join([*map(fingerprint, parts), *self._sheets_state, *("borrowed" for _ in borrowed)])
        changed_s = max(part.st_ctime for part in parts)
        return PhotoFile(
            path,
            signature,
            xmp,
            takeout,
            mount,
            status.st_size,
            changed_s,
            thm=thm,
            icloud_sheets=tuple(sheet for listing in listings for sheet in listing.sheets),
            borrowed=frozenset(borrowed),
        )


def new_file(path: Path) -> PhotoFile:
    """Describe a file that we have just made, and that so has no sidecars to look for."""
    status = path.stat()
    return PhotoFile(
        path, fingerprint(status), mount=mount_of(path.parent), size=status.st_size, changed_s=status.st_ctime
    )


def with_sidecar(file: PhotoFile, written: Path) -> PhotoFile:
    """Describe a file as a scan would now that this XMP sidecar is written, but for any other change."""
    names = Sidecars({path.name for path in (*file.xmp, written)}).xmp_of(file.path.name)
    xmp, (own, *states) = tuple(file.path.with_name(name) for name in names), file.signature.split()
    signature = " ".join([own, *(fingerprint(path.stat()) for path in xmp), *states[len(file.xmp) :]])
    return replace(file, signature=signature, xmp=xmp)


def photos_beside(changed: set[Path]) -> set[Path]:
    """Replace each sidecar among these paths with the files that it may belong to."""
    paths = {path for path in changed if not is_sidecar(path.name)}
    sidecar_names: dict[Path, list[str]] = defaultdict(list)
    for path in changed - paths:
        sidecar_names[path.parent].append(path.name)
    for folder, names in sidecar_names.items():
        sidecars, has_sheet = Sidecars(names), any(map(is_icloud_sheet, names))
        finders = sidecars.xmp_of, sidecars.thm_of, sidecars.takeout_of, sidecars.borrowed_takeout
        with suppress(OSError):
            owners = (name for name in os.listdir(folder) if not is_sidecar(name) and not is_skipped(name))  # noqa: PTH208
            paths.update(folder / name for name in owners if has_sheet or any(find(name) for find in finders))
    return paths


def _problem(path: Path, error: OSError) -> Problem:
    return Problem(path, "symbolic link loop" if error.errno == errno.ELOOP else f"cannot be read: {cause_of(error)}")


class Finder:
    """Walks folders for files. It follows links, and visits each folder once however many paths lead to it."""

    def __init__(self, is_photo: Callable[[Path], bool]) -> None:
        self._is_photo = is_photo
        self._visited: set[tuple[int, int]] = set()
        self._mounts: dict[int, str] = {}  # by device number
        self._folders: dict[Path, _Folder] = {}  # a shell glob names thousands of files in one folder
        self._parts = Parts()
        self.passed_over = Counter[str]()  # the files in folders that are neither photos nor sidecars, by ending

    def find(self, root: Path) -> Iterator[PhotoFile | Problem]:
        try:
            status = root.stat()
            if stat.S_ISDIR(status.st_mode):
                yield from self._walk(root)
            elif stat.S_ISREG(status.st_mode) and self._is_photo(root):
                if root.parent not in self._folders:
                    self._folders[root.parent] = _Folder(root.parent, self._parts)
                yield self._folders[root.parent].describe(root, status, self._mount_of(root.parent))
        except OSError as error:
            yield _problem(root, error)

    def is_outdated(self) -> bool:
        """Whether a folder that was listed for a named file has changed since, or too many have been kept."""
        try:
            changed = any(path.stat().st_mtime_ns != each.modified_ns for path, each in self._folders.items())
        except OSError:
            return True
        return changed or len(self._folders) > _MAX_FOLDERS_KEPT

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
                listed = _Folder(folder, self._parts)
                mount = self._mount_of(folder)
            except OSError as error:
                yield _problem(folder, error)
                continue
            below = []
            for path in (folder / name for name in listed.names):
                try:
                    status = path.stat()
                    if stat.S_ISDIR(status.st_mode):
                        below.append((path, above | {identity}))
                    elif stat.S_ISREG(status.st_mode) and self._is_photo(path):
                        yield listed.describe(path, status, mount)
                    elif not is_sidecar(path.name):
                        self.passed_over[path.suffix.lower()] += 1
                except OSError as error:
                    if error.errno != errno.ENOENT or (path.is_symlink() and self._is_photo(path)):
                        yield _problem(path, error)
            pending += reversed(below)
