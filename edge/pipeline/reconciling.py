"""Choosing a photo's time and position when its copies disagree."""

from typing import get_args

from edge.catalog import observations
from edge.catalog.copies import Copy
from edge.catalog.database import Database
from edge.records import Position, PositionSource, Stamp, TimeSource

EMBEDDED = ("capture", "exif", "xmp")


def doubt(stamp: Stamp) -> tuple[bool, bool, int]:
    return stamp.source == "mtime", stamp.kind == "date", get_args(TimeSource).index(stamp.source)


def _better_stamp(known: Stamp, offered: Stamp, *, edited: bool) -> Stamp:
    if doubt(offered) != doubt(known):
        return min(known, offered, key=doubt)
    if edited and offered.source != "mtime":
        return offered
    if offered.source in EMBEDDED:
        # The copy that disagrees may be a backup from before the photo was re-dated.
        return offered if offered.seconds == known.seconds and known.offset_s is None else known
    return min(known, offered, key=lambda stamp: stamp.seconds)


def merge_time_and_place(
    db: Database,
    key: int,
    offered: Stamp,
    position: Position | None,
    source: PositionSource | None,
    earlier: Copy | None,
) -> None:
    """`earlier` is what the same copy said last time."""
    known = observations.stored(db, key)
    stamp = _better_stamp(known.stamp, offered, edited=bool(earlier and not earlier.states(offered)))
    if stamp != known.stamp:
        observations.set_stamp(db, key, stamp)
    # A copy without GPS never erases a position: Android blanks it for some readers.
    moved = bool(earlier and earlier.position != position)
    # The camera's own fix goes before one read off a track; between equals, a change goes before what was there.
    better = moved if (source == "gpx") == (known.position_source == "gpx") else source != "gpx"
    if position and (better or not known.position):
        observations.set_position(db, key, position, source)
