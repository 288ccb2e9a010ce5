from datetime import datetime

import pytest

from edge.places.towns import Towns
from edge.places.zones import settle_time
from edge.records import Position, Stamp, from_seconds, to_seconds
from edge.settings import default_models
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
    assert Towns(default_models()).at(Position(*spot)) == town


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
def test_a_zone_is_found_or_marked_but_never_invented(stamp, spot, expected):
    time = settle_time(stamp, spot and Position(*spot), "America/New_York")
    assert (
        from_seconds(time.wall_s).hour,
        time.offset_s,
        time.offset_source,
        from_seconds(time.local_s).hour,
    ) == expected
