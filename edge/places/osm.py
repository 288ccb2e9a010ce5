"""Named places and areas from an OpenStreetMap extract. Needs osmium."""

from collections.abc import Iterable, Iterator, Mapping
from math import cos, radians
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import osmium
from numpy.typing import NDArray

from edge.errors import UnreadableError
from edge.records import Venue
from edge.util.geography import METRES_PER_DEGREE
from edge.util.text import clean_text

MAX_NAME_CHARS = 100
MAX_EDGES = 250
_FINEST_M = 2.0

ANY = "*"
# The first row that fits decides, so a museum in a castle is arts, and a hotel with a restaurant is food.
_CATEGORIES = [
    ("food", "amenity", "restaurant cafe fast_food food_court ice_cream biergarten"),
    ("nightlife", "amenity", "bar pub nightclub casino"),
    ("arts", "amenity", "theatre cinema arts_centre music_venue concert_hall events_venue planetarium"),
    ("arts", "tourism", "museum gallery zoo aquarium theme_park"),
    ("arts", "leisure", "stadium sports_centre sports_hall ice_rink bowling_alley water_park"),
    ("lodging", "tourism", "hotel hostel guest_house motel apartment chalet alpine_hut camp_site caravan_site"),
    ("education", "amenity", "school university college kindergarten library"),
    ("outdoors", "leisure", "park garden nature_reserve playground pitch golf_course beach_resort marina"),
    ("outdoors", "natural", "beach peak volcano wood water waterfall glacier cave_entrance wetland"),
    ("outdoors", "landuse", "forest"),
    ("outdoors", "boundary", "national_park"),
    ("outdoors", "tourism", "viewpoint picnic_site"),
    ("historic", "historic", ANY),
    ("historic", "amenity", "place_of_worship monastery"),
    ("historic", "tourism", "attraction"),
    ("shops", "shop", ANY),
    ("shops", "amenity", "marketplace"),
    ("transport", "amenity", "bus_station ferry_terminal"),
    ("transport", "railway", "station halt"),
    ("transport", "aeroway", "aerodrome terminal heliport"),
    ("transport", "aerialway", "station"),
    ("work", "office", ANY),
    ("work", "amenity", "conference_centre coworking_space townhall courthouse"),
]
_RULES = [(category, key, frozenset(values.split())) for category, key, values in _CATEGORIES]
_KEYS = sorted({key for _, key, _ in _RULES})


def category_of(tags: Mapping[str, str]) -> str | None:
    for category, key, values in _RULES:
        if (value := tags.get(key)) in values or (ANY in values and value not in (None, "no", "vacant")):
            return category
    return None


def _outline(outer: list[NDArray[np.float64]], inner: list[NDArray[np.float64]]) -> tuple[bytes, float]:
    """Return an area's edges, simplified until they are few, and its size. Rings are (latitude, longitude)."""
    origin = outer[0][0]
    scale = METRES_PER_DEGREE * np.array([1, cos(radians(origin[0]))])
    rings = [((ring - origin) * scale).astype(np.float32) for ring in (*outer, *inner)]
    areas = [cv2.contourArea(ring) for ring in rings]
    tolerance_m = _FINEST_M
    while True:
        simple = [np.reshape(cv2.approxPolyDP(ring, tolerance_m, closed=True), (-1, 2)) for ring in rings]
        simple = [ring / scale + origin for ring in [ring for ring in simple if len(ring) > 2] or simple[:1]]
        if sum(map(len, simple)) <= MAX_EDGES:
            edges = np.concatenate([np.hstack([ring, np.roll(ring, -1, axis=0)]) for ring in simple])
            return edges.astype("<f4").tobytes(), max(1, sum(areas[: len(outer)]) - sum(areas[len(outer) :]))
        tolerance_m *= 2


def _ring(nodes: Iterable[Any]) -> NDArray[np.float64]:
    return np.array([(node.lat, node.lon) for node in nodes])


def _venue(item: Any) -> Venue | None:
    name, category = clean_text(item.tags["name"])[:MAX_NAME_CHARS], category_of(item.tags)
    if not name or not category:
        return None
    if item.is_node():
        spot = np.array([item.lat, item.lon] * 2, "<f4") if item.location.valid() else None
        return None if spot is None else Venue(name, category, spot.tobytes(), 0)
    outer = list(item.outer_rings())
    inner = [_ring(hole) for ring in outer for hole in item.inner_rings(ring)]
    return Venue(name, category, *_outline([*map(_ring, outer)], inner)) if outer else None


def read_extract(path: Path, scratch: Path) -> Iterator[Venue]:
    """Yield the venues in an OpenStreetMap extract.

    The positions of all nodes are kept in `scratch`, since a country's would not fit in a hub's memory.
    """
    named = osmium.filter.KeyFilter("name")
    try:
        items = (
            osmium.FileProcessor(osmium.io.File(str(path), "".join(path.suffixes[-2:]).lower().strip(".")))
            .with_locations(f"sparse_file_array,{scratch / 'nodes'}")
            .with_areas(named, osmium.filter.KeyFilter(*_KEYS))
            .with_filter(osmium.filter.EntityFilter(osmium.osm.NODE | osmium.osm.AREA))
            .with_filter(named)
            .with_filter(osmium.filter.KeyFilter(*_KEYS))
        )
        yield from filter(None, map(_venue, items))
    except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
        raise UnreadableError(f"not an OpenStreetMap extract that can be read to its end ({error})") from None
