import random
import tempfile
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import Engine
from edge.errors import UsageError
from edge.records import Embedding
from edge.tags.image_model import ImageModel
from edge.util.times import to_seconds
from tests.live import frame_of
from tests.support import CAT, COFFEE, PARIS, enter, grouping, observation, write_photo
from tools.measure.tracks import errors_m
from tools.simulated import with_image

MORNING = to_seconds(datetime(2025, 6, 14, 6))


def timelapse(scenes, *, step_s=60, fixed=True, jitter=0):
    """One frame for each entry of `scenes`; equal entries look alike."""
    rng = np.random.default_rng(0)
    for number, scene in enumerate(scenes):
        frame = observation(number, MORNING + number * step_s + int(rng.integers(jitter + 1)), camera="pi", fixed=fixed)
        vector = np.random.default_rng(scene).integers(-60, 60, 1280) + rng.integers(-10, 10, 1280)
        yield with_image(frame, embedding=Embedding("mobilenetv3", 1, vector.astype("i1").tobytes()))


def sizes(engine):
    return [len(event.photos) for event in engine.events()]


@pytest.mark.parametrize("fixed", [True, False])
def test_a_timelapse_is_cut_where_the_scene_stays_changed_and_not_by_a_passing_bird(engine, fixed):
    enter(engine, *timelapse([1] * 20 + [2] * 2 + [1] * 18 + [3] * 30, fixed=fixed))
    assert sizes(engine) == [40, 30]


def test_a_persons_photos_are_not_cut_by_what_they_show(engine):
    enter(engine, *timelapse([1] * 30 + [3] * 30, fixed=False, jitter=30))
    assert sizes(engine) == [60]


def test_real_embeddings_tell_two_scenes_apart(engine):
    views = [np.roll(frame_of(subject), shift, axis=1) for subject in (CAT, COFFEE) for shift in range(10)]
    frames = zip(timelapse([0] * 20), map(ImageModel(engine.settings).embed, views), strict=True)
    enter(engine, *(with_image(frame, embedding=embedding) for frame, embedding in frames))
    assert sizes(engine) == [10, 10]


@pytest.mark.parametrize(("fixed", "longest_h"), [(True, 11.5), (False, 24)])
def test_a_week_of_timelapse_is_not_one_event(engine, fixed, longest_h):
    enter(engine, *timelapse([1] * 7 * 144, step_s=600, fixed=fixed))
    assert (
        timedelta(hours=longest_h - 1)
        < max(event.end - event.start for event in engine.events())
        <= timedelta(hours=longest_h)
    )


def test_a_fixed_camera_does_not_swallow_the_familys_day(engine):
    enter(engine, *timelapse([1] * 90, step_s=600))
    enter(engine, observation("lunch", "2025-06-14 12:30"), observation("dinner", "2025-06-14 19:00"))
    assert ["lunch"] in grouping(engine) and ["dinner"] in grouping(engine)


@settings(max_examples=6)
@given(st.integers(0, 2**32), st.booleans())
def test_a_timelapses_events_do_not_depend_on_arrival_order(seed, fixed):
    rng = random.Random(seed)
    frames = list(timelapse([scene for scene in range(12) for _ in range(rng.randint(1, 25))], step_s=300, fixed=fixed))
    with tempfile.TemporaryDirectory() as scratch, Engine(Path(scratch, "a")) as a, Engine(Path(scratch, "b")) as b:
        enter(a, *frames)
        for frame in rng.sample(frames, len(frames)):
            enter(b, frame)
            b.status()
        assert b.events() == a.events() and len(a.events()) > 2


def test_a_clock_offset_moves_a_cameras_photos_now_and_later_until_undone(engine):
    enter(engine, observation("phone", "2025-06-14 12:00"), observation("slr", "2025-06-14 05:05", camera="EOS 5D"))
    enter(engine, observation("last year", "2024-06-14 05:05", camera="EOS 5D"))
    assert engine.set_clock_offset("eos 5d", timedelta(hours=7), date(2025, 6, 1), date(2025, 6, 14)) == 1
    enter(engine, observation("later", "2025-06-14 05:10", camera="EOS 5D"))
    assert grouping(engine) == [["last year"], ["phone", "slr", "later"]]
    engine.undo()
    assert grouping(engine) == [["last year"], ["slr", "later"], ["phone"]]
    with pytest.raises(UsageError, match="clock list"):
        engine.set_clock_offset("Leica", timedelta(hours=1))


def gpx(path, *points):
    rows = "".join(
        f'<trkpt lat="{lat}" lon="{lon}"><time>2025-06-14T{time}</time></trkpt>' for time, lat, lon in points
    )
    path.write_text(f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{rows}</trkseg></trk></gpx>')
    return path


def test_a_track_places_photos_without_gps_even_those_scanned_before(engine, folder, tmp_path):
    track = gpx(tmp_path / "a.gpx", ("10:04:00Z", 43.74, 7.42), ("10:00:00Z", 43.70, 7.40), ("15:00:00+02:00", 44, 7))
    times = {
        "between": "12:01",
        "own": "12:02",
        "zoned": "19:03",
        "gap": "13:30",
        "just after": "15:04",
        "late": "16:00",
    }
    for name, time in times.items():
        write_photo(
            folder / f"{name}.jpg",
            f"2025-06-14 {time}",
            PARIS if name == "own" else None,
            offset="+09:00" if name == "zoned" else None,
        )
    engine.scan(folder)
    assert engine.scan(folder, gpx=[track]).placed == 3
    assert {photo.path.stem: (photo.lat, photo.position_source) for photo in engine.photos()} == {
        "between": (43.71, "gpx"),
        "own": (PARIS[0], "file"),
        "zoned": (43.73, "gpx"),
        "gap": (None, None),
        "just after": (44, "gpx"),
        "late": (None, None),
    }
    assert engine.scan(folder, gpx=[track]).placed == 0


def test_a_photo_is_placed_anew_after_a_clock_offset(engine, folder, tmp_path):
    track = gpx(tmp_path / "a.gpx", ("10:04:00Z", 43.74, 7.42), ("10:00:00Z", 43.70, 7.40))
    engine.scan(write_photo(folder / "between.jpg", "2025-06-14 12:01"), gpx=[track])
    engine.set_clock_offset("Sample", timedelta(minutes=1))
    assert engine.photo(folder / "between.jpg").lat is None
    engine.scan(folder, gpx=[track])
    assert engine.photo(folder / "between.jpg").lat == 43.72


def test_undoing_a_clock_offset_brings_back_the_position_from_the_track(engine, folder, tmp_path):
    photo = write_photo(folder / "a.jpg", "2025-06-14 12:01")
    engine.scan(folder, gpx=[gpx(tmp_path / "a.gpx", ("10:00:00Z", 43.70, 7.40), ("10:04:00Z", 43.74, 7.42))])
    engine.set_clock_offset("Sample", timedelta(hours=1))
    assert engine.photo(photo).lat is None
    engine.undo()
    assert (engine.photo(photo).lat, engine.photo(photo).position_source) == (43.71, "gpx")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<gpx><trk>", "not a GPX file that parses"),
        ('<gpx><trk><trkpt lat="1" lon="2"/></trk></gpx>', "no track points with times"),
        ('<gpx><trk><trkpt lat="1,5" lon="2"/></trk></gpx>', "not a decimal number"),
        (
            '<!DOCTYPE g [<!ENTITY t "2025-06-14T10:00:00Z">]><g><trkpt lat="1" lon="2"><time>&t;</time></trkpt></g>',
            "no track points",
        ),
    ],
)
def test_a_broken_track_is_named_and_tagging_goes_on(engine, folder, tmp_path, text, cause):
    (tmp_path / "a.gpx").write_text(text)
    report = engine.scan(write_photo(folder / "a.jpg"), gpx=[tmp_path / "a.gpx"])
    assert report.new == 1 and [cause in problem.cause for problem in report.problems] == [True]


def test_real_tracks_put_real_hikes_near_their_own_gps(data):
    errors = errors_m(data)
    assert len(errors) >= 20 and np.median(errors) < 25
