from datetime import datetime

import pytest

from edge.events.labels import LABELS, shipped_classifier
from edge.events.titles import title_of
from edge.records import to_seconds

FOOD = {"food": 0.95, "plate": 0.7, "table": 0.7, "indoors": 0.8}
TYPICAL = {
    "Meeting": {"meeting": 0.8, "person": 0.9, "indoors": 0.9, "laptop": 0.5},
    "Sightseeing": {"castle": 0.9, "building": 0.9, "outdoors": 0.9},
    "Urban Walk": {"street": 0.9, "city": 0.8, "building": 0.9, "outdoors": 0.9},
    "Entertainment": {"concert": 0.9, "person": 0.9, "guitar": 0.5},
    "Hike": {"trail": 0.8, "forest": 0.9, "outdoors": 0.9},
    "Beach": {"beach": 0.9, "sea": 0.8, "water": 0.9, "outdoors": 0.9},
    "Party": {"party": 0.8, "birthday": 0.7, "person": 0.9, "indoors": 0.9},
    "Sports": {"soccer": 0.9, "sport": 0.9, "person": 0.9},
    "Shopping": {"shop": 0.9, "supermarket": 0.6, "indoors": 0.9},
    "At Home": {"living room": 0.9, "couch": 0.9, "indoors": 0.9},
    "Wildlife": {"fox": 0.9, "wildlife": 0.9, "animal": 0.9, "outdoors": 0.9},
}


@pytest.mark.parametrize("label", TYPICAL)
def test_typical_photos_get_their_label(label):
    assert shipped_classifier().label([TYPICAL[label]] * 3, 15).label == label


def test_every_label_is_covered():
    assert {*TYPICAL, "Breakfast", "Lunch", "Dinner"} == set(LABELS)


@pytest.mark.parametrize(
    ("hour", "meal"), [(7.5, "Breakfast"), (12.5, "Lunch"), (15, "Lunch"), (19, "Dinner"), (0.5, "Dinner")]
)
def test_a_meal_is_named_by_its_hour(hour, meal):
    assert shipped_classifier().label([FOOD] * 2, hour).label == meal


def test_a_meal_without_a_trusted_hour_gets_no_name():
    assert shipped_classifier().label([FOOD] * 20, None) == (None, None)


@pytest.mark.parametrize("photo", [{}, {"my own keyword": 1.0}, {"receipt": 0.9, "document": 0.9}])
def test_no_label_rather_than_a_guess(photo):
    assert shipped_classifier().label([photo] * 5, 12) == (None, None)


def test_a_stray_photo_does_not_decide():
    assert shipped_classifier().label([TYPICAL["Hike"]] * 3 + [FOOD], 12.5).label == "Hike"


def test_a_thousand_photos_of_one_scene_are_not_certainty():
    torn = [TYPICAL["Hike"], TYPICAL["Beach"]] * 500
    assert max(shipped_classifier().probabilities(torn, 12).values()) < 0.95


@pytest.mark.parametrize(
    ("label", "start", "end", "clock", "town", "inside", "title"),
    [
        ("Lunch", "14T12:30", "14T13:30", "set", "Monaco", True, "Lunch in Monaco"),
        ("Hike", "14T09:00", "14T11:00", "set", "Hunter", False, "Hike near Hunter"),
        ("Hike", "14T09:00", "14T11:00", "set", None, False, "Hike, Saturday morning"),
        ("Hike", "14T08:00", "14T18:00", "set", None, False, "Hike, Saturday"),
        ("Hike", "14T08:00", "16T18:00", "set", None, False, "Hike, Saturday to Monday"),
        ("Party", "15T00:30", "15T02:00", "set", None, False, "Party, Saturday night"),
        ("At Home", "14T19:00", "14T19:00", "set", "Lyon", True, "At Home, Saturday evening"),
        (None, "14T15:00", "14T15:10", "set", "Osaka", True, "Saturday afternoon in Osaka"),
        (None, "14T00:00", "14T00:00", "date", None, False, "Saturday"),
        (None, "14T00:00", "14T00:10", "reset", None, False, "Photos from an unset clock"),
    ],
)
def test_titles(label, start, end, clock, town, inside, title):
    start_s, end_s = (to_seconds(datetime.fromisoformat(f"2025-06-{time}")) for time in (start, end))
    assert title_of(label, start_s, end_s, clock, town, inside) == title
