"""Choosing a photo's time and position when its copies disagree."""

from collections.abc import Sequence
from typing import get_args

from edge.catalog import observations
from edge.catalog.database import Database
from edge.catalog.files import StoredFile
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


def follow_files(db: Database, key: int, remaining: Sequence[StoredFile]) -> None:
    """Replace a time or a position that only a lost file stated with that of the remaining ones."""
    known = observations.stored(db, key)
    best = min((copy.stated() for copy in remaining), key=doubt)
    # A photo that was moved away from its sidecar, or renamed, has not changed its date.
    is_worse = best.source == "mtime" or (known.stamp.source not in EMBEDDED and doubt(best) > doubt(known.stamp))
    if not is_worse and not any(copy.states(known.stamp) for copy in remaining):
        observations.set_stamp(db, key, best)
    positions = [copy.position for copy in remaining if copy.position]
    if positions and known.position not in positions:
        observations.set_position(db, key, min(positions), "file")


def merge_time_and_place(
    db: Database,
    key: int,
    offered: Stamp,
    position: Position | None,
    source: PositionSource | None,
    earlier: StoredFile | None,
) -> None:
    """Merge one file's time and position into its photo's. `earlier` is what the same copy said last time."""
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
