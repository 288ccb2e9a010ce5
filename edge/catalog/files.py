"""The files that hold each photo, and the keywords in them."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from edge.catalog.database import LIST, Database, NamedRow, Row, listed, path_range, to_path
from edge.records import PhotoFile, Position, Stamp
from edge.util.storage import is_unchanged
from edge.util.text import tag_key

_PAGE = 1000
_COPY_COLUMNS = "photo, image_hash, stamp, lat, lon, deleted_tags, sidecar_counter, turn, size, opening_hash"
_ONE = "device = ? AND path = ? AND photo = ?"
# What follows the still's name in a Live Photo's clip: IMG_1_HEVC.MOV from icloudpd, and IMG_1.HEIC.MOV.
_LIVE_CLIP_MARK = re.compile(r"(_hevc|\.heic|\.jpe?g)$")
_PIXEL_RAW_MARK = re.compile(r"\.raw-\d\d\..*")  # PXL_1.RAW-01.COVER.jpg goes with PXL_1.RAW-02.ORIGINAL.dng


class StoredFile(NamedTuple):
    """What one file of a photo stated when it was last read."""

    photo: int
    image_hash: bytes
    stamp: str
    position: Position | None
    deleted_tags: Sequence[str] = ()
    sidecar_counter: int | None = None
    turn: int | None = None
    size: int = 0
    opening_hash: bytes | None = None

    def states(self, stamp: Stamp) -> bool:
        return self.stamp == stamp_text(stamp)

    def stated(self) -> Stamp:
        return _stamp_in(self.stamp)


class FileRecord(NamedTuple):
    """One file of a photo, as it is imported."""

    path: Path
    image_hash: bytes
    is_companion: bool
    missing: bool
    keywords: Sequence[str]
    size: int = 0  # or 0 if its device has not said
    # Only of a file on this device:
    is_read_whole: bool = True
    volume: int | None = None
    signature: str = ""
    turn: int | None = None
    deleted_tags: Sequence[str] = ()
    camera_stamp: Stamp | None = None
    opening_hash: bytes | None = None
    # Only of a file on another:
    known_as: str | None = None  # that device's id for the photo
    analyzed_with: str | None = None


class PresentFile(NamedTuple):
    photo: int
    path: Path
    volume: int | None


def stamp_text(stamp: Stamp) -> str:
    return f"{stamp.source} {stamp.kind} {stamp.seconds} {stamp.offset_s}"


def _stamp_in(text: str) -> Stamp:
    parts: list[Any] = text.split()
    return Stamp(parts[0], int(parts[2]), parts[1], None if parts[3] == "None" else int(parts[3]))


def _one(db: Database, photo: int, path: Path) -> tuple[str, bytes, int]:
    """Return the parameters of `_ONE`."""
    return db.device, os.fsencode(path), photo


def _pair_name(path: Path) -> bytes:
    return os.fsencode(_LIVE_CLIP_MARK.sub("", _PIXEL_RAW_MARK.sub("", path.stem.casefold())))


def file_signature(stored: str) -> str:
    """Return a stored signature without its first word, which is the version of the code that read the file."""
    return stored.partition(" ")[2]


def is_current(db: Database, file: PhotoFile, signature: str, versions: Mapping[str, str]) -> bool:
    """Whether a file is as it was when it was last read, and these versions of the analyzers have seen its photo."""
    seen_by = db.rows(
        "SELECT analyzer, version FROM copies CROSS JOIN analyses USING (photo)"
        " WHERE device = ? AND path = ? AND signature = ? AND +volume = ? AND NOT missing",
        *(db.device, os.fsencode(file.path), signature, file.volume),
    )
    return versions.items() <= set(seen_by)


def signature_at(db: Database, photo: int, path: Path) -> str | None:
    signature: str | None = db.value(
        f"SELECT signature FROM copies WHERE {_ONE} AND NOT missing", *_one(db, photo, path)
    )
    return signature


def count_at(db: Database, path: Path) -> int:
    """How many photos have their file at this path: more than one only if several volumes take turns there."""
    select = "SELECT count(*) FROM copies WHERE device = ? AND path = ? AND NOT missing"
    return int(db.value(select, db.device, os.fsencode(path)))


def holds(db: Database, path: Path) -> bool:
    return count_at(db, path) > 0


def _copy(row: NamedRow) -> StoredFile:
    position = None if row["lat"] is None else Position(row["lat"], row["lon"])
    deleted = json.loads(row["deleted_tags"])
    return StoredFile(
        row["photo"],
        row["image_hash"],
        row["stamp"],
        position,
        deleted,
        row["sidecar_counter"],
        row["turn"],
        row["size"],
        row["opening_hash"],
    )


def file_at(db: Database, path: Path, volume: int | None = None) -> StoredFile | None:
    """Return the photo that this path holds, or last held.

    Cards that take turns in one reader have a photo each there. Then it is that of `volume`, or the file's that is in.
    """
    rows = db.named_rows(
        f"SELECT signature, {_COPY_COLUMNS} FROM copies WHERE device = ? AND path = ?"
        " ORDER BY volume IS NOT ?, missing, key DESC",
        *(db.device, os.fsencode(path), volume),
    )
    if len(rows) > 1 and volume is None:
        rows = [row for row in rows if is_unchanged(path, file_signature(row["signature"]))] or rows
    return _copy(rows[0]) if rows else None


def photo_in_library(db: Database, path: Path) -> int | None:
    """Return the photo that a file in the hub's library holds."""
    root = db.settings.library_folder
    if not path.is_relative_to(root) or not str(path).isprintable():
        return None
    select = "SELECT photo FROM library_files CROSS JOIN originals ON file = library_files.key WHERE path = ?"
    photo: int | None = db.value(f"{select} AND photo NOT NULL", str(path.relative_to(root)))
    return photo


def present_files(db: Database, photo: int) -> list[StoredFile]:
    """Return a photo's files that are not missing, on any device."""
    return [*map(_copy, db.named_rows(f"SELECT {_COPY_COLUMNS} FROM copies WHERE photo = ? AND NOT missing", photo))]


def by_device(db: Database, photo: int) -> dict[str, StoredFile]:
    """Return what each device that has a photo last said of it."""
    rows = db.named_rows(f"SELECT device, {_COPY_COLUMNS} FROM copies WHERE photo = ?", photo)
    return {row["device"]: _copy(row) for row in rows}


def has_lost_file_stating(db: Database, photo: int, stamp: Stamp) -> bool:
    return bool(db.rows("SELECT 1 FROM copies WHERE photo = ? AND missing AND stamp = ?", photo, stamp_text(stamp)))


def only_one_with_picture(db: Database, image_hash: bytes) -> StoredFile | None:
    """Find this device's file with this picture data, unless two photos share it, as black frames do."""
    select = f"SELECT {_COPY_COLUMNS} FROM copies WHERE image_hash = ? AND volume IS NOT NULL"
    copy = next(map(_copy, db.named_rows(f"{select} ORDER BY key DESC LIMIT 1", image_hash)), None)
    return copy if copy and not db.rows(f"{select} AND photo != ? LIMIT 1", image_hash, copy.photo) else None


def turns_of(db: Database, photo: int) -> dict[Path, int | None]:
    """Return the orientation that each file of it states, but for a RAW file or a clip that goes with a still."""
    rows = db.rows(
        "SELECT path, turn FROM copies WHERE photo = ?1 AND +device = ?2 AND NOT missing"
        " AND is_companion = (SELECT min(is_companion) FROM copies WHERE photo = ?1)",
        *(photo, db.device),
    )
    return {to_path(path): turn for path, turn in rows}


def namesakes(db: Database, path: Path, *, companion: bool, device: str | None = None) -> list[tuple[int, Path]]:
    rows = db.rows(
        "SELECT photo, path FROM copies WHERE pair_name = ? AND is_companion = ? AND +device = ? ORDER BY path",
        *(_pair_name(path), companion, device or db.device),
    )
    return [(photo, to_path(stored)) for photo, stored in rows]


def camera_stamp_at(db: Database, device: str, photo: int, path: Path) -> Stamp:
    """Return the time inside a file, whatever a sidecar has made of it. If it has none, return the file's best."""
    select = f"SELECT coalesce(camera_stamp, stamp) FROM copies WHERE {_ONE}"
    return _stamp_in(db.value(select, device, os.fsencode(path), photo))


def has_still(db: Database, photo: int) -> bool:
    return bool(db.rows("SELECT 1 FROM copies WHERE photo = ? AND NOT is_companion", photo))


def mark_replaced(db: Database, file: PhotoFile) -> None:
    """Mark as missing whatever this file held before, since it is about to be stored anew."""
    update = "UPDATE copies SET missing = 1 WHERE device = ? AND path = ? AND +volume IS ? AND NOT missing"
    db.run(update, db.device, os.fsencode(file.path), file.volume)


_STATED = (
    *("missing", "is_companion", "pair_name", "image_hash", "stamp", "lat", "lon"),
    *(
        "volume",
        "signature",
        "size",
        "turn",
        "deleted_tags",
        "known_as",
        "analyzed_with",
        "camera_stamp",
        "opening_hash",
    ),
)
_PUT = (
    f"INSERT INTO copies (photo, device, path, sidecar_due, {', '.join(_STATED)})"
    f" VALUES (?, ?, ?, ?{', ?' * len(_STATED)}) ON CONFLICT (device, path, photo)"
    f" DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _STATED)} RETURNING key"
)


def put(db: Database, photo: int, device: str, file: FileRecord, stamp: Stamp, position: Position | None) -> int:
    """Store a file of a photo, with its keywords and the time and position that it states. Returns the file's key."""
    lat, lon = position or (None, None)
    camera_stamp = stamp_text(file.camera_stamp) if file.camera_stamp and file.camera_stamp != stamp else None
    copy = db.value(
        _PUT,
        *(photo, device, os.fsencode(file.path), device == db.device),
        *(file.missing, file.is_companion, _pair_name(file.path), file.image_hash, stamp_text(stamp), lat, lon),
        *(file.volume, file.signature, file.size, file.turn, listed(file.deleted_tags)),
        *(file.known_as, file.analyzed_with, camera_stamp, file.opening_hash),
    )
    keywords = {tag_key(name): name for name in file.keywords}
    dropped = set(db.column("SELECT tag FROM keywords WHERE copy = ?", copy)) - keywords.keys()
    # A keyword is dropped only by a file that was read whole. It then goes from the places that file has left, too.
    if dropped and file.is_read_whole:
        db.run(
            f"DELETE FROM keywords WHERE tag IN {LIST}"
            " AND copy IN (SELECT key FROM copies WHERE photo = ? AND (missing OR key = ?))",
            *(listed(dropped), photo, copy),
        )
    db.run_many("REPLACE INTO keywords VALUES (?, ?, ?)", [(copy, *keyword) for keyword in keywords.items()])
    return int(copy)


def _present(row: Row) -> PresentFile:
    photo, path, volume = row
    return PresentFile(photo, to_path(path), volume)


def present_of(db: Database, photo: int) -> list[PresentFile]:
    select = "SELECT photo, path, volume FROM copies WHERE photo = ? AND +device = ? AND NOT missing"
    return [*map(_present, db.rows(select, photo, db.device))]


def present_elsewhere(db: Database, root: Path) -> list[PresentFile]:
    """Return the files outside `root` of the photos that have one in it."""
    inside = "({0}.path = ?2 OR {0}.path > ?3 AND {0}.path < ?4)"
    rows = db.rows(
        "SELECT DISTINCT other.photo, other.path, other.volume FROM copies own CROSS JOIN copies other USING (photo)"
        f" WHERE own.device = ?1 AND own.path >= ?2 AND own.path < ?4 AND {inside.format('own')} AND NOT own.missing"
        f" AND +other.device = ?1 AND NOT {inside.format('other')} AND NOT other.missing",
        *(db.device, *path_range(root)),
    )
    return [*map(_present, rows)]


def present_under(db: Database, root: Path, *, sidecar_due: bool = False) -> Iterator[PresentFile]:
    """Read a page at a time, so the caller may write between them."""
    exact, after, end = path_range(root)
    due = " AND sidecar_due" if sidecar_due else ""
    source = "copies INDEXED BY copies_with_sidecar_due" if sidecar_due else "copies"
    select = f"SELECT photo, path, volume FROM {source} WHERE device = ?{due} AND NOT missing AND"
    page = db.rows(f"{select} path = ?", db.device, exact)
    while True:
        yield from map(_present, page)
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


def is_sidecar_incomplete(db: Database, path: Path) -> bool:
    """Whether its sidecar was made by a release that carried over less of the photo's own metadata."""
    select = "SELECT 1 FROM copies WHERE device = ? AND path = ? AND sidecar_due = 2"
    return bool(db.rows(select, db.device, os.fsencode(path)))


def note_sidecar_written(db: Database, photo: int, path: Path, signature: str) -> None:
    db.run(
        "UPDATE copies SET sidecar_due = 0, deleted_tags = '[]', signature = ?,"
        " sidecar_counter = (SELECT coalesce(max(counter), 0) FROM edits)"
        f" WHERE {_ONE} AND NOT missing",
        *(signature, *_one(db, photo, path)),
    )


def marked_fixed_under(db: Database, root: Path) -> list[tuple[int, Path]]:
    """Return the files here of fixed cameras' photos, missing ones too. Our own captures are left out."""
    rows = db.rows(
        "SELECT photo, path FROM copies JOIN photos ON photos.key = photo WHERE copies.device = ?"
        " AND (path = ? OR path > ? AND path < ?) AND photos.fixed AND time_source != 'capture'",
        *(db.device, *path_range(root)),
    )
    return [(photo, to_path(path)) for photo, path in rows]


def paths_of(db: Database, photos: Iterable[int]) -> list[tuple[int, Path]]:
    rows = db.rows(f"SELECT photo, path FROM copies WHERE photo IN {LIST}", listed(photos))
    return [(photo, to_path(path)) for photo, path in rows]


def mark_unread(db: Database, path: Path) -> None:
    """Have the next scan read the file again."""
    unread = "'unread' || substr(signature, instr(signature, ' '))"
    db.run(f"UPDATE copies SET signature = {unread} WHERE device = ? AND path = ?", db.device, os.fsencode(path))


def mark_missing(db: Database, photo: int, path: Path) -> bool:
    """Whether that was the photo's last file."""
    db.run(f"UPDATE copies SET missing = 1 WHERE {_ONE}", *_one(db, photo, path))
    return not db.rows("SELECT 1 FROM copies WHERE photo = ? AND NOT missing", photo)


def image_hashes(db: Database, key: int) -> set[bytes]:
    return set(db.column("SELECT image_hash FROM copies WHERE photo = ?", key))
