"""On a device: which files the hub has, and which are still to be sent."""

import glob
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from edge.catalog import change_log
from edge.catalog.change_log import HUB
from edge.catalog.database import LIST, Database, listed, path_range, to_path
from edge.objects import store as object_store
from edge.settings import MEMBERSHIP_FILE
from edge.stars.edits import STAR

_PAGE = 200
_HUB_TAKES = "hub takes originals"
# The same as the condition of the index `copies_to_send`.
_IS_DUE = "volume IS NOT NULL AND NOT missing AND sent_signature IS NOT signature AND (NOT fixed OR is_notable)"
_DUE = f"copies INDEXED BY copies_to_send WHERE {_IS_DUE}"
_IS_ONLY_HERE = "volume IS NOT NULL AND NOT missing AND sent_signature IS NOT signature"
# SQL: the hub has a row of `copies`.
IS_SENT = "sent_sha256 NOT NULL"


class DueFile(NamedTuple):
    key: int
    photo_id: str
    path: Path
    size: int
    signature: str
    image_hash: bytes
    sent_signature: str | None
    sent_sha256: str | None


def has_hub(db: Database) -> bool:
    return (db.settings.home / MEMBERSHIP_FILE).exists()


def hub_takes_originals(db: Database) -> bool:
    return bool(db.meta(_HUB_TAKES))


def note_hub_takes_originals(db: Database, *, takes: bool) -> None:
    if takes != hub_takes_originals(db):
        db.set_meta(_HUB_TAKES, "yes" if takes else "")


def mark_notable(db: Database, photos: list[int]) -> None:
    """Mark which of these photos a fixed camera sends: its visits, its clips and what is starred."""
    rows = db.rows(f"SELECT key, clip IS NOT NULL FROM photos WHERE key IN {LIST} AND fixed", listed(photos))
    if fixed := [key for key, _ in rows]:
        notable = {*object_store.visit_parts(db, fixed), *STAR.photos(db, fixed), *(key for key, clip in rows if clip)}
        is_notable = "(photo IN (SELECT value FROM json_each(?1)))"
        db.run(
            f"UPDATE copies SET is_notable = {is_notable} WHERE photo IN {LIST} AND is_notable != {is_notable}",
            *(listed(notable), listed(fixed)),
        )


def due_files(db: Database) -> Iterator[DueFile]:
    """Yield the files to send, oldest first. Each waits until the hub has acknowledged its photo's record."""
    after, acknowledged = 0, change_log.peer(db, HUB).acknowledged
    photo_id = "(SELECT id FROM photos WHERE photos.key = photo)"
    select = (
        f"SELECT key, {photo_id}, path, size, signature, image_hash, sent_signature, sent_sha256 FROM {_DUE}"
        " AND key > ? AND NOT EXISTS (SELECT 1 FROM changes WHERE kind = 'photo'"
        f" AND changes.key = {photo_id} AND sequence > ?) ORDER BY key LIMIT {_PAGE}"
    )
    while page := db.rows(select, after, acknowledged):
        yield from (DueFile(key, photo, to_path(path), *rest) for key, photo, path, *rest in page)
        after = page[-1][0]


def count_due(db: Database) -> tuple[int, int]:
    """Return how many files are still to be sent, and their bytes."""
    [(count, size)] = db.rows(f"SELECT count(*), total(size) FROM {_DUE}")
    return count, int(size)


def mark_sent(db: Database, file: DueFile, sha256: str) -> None:
    update = "UPDATE copies SET sent_signature = ?, sent_sha256 = ? WHERE key = ? AND path = ? AND image_hash = ?"
    db.run(update, file.signature, sha256, file.key, os.fsencode(file.path), file.image_hash)


def has_sent_any(db: Database) -> bool:
    return bool(db.rows(f"SELECT 1 FROM copies WHERE {IS_SENT} LIMIT 1"))


def mark_lacking(db: Database, paths: Iterable[bytes]) -> None:
    """Record that the hub lacks the files that are at these paths now, whatever it has said before."""
    update = "UPDATE copies SET sent_signature = NULL, sent_sha256 = NULL WHERE device = ? AND path = ?"
    db.run_many(f"{update} AND NOT missing AND {IS_SENT}", [(db.device, path) for path in paths])


def only_here(db: Database, photos: Collection[int]) -> set[int]:
    """Return those of these photos that have a file which the hub lacks."""
    return set(db.column(f"SELECT photo FROM copies WHERE photo IN {LIST} AND {_IS_ONLY_HERE}", listed(photos)))


def count_only_here(db: Database) -> int:
    return int(db.value(f"SELECT count(DISTINCT photo) FROM copies NOT INDEXED WHERE {_IS_ONLY_HERE}"))


def on_hub(db: Database, photos: Collection[int]) -> set[int]:
    """Return those of these photos of which the hub has taken a file."""
    return set(db.column(f"SELECT photo FROM copies WHERE photo IN {LIST} AND {IS_SENT}", listed(photos)))


def count_unread(db: Database) -> int:
    """Count the files that a scan could not read. They have no record, so they are not sent."""
    has_record = "SELECT 1 FROM copies WHERE device = ? AND copies.path = file AND NOT missing"
    return int(db.value(f"SELECT count(DISTINCT file) FROM failures WHERE NOT EXISTS ({has_record})", db.device))


def count_untagged_captures(db: Database) -> int:
    """Count the photos that a camera has saved, and that no watch or scan has read yet. They are not sent either."""
    count = 0
    for day in db.settings.captures_folder.glob("*/"):
        _, start, end = path_range(day)
        known = db.column(
            "SELECT path FROM copies WHERE device = ?3 AND path > ?1 AND path < ?2"
            " UNION ALL SELECT file FROM failures WHERE file > ?1 AND file < ?2"
            " UNION ALL SELECT path FROM passed_over WHERE path > ?1 AND path < ?2",
            *(start, end, db.device),
        )
        count += len({start + name for name in glob.iglob(b"*.jpg", root_dir=start)}.difference(known))  # noqa: PTH207
    return count
