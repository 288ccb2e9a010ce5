"""The library's trash, which keeps removed photos and earlier versions of files for 30 days."""

import json
import shutil
import time
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from edge.catalog import edits, observations
from edge.catalog.database import LIST, Database, listed, to_path
from edge.clocks.timing import device_clock
from edge.originals import names, store
from edge.originals.folder import TRASH, LibraryFolder, plan_move
from edge.originals.store import LibraryFile, Origin
from edge.util.times import DAY_S

KEPT_DAYS = 30
MOVES = "library moves"  # the job that carries them out
# Names of faces are not kept, since `people forget` would not find them here.
_KEPT_EDITS = ("tag_add", "tag_remove", "star", "unstar", "date", "position")


class Trashed(NamedTuple):
    """A removed photo, or an earlier version of a file."""

    number: int
    photo_id: str | None  # `None` for an earlier version
    kept_until: datetime | None  # `None` while the hub's clock cannot be trusted
    former_paths: list[Path]
    paths: list[Path]


def _now_s(db: Database) -> float | None:
    """Return the time, unless it may be wrong: a clock that later jumps ahead would empty the trash too soon."""
    return time.time() if device_clock(db).system_is_right() else None


def put(db: Database, files: Sequence[LibraryFile], photo_id: str | None, kept_edits: Sequence[object] = ()) -> None:
    insert = "INSERT INTO trash (photo_id, removed_s, edits) VALUES (?, ?, ?) RETURNING key"
    number, taken = db.value(insert, photo_id, _now_s(db), json.dumps(kept_edits)), set[str]()
    for file in files:
        path = next(
            each for each in names.numbered(TRASH / str(number) / file.path.name) if str(each).lower() not in taken
        )
        taken.add(str(path).lower())
        update = "UPDATE library_files SET former_path = path, path = ?, trash = ? WHERE key = ?"
        db.run(update, str(path), number, file.key)
        db.run("UPDATE originals SET photo = NULL, tries = NULL WHERE file = ?", file.key)
        plan_move(db, file.path, path)


def keep_damaged(db: Database, file: LibraryFile) -> None:
    """Move what is at a damaged file's path to the trash, and leave the file's own row for its repair."""
    store.update_file(db, file._replace(path=TRASH))
    damaged = store.add_file(db, file.path, file.sha256, file.size)._replace(is_damaged=True)
    store.update_file(db, damaged)
    put(db, [damaged], None)
    store.update_file(db, file)


def take_files_of(db: Database, photo: int, event_edit_kinds: Collection[str]) -> None:
    """Move the files of a photo that is about to be removed to the trash. Its edits must still be there.

    Its own edits are kept with them, and those of its event that are of these kinds.
    """
    files = store.select(
        db,
        "key IN (SELECT file FROM originals WHERE photo = ?1) AND +trash IS NULL"
        " AND NOT EXISTS (SELECT 1 FROM originals WHERE file = library_files.key AND +photo != ?1) ORDER BY key",
        photo,
    )
    if files:
        on_photo = "anchor IN (SELECT id FROM ids WHERE photo = ?) AND NOT undone"
        kinds = listed([*_KEPT_EDITS, *event_edit_kinds])
        own = edits.select(db, f"{on_photo} AND +kind IN {LIST} ORDER BY counter, author, part", photo, kinds)
        store.unlink_former_paths(db, photo)  # or it would come back under each name that it has ever had
        put(db, files, observations.id_of(db, photo), [(each.edit.kind, each.edit.value) for each in own])
        db.mark_jobs_due(MOVES)


def numbers(db: Database) -> list[int]:
    """List the numbers of the trash's entries, the latest last."""
    return db.column("SELECT key FROM trash ORDER BY key")


def contents(db: Database, wanted: Sequence[int] | None = None) -> list[Trashed]:
    """List the trash, or the entries with some numbers, the latest last."""
    root, found = db.settings.library_folder, []
    rows = db.rows(
        "SELECT trash.key, photo_id, removed_s, former_path, path FROM trash CROSS JOIN library_files"
        f" ON library_files.trash = trash.key WHERE trash.key IN {LIST} ORDER BY trash.key, library_files.key",
        listed(numbers(db) if wanted is None else wanted),
    )
    for (number, photo_id, removed_s), group in groupby(rows, key=lambda row: row[:3]):
        files = list(group)
        until = None if removed_s is None else datetime.fromtimestamp(removed_s) + timedelta(KEPT_DAYS)
        found.append(
            Trashed(number, photo_id, until, [Path(row[3]) for row in files], [root / row[4] for row in files])
        )
    return found


def take_out(db: Database, number: int) -> tuple[list[tuple[LibraryFile, PurePosixPath]], list[tuple[str, str | None]]]:
    """Take an entry off the trash's list. Returns its files, each with its former path, and its edits."""
    former: dict[int, str] = dict(db.rows("SELECT key, former_path FROM library_files WHERE trash = ?", number))
    files = [(file, PurePosixPath(former[file.key])) for file in store.select(db, "trash = ? ORDER BY key", number)]
    db.run("UPDATE library_files SET trash = NULL, former_path = NULL WHERE trash = ?", number)
    return files, json.loads(db.value("DELETE FROM trash WHERE key = ? RETURNING edits", number))


def origins_of(db: Database, file: int) -> list[Origin]:
    rows = db.rows("SELECT device, source FROM originals WHERE file = ? ORDER BY key", file)
    return [Origin(device, to_path(source)) for device, source in rows]


def empty(db: Database, folder: LibraryFolder, *, only_expired: bool) -> int:
    """Delete entries for good, and return how many."""
    now_s = _now_s(db)
    if not db.rows("SELECT 1 FROM trash LIMIT 1") or (only_expired and now_s is None):
        return 0
    with folder.changing(db):
        db.run("UPDATE trash SET removed_s = ?1 WHERE removed_s IS NULL AND ?1 NOT NULL", now_s)
        before_s = now_s - KEPT_DAYS * DAY_S if now_s and only_expired else None
        expired = db.column("DELETE FROM trash WHERE ?1 IS NULL OR removed_s < ?1 RETURNING key", before_s)
        for number in expired:
            if folder.is_taken(TRASH / str(number)):
                shutil.rmtree(folder.root / TRASH / str(number))
    return len(expired)


def forget_lost(db: Database) -> None:
    """Take the entries off the list whose files were on a drive that is lost."""
    lost = [each.number for each in contents(db) if not any(path.exists() for path in each.paths)]
    with db.writing():
        db.run(f"DELETE FROM trash WHERE key IN {LIST}", listed(lost))
