import pytest

from edge.events.labels.learning import reasons_for
from tests.events.labels.typical import TYPICAL
from tests.support import MONACO, catalog_of, enter, observation


def event_of(engine, look, step_degrees=0.0, day=14, **more):
    shots = [
        observation(
            (day, minute),
            f"2025-06-{day} 15:{minute:02}",
            (MONACO[0] + minute * step_degrees, MONACO[1]),
            concepts=TYPICAL[look],
            **more,
        )
        for minute in range(8)
    ]
    return engine.event(enter(engine, *shots)[0])


@pytest.mark.parametrize(
    ("look", "fixed", "step_degrees", "label"),
    [
        ("Hike", False, 0, "Hike"),
        ("Hike", True, 0, None),
        ("Sightseeing", True, 0.00005, None),
        ("Hike", True, 0.001, "Hike"),
        ("Wildlife", True, 0, "Wildlife"),
    ],
    ids=["carried", "fixed", "drifting GPS", "taken along", "no outing"],
)
def test_a_camera_that_stays_put_is_on_no_outing(engine, look, fixed, step_degrees, label):
    assert event_of(engine, look, step_degrees, fixed=fixed).label == label


def test_an_outing_is_neither_learned_nor_offered_for_it_but_can_be_given(engine):
    first, second = (event_of(engine, "Hike", day=day, fixed=True) for day in (14, 15))
    assert engine.label_event(first.id, "Hike").label == "Hike"
    assert engine.event(second.id).label is None
    with catalog_of(engine) as db:
        key = db.value("SELECT key FROM photos WHERE id = ?", second.id)
        assert reasons_for(db, key).probabilities["Hike"] == 0
