from datetime import datetime

import numpy as np
import pytest
import tzfpy

from edge.clocks.zone_map import zone_map
from edge.clocks.zones import Zones, resolve_time
from edge.places.towns import town_at
from edge.records import Position, Stamp
from edge.settings import Settings, default_models
from edge.util.times import from_seconds, to_seconds
from tests.support import MONACO, OSAKA, PARIS

NOON = to_seconds(datetime(2025, 6, 14, 12))


@pytest.mark.parametrize(
    ("spot", "town"),
    [
        (OSAKA, ("Osaka", True)),
        (PARIS, ("Paris", True)),
        (MONACO, ("Monaco", True)),
        ((40.7357, -74.1724), ("Newark", True)),
        ((46.56, 7.96), ("Lauterbrunnen", False)),
        ((-40, -30), None),
        ((90, 0), None),
    ],
)
def test_the_town_is_the_one_a_person_would_name(spot, town):
    found = town_at(Position(*spot))
    assert (found and (found.name, found.inside)) == town


@pytest.mark.parametrize(
    ("stamp", "spot", "expected"),
    [
        (Stamp("exif", NOON), None, (12, None, None, 12)),
        (Stamp("exif", NOON), PARIS, (12, 7200, "position", 12)),
        (Stamp("exif", NOON - 150 * 86400), PARIS, (12, 3600, "position", 12)),
        (Stamp("exif", NOON, offset_s=7200), OSAKA, (12, 7200, "file", 19)),
        (Stamp("sidecar", NOON, "utc"), OSAKA, (21, 32400, "position", 21)),
        (Stamp("sidecar", NOON, "utc"), None, (8, -14400, "assumed", 8)),
    ],
)
def test_a_zone_is_found_or_marked_but_never_invented(stamp, spot, expected, tmp_path):
    time = resolve_time(
        stamp, spot and Position(*spot), Zones(Settings.load(tmp_path).overridden(timezone="America/New_York"))
    )
    assert (
        from_seconds(time.wall_s).hour,
        time.offset_s,
        time.offset_source,
        from_seconds(time.local_s).hour,
    ) == expected


def test_the_zone_map_on_disk_answers_as_tzfpy_does():
    spots = np.random.default_rng(0).uniform((-90, -180), (90, 180), (3000, 2)).tolist()
    spots += [(43.8, 87.6), (47.697, 8.69), (-16.8, 179.99), (-16.8, -179.99)]  # two zones; an enclave; the date line
    spots += np.random.default_rng(0).uniform((47.5, 8.4), (47.9, 8.9), (500, 2)).tolist()  # along a winding border
    ours = zone_map(default_models())
    assert [ours.name_at(Position(*spot)) for spot in spots] == [tzfpy.get_tz(lon, lat) for lat, lon in spots]
    assert all(ours.name_at(Position(lat, lon)) for lat in (-90, 0, 90) for lon in (-180, 0, 180))
