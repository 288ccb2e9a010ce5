"""Putting photos from different clocks on one axis of local time."""

import numpy as np
from numpy.typing import NDArray

from edge.records import PERIODS, CaptureTime, Clock
from edge.util.times import DAY_S, HOUR_S, from_seconds

SHARED_STREAM = ""
FIXED_STREAM = "fixed "  # how the name of each fixed camera's stream starts
VISIT_STREAM = f"{FIXED_STREAM}visits "  # and that of its visits, which are kept apart from its timelapse
ZONE_REACH_S = 3 * HOUR_S

_FACTORY_YEARS = (1970, 1980, 2000)


def clock_of(time: CaptureTime) -> Clock:
    """How far a photo's time can be believed."""
    if time.stamp.source == "mtime":
        return "none"
    if time.stamp.kind != "wall" and time.stamp.kind != "utc":
        return time.stamp.kind
    # A camera whose battery ran flat starts again from the first of January of its factory year.
    date = from_seconds(time.wall_s)
    restarted = (date.year in _FACTORY_YEARS and (date.month, date.day) == (1, 1)) or abs(time.wall_s) < DAY_S
    return "reset" if restarted and time.stamp.source != "correction" else "set"


def period_stream(period: str) -> str:
    """Name the stream of the photos that have only a day, only a month or only a year."""
    return f"{period}s"


def stream_of(
    clock: Clock, device: str, camera: str | None, fixed: bool, boot: str | None, *, is_visit: bool = False
) -> str | None:
    """Name the stream that a photo belongs to. Only photos of one stream are clustered together.

    A file's own date says nothing about an event, and a garden timelapse must not swallow the family's day.
    """
    if clock == "none":
        return None
    if clock in PERIODS:
        return period_stream(clock)
    start = VISIT_STREAM if is_visit else FIXED_STREAM
    if clock == "reset":
        return f"{start if fixed else ''}reset {device} {camera} {boot}"
    return f"{start}{device} {camera}" if fixed else SHARED_STREAM


def shared_offsets(
    utc: NDArray[np.int64], offset: NDArray[np.int64], located: NDArray[np.bool_], assumed: NDArray[np.bool_]
) -> NDArray[np.int64]:
    """Return the offset at which to place each photo, for photos sorted by UTC.

    A camera left on its home zone and a phone on local time show different hours for one outing. So a photo without a
    position is placed in the zone of the nearest located photo or, failing that, in the easternmost zone stated nearby.
    """

    def nearest(known: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        index = np.flatnonzero(known)
        after = np.searchsorted(utc[index], utc)
        left, right = index[np.maximum(after - 1, 0)], index[np.minimum(after, len(index) - 1)]
        chosen = np.where(np.abs(utc - utc[left]) < np.abs(utc[right] - utc), left, right)
        return chosen, np.abs(utc[chosen] - utc) <= ZONE_REACH_S

    shared = offset.copy()
    for stated in sorted(set(offset[~assumed].tolist())):
        shared[nearest(~assumed & (offset == stated))[1]] = stated
    if located.any():
        chosen, in_reach = nearest(located)
        shared[in_reach] = offset[chosen[in_reach]]
    return np.where(located, offset, shared)
