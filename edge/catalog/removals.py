"""On a device: photos that were removed on the hub, whose files a scan must not bring back."""

import os
from pathlib import Path

from edge.catalog import log
from edge.catalog.database import Database
from edge.catalog.log import HUB

RETURNED = "returned"  # in place of a peer, in the log entry that tells the hub that a photo is wanted again


def is_removed(db: Database, photo_id: str) -> bool:
    return log.has_entry(db, "removal", f"{HUB} {photo_id}")


def note_removed(db: Database, photo_id: str) -> None:
    log.drop_entry(db, "removal", f"{RETURNED} {photo_id}")
    db.log_change("removal", f"{HUB} {photo_id}")


def note_returned(db: Database, photo_id: str) -> None:
    log.drop_entry(db, "removal", f"{HUB} {photo_id}")
    db.log_change("removal", f"{RETURNED} {photo_id}")


def pass_over(db: Database, path: Path, signature: str) -> None:
    db.run("REPLACE INTO passed_over VALUES (?, ?)", os.fsencode(path), signature)


def is_passed_over(db: Database, path: Path, signature: str) -> bool:
    return bool(db.rows("SELECT 1 FROM passed_over WHERE path = ? AND signature = ?", os.fsencode(path), signature))
