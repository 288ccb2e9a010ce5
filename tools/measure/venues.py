"""Import the two extracts, time a lookup, and see how often a simulated meal is given the right restaurant."""

import tempfile
import time
from pathlib import Path

import numpy as np

from edge import Engine
from edge.places.venue_index import read_copy, venues_of
from edge.places.venues import clear_site, surroundings_of
from edge.records import Position, Venue
from edge.util.geography import METRES_PER_DEGREE
from tools.datasets import parser_with_data

GPS_ERROR_M = 12  # on each axis, and the same for a whole event
WANDER_M = 5


def photos_at(venue: Venue, random: np.random.Generator) -> list[Position]:
    middle = np.frombuffer(venue.edges, "<f4").reshape(-1, 2).mean(axis=0, dtype=float)
    metres = random.normal(0, GPS_ERROR_M, 2) + random.normal(0, WANDER_M, (5, 2))
    return [
        Position(*spot) for spot in (middle + metres / METRES_PER_DEGREE / (1, np.cos(np.radians(middle[0])))).tolist()
    ]


def main() -> None:
    data, random = parser_with_data(__doc__).parse_args().data, np.random.default_rng(0)
    for extract in sorted((data / "places").glob("*.pbf")):
        with tempfile.TemporaryDirectory() as home, Engine(Path(home)) as engine:
            start = time.perf_counter()
            engine.import_places(extract)
            seconds, index = time.perf_counter() - start, venues_of(engine._db)
            venues = [venue for _, venue in read_copy(index.path)]
            print(f"{extract.name}: {len(venues)} venues in {seconds:.1f} s, {index.path.stat().st_size / 1000:.0f} kB")
            lookups_ms = []
            for spot in (spot for venue in venues for spot in photos_at(venue, random)):
                start = time.perf_counter()
                surroundings_of([spot], index.near, [])
                lookups_ms.append((time.perf_counter() - start) * 1000)
            print("  a lookup: median {:.2f} ms, 99th percentile {:.2f}".format(*np.percentile(lookups_ms, [50, 99])))
            meals = [venue for venue in venues if venue.category == "food"] * 10
            sites = [
                clear_site(surroundings_of(photos_at(meal, random), index.near, []).sites, ["food"]) for meal in meals
            ]
            named = [site.name == meal.name for site, meal in zip(sites, meals, strict=True) if site]
            print(f"  meals given a venue: {len(named) / len(meals):.0%}, of which right: {np.mean(named):.0%}")


if __name__ == "__main__":
    main()
