"""The town that a person would name for a position. The names are GeoNames' (CC BY 4.0)."""

from bisect import bisect
from functools import cached_property
from math import cos, radians
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.records import Position
from edge.util.storage import build_once
from edge.util.text import plain

TOWN = np.dtype([("lat", "<f4"), ("lon", "<f4"), ("population", "<u4"), ("region", "<u4"), ("name", "S48")])
INDEX_FILE = "towns-1.npy"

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


class Towns:
    def __init__(self, cache: Path) -> None:
        self._path = cache / INDEX_FILE

    def prepare(self) -> None:
        """Build the town index if it is absent.

        That takes 150 MB for a moment, so it is best done before a model is loaded.
        """
        build_once(self._path, "edge.places.build_towns")

    @cached_property
    def _index(self) -> NDArray[Any]:
        self.prepare()
        return np.asarray(np.load(self._path, mmap_mode="r"))  # sorted by latitude; only the band asked for is read

    def named(self, name: str) -> list[ListedTown]:
        """List the towns of this name, whatever its case and accents, the largest first."""
        wanted, index = plain(name), self._index
        names = [each.decode(errors="ignore") for each in index["name"].tolist()]
        matching = [at for at, each in enumerate(names) if len(each) == len(wanted) and plain(each) == wanted]
        return [
            ListedTown(stored.decode(errors="ignore"), Position(round(lat, 4), round(lon, 4)), population, region)
            for lat, lon, population, region, stored in np.sort(index[matching], order="population")[::-1].tolist()
        ]

    def starting_with(self, words: str) -> list[str]:
        """List the names of the towns that go on after these words, the largest first."""
        wanted = f"{plain(words)} "
        by_size = np.sort(self._index, order="population")[::-1]
        names = (each.decode(errors="ignore") for each in by_size["name"].tolist())
        return list(dict.fromkeys(name for name in names if plain(name).startswith(wanted)))

    def at(self, position: Position) -> Town | None:
        reach = MAX_DISTANCE_KM / KM_PER_DEGREE
        latitudes = self._index["lat"]
        band = self._index[bisect(latitudes, position.lat - reach) : bisect(latitudes, position.lat + reach)]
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
        return Town(band["name"][chosen].decode(errors="ignore"), bool(covering.any()), int(band["region"][chosen]))
