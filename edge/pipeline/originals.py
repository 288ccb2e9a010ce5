"""Checking that a path still holds the photo that the catalog knows there."""

import os
from pathlib import Path

from edge.catalog import copies, holdings, observations, queries
from edge.catalog.database import Database
from edge.errors import UnreadableError, UsageError
from edge.records import Photo, PhotoFile
from edge.storage import expanded, is_unchanged


def still_holds(db: Database, path: Path, photo: Photo) -> bool:
    """Whether the file has this photo. Another card in the same reader has other photos under the same names."""
    key = observations.key_of(db, photo.id)
    try:
        return bool(key and path.is_file() and _has_picture(db, path, key))
    except UnreadableError:
        return False


def check_path(db: Database, name: str | os.PathLike[str]) -> None:
    """Refuse a path whose file is not the photo that the catalog knows there."""
    for path in (Path(os.path.abspath(expanded(name))), Path(os.path.realpath(expanded(name)))):  # noqa: PTH100
        if copy := copies.copy_at(db, path):
            if path.is_file() and _has_another_picture(db, path, copy.photo):
                raise UsageError(f"{os.fspath(name)} is not the photo that was scanned there; scan it first")
            return


def find_photo(db: Database, name: str | os.PathLike[str]) -> int:
    """Find a photo by its id, or by a path that does not hold another photo now."""
    check_path(db, name)
    return queries.find_photo(db, name)


def _has_another_picture(db: Database, path: Path, key: int) -> bool:
    try:
        return not _has_picture(db, path, key)
    except UnreadableError:
        return False  # a damaged file still names its photo


def _has_picture(db: Database, path: Path, key: int) -> bool:
    if is_unchanged(path, copies.file_signature(copies.signature_at(db, key, path) or "")):
        return True
    from edge.media.reading import open_photo

    with open_photo(PhotoFile(path, "")) as opened:
        return opened.facts.image_hash in holdings.image_hashes(db, key)
