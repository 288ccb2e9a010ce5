"""Finding the photo or the event that a person names, and checking that a path still holds its photo."""

import os
import re
from pathlib import Path

from edge.catalog import files, observations
from edge.catalog.database import LIST, Database, listed
from edge.errors import UnreadableError, UsageError
from edge.records import Event, Photo, PhotoFile
from edge.util.storage import PathLike, expanded, is_unchanged

Name = PathLike | Photo | Event  # a path, an id, a unique prefix of one, or the thing itself


def text_of(name: Name) -> str:
    if isinstance(name, Photo | Event):
        return name.id
    if not isinstance(name, str | os.PathLike):
        raise UsageError(f"name a photo or an event, its id or its path; this is of type {type(name).__name__}")
    return os.fspath(name)


def still_holds(db: Database, path: Path, photo: Photo) -> bool:
    """Whether the file has this photo. Another card in the same reader has other photos under the same names."""
    key = observations.key_of(db, photo.id)
    return key is not None and has_picture(db, path, key)


def has_picture(db: Database, path: Path, key: int) -> bool:
    """Whether the file can be read, and has the picture of the photo with this key."""
    try:
        return path.is_file() and _has_picture(db, path, key)
    except UnreadableError:
        return False


def find_photo(db: Database, name: Name, noun: str = "photo") -> int:
    """Find a photo by its path, its id, or a prefix of the id that no other photo has."""
    text = text_of(name)
    path = expanded(text)
    for spelling in (Path(os.path.abspath(path)), Path(os.path.realpath(path))):  # noqa: PTH100
        if copy := files.file_at(db, spelling):
            if spelling.is_file() and _has_another_picture(db, spelling, copy.photo):
                raise UsageError(f"{text} is not the photo that was scanned there; scan it first")
            return copy.photo
        if key := files.photo_in_library(db, spelling):
            return key
    if not re.fullmatch(r"[0-9a-fA-F]+", text):
        if path.is_dir():
            raise UsageError(f"{text} is a folder; name a photo in it")
        raise UsageError(f"{text} is not in the catalog; scan it first" if path.exists() else f"no {noun} is {text!r}")
    prefix = text.lower()
    keys: list[int] = db.column("SELECT DISTINCT photo FROM ids WHERE id >= ? AND id < ?", prefix, f"{prefix}g")
    if len(keys) > 1 and noun == "event":
        # The id in a listing is the first photo's, and need only be unlike the other events'.
        keys = db.column(f"SELECT key FROM events WHERE key IN {LIST}", listed(keys)) or keys
    if len(keys) != 1:
        raise UsageError(f"{len(keys) or 'no'} {noun} ids start with {text}" + ("; give more of it" if keys else ""))
    return keys[0]


def _has_another_picture(db: Database, path: Path, key: int) -> bool:
    try:
        return not _has_picture(db, path, key)
    except UnreadableError:
        return False  # a damaged file still names its photo


def _has_picture(db: Database, path: Path, key: int) -> bool:
    if is_unchanged(path, files.file_signature(files.signature_at(db, key, path) or "")):
        return True
    from edge.media.reading import open_photo

    with open_photo(PhotoFile(path, "")) as opened:
        return opened.metadata.image_hash in files.image_hashes(db, key)


def find_event(db: Database, name: Name) -> int:
    """Find an event by its own id, or by any of its photos."""
    event: int | None = db.value("SELECT event FROM timeline WHERE photo = ?", find_photo(db, name, "event"))
    if event is None:
        raise UsageError(f"{text_of(name)} is in no event: it has no date of its own, or is a screenshot or a receipt")
    return event
