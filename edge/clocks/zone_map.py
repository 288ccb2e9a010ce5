"""The time zone at a position, from tzfpy's borders laid out on disk. tzfpy itself holds 35 MB to answer."""

from functools import cache
from pathlib import Path

import numpy as np

from edge.records import Position
from edge.util.storage import build_once

# A stretch of a zone's border. It is listed in every band of latitude that it touches.
EDGE = np.dtype([("lon", "<f4"), ("lat", "<f4"), ("to_lon", "<f4"), ("to_lat", "<f4"), ("zone", "<u2")])
BANDS_PER_DEGREE = 4
BANDS = 180 * BANDS_PER_DEGREE + 1
EDGES_FILE, STARTS_FILE, NAMES_FILE = "edges", "starts.npy", "names.txt"

_INSIDE = 1 - 1e-9  # keeps the poles and the date line off the map's own rim


class ZoneMap:
    def __init__(self, folder: Path) -> None:
        self._edges, self._starts = folder / EDGES_FILE, np.load(folder / STARTS_FILE)
        self._names = (folder / NAMES_FILE).read_text().split()

    def name_at(self, position: Position) -> str | None:
        lat, lon = np.float64(position.lat * _INSIDE), np.float64(position.lon * _INSIDE)
        band = int((lat + 90) * BANDS_PER_DEGREE)
        first, stop = self._starts[band : band + 2]
        edges = np.fromfile(self._edges, EDGE, stop - first, offset=first * EDGE.itemsize)
        edges = edges[(edges["lat"] > lat) != (edges["to_lat"] > lat)]
        along = (lat - edges["lat"]) / (edges["to_lat"] - edges["lat"])
        to_the_east = edges["lon"] + along * (edges["to_lon"] - edges["lon"]) > lon
        # A line from inside a zone crosses its border an odd number of times.
        around = np.flatnonzero(np.bincount(edges["zone"][to_the_east]) % 2)
        return self._names[around[0]] if len(around) else None


@cache
def zone_map(cache_folder: Path) -> ZoneMap:
    from importlib.metadata import version

    folder = cache_folder / f"zones-1-{version('tzfpy')}"
    build_once(folder, "edge.clocks.build_zone_map")
    return ZoneMap(folder)
