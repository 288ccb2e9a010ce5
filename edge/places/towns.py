"""The town that a person would name for a position. The names are GeoNames' (CC BY 4.0)."""

from bisect import bisect
from functools import cache
from math import cos, radians
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.records import Position
from edge.util.text import plain
from edge.vision.manifest import SHIPPED

# Sorted by latitude. `name_at` is where the town's line starts in the file of names, which has the same order.
TOWN = np.dtype([("lat", "<f4"), ("lon", "<f4"), ("population", "<u4"), ("region", "<u4"), ("name_at", "<u4")])
INDEX_FILE, NAMES_FILE = SHIPPED / "towns" / "towns.npy", SHIPPED / "towns" / "names.txt"

KM_PER_DEGREE = 111.2
MAX_DISTANCE_KM = 60
MIN_RADIUS_KM = 1.5
# A town is taken as a disc with 5,000 people to the square kilometre.
PEOPLE_PER_KM2 = 5000


class Town(NamedTuple):
    name: str
    inside: bool  # false when the position is only near it
    region: int  # see `regions`


class ListedTown(NamedTuple):
    name: str
    position: Position
    population: int
    region: int


@cache
def _index() -> NDArray[Any]:
    return np.asarray(np.load(INDEX_FILE, mmap_mode="r"))  # only the band asked for is read


def _name_of(town: np.void) -> str:
    with NAMES_FILE.open("rb") as names:
        names.seek(int(town["name_at"]))
        return names.readline().decode().rstrip("\n")


def _all_names() -> list[str]:
    return NAMES_FILE.read_text(encoding="utf-8").split("\n")[:-1]


def _listed(rows: list[int]) -> list[ListedTown]:
    """Describe these rows of the index, the largest town first."""
    return [
        ListedTown(
            _name_of(town),
            Position(round(float(town["lat"]), 4), round(float(town["lon"]), 4)),
            int(town["population"]),
            int(town["region"]),
        )
        for town in np.sort(_index()[rows], order="population")[::-1]
    ]


def towns_named(name: str) -> list[ListedTown]:
    """List the towns of this name, whatever its case and accents, the largest first."""
    wanted = plain(name)
    rows = [row for row, each in enumerate(_all_names()) if len(each) == len(wanted) and plain(each) == wanted]
    return _listed(rows)


def names_starting_with(words: str) -> list[str]:
    """List the names of the towns that go on after these words, the largest first."""
    wanted = f"{plain(words)} "
    rows = [row for row, name in enumerate(_all_names()) if plain(name).startswith(wanted)]
    return list(dict.fromkeys(town.name for town in _listed(rows)))


def town_at(position: Position) -> Town | None:
    """Return the town that a position is in or near, if there is one."""
    reach, latitudes = MAX_DISTANCE_KM / KM_PER_DEGREE, _index()["lat"]
    band = _index()[bisect(latitudes, position.lat - reach) : bisect(latitudes, position.lat + reach)]
    east = ((band["lon"] - position.lon + 180) % 360 - 180) * cos(radians(position.lat))
    distance_km = np.hypot(band["lat"] - position.lat, east) * KM_PER_DEGREE
    if not len(band) or distance_km.min() > MAX_DISTANCE_KM:
        return None
    nearest = int(distance_km.argmin())
    radius_km = np.maximum(np.sqrt(band["population"] / (np.pi * PEOPLE_PER_KM2)), MIN_RADIUS_KM)
    # The list has districts too, and the nearest entry to a temple in Osaka is its ward. So the largest town that
    # covers the spot wins, though never one from across a border.
    covering = (distance_km <= radius_km) & (band["region"] == band["region"][nearest])
    chosen = int(np.where(covering, band["population"] + 1, 0).argmax()) if covering.any() else nearest
    return Town(_name_of(band[chosen]), bool(covering.any()), int(band["region"][chosen]))
