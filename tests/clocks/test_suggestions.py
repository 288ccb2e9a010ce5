from datetime import date, timedelta

import pytest

from edge.errors import UsageError
from tests.scenarios import scenes_of_a_day, with_a_phone
from tests.support import MONACO, enter, sql_rows


def test_a_phone_at_the_same_events_shows_the_offset_and_one_action_applies_it(engine, edgetag):
    with_a_phone(engine, [-3600, -3600, 0, 8 * 3600])
    assert engine.suggest_clock_offsets() == [
        ("camera", 3600, date(2025, 6, 14), date(2025, 6, 15), 12, "phone"),
        ("camera", -8 * 3600, date(2025, 6, 17), date(2025, 6, 17), 6, "phone"),
    ]
    assert "+1:00:00" in edgetag("clock", "suggest").stdout and len(engine.events()) == 5
    assert "Re-dated 18 photos" in edgetag("clock", "suggest", "--apply").stderr
    assert len(engine.events()) == 4 and engine.suggest_clock_offsets() == []
    engine.undo()
    assert len(engine.suggest_clock_offsets()) == 2


def test_a_camera_that_does_not_exist_is_refused_and_not_called_right(engine):
    with_a_phone(engine, [-3600])
    assert [len(engine.suggest_clock_offsets(camera=name)) for name in ("Camera", "phone")] == [1, 0]
    with pytest.raises(UsageError, match=r"no photo is from a camera called 'second\.gpx'"):
        engine.suggest_clock_offsets(camera="second.gpx")


def test_days_that_are_months_apart_do_not_vouch_for_those_between(engine):
    for day in (0, 100):
        enter(
            engine,
            *scenes_of_a_day("phone", day, 0, spot=MONACO, offset_s=7200),
            *scenes_of_a_day("camera", day, -3600),
        )
    assert [each.first == each.last for each in engine.suggest_clock_offsets()] == [True, True]


def test_a_wrong_offset_is_replaced_and_not_added_to(engine):
    with_a_phone(engine, [-3600])
    engine.set_clock_offset("camera", timedelta(hours=-1))
    assert [each.shift_s for each in engine.suggest_clock_offsets()] == [3600]


def test_other_scenes_or_two_cameras_that_know_nothing_suggest_nothing(engine):
    enter(engine, *scenes_of_a_day("phone", 0, 0, spot=MONACO), *scenes_of_a_day("camera", 0, 0, scenes=range(6, 12)))
    enter(engine, *scenes_of_a_day("one", 5, 0), *scenes_of_a_day("another", 5, 3600))
    assert engine.suggest_clock_offsets() == []


def test_the_park_walks_hour_is_found_from_its_track(engine, edgetag, data):
    engine.scan(data / "albums/park-walk")
    tracks = [part for path in sorted((data / "places").glob("*.gpx")) for part in ("--gpx", path)]
    [found] = edgetag.json("clock", "suggest", *tracks)
    assert (found["camera"], found["shift_s"], found["evidence"]) == ("DSC-HX400V", 3600, "track")
    edgetag("clock", "suggest", "--apply", *tracks)
    assert all(photo.lat for photo in engine.photos()) and edgetag.json("clock", "suggest", *tracks) == []


def test_without_gps_it_is_found_from_where_the_walker_paused_and_applied_only_by_name(engine, edgetag, data):
    engine.scan(data / "albums/hikes/2023-04-04-rusk")
    track = data / "places/hike-2023-04-04-rusk.gpx"
    sql_rows(engine, "UPDATE photos SET lat = NULL, lon = NULL, position_source = NULL, stated_s = stated_s + 7200")
    engine.set_clock_offset("iPhone 12", timedelta(0))
    assert [(each.shift_s, each.evidence) for each in engine.suggest_clock_offsets(track)] == [(-7200, "pauses")]
    assert "Re-dated" not in edgetag("clock", "suggest", "--apply", "--gpx", track).stderr
    assert "Re-dated" in edgetag("clock", "suggest", "iphone 12", "--apply", "--gpx", track).stderr
