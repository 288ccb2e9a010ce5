"""Working out a photo's time from what its file states, its camera's offsets and its device's boot time."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from edge.catalog import edits, jobs, observations
from edge.catalog.database import Database
from edge.clocks import store as clock_store
from edge.clocks.local_time import clock_of
from edge.clocks.store import ClockOffset
from edge.clocks.system_clock import DeviceClock
from edge.clocks.zones import Zones, local_stamp, resolve_time
from edge.records import Edit, Stamp

HOME_ZONE_JOB = "home zone"


def _new_clock(db: Database) -> DeviceClock:
    return DeviceClock(db.settings.trust_clock)


def device_clock(db: Database) -> DeviceClock:
    """Return the one clock that all users of this open catalog share, so that a time from GPS reaches them all."""
    return db.cached(_new_clock)


def retime(db: Database, key: int) -> None:
    """Work out a photo's time again, and note it if that has changed."""
    if update_time(db, key):
        observations.mark_changed(db, key)


def _corrected_stamp(db: Database, key: int, known: observations.StoredPhoto, zones: Zones) -> tuple[Stamp, bool]:
    """Return a photo's stamp after true time or a clock offset, and whether it is still from a doubted clock."""
    stamp, boot = known.stamp, known.boot
    doubted = bool(boot and not boot.trusted)
    if boot and doubted and (start_s := clock_store.boot_start(db, boot.id)) is not None:
        return local_stamp(stamp.source, start_s + boot.uptime_s, known.position, zones), False
    # A date that its owner has corrected is no longer the camera's.
    if stamp.source not in ("mtime", "correction") and (shift_s := clock_store.camera_shift(db, key, known)):
        return replace(stamp, seconds=stamp.seconds + shift_s), False
    return stamp, doubted


def update_time(db: Database, key: int) -> bool:
    """Work out and store a photo's time. Returns whether it has changed, which the caller must then note."""
    known, zones = observations.stored(db, key), Zones(db.settings)
    offset_source: Literal["file", "nearby", "user"] = "file"
    if typed := json.loads(known.typed_time or "null"):
        kind, seconds, offset_s = typed
        stamp, doubted, offset_source = Stamp("correction", seconds, kind, offset_s), False, "user"
    else:
        stamp, doubted = _corrected_stamp(db, key, known, zones)
    if stamp.kind == "utc" and known.nearby_zone:
        shift_s, offset_s = known.nearby_zone
        stamp, offset_source = Stamp(stamp.source, stamp.seconds + shift_s, offset_s=offset_s), "nearby"
    time = resolve_time(stamp, known.typed_position or known.position, zones)
    if time.offset_source == "file":
        time = replace(time, offset_source=offset_source)
    clock_store.set_assumed_zone(db, key, zones.home_digest if time.offset_source == "assumed" else None)
    return observations.set_time(db, key, time, "reset" if doubted else clock_of(time))


def home_zone_version(db: Database) -> str:
    return str(Zones(db.settings).home_digest)


def has_photos_in_another_zone(db: Database) -> bool:
    """Whether any photo was dated in an earlier home zone. A process from before a change of zone leaves them."""
    zone = Zones(db.settings).home_digest
    has_any = bool(clock_store.assumed_in_another_zone(db, zone, 1))
    return has_any and jobs.stored_version(db, HOME_ZONE_JOB) == str(zone)


def follow_home_zone(db: Database, _cursor: int) -> int | None:
    """Re-date a batch of the photos that were dated in an earlier home zone, for want of a position."""
    if not has_photos_in_another_zone(db):
        return None
    for key in clock_store.assumed_in_another_zone(db, Zones(db.settings).home_digest, jobs.BATCH_PHOTOS):
        retime(db, key)
    return 0


def _shift_of(photo: observations.StoredPhoto) -> int:
    """How far its time has been moved from the one that its file states."""
    zone_s = photo.offset_s or 0 if photo.stamp.kind == "utc" else 0
    return photo.wall_s - zone_s - photo.stamp.seconds


def apply_offset(db: Database, edit: Edit) -> None:
    """Re-date the photos that a clock offset covers, after it has been set or taken back."""
    offset = ClockOffset(*json.loads(edit.value or "")[:3])
    for key in clock_store.times_of_camera(db, edit.anchor):
        before = observations.stored(db, key)
        if not offset.covers(before.stamp.seconds):
            continue
        retime(db, key)
        after = observations.stored(db, key)
        if after.wall_s == before.wall_s:
            continue
        if before.position and before.position_source == "gpx":  # it was read off the track at another time
            clock_store.keep_track_position(db, key, _shift_of(before), before.position)
        if before.position_source in (None, "gpx"):
            position = clock_store.kept_track_position(db, key, _shift_of(after))
            observations.set_position(db, key, position, "gpx" if position else None)
            retime(db, key)


def shift_clocks(db: Database, shifts: Sequence[tuple[Edit, str | None]]) -> int:
    """Record clock offsets, each with the device that it is for, as one action. Returns how many photos moved."""
    before = {shift.anchor: clock_store.times_of_camera(db, shift.anchor) for shift, _ in shifts}
    edits.record(db, [shift for shift, _ in shifts], [device for _, device in shifts])
    return sum(len(times.items() - clock_store.times_of_camera(db, camera).items()) for camera, times in before.items())


def has_true_time_arrived(db: Database) -> bool:
    """Whether this boot's photos were taken without true time, and it is known now."""
    clock = device_clock(db)
    return clock_store.awaits_true_time(db, clock.boot_id) and clock.true_start_s() is not None


def learn_boot_start(db: Database, _cursor: int) -> None:
    """Date this boot's photos from their uptime, once true time has arrived."""
    clock = device_clock(db)
    if (start_s := clock.true_start_s()) is not None:
        clock_store.set_boot_start(db, clock.boot_id, start_s)
        for key in clock_store.doubted_photos(db, clock.boot_id):
            retime(db, key)


def age_s(db: Database, key: int) -> float | None:
    """Return how long ago a photo was taken, if this device can tell."""
    known = observations.stored(db, key)
    utc_s, boot = device_clock(db).read()
    if known.boot and known.boot.id == boot.id:
        return boot.uptime_s - known.boot.uptime_s
    # A Pi that has just booted believes it is the moment of its last photo.
    if known.clock != "set" or not boot.trusted:
        return None
    if known.offset_s is None:
        return local_stamp("capture", utc_s, None, Zones(db.settings)).seconds - known.wall_s
    return utc_s - (known.wall_s - known.offset_s)
