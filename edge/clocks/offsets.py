"""How far a camera's clock is off, judged by a track or by a phone that was at the same events.

Each function returns the seconds to add to the camera's times: 0 if they are right, and `None` if it cannot tell.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.util.geography import distance_km
from edge.util.times import HOUR_S

Floats = NDArray[np.float64]
Locate = Callable[[Floats], tuple[Floats, Floats]]  # latitudes and longitudes at UTC seconds; NaN off the track

MAX_SHIFT_S = 26 * HOUR_S  # from the westernmost zone to the easternmost
MIN_PHOTOS = 3
_ZONE_STEP_S = 900
_ON_TRACK_KM = 0.05

_PAUSE_S = 8  # on each side of the shutter
_MIN_PAUSES = 8
_MIN_PAUSE_SIGMAS = 2.2
_MAX_PAUSE_HOURS = 12
_DRIFTS_S = np.arange(-120, 121, 15)

_SAME_SCENE_COSINE = 0.6
_TOGETHER_S = 600
_ANOTHER_SPOT_S = 240


class Shots(NamedTuple):
    times: Floats
    vectors: Floats  # of unit length


def _rounded(shift_s: float, step_s: int, error_s: float) -> int:
    """Round a shift to whole zones, by which most wrong clocks are off, or else to the minute."""
    zones = round(shift_s / step_s) * step_s
    return zones if abs(shift_s - zones) <= error_s else round(shift_s / 60) * 60


def shift_by_positions(utc: Floats, lat: Floats, lon: Floats, locate: Locate) -> int | None:
    """Find the shift that puts the logger where photos with their own GPS were taken."""
    if len(utc) < MIN_PHOTOS:
        return None
    shifts = np.arange(-MAX_SHIFT_S, MAX_SHIFT_S + 1, 30)
    km = np.median(np.nan_to_num(distance_km(lat, lon, *locate(utc + shifts[:, None])), nan=np.inf), axis=1)
    fitting = shifts[km <= _ON_TRACK_KM]
    if 0 in fitting:
        return 0
    # Photos from a picnic fit any time that the logger lay there.
    return (
        _rounded(shifts[km.argmin()], _ZONE_STEP_S, 120) if len(fitting) and np.ptp(fitting) <= _ZONE_STEP_S else None
    )


def shift_by_pauses(utc: Floats, locate: Locate) -> int | None:
    """Find the shift at which the logger stood still for each photo.

    Only whole hours are tried, and two minutes around each.
    """

    def moved_km(times: Floats) -> Floats:
        return distance_km(*locate(times - _PAUSE_S), *locate(times + _PAUSE_S))

    # Photos from one stop are one piece of evidence, or any long rest would fit them all.
    utc = utc[np.unique((utc - utc[0]) // _ANOTHER_SPOT_S, return_index=True)[1]]
    usual = np.sort(moved_km(np.arange(utc[0] - MAX_SHIFT_S, utc[-1] + MAX_SHIFT_S, 10)))
    usual = usual[~np.isnan(usual)]
    if len(utc) < _MIN_PAUSES or not len(usual):
        return None
    hours = np.arange(-_MAX_PAUSE_HOURS, _MAX_PAUSE_HOURS + 1) * HOUR_S
    times = utc + (hours[:, None] + _DRIFTS_S)[..., None]
    moved, (lat, lon) = moved_km(times), locate(times)
    ranks = (np.searchsorted(usual, moved, "left") + np.searchsorted(usual, moved, "right")) / 2 / len(usual)
    # By chance the ranks would be spread evenly. A photo off the track counts against a shift.
    stillness = 0.5 - np.where(np.isnan(moved), 0.75, ranks)
    stillness[..., 1:][distance_km(lat[..., 1:], lon[..., 1:], lat[..., :-1], lon[..., :-1]) < _ON_TRACK_KM / 2] = 0
    sigmas = (stillness.mean(axis=-1) * np.sqrt(12 * len(utc))).max(axis=1)
    runner_up, best = np.sort(sigmas)[-2:]
    return int(hours[sigmas.argmax()]) if best >= _MIN_PAUSE_SIGMAS and best - runner_up >= 1 else None


def shift_by_scenes(camera: Shots, phone: Shots) -> int | None:
    """Find the shift between a camera and a phone that saw the same scenes.

    Each photo votes for the time between it and the phone's most alike. Votes from one spot count once.
    """
    likeness = camera.vectors @ phone.vectors.T
    matched = likeness.max(axis=1) >= _SAME_SCENE_COSINE
    own, theirs = camera.times[matched], phone.times[likeness.argmax(axis=1)[matched]]
    gaps = theirs - own

    def spots(shift_s: float) -> int:
        times = np.sort(own[np.abs(gaps - shift_s) <= _TOGETHER_S])
        return int((np.diff(times, prepend=-np.inf) > _ANOTHER_SPOT_S).sum())

    if not len(gaps):
        return None
    best = max(gaps, key=spots)
    shift_s = float(np.median(gaps[np.abs(gaps - best) <= _TOGETHER_S]))
    rival = max((spots(gap) for gap in (0, *gaps) if abs(gap - shift_s) > 2 * _TOGETHER_S), default=0)
    if spots(best) < max(MIN_PHOTOS, 2 * rival):
        return None
    return 0 if abs(shift_s) <= 2 * _TOGETHER_S else _rounded(shift_s, HOUR_S, _TOGETHER_S)
