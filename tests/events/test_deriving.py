import random
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import Engine
from edge.events.clustering import methods
from tests.scenarios import FOOD, HOUR, household
from tests.support import MONACO, OSAKA, enter, grouping, observation, sql_rows


@settings(max_examples=3)
@given(st.integers(0, 2**32))
def test_arrival_order_and_removals_do_not_matter(seed):
    rng = random.Random(seed)
    photos = household(rng, 400)
    kept, removed = photos[:], [photos.pop(rng.randrange(len(photos))) for _ in range(20)]
    with tempfile.TemporaryDirectory() as scratch, Engine(Path(scratch, "a")) as a, Engine(Path(scratch, "b")) as b:
        enter(a, *photos)
        rng.shuffle(kept)
        for photo in kept:
            enter(b, photo)
            b.status()
        for photo in removed:
            b.remove_photos(photo.metadata.id)
        assert b.events() == a.events()
        assert sorted(photo for event in a.events() for photo in event.photos) == sorted(p.metadata.id for p in photos)


def test_a_late_photo_reclusters_only_its_neighbourhood(engine, monkeypatch):
    enter(engine, *(observation(shot, 1_700_000_000 + shot // 10 * 12 * HOUR + shot % 10 * 60) for shot in range(3000)))
    assert len(engine.events()) == 300
    sizes, cluster = [], methods.cluster
    monkeypatch.setattr(
        methods, "cluster", lambda points, *rest: sizes.append(len(points.moment)) or cluster(points, *rest)
    )
    [late] = enter(engine, observation("late", 1_700_000_000 + 150 * 12 * HOUR + 90))
    assert len(engine.event(late).photos) == 11
    assert 0 < sum(sizes) < 300


def test_an_earlier_photo_gives_the_event_its_id_and_the_old_id_still_resolves(engine):
    [second] = enter(engine, observation("b", "2025-06-14 12:10"))
    assert engine.events()[0].id == second
    [first] = enter(engine, observation("a", "2025-06-14 12:00"))
    assert [event.id for event in engine.events()] == [first] == [engine.event(second[:6]).id]


@pytest.mark.parametrize("spot", [OSAKA, None])
def test_a_camera_left_on_its_home_zone_joins_the_phone(engine, spot):
    enter(engine, *(observation(f"phone{m}", f"2025-06-14 12:{m}0", spot, 9 * HOUR, "a", FOOD) for m in range(3)))
    enter(engine, *(observation(f"camera{m}", f"2025-06-14 05:{m}5", None, 2 * HOUR, "b", FOOD) for m in range(3)))
    assert grouping(engine) == [["phone0", "camera0", "phone1", "camera1", "phone2", "camera2"]]
    assert engine.events()[0].label == "Lunch"


def test_the_same_hour_in_two_zones_is_two_events(engine):
    for name, offset_s in (("east", 9 * HOUR), ("west", -4 * HOUR)):
        enter(engine, *(observation(f"{name}{m}", f"2025-06-14 12:{m}0", None, offset_s) for m in range(3)))
    assert sorted(grouping(engine)) == [["east0", "east1", "east2"], ["west0", "west1", "west2"]]


def test_a_meal_is_named_by_the_hour_where_it_was_eaten(engine):
    enter(engine, observation("a", "2025-06-14 10:30", MONACO, 0, concepts=FOOD))
    assert engine.events()[0].title == "Lunch in Monaco"


@pytest.mark.parametrize(
    ("wall", "kind"), [("2000-01-01 12:30", "wall"), ("2025-06-14 12:30", "utc"), ("2025-06-14", "date")]
)
def test_an_untrusted_hour_names_no_meal(engine, wall, kind):
    enter(engine, observation("a", wall, concepts=FOOD, kind=kind))
    assert engine.events()[0].label is None


def test_reset_clocks_and_bare_dates_keep_to_themselves(engine):
    enter(engine, *(observation(camera, "2000-01-01 00:05", camera=camera) for camera in "ab"))
    enter(engine, observation("timed", "2025-06-14 00:10"))
    enter(engine, *(observation(name, day, kind="date") for name, day in (("x", "2025-06-14"), ("y", "2025-06-15"))))
    assert sorted(grouping(engine)) == [["a"], ["b"], ["timed"], ["x"], ["y"]]


@pytest.mark.parametrize("change", ["DERIVATION_VERSION", "RULES", "MODEL_FILE"])
def test_events_are_derived_again_under_new_rules(engine, home, monkeypatch, tmp_path, change):
    enter(engine, observation("a", "2025-06-14 12:30", MONACO, concepts=FOOD))
    expected = engine.events()
    sql_rows(engine, "UPDATE events SET title = 'stale'")
    with Engine(home) as same_release:
        assert same_release.events()[0].title == "stale"
    (tmp_path / "labels.json").write_text("other weights")
    new = {"DERIVATION_VERSION": -1, "RULES": "other rules", "MODEL_FILE": tmp_path / "labels.json"}
    monkeypatch.setattr(f"edge.events.deriving.{change}", new[change])
    with Engine(home) as next_release:
        assert next_release.events() == expected
