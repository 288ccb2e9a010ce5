"""Giving photos that have no position the one that a GPX track has for their time."""

from collections.abc import Iterable

from edge.catalog import observations
from edge.catalog.database import Database
from edge.clocks.timing import retime
from edge.clocks.zones import Zones, resolve_time
from edge.media.gpx import Track
from edge.records import Position, Stamp


def _position_on(track: Track, known: observations.StoredPhoto, zones: Zones) -> Position | None:
    if known.clock != "set":
        return None
    if known.offset_s is not None and (known.stamp.kind == "utc" or known.stamp.offset_s is not None):
        return track.at(known.wall_s - known.offset_s)
    # A bare clock time is read in the zone that the track was in at about that time.
    clock_time = Stamp(known.stamp.source, known.wall_s)
    offset_s = resolve_time(clock_time, track.nearest(known.wall_s), zones).offset_s
    return None if offset_s is None else track.at(known.wall_s - offset_s)


def geotag(db: Database, photos: Iterable[int], track: Track) -> int:
    """Give photos their position on a track, and return how many were placed. A photo's own position always stands."""
    placed, zones = 0, Zones(db.settings)
    with db.writing():
        for key in photos:
            known = observations.stored(db, key)
            position = _position_on(track, known, zones) if known.position_source in (None, "gpx") else None
            if position and position != known.position:
                observations.set_position(db, key, position, "gpx")
                observations.mark_changed(db, key)
                retime(db, key)
                placed += 1
    return placed
