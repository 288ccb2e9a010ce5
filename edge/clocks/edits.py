"""Correcting a camera's clock, as an edit."""

from datetime import date, datetime, time, timedelta

from edge.catalog.database import Database
from edge.clocks import store as clock_store
from edge.clocks.store import Camera, ClockOffset
from edge.errors import UsageError
from edge.records import Edit
from edge.util.text import tag_key
from edge.util.times import DAY_S, to_seconds

MAX_CLOCK_OFFSET = timedelta(days=36525)


def cameras_named(db: Database, name: str) -> list[Camera]:
    """Find the camera of this name, or all those of this model."""
    cameras = [
        each
        for each in clock_store.all_cameras(db)
        if tag_key(name) in map(tag_key, (each.name, each.model, f"{each.model} #{each.serial}"))
    ]
    if not cameras:
        raise UsageError(f"no photo is from a camera called {name!r}; `edgetag clock list` shows their names")
    return cameras


def clock_edits(
    db: Database, name: str, offset: timedelta, first: date | None, last: date | None
) -> list[tuple[Edit, str | None]]:
    """Make an edit for each camera of this name, with the device that it is for."""
    cameras = cameras_named(db, name)
    if abs(offset) > MAX_CLOCK_OFFSET or (first and last and first > last):
        raise UsageError("an offset is at most 100 years, and its first day may not come after its last")
    first_s, last_s = (to_seconds(datetime.combine(day, time())) if day else None for day in (first, last))
    shift = ClockOffset(round(offset.total_seconds()), first_s, None if last_s is None else last_s + DAY_S)
    numbered = {each.model for each in clock_store.all_cameras(db) if each.serial}
    return [(clock_store.offset_edit(each, shift, by_serial=each.model in numbered), each.device) for each in cameras]
