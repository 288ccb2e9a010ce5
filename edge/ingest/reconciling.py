"""Choosing a photo's time and position when its copies disagree."""

from collections.abc import Sequence
from typing import get_args

from edge.catalog import observations
from edge.catalog.database import Database
from edge.catalog.files import StoredFile
from edge.media.dates import vagueness
from edge.records import Position, Stamp, StampSource, StatedPositionSource

EMBEDDED = ("capture", "exif", "xmp", "container")
# The other sources come between these, where the more exact time counts first.
_TIERS = {"correction": 0, "modified": 2, "mtime": 3}
# A person's correction goes before the camera's own fix, and that before one read off a track.
_POSITION_RANKS: dict[StatedPositionSource | None, int] = {"correction": 2, "gpx": 0}


def doubt(stamp: Stamp) -> tuple[int, int, int]:
    return _TIERS.get(stamp.source, 1), vagueness(stamp), get_args(StampSource).index(stamp.source)


def _better_stamp(known: Stamp, offered: Stamp, earlier: StoredFile | None) -> Stamp:
    edited = bool(earlier and not earlier.states(offered))
    # The file that dated the photo now states another date, or its name is no longer taken for one.
    if earlier and earlier.states(known) and (offered.source in EMBEDDED or known.source == "filename"):
        return offered
    if doubt(offered) != doubt(known):
        return min(known, offered, key=doubt)
    if edited and offered.source != "mtime":
        return offered
    if offered.source in (*EMBEDDED, "correction"):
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
    source: StatedPositionSource | None,
    earlier: StoredFile | None,
) -> None:
    """Merge one file's time and position into its photo's. `earlier` is what the same copy said last time."""
    known = observations.stored(db, key)
    stamp = _better_stamp(known.stamp, offered, earlier)
    if stamp != known.stamp:
        observations.set_stamp(db, key, stamp)
    # A copy without GPS never erases a position: Android blanks it for some readers.
    moved = bool(earlier and earlier.position != position)
    gain = _POSITION_RANKS.get(source, 1) - _POSITION_RANKS.get(known.position_source, 1)
    is_taken_back = known.position_source == "correction" and bool(earlier and earlier.position == known.position)
    # Between equals, a change goes before what was there.
    if position and (not known.position or gain > 0 or (moved and (gain == 0 or is_taken_back))):
        observations.set_position(db, key, position, source)
