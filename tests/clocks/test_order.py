from hypothesis import given
from hypothesis import strategies as st

from edge.clocks.order import as_happened
from tests.support import enter, grouping, observation

HOUR_S = 3600
AUCKLAND, HONOLULU = (-36.85, 174.76), (21.31, -157.86)


def test_the_repeated_hour_in_autumn_is_in_the_order_taken(engine):
    times = [("01:40", -6), ("01:55", -6), ("01:05", -7), ("01:45", -7)]
    ids = enter(
        engine,
        *(observation(n, f"2023-11-05 {at}", (39.7, -105), hours * HOUR_S) for n, (at, hours) in enumerate(times)),
    )
    [event] = engine.events()
    assert [photo.id for photo in engine.photos()] == [photo.id for photo in engine.photos(event=event.id)] == ids
    assert (event.id, event.photos, event.start < event.end) == (ids[0], tuple(ids), True)
    engine.split_event(event.id, ids[2])
    assert grouping(engine) == [["0", "1"], ["2", "3"]]


def test_events_across_the_date_line_are_in_the_order_they_happened(engine):
    enter(
        engine,
        observation("dinner", "2024-03-05 19:00", AUCKLAND),
        observation("breakfast", "2024-03-05 08:00", HONOLULU),
        observation("no zone", "2024-03-05 08:30", camera="b"),
    )
    assert grouping(engine) == [["dinner"], ["breakfast", "no zone"]]
    assert [photo.path.stem for photo in engine.photos()] == ["dinner", "breakfast", "no zone"]


def test_a_camera_without_a_zone_keeps_its_place_among_a_phones_photos_abroad(engine):
    enter(
        engine,
        observation("phone 1", "2024-03-05 10:00", offset_s=9 * HOUR_S),
        observation("camera", "2024-03-05 10:20", camera="b"),
        observation("phone 2", "2024-03-05 10:40", offset_s=9 * HOUR_S),
        observation("garden", "2024-03-05 10:21", offset_s=0, camera="c", fixed=True),
    )
    assert [photo.path.stem for photo in engine.photos()] == ["phone 1", "camera", "phone 2", "garden"]


@given(st.lists(st.tuples(st.integers(0, 100), st.none() | st.integers(-14, 14), st.booleans())))
def test_instants_run_forward_and_the_rest_keep_their_order(drawn):
    items = [
        (local, None if zone is None else local - zone, carried)
        for local, zone, carried in sorted(drawn, key=lambda each: each[0])
    ]
    ordered = as_happened(items, tuple)
    assert [utc for _, utc, _ in ordered if utc is not None] == sorted(utc for _, utc, _ in items if utc is not None)
    assert [each for each in ordered if each[1] is None] == [each for each in items if each[1] is None]
