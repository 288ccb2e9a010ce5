"""How other photo software cuts a stream into events."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from edge.events.clustering.stream import Points
from edge.events.clustering.timelapse import crosses_a_turn
from edge.util.geography import distance_km
from edge.util.times import HOUR_S

Cuts = NDArray[np.bool_]

_SIDE_GAPS = 10


def _gaps(points: Points) -> NDArray[np.float64]:
    return np.diff(points.moment, prepend=points.moment[0])


def _time_or_distance(points: Points) -> Cuts:
    km = distance_km(points.lat, points.lon, np.roll(points.lat, 1), np.roll(points.lon, 1))
    return np.asarray((_gaps(points) > 2 * HOUR_S) | (km > 5))


def _adaptive(points: Points) -> Cuts:
    logs, window = np.log(np.maximum(_gaps(points), 1)), np.ones(2 * _SIDE_GAPS + 1)
    around = np.convolve(logs, window, "same") / np.convolve(np.ones(len(logs)), window, "same")
    return np.asarray(logs > around + np.log(17))


CUTS: dict[str, Callable[[Points], Cuts]] = {
    "36-hour gap": lambda points: _gaps(points) > 36 * HOUR_S,
    "day turning at 04:00": lambda points: crosses_a_turn(points.moment, fixed=False),
    "1-hour gap": lambda points: _gaps(points) > HOUR_S,
    "2 hours or 5 km": _time_or_distance,
    "adaptive gap": _adaptive,
}
