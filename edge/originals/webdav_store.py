"""The folders and files that each WebDAV client sees. They are names for files in the library, and no more."""

from pathlib import PurePosixPath
from typing import NamedTuple

from edge.catalog.database import Database

# A damaged file is not listed, so that its client uploads it again.
_ENTRIES = (
    "SELECT name, file, sha256, size, modified_s FROM webdav_entries WHERE device = ? AND folder = ?"
    " AND NOT EXISTS (SELECT 1 FROM library_files WHERE key = file AND is_damaged AND trash IS NULL)"
)


class Entry(NamedTuple):
    name: str
    file: int | None  # `None` for a folder, and for a file that has been removed for good
    sha256: str | None  # `None` for a folder
    size: int
    modified_s: int


def entry_at(db: Database, device: str, path: PurePosixPath) -> Entry | None:
    return next((Entry(*row) for row in db.rows(f"{_ENTRIES} AND name = ?", device, str(path.parent), path.name)), None)


def entries_in(db: Database, device: str, folder: PurePosixPath) -> list[Entry]:
    return [Entry(*row) for row in db.rows(f"{_ENTRIES} ORDER BY name", device, str(folder))]


def put(db: Database, device: str, path: PurePosixPath, entry: Entry) -> None:
    db.run("REPLACE INTO webdav_entries VALUES (?, ?, ?, ?, ?, ?, ?)", device, str(path.parent), path.name, *entry[1:])


def delete(db: Database, device: str, path: PurePosixPath) -> None:
    """Take a name away, and all that is below it. No file is touched."""
    db.run(
        "DELETE FROM webdav_entries WHERE device = ? AND folder = ? AND name = ?", device, str(path.parent), path.name
    )
    below = "folder = ?2 OR folder > ?2 || '/' AND folder < ?2 || '0'"
    db.run(f"DELETE FROM webdav_entries WHERE device = ?1 AND ({below})", device, str(path))
