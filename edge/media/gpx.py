"""GPX tracks, and the position on one at a given time."""

from array import array
from collections.abc import Iterable, Iterator
from math import cos, hypot, radians
from pathlib import Path

import numpy as np
from lxml import etree
from numpy.typing import NDArray

from edge.errors import UnreadableError
from edge.media.dates import as_instant, parse_stamp
from edge.records import Position
from edge.util.geography import valid_position
from edge.util.storage import cause_of

MAX_GPX_BYTES = 200_000_000
# A photo this close in time to a point is placed; so is one in a longer pause over which the logger hardly moved.
MAX_GAP_S = 300
MAX_PAUSE_S = 6 * 3600
MAX_PAUSE_DEGREES = 0.002  # about 200 m


def _points(path: Path) -> Iterator[tuple[float, float, float]]:
    if path.stat().st_size > MAX_GPX_BYTES:
        raise UnreadableError(f"refused: a GPX file larger than {MAX_GPX_BYTES // 1_000_000} MB")
    with path.open("rb") as file:
        for _, point in etree.iterparse(file, tag="{*}trkpt", resolve_entities=False, no_network=True):
            time = as_instant(parse_stamp(point.findtext("{*}time"), "sidecar"))  # GPX times are UTC
            try:
                position = valid_position(float(point.get("lat", "")), float(point.get("lon", "")))
            except ValueError:
                raise UnreadableError(f"line {point.sourceline}: `lat` or `lon` is not a decimal number") from None
            if time and position:
                yield time.seconds, *position
            point.clear()
            while (parent := point.getparent()) is not None and point.getprevious() is not None:
                del parent[0]


def read_points(path: Path) -> "array[float]":
    """Read a track's points as UTC seconds, latitude and longitude, flattened."""
    try:
        points = array("d", (value for point in _points(path) for value in point))
    except etree.XMLSyntaxError as error:
        raise UnreadableError(f"not a GPX file that parses: {error.msg}") from None
    except OSError as error:
        raise UnreadableError(f"cannot be read: {cause_of(error)}") from None
    if not points:
        raise UnreadableError("it has no track points with times; a planned route cannot place photos")
    return points


class Track:
    def __init__(self, files: "Iterable[array[float]]") -> None:
        points = np.concatenate([np.asarray(points) for points in files]).reshape(-1, 3)
        self._times, self._lat, self._lon = points[np.argsort(points[:, 0], kind="stable")].T.copy()

    def _around(self, utc_s: float) -> tuple[int, int]:
        after = int(np.searchsorted(self._times, utc_s))
        return max(after - 1, 0), min(after, len(self._times) - 1)

    def has_points_between(self, first_utc_s: float, last_utc_s: float) -> bool:
        return bool(np.ptp(np.searchsorted(self._times, [first_utc_s, last_utc_s])))

    def along(self, utc_s: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Interpolate latitudes and longitudes at many times, with NaN where the logger was off."""
        after = np.searchsorted(self._times, utc_s).clip(max=len(self._times) - 1)
        before = (after - 1).clip(0)
        gap_s, since_s = self._times[after] - self._times[before], utc_s - self._times[before]
        share = np.where(
            (since_s >= 0) & (since_s <= gap_s) & (gap_s <= 2 * MAX_GAP_S), since_s / gap_s.clip(1), np.nan
        )
        east = (self._lon[after] - self._lon[before] + 180) % 360 - 180
        return self._lat[before] + share * (self._lat[after] - self._lat[before]), self._lon[before] + share * east

    def nearest(self, utc_s: float) -> Position:
        index = min(self._around(utc_s), key=lambda at: abs(self._times[at] - utc_s))
        return Position(float(self._lat[index]), float(self._lon[index]))

    def at(self, utc_s: float) -> Position | None:
        before, after = self._around(utc_s)
        gap_s = self._times[after] - self._times[before]
        north, east = self._lat[after] - self._lat[before], (self._lon[after] - self._lon[before] + 180) % 360 - 180
        rested = hypot(north, east * cos(radians(self._lat[before]))) <= MAX_PAUSE_DEGREES
        if 0 < gap_s <= (MAX_PAUSE_S if rested else 2 * MAX_GAP_S):
            share = (utc_s - self._times[before]) / gap_s
            lat, lon = self._lat[before] + share * north, (self._lon[before] + share * east + 180) % 360 - 180
            return Position(round(float(lat), 7), round(float(lon), 7))
        return self.nearest(utc_s) if np.abs(self._times[[before, after]] - utc_s).min() <= MAX_GAP_S else None
