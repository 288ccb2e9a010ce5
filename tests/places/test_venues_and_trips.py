"""Venues, a household's own places, and trips."""

import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest

from edge import EdgetagError, Engine
from edge.places.venues import distances_m
from edge.records import Position, Venue
from edge.util.geography import METRES_PER_DEGREE
from tests.people_support import files_holding
from tests.scenarios import FOOD, event_at
from tests.support import LYON, MONACO, OSAKA, PARIS, enter, observation, sync_all
from tools.datasets import rows_of
from tools.measure.trips import trip_agreement

FOREST = ("forest", "trail", "outdoors")


def north(metres):
    return MONACO[0] + metres / METRES_PER_DEGREE, MONACO[1]


def write_extract(path, first="Chez A"):
    """A restaurant alone, two side by side, a shop, and a park with a hole in it."""
    tags = '<tag k="name" v="{}"/><tag k="{}" v="{}"/>'.format
    places = [(0, first, "amenity", "restaurant"), (300, "B", "amenity", "cafe"), (320, "C", "amenity", "cafe")]
    places.append((10, "Next door", "shop", "books"))
    nodes = [(*north(metres), tags(*what)) for metres, *what in places]
    for reach in (400, 150):
        nodes += [
            (north(1000 + up * reach)[0], MONACO[1] + side * reach / 8e4, "")
            for up, side in ((-1, -1), (-1, 1), (1, 1), (1, -1))
        ]
    text = "".join(
        f'<node id="{n}" lat="{lat:.7f}" lon="{lon:.7f}">{more}</node>' for n, (lat, lon, more) in enumerate(nodes, 1)
    )
    for way, start in ((1, 5), (2, 9)):
        text += f'<way id="{way}">' + "".join(f'<nd ref="{start + n % 4}"/>' for n in range(5)) + "</way>"
    members = '<member type="way" ref="1" role="outer"/><member type="way" ref="2" role="inner"/>'
    text += (
        f'<relation id="1">{members}<tag k="type" v="multipolygon"/>{tags("The Park", "leisure", "park")}</relation>'
    )
    path.write_text(f'<osm version="0.6">{text}</osm>')
    return path


def titles(engine):
    return [event.title for event in engine.events()]


def test_a_title_names_a_venue_only_when_it_is_clear(engine, tmp_path):
    for day, (metres, concepts) in enumerate(
        [(5, FOOD), (308, FOOD), (60, FOOD), (5, FOREST), (750, FOREST), (1000, ())]
    ):
        event_at(engine, day, north(metres), concepts)
    before = titles(engine)
    assert engine.import_places(write_extract(tmp_path / "town.osm")) == {"town": 5}
    assert titles(engine) == ["Dinner at Chez A", *before[1:4], "Hike at The Park", before[5]]
    assert engine.label_event(engine.events()[0].id, "Shopping").venue == "Next door"


def test_a_later_extract_replaces_its_namesake_and_another_process_sees_it(engine, edgetag, tmp_path):
    event_at(engine, 0, north(0))
    edgetag("places", "import", write_extract(tmp_path / "town-240101.osm"))
    assert titles(engine) == ["Dinner at Chez A"]
    assert "OpenStreetMap" in edgetag("places", "import", write_extract(tmp_path / "Town-latest.osm", "Chez Z")).stderr
    assert titles(engine) == ["Dinner at Chez Z"]
    edgetag("places", "remove", "town")
    assert titles(engine) == ["Dinner in Monaco"] and edgetag.json("places", "list") == []


def test_real_extracts_add_up_and_a_broken_one_changes_nothing(engine, data, tmp_path):
    for name in ("monaco", "liechtenstein"):
        assert engine.import_places(data / f"places/{name}.osm.pbf")[name] > 400
    event_at(engine, 0, (43.7307, 7.4255), ("fish", "aquarium", "underwater", "indoors"))
    assert "Océanographique" in engine.events()[0].venue
    for name in ("monaco", "liechtenstein"):
        (tmp_path / "MAP.OSM.PBF").write_bytes((data / f"places/{name}.osm.pbf").read_bytes())
        engine.import_places(tmp_path / "MAP.OSM.PBF", tmp_path / "MAP.OSM.PBF")
    assert list(engine.places()[1]) == ["liechtenstein", "map", "map 2", "monaco"]
    index, whole = engine.settings.home / "venues.db", (data / "places/monaco.osm.pbf").read_bytes()
    before = index.read_bytes()
    for content in (whole[: len(whole) // 2], whole[:9000] + bytes(500) + whole[9500:], b"", b"<html>", before[:9000]):
        (tmp_path / "monaco.osm.pbf").write_bytes(content)
        with pytest.raises(EdgetagError, match="The venues are as they were"):
            engine.import_places(write_extract(tmp_path / "good.osm"), tmp_path / "monaco.osm.pbf")
    assert index.read_bytes() == before and not list(engine.settings.home.glob(".edgetag-*"))


def test_a_device_takes_a_copy_without_osmium(engine, tmp_path, monkeypatch):
    engine.import_places(write_extract(tmp_path / "town.osm"))
    engine.export_places(copy := tmp_path / "copy")
    with pytest.raises(EdgetagError, match="not an earlier export"):
        engine.export_places(tmp_path / "town.osm")
    monkeypatch.setattr("edge.util.extras.find_spec", lambda name: None)
    with Engine(tmp_path / "device") as device:
        device.import_places(copy)
        assert device.event(event_at(device, 0, north(0))).title == "Dinner at Chez A"
        with closing(sqlite3.connect(copy)) as tampered, tampered:
            tampered.execute("UPDATE venues SET edges = x'00'")
        with pytest.raises(EdgetagError, match="damaged"):
            device.import_places(copy)


def test_distances_to_outlines_are_opencvs():
    rng = np.random.default_rng(0)
    rings = [rng.uniform(-100, 100, (sides, 2)).astype("f4") for sides in rng.integers(3, 9, 200)]
    edges = [np.hstack([ring, np.roll(ring, -1, axis=0)]) / np.float32(METRES_PER_DEGREE) for ring in rings]
    expected = [max(0, -cv2.pointPolygonTest(ring, (0, 0), True)) for ring in rings]
    assert distances_m(Position(0, 0), [Venue("", "", each.tobytes(), 1) for each in edges]) == pytest.approx(
        expected, abs=0.01
    )


def test_a_named_place_reaches_the_devices_that_were_there_and_can_be_undone(own_home):
    phone, other = own_home.device("phone"), own_home.device("other")
    event_at(other, 0, north(40))
    event_at(other, 1, north(200))
    phone.name_place("Grandma's", event_at(phone, 2, north(200)))
    phone.name_place("home", MONACO)
    sync_all(phone, other)
    assert titles(other) == ["Dinner at home, Wednesday evening", "Dinner at Grandma's"] == titles(own_home.hub)[:2]
    phone.undo()
    other.remove_place("GRANDMA'S")
    sync_all(phone, other)
    assert {*titles(phone), *titles(other), *titles(own_home.hub)} == {"Dinner in Monaco"}


def places_of(device):
    return [(place.name, place.position) for place in device.places()[0]]


def test_a_device_learns_of_a_place_only_once_it_has_a_photo_there(own_home):
    garden = own_home.device("garden")
    event_at(garden, 0, north(150))
    own_home.hub.name_place("Grandma's", MONACO)
    own_home.hub.name_place("Secret", PARIS)
    own_home.hub.remove_place("Secret")
    sync_all(garden)
    assert files_holding(b"Grandma", garden.settings.home) == files_holding(b"Secret", garden.settings.home) == []
    event_at(garden, 1, north(50))
    sync_all(garden)
    assert places_of(garden) == [("Grandma's", MONACO)]


def test_a_device_loses_a_place_that_moves_away_without_learning_where_to(own_home):
    garden = own_home.device("garden")
    event_at(garden, 0, MONACO)
    own_home.hub.name_place("Home", MONACO)
    sync_all(garden)
    own_home.hub.name_place("home", PARIS)
    sync_all(garden)
    assert places_of(garden) == [] and files_holding(str(PARIS[0]).encode(), garden.settings.home) == []
    own_home.hub.undo()
    sync_all(garden)
    assert places_of(garden) == [("Home", MONACO)]


def test_an_event_names_its_middle_and_a_photo_its_own_spot(engine):
    ids = enter(engine, *(observation(n, f"2025-06-14 12:{n}0", north(200 * n)) for n in range(5)))
    spots = [engine.name_place("A", name).position for name in (ids[0][:8], "/made-up/0.jpg", ids[4])]
    assert np.array(spots) == pytest.approx(np.array([north(400), north(0), north(800)]))


def test_a_place_is_named_from_the_command_line(edgetag):
    edgetag("places", "name", "Shack", "-33.86,151.21", "--radius", 50)
    edgetag("places", "name", "Home", "43.7,", "-7.4")
    assert [(row["name"], row["lon"], row["radius_m"]) for row in edgetag.json("places", "list")] == [
        ("Home", -7.4, 100),
        ("Shack", 151.21, 50),
    ]
    assert "no position" in edgetag("places", "name", "Home", "143.7,7.4", status=2).stderr
    assert "the place Home" in edgetag("undo").stderr


def trips(engine, *events):
    day_of = {event_at(engine, day, spot, camera=camera[0] if camera else "a"): day for day, spot, *camera in events}
    return [[day_of[event] for event in trip.events] for trip in engine.trips()]


AT_HOME = [(-40, PARIS), (-30, PARIS), (-20, PARIS), (-10, PARIS)]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([(0, LYON), (1, None), (2, MONACO), (3, None)], [[0, 1, 2]]),
        ([(0, LYON)], []),
        ([(0, LYON), (1, LYON), (2, PARIS), (3, LYON), (4, LYON)], [[0, 1], [3, 4]]),
        ([(0, LYON), (1, LYON), (7, LYON), (8, LYON)], [[0, 1], [7, 8]]),
        ([(0, OSAKA), (9, OSAKA)], [[0, 9]]),
        ([(0, LYON), (1, PARIS, "b"), (2, None, "b"), (3, LYON)], [[0, 3]]),
        ([(0, LYON), (1, OSAKA, "b"), (2, LYON), (3, OSAKA, "b")], [[0, 2], [1, 3]]),
        ([(900 + 20 * n + day, LYON) for n in range(12) for day in (0, 1)], []),
    ],
    ids=["gaps in GPS", "a day out", "home between", "two weekends", "far", "one stays", "two at once", "moved house"],
)
def test_trips(engine, events, expected):
    engine.name_place("Home", PARIS)
    assert trips(engine, *events) == expected


def test_home_is_found_or_else_there_are_no_trips(engine, edgetag):
    assert trips(engine, (0, LYON), (1, MONACO)) == []
    trips_now = [event_at(engine, *event) for event in AT_HOME] and engine.trips()
    assert [(trip.title, trip.photo_count) for trip in trips_now] == [("Trip to Lyon and Monaco", 6)]
    assert "Trip to Lyon and Monaco" in edgetag("events").stdout
    assert [event["trip"] for event in edgetag.json("events")] == [None] * 4 + [edgetag.json("trips")[0]["id"]] * 2
    engine.remove_photos(*engine.events()[-2].photos)
    assert engine.trips() == [] and engine.events()[-1].trip_title is None


def test_trips_agree_with_their_owners(engine, data):
    assert trip_agreement(engine, rows_of(data / "events/outings/photos.csv")) >= 0.97
