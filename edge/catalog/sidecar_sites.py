"""The photo files, also removed and exported ones, beside which a sidecar of ours may name people."""

import json
import os
from collections.abc import Collection
from pathlib import Path

from edge.catalog.database import Database, listed, to_path


def add(db: Database, photo_file: Path) -> None:
    db.run("INSERT OR IGNORE INTO sidecar_sites (path) VALUES (?)", os.fsencode(photo_file))


def drop(db: Database, photo_file: Path) -> None:
    db.run("DELETE FROM sidecar_sites WHERE path = ?", os.fsencode(photo_file))


def paths(db: Database) -> list[Path]:
    """List the paths in order, so that the files of a folder mostly come together."""
    return [*map(to_path, db.column("SELECT path FROM sidecar_sites ORDER BY path"))]


def add_former_names(db: Database, keys: Collection[str]) -> None:
    """Note that these names, by their hashes, are to be erased from every sidecar that exists now."""
    if keys:
        both = "SELECT value FROM json_each(former_names) UNION SELECT value FROM json_each(?)"
        db.run(f"UPDATE sidecar_sites SET former_names = (SELECT json_group_array(value) FROM ({both}))", listed(keys))


def former_names(db: Database, photo_file: Path) -> list[str]:
    stored = db.value("SELECT former_names FROM sidecar_sites WHERE path = ?", os.fsencode(photo_file))
    return list(json.loads(stored or "[]"))


def set_former_names(db: Database, photo_file: Path, keys: Collection[str]) -> None:
    update = "UPDATE sidecar_sites SET former_names = ?1 WHERE path = ?2 AND former_names != ?1"
    db.run(update, listed(keys), os.fsencode(photo_file))


def has_moved(db: Database, photo_file: Path) -> bool:
    """Whether the catalog has seen this file go, and has its photo elsewhere."""
    return bool(
        db.rows(
            "SELECT 1 FROM copies old JOIN copies new USING (photo) WHERE old.device = ?1 AND old.path = ?2"
            " AND old.missing AND +new.device = ?1 AND NOT new.missing",
            *(db.device, os.fsencode(photo_file)),
        )
    )
