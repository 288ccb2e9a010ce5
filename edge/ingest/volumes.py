"""Telling volumes apart, so that a file counts as deleted only while the volume that had it is mounted."""

import os
from collections.abc import Iterable
from pathlib import Path

from edge.catalog import files, observations, volumes
from edge.catalog.database import Database
from edge.catalog.files import PresentFile
from edge.catalog.volumes import Volume
from edge.util.mounts import file_system_id
from edge.util.storage import is_unchanged


def is_gone(path: Path) -> bool:
    """Whether nothing is at this path. One that is merely out of reach is not gone."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _has_its_files(db: Database, volume: Volume, mount: str) -> bool:
    """Whether any file of the volume is under `mount` just as it was. An empty volume stays where it was."""
    is_empty = True
    for path, signature in volumes.files_on(db, volume):
        is_empty = False
        there = Path(mount, path.relative_to(volume.mount)) if path.is_relative_to(volume.mount) else path
        if is_unchanged(there, files.file_signature(signature)):
            return True
    return is_empty and mount == volume.mount


def _is_mounted_at(db: Database, volume: Volume, mount: str) -> bool:
    if "/" in (volume.mount, mount):
        return volume.mount == mount
    if not os.path.ismount(mount):
        return False
    found_id = file_system_id(mount)
    return found_id == volume.id if found_id and volume.id else _has_its_files(db, volume, mount)


def volume_at(db: Database, mount: str) -> int:
    """Return the key of the volume that is mounted here. A new one is recorded, and one that has moved is followed."""
    known = volumes.known(db)
    here = (each for each in known if each.mount == mount and _is_mounted_at(db, each, mount))
    moved = (each for each in known if _is_mounted_at(db, each, mount) and not _is_mounted_at(db, each, each.mount))
    volume, found_id = next(here, None) or next(moved, None), file_system_id(mount)
    if volume and volume.mount == mount and (volume.id or not found_id):
        return volume.key
    with db.writing():
        if volumes.known(db) != known:  # another process was quicker
            return volume_at(db, mount)
        if not volume:
            return volumes.add(db, mount, found_id)
        if found_id:
            volumes.set_id(db, volume, found_id)
        if volume.mount != mount:
            for photo in volumes.move(db, volume, mount):
                observations.mark_changed(db, photo)
    return volume.key


def deleted_among(db: Database, present: Iterable[PresentFile]) -> list[PresentFile]:
    """Return the files that are gone from a volume that is mounted."""
    # The volumes are asked last, in case one is pulled out meanwhile.
    gone = [copy for copy in present if is_gone(copy.path)]
    needed = {copy.volume for copy in gone}
    mounted = {each.key for each in volumes.known(db) if each.key in needed and _is_mounted_at(db, each, each.mount)}
    return [copy for copy in gone if copy.volume in mounted]
