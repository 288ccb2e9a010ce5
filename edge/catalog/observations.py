"""The table `photos`: what was observed of each photo, such as its time, position and shape."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from edge.catalog import edits, tombstones
from edge.catalog.change_log import HUB
from edge.catalog.database import LIST, Database, listed
from edge.records import (
    SHOWN_TIME_SOURCE,
    UNKNOWN_EXPOSURE,
    Boot,
    CaptureTime,
    Clock,
    Exposure,
    Position,
    Stamp,
    StatedPositionSource,
)


class StoredPhoto(NamedTuple):
    """A photo's time and position, as stored."""

    id: str
    stamp: Stamp  # as the file states it
    boot: Boot | None
    position: Position | None  # as files or a track give it
    position_source: StatedPositionSource | None
    typed_time: str | None  # the value of the edit that dates it
    typed_position: Position | None
    nearby_zone: tuple[int, int | None] | None  # of a clip: what the stills beside it add to its time, and the offset
    camera: str | None
    serial: str | None
    wall_s: int
    offset_s: int | None
    clock: Clock
    turn: int | None  # the orientation that its thumbnail was made with


def key_of(db: Database, photo_id: str) -> int | None:
    key: int | None = db.value("SELECT photo FROM ids WHERE id = ?", photo_id)
    return key


def log(db: Database, kind: str, key: int) -> None:
    """Put a photo, or one analysis of it, at the end of the change log."""
    db.run("REPLACE INTO changes (kind, key) SELECT ?, id FROM photos WHERE key = ?", kind, key)


def stored(db: Database, key: int) -> StoredPhoto:
    """Read a photo's time and position."""
    [row] = db.named_rows(
        "SELECT id, time_source, stated_s, time_kind, stated_offset_s, boot, uptime_s, boot_trusted, lat, lon,"
        " position_source, stated_lat, stated_lon, stated_position_source, typed_time, nearby_shift_s,"
        " nearby_offset_s, camera, camera_serial, wall_s, offset_s, clock, turn FROM photos WHERE key = ?",
        key,
    )
    return StoredPhoto(
        id=row["id"],
        stamp=Stamp(row["time_source"], row["stated_s"], row["time_kind"], row["stated_offset_s"]),
        boot=row["boot"] and Boot(row["boot"], row["uptime_s"], bool(row["boot_trusted"])),
        position=None if row["stated_lat"] is None else Position(row["stated_lat"], row["stated_lon"]),
        position_source=row["stated_position_source"],
        typed_time=row["typed_time"],
        typed_position=Position(row["lat"], row["lon"]) if row["position_source"] == "user" else None,
        nearby_zone=None if row["nearby_shift_s"] is None else (row["nearby_shift_s"], row["nearby_offset_s"]),
        camera=row["camera"],
        serial=row["camera_serial"],
        wall_s=row["wall_s"],
        offset_s=row["offset_s"],
        clock=row["clock"],
        turn=row["turn"],
    )


def add_photo(db: Database, photo_id: str, device: str, stamp: Stamp, boot: Boot | None) -> int:
    key: int = db.value(
        "INSERT INTO photos (id, device, time_source, stated_s, time_kind, stated_offset_s, boot, uptime_s,"
        " boot_trusted) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING key",
        *(photo_id, device, stamp.source, stamp.seconds, stamp.kind, stamp.offset_s, *(boot or [None] * 3)),
    )
    return key


def choose_owner(db: Database, key: int) -> None:
    """Choose which of the devices that have a photo it counts for: the first by login, and the hub last."""
    first = "(SELECT device FROM copies WHERE photo = ?1 ORDER BY +device = ?2, +device LIMIT 1)"
    db.run(f"UPDATE photos SET device = {first} WHERE key = ?1 AND device != {first}", key, db.device)


def set_boot(db: Database, key: int, boot: Boot) -> None:
    db.run("UPDATE photos SET boot = ?, uptime_s = ?, boot_trusted = ? WHERE key = ?", *boot, key)


def set_stamp(db: Database, key: int, stamp: Stamp) -> None:
    """Replace the time that a photo's file states.

    A time that a person has put in the file needs no help from the uptime.
    """
    db.run(
        "UPDATE photos SET time_source = ?, stated_s = ?, time_kind = ?, stated_offset_s = ?,"
        " boot_trusted = iif(boot IS NULL, NULL, 1) WHERE key = ?",
        *(stamp.source, stamp.seconds, stamp.kind, stamp.offset_s, key),
    )


def set_time(db: Database, key: int, time: CaptureTime, clock: Clock) -> bool:
    """Whether that changed it."""
    columns, values = "(wall_s, offset_s, offset_source, local_s, clock)", "(?2, ?3, ?4, ?5, ?6)"
    update = f"UPDATE photos SET {columns} = {values} WHERE key = ?1 AND {columns} IS NOT {values} RETURNING 1"
    return bool(db.rows(update, key, time.wall_s, time.offset_s, time.offset_source, time.local_s, clock))


def set_position(db: Database, key: int, position: Position | None, source: StatedPositionSource | None) -> None:
    """Store the position that a file or a track gives. One that a person has typed stays above it."""
    db.run(
        "UPDATE photos SET stated_lat = ?1, stated_lon = ?2, stated_position_source = ?3,"
        " lat = iif(position_source IS 'user', lat, ?1), lon = iif(position_source IS 'user', lon, ?2),"
        " position_source = iif(position_source IS 'user', 'user', replace(?3, 'correction', 'file')) WHERE key = ?4",
        *(*(position or [None] * 2), source, key),
    )


def set_typed_position(db: Database, key: int, position: Position | None) -> None:
    """Lay a person's position over a photo's own, or take it away again."""
    known = stored(db, key)
    db.run(
        "UPDATE photos SET lat = ?, lon = ?, position_source = ? WHERE key = ?",
        *(*(position or [None] * 2), "user" if position else None, key),
    )
    set_position(db, key, known.position, known.position_source)


def set_fixed(db: Database, key: int, device: str, fixed: bool) -> bool:
    """Record whether this device's copies are a fixed camera's. Returns whether that changed the photo."""
    db.run("UPDATE copies SET fixed = ?3 WHERE photo = ?1 AND +device = ?2 AND fixed != ?3", key, device, fixed)
    any_copy = "(SELECT coalesce(max(fixed), 0) FROM copies WHERE photo = ?1)"
    return bool(
        db.rows(f"UPDATE photos SET fixed = {any_copy} WHERE key = ?1 AND fixed != {any_copy} RETURNING 1", key)
    )


def set_turn(db: Database, key: int, turn: int) -> None:
    db.run("UPDATE photos SET turn = ? WHERE key = ?", turn, key)


def set_shape(db: Database, key: int, width: int | None, height: int | None, *, is_screenshot: bool) -> None:
    db.run(
        "UPDATE photos SET width = ?, height = ?, is_screenshot = ? WHERE key = ?", width, height, is_screenshot, key
    )


def set_camera(db: Database, key: int, camera: str | None, serial: str | None) -> None:
    """Store the camera's model and serial number. A copy without them erases neither."""
    if camera or serial:
        update = (
            "UPDATE photos SET camera = coalesce(?, camera), camera_serial = coalesce(?, camera_serial) WHERE key = ?"
        )
        db.run(update, camera, serial, key)


def marked_screenshots(db: Database, keys: Iterable[int]) -> set[int]:
    return set(db.column(f"SELECT key FROM photos WHERE key IN {LIST} AND is_screenshot", listed(keys)))


def set_exposure(db: Database, key: int, exposure: Exposure) -> None:
    if exposure != UNKNOWN_EXPOSURE:
        db.run("UPDATE photos SET iso = ?, flash = ?, focal_mm = ?, shutter_s = ? WHERE key = ?", *exposure, key)


def add_id(db: Database, key: int, photo_id: str) -> None:
    db.run("INSERT OR IGNORE INTO ids VALUES (?, ?)", photo_id, key)


def drop_aliases(db: Database, key: int) -> None:
    """Forget a photo's other ids, but for those that an edit is anchored to."""
    db.run(
        "DELETE FROM ids WHERE photo = ?1 AND id != (SELECT id FROM photos WHERE key = ?1)"
        " AND NOT EXISTS (SELECT 1 FROM edits WHERE anchor = ids.id OR other = ids.id)",
        key,
    )


def log_details_again(db: Database) -> None:
    """Have the photos synced again that have details which a hub of the first release did not take."""
    finer_sources = listed(source for source, shown in SHOWN_TIME_SOURCE.items() if source != shown)
    for key in db.column(
        f"SELECT key FROM photos WHERE camera_serial NOT NULL OR is_screenshot OR time_source IN {LIST}"
        " OR time_kind IN ('month', 'year') OR stated_position_source = 'correction'",
        finer_sources,
    ):
        log(db, "photo", key)
        edits.log_again(db, key)


def mark_changed(db: Database, key: int) -> None:
    """Have a photo synced and derived again."""
    # An analysis that the hub may have rejected with the photo's old record gets another chance.
    db.run(
        f"REPLACE INTO changes (kind, key) SELECT kind, key FROM changes WHERE kind IN {LIST}"
        " AND key = (SELECT id FROM photos WHERE photos.key = ?)"
        " AND EXISTS (SELECT 1 FROM held WHERE peer = ? AND held.sequence = changes.sequence)",
        *(listed(db.features.analyzers), key, HUB),
    )
    log(db, "photo", key)
    edits.log_again(db, key)
    db.run("INSERT OR IGNORE INTO pending VALUES (?)", key)


def thumbnail(db: Database, key: int) -> bytes | None:
    jpeg: bytes | None = db.value("SELECT jpeg FROM thumbnails WHERE photo = ?", key)
    return jpeg


def is_clip(db: Database, key: int) -> bool:
    return bool(db.value("SELECT clip IS NOT NULL FROM photos WHERE key = ?", key))


def replaced_thumbnails(db: Database) -> int:
    """How often a thumbnail has been replaced by another, as when its photo was rotated."""
    return int(db.meta("replaced_thumbnails") or 0)


def has_thumbnail(db: Database, key: int) -> bool:
    return bool(db.rows("SELECT 1 FROM thumbnails WHERE photo = ?", key))


def delete_photo(db: Database, key: int) -> None:
    """Delete a photo's rows, and have what was derived from them derived again."""
    for feature in db.features.features:
        if feature.before_removal:
            feature.before_removal(db, key)
    photo_id = id_of(db, key)
    mark_changed(db, key)
    db.run(f"DELETE FROM changes WHERE kind IN {LIST} AND key = ?", listed(db.features.analyzers), photo_id)
    for device, name in db.rows(
        "SELECT DISTINCT device, id FROM copies JOIN ids USING (photo) WHERE photo = ? AND +device != ?", key, db.device
    ):
        tombstones.add(db, name, device)
    db.run("DELETE FROM photos WHERE key = ?", key)


def qualities(db: Database, photos: Collection[int]) -> dict[int, float]:
    """Return how good a shot each is: by sharpness and exposure, and more for clear faces."""
    rows = db.rows(
        "SELECT key, coalesce((SELECT quality FROM appearances WHERE photo = key), 0)"
        f" + 0.1 * min(2, (SELECT total(quality) FROM faces WHERE photo = key)) FROM photos WHERE key IN {LIST}",
        listed(photos),
    )
    return dict(rows)


def id_of(db: Database, key: int) -> str:
    """Return the id of the photo with this key."""
    [(photo_id,)] = db.rows("SELECT id FROM photos WHERE key = ?", key)
    return str(photo_id)


def existing(db: Database, keys: Iterable[int]) -> list[int]:
    """List those of these photos that have not been removed."""
    return db.column(f"SELECT key FROM photos WHERE key IN {LIST}", listed(keys))


def last_key(db: Database) -> int:
    return int(db.value("SELECT max(key) FROM photos") or 0)


def keys_after(db: Database, after: int, limit: int) -> list[int]:
    """List the next photos' keys, for a job that goes through the whole catalog in batches."""
    return db.column("SELECT key FROM photos WHERE key > ? ORDER BY key LIMIT ?", after, limit)


def own_after(db: Database, key: int) -> list[tuple[int, str]]:
    """List the key and id of this device's photos that were added after the one with this key."""
    return db.rows("SELECT key, id FROM photos WHERE key > ? AND device = ?", key, db.device)
