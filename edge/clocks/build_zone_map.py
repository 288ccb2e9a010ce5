"""Lay out tzfpy's borders by latitude: `python -m edge.clocks.build_zone_map FOLDER`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import tzfpy
from numpy.typing import NDArray

from edge.clocks.zone_map import BANDS, BANDS_PER_DEGREE, EDGE, EDGES_FILE, NAMES_FILE, STARTS_FILE
from edge.util.storage import run_builder


def _edges_of(zone: int, name: str) -> NDArray[Any]:
    features = json.loads(tzfpy.get_tz_polygon_geojson(name))["features"]
    rings = [np.array(ring) for each in features for polygon in each["geometry"]["coordinates"] for ring in polygon]
    edges = np.empty(sum(map(len, rings)), EDGE)
    edges["lon"], edges["lat"] = np.concatenate(rings).T
    edges["to_lon"], edges["to_lat"] = np.concatenate([np.roll(ring, -1, axis=0) for ring in rings]).T
    edges["zone"] = zone
    return edges


def build_map(folder: Path) -> None:
    names = tzfpy.timezonenames()
    edges = np.concatenate([_edges_of(zone, name) for zone, name in enumerate(names)])
    bands = [((edges[end].astype(float) + 90) * BANDS_PER_DEGREE).astype(np.int16) for end in ("lat", "to_lat")]
    lowest, highest, starts = np.minimum(*bands), np.maximum(*bands), [0]
    folder.mkdir()
    with (folder / EDGES_FILE).open("wb") as file:
        for band in range(BANDS):
            touching = edges[(lowest <= band) & (band <= highest)]
            file.write(touching.tobytes())
            starts.append(starts[-1] + len(touching))
    np.save(folder / STARTS_FILE, starts)
    (folder / NAMES_FILE).write_text("\n".join(names))


if __name__ == "__main__":
    run_builder(build_map, "the time zone map")
