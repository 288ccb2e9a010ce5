"""Photos that were removed on the hub, which neither a device's scan nor its sync may bring back."""

import os
from pathlib import Path

from edge.catalog import change_log
from edge.catalog.change_log import HUB
from edge.catalog.database import Database

RETURNED = "returned"  # in place of a peer, in the log entry that tells the hub that a photo is wanted again


def is_removed(db: Database, photo_id: str, peer: str = HUB) -> bool:
    """Whether this photo was removed on the hub. On the hub, `peer` is the device that had the photo."""
    return change_log.has_entry(db, "removal", f"{peer} {photo_id}")


def add(db: Database, photo_id: str, peer: str) -> None:
    db.log_change("removal", f"{peer} {photo_id}")


def drop(db: Database, photo_id: str, peer: str) -> None:
    change_log.drop_entry(db, "removal", f"{peer} {photo_id}")


def note_removed(db: Database, photo_id: str) -> None:
    drop(db, photo_id, RETURNED)
    add(db, photo_id, HUB)


def note_returned(db: Database, photo_id: str) -> None:
    drop(db, photo_id, HUB)
    add(db, photo_id, RETURNED)


def pass_over(db: Database, path: Path, signature: str) -> None:
    db.run("REPLACE INTO passed_over VALUES (?, ?)", os.fsencode(path), signature)


def is_passed_over(db: Database, path: Path, signature: str) -> bool:
    return bool(db.rows("SELECT 1 FROM passed_over WHERE path = ? AND signature = ?", os.fsencode(path), signature))
