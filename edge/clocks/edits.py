"""Correcting a camera's clock, as an edit."""

from datetime import date, datetime, time, timedelta

from edge.catalog.database import Database
from edge.clocks import store as clock_store
from edge.clocks.store import ClockOffset
from edge.errors import UsageError
from edge.records import Edit
from edge.util.text import tag_key
from edge.util.times import DAY_S, to_seconds

MAX_CLOCK_OFFSET = timedelta(days=36525)


def camera_named(db: Database, camera: str) -> str:
    name = next((known.name for known in clock_store.cameras(db) if tag_key(known.name) == tag_key(camera)), None)
    if name is None:
        raise UsageError(f"no photo is from a camera called {camera!r}; `edgetag clock list` shows their names")
    return name


def clock_edit(db: Database, camera: str, offset: timedelta, first: date | None, last: date | None) -> Edit:
    name = camera_named(db, camera)
    if abs(offset) > MAX_CLOCK_OFFSET or (first and last and first > last):
        raise UsageError("an offset is at most 100 years, and its first day may not come after its last")
    first_s, last_s = (to_seconds(datetime.combine(day, time())) if day else None for day in (first, last))
    shift = ClockOffset(round(offset.total_seconds()), first_s, None if last_s is None else last_s + DAY_S)
    return clock_store.offset_edit(name, shift)
