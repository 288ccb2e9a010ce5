"""A photo's time: what its file states, under whatever has since been learned about the clock that stated it."""

from collections.abc import Sequence
from dataclasses import replace

from edge.catalog import edits, observations
from edge.catalog.database import Database
from edge.clocks import store as clock_store
from edge.clocks.local_time import clock_of
from edge.clocks.system_clock import DeviceClock
from edge.clocks.zones import Zones, local_stamp, settle_time
from edge.records import Edit

_BATCH_PHOTOS = 5000


def retime(db: Database, key: int, zones: Zones) -> None:
    if settle(db, key, zones):
        observations.note_change(db, key)


def settle(db: Database, key: int, zones: Zones) -> bool:
    """Whether that changed its time, which the caller must then note."""
    known = observations.stored(db, key)
    stamp, boot = known.stamp, known.boot
    doubted = bool(boot and not boot.trusted)
    if boot and doubted and (start_s := clock_store.boot_start(db, boot.id)) is not None:
        stamp, doubted = local_stamp(stamp.source, start_s + boot.uptime_s, known.position, zones), False
    elif stamp.source != "mtime" and (shift_s := clock_store.camera_shift(db, key, known.camera, stamp.seconds)):
        stamp, doubted = replace(stamp, seconds=stamp.seconds + shift_s), False
    time = settle_time(stamp, known.position, zones)
    clock_store.set_assumed_zone(db, key, zones.home_digest if time.offset_source == "assumed" else None)
    return observations.set_time(db, key, time, "reset" if doubted else clock_of(time))


def follow_home_zone(db: Database, zones: Zones) -> bool:
    """Re-date the photos that were read in an earlier home zone, for want of a position. Returns whether any were."""
    any_found = False
    while clock_store.assumed_in_another_zone(db, zones.home_digest, 1):
        any_found = True
        with db.writing():
            for key in clock_store.assumed_in_another_zone(db, zones.home_digest, _BATCH_PHOTOS):
                retime(db, key, zones)
    return any_found


def _shift_of(photo: observations.Stored) -> int:
    """How far its time has been moved from the one that its file states."""
    zone_s = photo.offset_s or 0 if photo.stamp.kind == "utc" else 0
    return photo.wall_s - zone_s - photo.stamp.seconds


def retime_camera(db: Database, camera: str, zones: Zones) -> int:
    """Apply the camera's offsets as they now are. Returns how many of its photos moved."""
    moved = 0
    for key in clock_store.photos_of_camera(db, camera):
        before = observations.stored(db, key)
        retime(db, key, zones)
        after = observations.stored(db, key)
        if after.wall_s == before.wall_s:
            continue
        moved += 1
        if before.position and before.position_source == "gpx":  # it was read off the track at another time
            clock_store.keep_track_position(db, key, _shift_of(before), before.position)
        if before.position_source in (None, "gpx"):
            position = clock_store.kept_track_position(db, key, _shift_of(after))
            observations.set_position(db, key, position, "gpx" if position else None)
            retime(db, key, zones)
    return moved


def shift_clocks(db: Database, shifts: Sequence[Edit], zones: Zones) -> int:
    """Record clock offsets as one action, and return how many photos moved."""
    edits.record(db, shifts)
    return sum(retime_camera(db, camera, zones) for camera in {shift.anchor for shift in shifts})


def learn_boot_start(db: Database, clock: DeviceClock, zones: Zones) -> None:
    """Date this boot's photos from their uptime, once true time has arrived."""
    if clock_store.awaits_true_time(db, clock.boot_id) and (start_s := clock.true_start_s()) is not None:
        with db.writing():
            clock_store.set_boot_start(db, clock.boot_id, start_s)
            for key in clock_store.doubted_photos(db, clock.boot_id):
                retime(db, key, zones)


def age_s(db: Database, key: int, clock: DeviceClock, zones: Zones) -> float | None:
    """How long ago a photo was taken, if this device can tell."""
    known, (utc_s, boot) = observations.stored(db, key), clock.read()
    if known.boot and known.boot.id == boot.id:
        return boot.uptime_s - known.boot.uptime_s
    # A Pi that has just booted believes it is the moment of its last photo.
    if known.clock != "set" or not boot.trusted:
        return None
    if known.offset_s is None:
        return local_stamp("capture", utc_s, None, zones).seconds - known.wall_s
    return utc_s - (known.wall_s - known.offset_s)
