"""What is known about clocks: when each boot really began, and the offsets that people gave their cameras."""

import json
from typing import NamedTuple

from edge.catalog.database import Database
from edge.records import Edit, Position


class ClockOffset(NamedTuple):
    """What to add to a camera's times, from `first_s` until before `stop_s` by its own clock."""

    shift_s: int
    first_s: int | None = None
    stop_s: int | None = None

    def covers(self, stated_s: int) -> bool:
        return (self.first_s is None or self.first_s <= stated_s) and (self.stop_s is None or stated_s < self.stop_s)


class CameraClock(NamedTuple):
    name: str
    photos: int
    offsets: tuple[ClockOffset, ...]  # oldest first; where they overlap, the latest counts


class TimedPhoto(NamedTuple):
    """A photo, with only the offset and the position that its own file states."""

    key: int
    camera: str
    moment: int
    stated_s: int
    wall_s: int
    offset_s: int | None
    lat: float | None
    lon: float | None

    @property
    def trust(self) -> int:
        return (self.offset_s is not None) + (self.lat is not None)


def timed_photos(db: Database) -> list[TimedPhoto]:
    """List the photos from carried cameras with running clocks, earliest first."""
    rows = db.rows(
        "SELECT key, coalesce(camera, ''), moment, stated_s, wall_s, iif(time_kind = 'utc', offset_s, stated_offset_s),"
        " iif(position_source = 'gpx', NULL, lat), iif(position_source = 'gpx', NULL, lon)"
        " FROM timeline CROSS JOIN photos ON key = photo WHERE stream = '' ORDER BY moment, id"
    )
    return [TimedPhoto(*row) for row in rows]


def set_assumed_zone(db: Database, photo: int, zone: int | None) -> None:
    db.run("UPDATE photos SET assumed_zone = ?1 WHERE key = ?2 AND assumed_zone IS NOT ?1", zone, photo)


def assumed_in_another_zone(db: Database, zone: int, limit: int) -> list[int]:
    select = "SELECT key FROM photos WHERE assumed_zone"
    return db.column(f"{select} < ?1 UNION ALL {select} > ?1 LIMIT ?2", zone, limit)


def keep_track_position(db: Database, photo: int, shift_s: int, position: Position) -> None:
    db.run("REPLACE INTO track_positions VALUES (?, ?, ?, ?)", photo, shift_s, *position)


def kept_track_position(db: Database, photo: int, shift_s: int) -> Position | None:
    rows = db.rows("SELECT lat, lon FROM track_positions WHERE photo = ? AND shift_s = ?", photo, shift_s)
    return Position(*rows[0]) if rows else None


def boot_start(db: Database, boot: str) -> float | None:
    start_s: float | None = db.value("SELECT start_utc_s FROM boots WHERE id = ?", boot)
    return start_s


def set_boot_start(db: Database, boot: str, start_utc_s: float) -> None:
    db.run("INSERT OR IGNORE INTO boots VALUES (?, ?)", boot, start_utc_s)


def awaits_true_time(db: Database, boot: str) -> bool:
    doubted = db.rows("SELECT 1 FROM photos WHERE boot = ? AND NOT boot_trusted LIMIT 1", boot)
    return bool(doubted) and boot_start(db, boot) is None


def doubted_photos(db: Database, boot: str) -> list[int]:
    return db.column("SELECT key FROM photos WHERE boot = ? AND NOT boot_trusted", boot)


def offset_edit(camera: str, offset: ClockOffset) -> Edit:
    return Edit("clock", camera, value=json.dumps(offset))


def _offsets(db: Database, camera: str | None, photo: int | None = None) -> list[ClockOffset]:
    """List a camera's offsets, oldest first.

    Two phones may be of one model, so an offset that a device set holds only for that device's photos.
    """
    values = db.column(
        "SELECT value FROM edits WHERE anchor = ?1 AND kind = 'clock' AND NOT undone AND (sender IS NULL OR ?2 IS NULL"
        " OR sender IN (SELECT device FROM copies WHERE photo = ?2)) ORDER BY counter, author",
        *(camera, photo),
    )
    return [ClockOffset(*json.loads(value)) for value in values]


def camera_shift(db: Database, photo: int, camera: str | None, stated_s: int) -> int:
    """Return the latest offset that covers this time, as the camera stated it."""
    return next((offset.shift_s for offset in reversed(_offsets(db, camera, photo)) if offset.covers(stated_s)), 0)


def times_of_camera(db: Database, camera: str) -> dict[int, int]:
    """Return the corrected time of each of a camera's photos, by its key."""
    return dict(db.rows("SELECT key, wall_s FROM photos WHERE camera = ?", camera))


def cameras(db: Database) -> list[CameraClock]:
    rows = db.rows("SELECT camera, count(*) FROM photos WHERE camera IS NOT NULL GROUP BY camera ORDER BY camera")
    return [CameraClock(name, count, tuple(_offsets(db, name))) for name, count in rows]
