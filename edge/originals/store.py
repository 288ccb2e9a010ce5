"""On the hub: the library's files, where each came from, and which photos it lacks."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from edge.catalog.database import LIST, Database, listed, to_path

_COLUMNS = "library_files.key, path, sha256, size, is_damaged"
_FILES = "originals CROSS JOIN library_files ON library_files.key = file"
_IS_SOUND = "NOT is_damaged AND trash IS NULL"

# SQL: the library has a sound file of the picture of a row of `photos`.
IS_IN_LIBRARY = f"EXISTS (SELECT 1 FROM {_FILES} WHERE photo = photos.key AND image_hash NOT NULL AND {_IS_SOUND})"
# SQL: a row of `copies` is another device's, and its picture is neither in the library nor in the hub's own folders.
# An upload's row is always `missing`, since nothing says whether its device still has it.
_IS_ONLY_THERE = (
    "+copies.device != ?1 AND (NOT copies.missing OR copies.known_as IS NULL)"
    f" AND NOT EXISTS (SELECT 1 FROM {_FILES} WHERE originals.photo = copies.photo"
    f" AND originals.image_hash = copies.image_hash AND {_IS_SOUND})"
    " AND NOT EXISTS (SELECT 1 FROM copies own WHERE own.photo = copies.photo AND +own.device = ?1"
    " AND +own.image_hash = copies.image_hash AND NOT own.missing)"
)


class LibraryFile(NamedTuple):
    key: int
    path: PurePosixPath  # within the library
    sha256: str
    size: int
    is_damaged: bool


class Origin(NamedTuple):
    """Where a file has come from."""

    device: str
    source: Path  # its path there


def select(db: Database, condition: str, *parameters: object, source: str = "library_files") -> list[LibraryFile]:
    rows = db.rows(f"SELECT {_COLUMNS} FROM {source} WHERE {condition}", *parameters)
    return [LibraryFile(key, PurePosixPath(path), sha256, size, bool(bad)) for key, path, sha256, size, bad in rows]


def by_key(db: Database, key: int | None) -> LibraryFile | None:
    return next(iter(select(db, "key = ?", key)), None)


def at_path(db: Database, path: PurePosixPath) -> LibraryFile | None:
    return next(iter(select(db, "path = ?", str(path))), None)


def with_hash(db: Database, sha256: str) -> list[LibraryFile]:
    return select(db, "sha256 = ? AND +trash IS NULL", sha256)


def path_with_hash(db: Database, sha256: str) -> PurePosixPath | None:
    """Return the path of the oldest sound file with these bytes."""
    found = select(db, "sha256 = ? AND +trash IS NULL AND NOT is_damaged LIMIT 1", sha256)
    return found[0].path if found else None


def from_origin(db: Database, origin: Origin, photo: int | None = None) -> list[LibraryFile]:
    """List the files that have come from one path of a device, the latest first: all, or those of one photo."""
    condition = "device = ? AND source = ? AND +trash IS NULL AND coalesce(+photo = ?3, ?3 IS NULL)"
    return select(
        db, f"{condition} ORDER BY +originals.key DESC", origin.device, os.fsencode(origin.source), photo, source=_FILES
    )


def starting_with(db: Database, device: str, start: Path) -> list[tuple[Path, LibraryFile]]:
    """List the files whose paths on a device start like this, oldest first."""
    first = os.fsencode(start)
    rows = db.rows(
        f"SELECT source, {_COLUMNS} FROM {_FILES} WHERE device = ? AND source >= ? AND source < ? AND +trash IS NULL"
        " ORDER BY +originals.key",
        *(device, first, first + b"\xff"),
    )
    return [(to_path(source), LibraryFile(key, PurePosixPath(path), *rest)) for source, key, path, *rest in rows]


def has_stem(db: Database, path: PurePosixPath) -> bool:
    """Whether any file has this path but for its ending."""
    stem = str(path.with_suffix(""))
    return bool(db.rows("SELECT 1 FROM library_files WHERE path >= ? AND path < ? LIMIT 1", f"{stem}.", f"{stem}/"))


def add_file(db: Database, path: PurePosixPath, sha256: str, size: int) -> LibraryFile:
    key = db.value(
        "INSERT INTO library_files (path, sha256, size) VALUES (?, ?, ?) RETURNING key", str(path), sha256, size
    )
    return LibraryFile(key, path, sha256, size, False)


def update_file(db: Database, file: LibraryFile) -> None:
    update = "UPDATE library_files SET path = ?, sha256 = ?, size = ?, is_damaged = ? WHERE key = ?"
    db.run(update, str(file.path), *file[2:], file.key)


def delete_file(db: Database, key: int) -> None:
    db.run("DELETE FROM library_files WHERE key = ?", key)


def link(db: Database, file: int, origin: Origin, photo: int | None, image_hash: bytes | None) -> None:
    """Record that a file has come from there, and which photo it holds or is a sidecar of."""
    db.run(
        "INSERT INTO originals (file, device, source, photo, image_hash) VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET photo = ?4, image_hash = ?5, tries = NULL"
        " WHERE (photo, image_hash, tries) IS NOT (?4, ?5, NULL)",
        *(file, origin.device, os.fsencode(origin.source), photo, image_hash),
    )


def unlink(db: Database, file: int, origin: Origin) -> None:
    delete = "DELETE FROM originals WHERE device = ? AND source = ? AND file = ?"
    db.run(delete, origin.device, os.fsencode(origin.source), file)


def unlink_all(db: Database, file: int) -> None:
    db.run("DELETE FROM originals WHERE file = ?", file)


def unlink_former_paths(db: Database, photo: int) -> None:
    """Forget the paths that a photo's files have been moved away from on their devices."""
    its_copy = "copies.photo = ?1 AND +copies.device = originals.device"
    db.run(
        "DELETE FROM originals WHERE photo = ?1"
        f" AND EXISTS (SELECT 1 FROM copies WHERE {its_copy} AND +copies.path = originals.source AND missing)"
        " AND EXISTS (SELECT 1 FROM originals later CROSS JOIN copies"
        f" WHERE later.file = originals.file AND +later.device = originals.device AND {its_copy}"
        " AND +copies.path = later.source AND NOT missing)",
        photo,
    )


def is_left_over(db: Database, sidecar: int, owner: int, device: str) -> bool:
    """Whether a sidecar is from before a device renamed its photo: that device has only one file of the picture."""
    if db.rows("SELECT 1 FROM originals WHERE file = ? AND +device != ?", sidecar, device):
        return False
    present = db.value(
        "SELECT count(DISTINCT copies.key) FROM originals CROSS JOIN copies ON copies.photo = originals.photo"
        " AND +copies.image_hash = originals.image_hash WHERE file = ? AND +copies.device = ? AND NOT missing",
        *(owner, device),
    )
    return bool(present == 1)


def is_shared(db: Database, file: int, origin: Origin) -> bool:
    """Whether a file has also come from anywhere else."""
    others = "SELECT 1 FROM originals WHERE file = ? AND (device, source) != (?, ?)"
    return bool(db.rows(others, file, origin.device, os.fsencode(origin.source)))


def queue_for_tagging(db: Database, file: int, origin: Origin) -> None:
    insert = (
        "INSERT INTO originals (file, device, source, tries) VALUES (?, ?, ?, 0) ON CONFLICT DO UPDATE SET tries = 0"
    )
    db.run(insert, file, origin.device, os.fsencode(origin.source))


def reported_copy(db: Database, origin: Origin, photo_id: str) -> tuple[int, bytes] | None:
    """Return the photo and the picture's hash of a file that a device has told the hub of."""
    rows = db.rows(
        "SELECT photo, image_hash FROM copies WHERE device = ? AND path = ? AND +known_as = ?",
        *(origin.device, os.fsencode(origin.source), photo_id),
    )
    return next(iter(rows), None)


def paths_of(db: Database, photos: Iterable[int]) -> dict[int, list[Path]]:
    """Return these photos' sound files in the library, without their sidecars. A still comes before its partner."""
    rows = db.rows(
        f"SELECT photo, path FROM {_FILES} WHERE photo IN {LIST} AND image_hash NOT NULL AND {_IS_SOUND} GROUP BY file"
        " ORDER BY (SELECT min(is_companion) FROM copies WHERE copies.photo = originals.photo"
        " AND +copies.image_hash = originals.image_hash), file DESC",
        listed(photos),
    )
    found, root = defaultdict(list), db.settings.library_folder if rows else Path()
    for photo, path in rows:
        found[photo].append(root / path)
    return found


def damaged_paths_of(db: Database, photo_id: str) -> list[Path]:
    condition = "photo = (SELECT photo FROM ids WHERE id = ?) AND is_damaged AND +trash IS NULL GROUP BY file"
    return [db.settings.library_folder / file.path for file in select(db, condition, photo_id, source=_FILES)]


def only_on_devices(db: Database, photos: Collection[int]) -> set[int]:
    """Return those of these photos that have a file which only another device has."""
    return set(
        db.column(f"SELECT photo FROM copies WHERE {_IS_ONLY_THERE} AND photo IN {LIST}", db.device, listed(photos))
    )


def count_only_on(db: Database, device: str | None = None) -> int:
    """Count the photos with a file that the hub lacks: on one device, or on any."""
    which = "copies.device = ?2" if device else "copies.device GLOB '@*' AND ?2 IS NULL"
    return int(
        db.value(f"SELECT count(DISTINCT photo) FROM copies WHERE {_IS_ONLY_THERE} AND {which}", db.device, device)
    )


def lacking_from(db: Database, device: str, after: bytes, limit: int) -> list[bytes]:
    """List the paths of a device's files that the library lacks, or that have a damaged sidecar."""
    sent = f"SELECT 1 FROM {_FILES} WHERE originals.photo = copies.photo AND +originals.device = copies.device"
    return db.column(
        "SELECT copies.path FROM copies WHERE copies.device = ? AND copies.path > ? AND NOT missing"
        f" AND known_as NOT NULL AND (NOT EXISTS ({sent} AND +source = copies.path AND {_IS_SOUND})"
        f" OR EXISTS ({sent} AND is_damaged AND originals.image_hash IS NULL)) ORDER BY copies.path LIMIT ?",
        *(device, after, limit),
    )


def count_files(db: Database) -> tuple[int, int, int]:
    """Return how many files the library has outside its trash, their bytes, and how many are damaged."""
    [(count, size, damaged)] = db.rows(
        "SELECT count(*), total(size), total(is_damaged) FROM library_files WHERE +trash IS NULL"
    )
    return count, int(size), int(damaged)


def last_arrival(db: Database) -> int:
    return int(db.value("SELECT max(key) FROM originals") or 0)


def losses(db: Database) -> int:
    """Return a number that rises whenever files are found to be damaged, so that devices are asked for them."""
    return int(db.meta("library losses") or 0)


def note_losses(db: Database) -> None:
    db.set_meta("library losses", str(losses(db) + 1))
