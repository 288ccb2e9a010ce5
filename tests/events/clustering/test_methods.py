"""Choosing another way of grouping."""

import random

import pytest

from edge import EdgetagError, Engine
from edge.records import Exposure
from tests.scenarios import household
from tests.support import LYON, PARIS, enter, grouping, observation, sql_rows, write_photo

OFFLINE = ["agglomerative", "louvain"]


@pytest.mark.parametrize("method", OFFLINE)
def test_photos_that_come_later_give_the_events_of_reorganising_at_the_end(engine, tmp_path, method):
    photos = household(random.Random(1), 150)
    enter(engine, *photos)
    streamed = grouping(engine)
    engine.recluster(method)
    assert grouping(engine) != streamed
    with Engine(tmp_path / "other") as other:
        other.recluster(method)
        random.Random(2).shuffle(photos)
        for start in range(0, len(photos), 10):
            enter(other, *photos[start : start + 10])
            other.status()
        assert other.events() == engine.events()
    engine.recluster("streaming")
    assert grouping(engine) == streamed


@pytest.mark.parametrize("method", OFFLINE)
def test_a_crowded_event_stays_whole_and_two_places_stay_apart(engine, method):
    spots = [PARIS, LYON, None]
    enter(engine, *(observation(n, 1_700_040_000 + 20 * n, spots[n % 3]) for n in range(600)))
    engine.recluster(method)
    assert [{int(name) % 3 for name in event} - {2} for event in grouping(engine)] == [{0}, {1}]


def test_edits_survive_every_change_of_method(engine, edgetag):
    times = ["09:00", "09:10", "09:20", "09:30", "16:00", "22:00"]
    ids = enter(engine, *(observation(n, f"2025-06-14 {time}") for n, time in enumerate(times)))
    engine.split_event(ids[0], ids[2])
    engine.merge_events(ids[4], ids[5])
    engine.label_event(ids[2], "Hike")
    engine.rename_event(ids[5], "The rest")
    expected = engine.events()
    for arguments in (["Louvain"], ["agglomerative", "--exif", "iso,flash"], ["streaming"]):
        assert "6 photos into 3 events" in edgetag("recluster", *arguments).stderr
        assert engine.events() == expected


def test_exif_attributes_can_tip_a_long_pause(engine):
    day, night = Exposure(50, 0, 4, 0.001), Exposure(3200, 1, 4, 0.1)
    enter(
        engine, observation("a", "2025-06-14 16:00", exposure=day), observation("b", "2025-06-14 19:30", exposure=night)
    )
    counts = [
        engine.recluster("agglomerative", exif) or len(engine.events()) for exif in ([], ["focal"], ["iso", "flash"])
    ]
    assert counts == [1, 1, 2]
    for method, exif in (("kmeans", []), ("louvain", ["iso"]), ("agglomerative", ["lens"])):
        with pytest.raises(EdgetagError):
            engine.recluster(method, exif)


def test_the_exposure_is_read_and_reaches_the_hub(own_home, data, folder):
    phone = own_home.device("phone")
    phone.scan(data / "formats/fullsize/Apple_iPhone_5.jpg", write_photo(folder / "a.jpg"))
    phone.sync()
    [(iso, flash, focal, shutter)] = sql_rows(
        own_home.hub, "SELECT iso, flash, focal_mm, shutter_s FROM photos WHERE iso"
    )
    assert (iso, flash, focal, round(1 / shutter)) == (50, 0, 4.13, 1695)
