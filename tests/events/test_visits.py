from datetime import datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge import Engine
from tests.garden import seen
from tests.support import enter, observation


def at(seconds):
    return (datetime(2025, 6, 14, 23, 14) + timedelta(seconds=seconds)).isoformat()


def test_a_visit_has_its_span_kinds_count_zones_and_best_cover(engine):
    _, best, _ = enter(
        engine,
        seen("a", at(0), "animal", tracks=[1], zones=("garden",), quality=0.2),
        seen("b", at(5), "fox", "fox", tracks=[1, 2], joins_s=6, zones=("garden", "pond"), quality=0.8),
        seen("c", at(50), "fox", tracks=[2], joins_s=51, seen_for_s=20, open_for_s=0, quality=0.5),
    )
    [event] = engine.events()
    assert (event.title, event.label, event.kinds, event.count) == (
        "2 foxes in the garden, 23:14",
        None,
        ("animal",),
        2,
    )
    assert (event.start.isoformat(), event.end.isoformat()) == (at(0), at(70))
    assert (event.zones, event.covers[0]) == (("garden", "pond"), best)


@pytest.mark.parametrize(
    ("photos", "more", "title"),
    [
        ([["person", "dog"], ["person"]], {"zones": ("front door",)}, "Person and dog at the front door, 23:14"),
        ([["fox"], ["cat"], ["fox"], ["animal"]], {"camera_name": "lawn"}, "Fox on the lawn, 23:14"),
        ([["unknown"]], {"camera_name": "Hide 2"}, "Something at Hide 2, 23:14"),
        ([["unknown"], ["person", "person", "unknown"]], {}, "2 people, 23:14"),
    ],
)
def test_a_title_says_who_came_where(engine, photos, more, title):
    enter(engine, *(seen(n, at(n), *names, joins_s=300, **more) for n, names in enumerate(photos)))
    assert [event.title for event in engine.events()] == [title]


def test_a_tracked_object_is_what_it_was_last_taken_for(engine):
    enter(engine, seen("a", at(0), "person", tracks=[7]), seen("b", at(2), "deer", tracks=[7], joins_s=3))
    assert [(event.title, event.kinds) for event in engine.events()] == [("Deer, 23:14", ("animal",))]


def test_removing_a_wrong_name_corrects_the_title(engine):
    [photo] = enter(engine, seen("a", at(0), "fox"))
    engine.remove_tag("fox", photo)
    assert engine.event(photo).title == "Animal, 23:14"
    engine.add_tag("Cat", photo)
    assert engine.event(photo).title == "Cat, 23:14"


def test_visits_keep_apart_from_the_timelapse_from_other_cameras_and_from_the_family(engine):
    timelapse = [seen(f"t{n}", at(60 * n - 100)) for n in range(5)]
    enter(
        engine,
        *timelapse,
        seen("a", at(0), "fox"),
        seen("b", at(40), "fox"),
        seen("c", at(1), "cat", camera="door", joins_s=9),
    )
    enter(engine, observation("phone", at(2)))
    assert [(len(event.photos), bool(event.kinds)) for event in engine.events()] == [
        (5, False),
        (1, True),
        (1, True),
        (1, False),
        (1, True),
    ]


def test_a_correction_of_labels_leaves_visits_alone(engine):
    fox = seen("a", at(0), "fox")
    [visit] = enter(engine, fox)
    others = enter(
        engine, *(observation(day, at(day * 86400), concepts=["fox", "animal", "wildlife"]) for day in (1, 2, 3))
    )
    for other in others:
        engine.label_event(other, "Zoo")
    assert (engine.event(visit).label, engine.event(visit).title) == (None, "Fox, 23:14")


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.integers(1, 100), st.sampled_from([0, 30, 60])), min_size=1, max_size=12), st.randoms())
def test_photos_in_any_order_give_the_visits_that_their_gaps_say(tmp_path_factory, pack, steps, random):
    photos, moment = [], 0
    for number, (gap_s, joins_s) in enumerate(steps):
        moment += gap_s
        photos.append(seen(number, at(moment), "fox", joins_s=joins_s))
    random.shuffle(photos)
    with Engine(tmp_path_factory.mktemp("home")) as engine:
        for photo in photos:
            enter(engine, photo)
            events = engine.events()
    assert len(events) == 1 + sum(gap_s > joins_s for gap_s, joins_s in steps[1:])
