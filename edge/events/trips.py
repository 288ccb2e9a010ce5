"""Trips: runs of events away from home."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.records import Position
from edge.util.geography import distance_km
from edge.util.wording import joined

AWAY_KM = 50
# Days without a located photo. Two weekends in a row are five days apart, and two trips. But a long journey has longer
# lulls, and nobody flies home and back in between.
MAX_GAP_DAYS = 4
LULL_SHARE = 1 / 3  # of the trip so far
FAR_KM = 1000
MAX_FAR_GAP_DAYS = 14
SAME_TRIP_KM = 100  # for a camera that has not been seen on it yet
# Without a named home, it is where photos were taken in the most weeks, if in this many.
MIN_HOME_WEEKS = 3
# People move: a place is also home while it has photos in this many weeks of the year around.
LIVED_IN_WEEKS = 8
_HALF_A_YEAR_WEEKS = 26
_CELLS_PER_DEGREE = 4
_MAX_TITLE_PLACES = 3


class Waypoint(NamedTuple):
    """An event, only as exactly as trips need, so that most new photos change none."""

    first_day: int
    last_day: int
    position: Position | None
    cameras: Sequence[str]
    place: str | None


@dataclass
class _Run:
    stops: list[int] = field(default_factory=list)  # its located events
    cameras: set[str] = field(default_factory=set)
    unplaced: list[int] = field(default_factory=list)  # events without a position since it began
    someone_stayed: bool = False


def _homes(waypoints: Sequence[Waypoint], named: Position | None) -> tuple[Position | None, list[bool]]:
    """Find the main home, and tell for each event whether it is at any home."""
    week = np.array([each.first_day for each in waypoints], int) // 7
    spots = chain.from_iterable(each.position or (np.nan, np.nan) for each in waypoints)
    lat, lon = np.fromiter(spots, float).reshape(-1, 2).T
    located = np.flatnonzero(~np.isnan(lat))
    cells = (np.rint(lat * _CELLS_PER_DEGREE) * 10_000 + np.rint(lon * _CELLS_PER_DEGREE))[located]
    order = np.argsort(cells, kind="stable")
    events_by_cell = np.split(located[order], np.flatnonzero(np.diff(cells[order], prepend=np.inf)))[1:]
    centres = np.array([(lat[cell[0]], lon[cell[0]]) for cell in events_by_cell])
    at_home: NDArray[np.bool_] = np.zeros(len(waypoints), bool)
    best = (0, 0, Position(0, 0))
    for cell, centre in zip(events_by_cell, centres, strict=True):
        around = np.flatnonzero(distance_km(*centre, *centres.T) <= AWAY_KM)
        weeks = np.unique(week[np.concatenate([events_by_cell[near] for near in around])])
        best = max(best, (len(weeks), len(cell), Position(*centre)))
        first, last = np.searchsorted(weeks, [week[cell] - _HALF_A_YEAR_WEEKS, week[cell] + _HALF_A_YEAR_WEEKS + 1])
        at_home[cell] = last - first >= LIVED_IN_WEEKS
    home = named or (best[2] if best[0] >= MIN_HOME_WEEKS else None)
    return home, (at_home | (distance_km(*home, lat, lon) <= AWAY_KM)).tolist() if home else []


def _goes_on(first: Waypoint, last: Waypoint, event: Waypoint, home: Position) -> bool:
    assert last.position and event.position
    gap_days = event.first_day - last.last_day
    if gap_days <= max(MAX_GAP_DAYS, LULL_SHARE * (last.last_day - first.first_day)):
        return True
    from_home_km = min(float(distance_km(*home, *spot)) for spot in (last.position, event.position))
    return from_home_km >= max(FAR_KM, float(distance_km(*last.position, *event.position)))


def _is_party_to(run: _Run, last: Waypoint, event: Waypoint) -> bool:
    assert last.position and event.position
    return not run.cameras.isdisjoint(event.cameras) or bool(
        distance_km(*last.position, *event.position) <= SAME_TRIP_KM
    )


def find_trips(waypoints: Sequence[Waypoint], named_home: Position | None) -> list[list[int]]:
    """Find each trip's events, as indices into `waypoints`, which are in order of time.

    There are none while home is unknown. Cameras tell the members of a household apart, so one person's evening at home
    does not end another's trip.
    """
    home, at_home = _homes(waypoints, named_home)
    runs: list[_Run] = []
    under_way: list[_Run] = []
    for at, event in enumerate(waypoints if home else ()):
        assert home
        if at_home[at] and not under_way:
            continue
        under_way = [
            run for run in under_way if event.first_day - waypoints[run.stops[-1]].last_day <= MAX_FAR_GAP_DAYS
        ]
        if not event.position:
            for run in under_way:
                run.unplaced.append(at)
        elif at_home[at]:
            under_way = [run for run in under_way if run.cameras.isdisjoint(event.cameras)]
            for run in under_way:
                run.someone_stayed |= event.first_day - waypoints[run.stops[-1]].last_day <= 1
        else:
            near = (run for run in reversed(under_way) if _is_party_to(run, waypoints[run.stops[-1]], event))
            ends = ((run, waypoints[run.stops[0]], waypoints[run.stops[-1]]) for run in near)
            going = next((run for run, first, last in ends if _goes_on(first, last, event, home)), None)
            if going is None:
                under_way = [run for run in under_way if run.cameras.isdisjoint(event.cameras)] + [going := _Run()]
                runs.append(going)
            going.stops.append(at)
            going.cameras.update(event.cameras)
    taken: set[int] = set()
    trips = []
    for run in runs:
        between = [at for at in run.unplaced if at < run.stops[-1] and at not in taken]
        along = [at for at in between if not run.someone_stayed or not run.cameras.isdisjoint(waypoints[at].cameras)]
        taken.update(along)
        trips.append(sorted(run.stops + along))
    return [trip for trip in trips if len(trip) > 1]


def trip_title(waypoints: Sequence[Waypoint]) -> str:
    """Name a trip after the places with the most events, in the order in which they were reached."""
    counts = Counter(each.place for each in waypoints if each.place)
    main = {place for place, _ in counts.most_common(_MAX_TITLE_PLACES)}
    return f"Trip to {joined([place for place in counts if place in main])}" if main else "Trip"
