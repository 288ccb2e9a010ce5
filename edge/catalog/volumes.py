"""The disks, cards and shares that this device's files were found on."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from edge.catalog.database import Database, path_range, to_path

_PAGE = 200


class Volume(NamedTuple):
    key: int
    mount: str  # where it was last seen
    id: str | None


def known(db: Database) -> list[Volume]:
    """List the known volumes, the latest first."""
    rows = db.rows("SELECT key, mount, id FROM volumes ORDER BY key DESC")
    return [Volume(key, os.fsdecode(mount), volume_id) for key, mount, volume_id in rows]


def add(db: Database, mount: str, volume_id: str | None) -> int:
    return int(db.value("INSERT INTO volumes VALUES (NULL, ?, ?) RETURNING key", os.fsencode(mount), volume_id))


def set_id(db: Database, volume: Volume, volume_id: str) -> None:
    db.run("UPDATE volumes SET id = ? WHERE key = ?", volume_id, volume.key)


def files_on(db: Database, volume: Volume) -> Iterator[tuple[Path, str]]:
    """Yield the path and signature of each file that a volume is known to have, the latest first."""
    select = "SELECT key, path, signature FROM copies WHERE volume = ? AND NOT missing AND key < ?"
    before = 2**62
    while page := db.rows(f"{select} ORDER BY key DESC LIMIT {_PAGE}", volume.key, before):
        yield from ((to_path(path), signature) for _, path, signature in page)
        before = page[-1][0]


def move(db: Database, volume: Volume, mount: str) -> set[int]:
    """Give its files their paths under another mount point. Returns their photos."""
    db.run("UPDATE volumes SET mount = ? WHERE key = ?", os.fsencode(mount), volume.key)
    prefixes = (*path_range(Path(volume.mount))[1:], path_range(Path(mount))[1])
    moved = "SET path = CAST(?3 || substr(path, length(?1) + 1) AS BLOB) WHERE path > ?1 AND path < ?2"
    its_paths = "SELECT path FROM copies WHERE volume = ?4"
    db.run(f"UPDATE OR REPLACE sidecar_sites {moved} AND path IN ({its_paths})", *prefixes, volume.key)
    return set(db.column(f"UPDATE OR REPLACE copies {moved} AND volume = ?4 RETURNING photo", *prefixes, volume.key))
