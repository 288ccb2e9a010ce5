"""The files that hold each photo, the keywords in them, and the files that could not be read."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from edge.catalog.database import LIST, Database, listed, path_range, to_path
from edge.records import Facts, PhotoFile, Position, Problem, Stamp
from edge.text import tag_key

_PAGE = 1000
_CAPTURES = (
    "copies CROSS JOIN photos ON photos.key = photo"
    " WHERE copies.device = ?1 AND path > ?2 AND path < ?3 AND NOT missing AND NOT spared"
    " AND time_source = 'capture'"
)
_PIXEL_RAW_MARK = re.compile(r"\.raw-\d\d\..*")  # PXL_1.RAW-01.COVER.jpg goes with PXL_1.RAW-02.ORIGINAL.dng


class Copy(NamedTuple):
    photo: int
    image_hash: bytes
    stamp: str
    position: Position | None
    deleted_tags: Sequence[str] = ()
    sidecar_counter: int | None = None

    def states(self, stamp: Stamp) -> bool:
        return self.stamp == stamp_text(stamp)

    def stated(self) -> Stamp:
        parts: list[Any] = self.stamp.split()
        return Stamp(parts[0], int(parts[2]), parts[1], None if parts[3] == "None" else int(parts[3]))


class Present(NamedTuple):
    photo: int
    path: Path
    mount: Path  # the mount point that it was found under


class Capture(NamedTuple):
    photo: int
    path: Path
    size: int


def stamp_text(stamp: Stamp) -> str:
    return f"{stamp.source} {stamp.kind} {stamp.seconds} {stamp.offset_s}"


def _pair_name(path: Path) -> bytes:
    return os.fsencode(_PIXEL_RAW_MARK.sub("", path.stem.casefold()))


def is_current(db: Database, path: Path, signature: str, model: str, face_model: str | None) -> bool:
    return bool(
        db.rows(
            "SELECT 1 FROM copies JOIN photos ON photos.key = photo"
            " WHERE copies.device = ? AND path = ? AND signature = ? AND NOT missing AND model = ?"
            " AND (?5 IS NULL OR face_model = ?5)",
            *(db.device, os.fsencode(path), signature, model, face_model),
        )
    )


def _signature(db: Database, path: Path) -> str | None:
    select = "SELECT signature FROM copies WHERE device = ? AND path = ? AND NOT missing"
    signature: str | None = db.value(select, db.device, os.fsencode(path))
    return signature


def has_signature(db: Database, path: Path, signature: str) -> bool:
    return _signature(db, path) == signature


def holds(db: Database, path: Path) -> bool:
    return _signature(db, path) is not None


def copy_at(db: Database, path: Path) -> Copy | None:
    """The photo that this path holds, or last held."""
    for photo, image_hash, stamp, lat, lon, deleted, counter in db.rows(
        "SELECT photo, image_hash, stamp, lat, lon, deleted_tags, sidecar_counter FROM copies"
        " WHERE device = ? AND path = ? ORDER BY missing, key DESC LIMIT 1",
        *(db.device, os.fsencode(path)),
    ):
        return Copy(photo, image_hash, stamp, None if lat is None else Position(lat, lon), json.loads(deleted), counter)
    return None


def namesakes(db: Database, path: Path, *, companion: bool) -> list[tuple[int, Path]]:
    rows = db.rows(
        "SELECT photo, path FROM copies WHERE pair_name = ? AND is_companion = ? AND +device = ? ORDER BY path",
        *(_pair_name(path), companion, db.device),
    )
    return [(photo, to_path(stored)) for photo, stored in rows]


def has_developed_copy(db: Database, photo: int) -> bool:
    return bool(db.rows("SELECT 1 FROM copies WHERE photo = ? AND NOT is_companion", photo))


def set_copy(db: Database, photo: int, file: PhotoFile, signature: str, facts: Facts) -> int:
    """Returns the copy's key."""
    path = os.fsencode(file.path)
    db.run("UPDATE copies SET missing = 1 WHERE device = ? AND path = ? AND NOT missing", db.device, path)
    columns = "mount, signature, missing, is_companion, pair_name, image_hash, stamp, lat, lon, deleted_tags, size"
    copy = db.value(
        f"INSERT INTO copies (photo, device, path, {columns}) VALUES ({', '.join('?' * 14)})"
        " ON CONFLICT (device, path, photo)"
        f" DO UPDATE SET ({columns}) = ({', '.join(f'excluded.{name}' for name in columns.split(', '))}) RETURNING key",
        *(photo, db.device, path, os.fsencode(file.mount), signature, False, facts.is_companion, _pair_name(file.path)),
        *(facts.image_hash, stamp_text(facts.stamp), *(facts.position or (None, None))),
        *(listed(facts.deleted_tags), file.size),
    )
    keywords = {tag_key(name): name for name in facts.keywords}
    dropped = set(db.column("SELECT tag FROM keywords WHERE copy = ?", copy)) - keywords.keys()
    # A keyword is dropped only by a file that was read whole. It then goes from the places that file has left, too.
    if dropped and not facts.problems:
        db.run(
            f"DELETE FROM keywords WHERE tag IN {LIST}"
            " AND copy IN (SELECT key FROM copies WHERE photo = ? AND (missing OR key = ?))",
            *(listed(dropped), photo, copy),
        )
    db.run_many("REPLACE INTO keywords VALUES (?, ?, ?)", [(copy, *keyword) for keyword in keywords.items()])
    return int(copy)


def present_under(db: Database, root: Path, *, sidecar_due: bool = False) -> Iterator[Present]:
    """Read a page at a time, so the caller may write between them."""
    exact, after, end = path_range(root)
    due = " AND sidecar_due" if sidecar_due else ""
    source = "copies INDEXED BY copies_with_sidecar_due" if sidecar_due else "copies"
    select = f"SELECT photo, path, mount FROM {source} WHERE device = ?{due} AND NOT missing AND"
    page = db.rows(f"{select} path = ?", db.device, exact)
    while True:
        yield from (Present(photo, to_path(path), to_path(mount)) for photo, path, mount in page)
        page = db.rows(f"{select} path > ? AND path < ? ORDER BY path LIMIT {_PAGE}", db.device, after, end)
        if not page:
            return
        after = page[-1][1]


def mark_sidecars_due(db: Database, photos: Iterable[int]) -> None:
    db.run(
        f"UPDATE copies SET sidecar_due = 1 WHERE photo IN {LIST} AND NOT sidecar_due AND +device = ?",
        listed(photos),
        db.device,
    )


def note_sidecar_written(db: Database, path: Path, signature: str) -> None:
    db.run(
        "UPDATE copies SET sidecar_due = 0, deleted_tags = '[]', signature = ?,"
        " sidecar_counter = (SELECT coalesce(max(counter), 0) FROM edits)"
        " WHERE device = ? AND path = ? AND NOT missing",
        *(signature, db.device, os.fsencode(path)),
    )


def with_written_sidecars(db: Database) -> list[Path]:
    """Also missing photos, whose sidecars may have stayed behind."""
    return [
        *map(
            to_path,
            db.column(
                "SELECT DISTINCT path FROM copies WHERE device = ? AND sidecar_counter NOT NULL ORDER BY 1", db.device
            ),
        )
    ]


def paths_of(db: Database, photos: Iterable[int]) -> list[tuple[int, Path]]:
    rows = db.rows(f"SELECT photo, path FROM copies WHERE photo IN {LIST}", listed(photos))
    return [(photo, to_path(path)) for photo, path in rows]


def mark_unread(db: Database, path: Path) -> None:
    db.run("UPDATE copies SET signature = '' WHERE device = ? AND path = ?", db.device, os.fsencode(path))


def captures_under(db: Database, root: Path, limit: int, before_utc_s: float | None) -> list[Capture]:
    """The oldest of our own captures, in the order in which they were made, whatever the clock said."""
    aged = "" if before_utc_s is None else "AND clock = 'set' AND wall_s - offset_s < ?5"
    rows = db.rows(
        f"SELECT photo, path, size FROM {_CAPTURES} {aged} ORDER BY photo LIMIT ?4",
        *(db.device, *path_range(root)[1:], limit, *([] if before_utc_s is None else [before_utc_s])),
    )
    return [Capture(photo, to_path(path), size) for photo, path, size in rows]


def captured_bytes(db: Database, root: Path) -> int:
    return int(db.value(f"SELECT total(size) FROM {_CAPTURES}", db.device, *path_range(root)[1:]))


def spare(db: Database, path: Path) -> None:
    db.run("UPDATE copies SET spared = 1 WHERE device = ? AND path = ?", db.device, os.fsencode(path))


def mark_missing(db: Database, photo: int, path: Path) -> bool:
    """Whether that was the photo's last file."""
    db.run("UPDATE copies SET missing = 1 WHERE device = ? AND path = ?", db.device, os.fsencode(path))
    return not db.rows("SELECT 1 FROM copies WHERE photo = ? AND NOT missing", photo)


def set_failures(db: Database, file: Path, problems: Iterable[Problem]) -> None:
    name = os.fsencode(file)
    rows = {(os.fsencode(problem.path), problem.cause) for problem in problems}
    if rows != set(db.rows("SELECT path, cause FROM failures WHERE file = ?", name)):
        db.run("DELETE FROM failures WHERE file = ?", name)
        db.run_many("INSERT INTO failures VALUES (?, ?, ?)", [(name, *row) for row in rows])


def failed_files(db: Database, root: Path) -> list[Path]:
    files = db.column("SELECT DISTINCT file FROM failures WHERE file = ? OR file > ? AND file < ?", *path_range(root))
    return [to_path(file) for file in files]


def failures(db: Database) -> list[Problem]:
    rows = db.rows("SELECT DISTINCT path, cause FROM failures ORDER BY path")
    return [Problem(to_path(path), cause) for path, cause in rows]
