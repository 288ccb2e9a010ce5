"""What one photo of an event takes from a nearby one: a position, or its place as the anchor of an edit."""

from bisect import bisect
from collections.abc import Sequence

from edge.events.timeline import TimelineEntry
from edge.util.times import HOUR_S

# A position is borrowed across more time than this only where the event stayed within about a kilometre.
MAX_GPS_SOURCE_GAP_S = HOUR_S
ONE_PLACE_DEGREES = 0.01


def gps_sources(event: Sequence[TimelineEntry]) -> dict[int, int]:
    """Find, for each photo without a position, the nearest in time that has one and is from another camera.

    A camera's own missed fix stays unknown.
    """
    located = [entry for entry in event if entry.lat is not None and entry.clock == "set"]
    located.sort(key=lambda entry: entry.moment)
    if not located or len(located) == len(event):
        return {}
    axes = zip(*((entry.lat or 0, entry.lon or 0) for entry in located), strict=True)
    stayed = all(max(axis) - min(axis) <= ONE_PLACE_DEGREES for axis in axes)
    borrowers = [entry for entry in event if entry.lat is None and entry.clock == "set"]
    found = {}
    for camera in {entry.camera for entry in borrowers}:
        others = [entry for entry in located if entry.camera != camera]
        moments = [entry.moment for entry in others]
        for photo in (entry for entry in borrowers if others and entry.camera == camera):
            after = bisect(moments, photo.moment)
            gps_source = min(others[max(0, after - 1) : after + 1], key=lambda near: abs(near.moment - photo.moment))
            if stayed or abs(gps_source.moment - photo.moment) <= MAX_GPS_SOURCE_GAP_S:
                found[photo.key] = gps_source.key
    return found


def stand_in(anchor: TimelineEntry, candidates: Sequence[TimelineEntry]) -> TimelineEntry:
    """Choose an anchor's stand-in: one from its cluster if possible, so that a merge still joins two clusters."""
    return min(candidates, key=lambda photo: (photo.cluster != anchor.cluster, abs(photo.moment - anchor.moment)))
