from datetime import datetime

import pytest

from edge.events.labels.bayes import NaiveBayes
from edge.events.labels.built_in import LABELS
from edge.events.labels.features import EventFeatures, predict_label, training_example_of
from edge.events.titles import title_of
from edge.util.times import to_seconds
from tests.events.labels.typical import FOOD, TYPICAL


def prediction(photos, hour, venues=(), lessons=()):
    return predict_label(NaiveBayes(lessons), EventFeatures(photos, hour, dict(venues)))


@pytest.mark.parametrize("label", TYPICAL)
def test_typical_photos_get_their_label(label):
    assert prediction([TYPICAL[label]] * 3, 15).label == label


def test_every_label_is_covered():
    assert {*TYPICAL, "Breakfast", "Lunch", "Dinner"} == set(LABELS)


@pytest.mark.parametrize(
    ("hour", "meal"), [(7.5, "Breakfast"), (12.5, "Lunch"), (15, "Lunch"), (19, "Dinner"), (0.5, "Dinner")]
)
def test_a_meal_is_named_by_its_hour(hour, meal):
    assert prediction([FOOD] * 2, hour).label == meal


def test_a_meal_without_a_trusted_hour_gets_no_name():
    assert prediction([FOOD] * 20, None) == (None, None)


@pytest.mark.parametrize("photo", [{}, {"my own keyword": 1.0}, {"receipt": 0.9, "document": 0.9}])
def test_no_label_rather_than_a_guess(photo):
    assert prediction([photo] * 5, 12) == (None, None)


def test_a_stray_photo_does_not_decide():
    assert prediction([TYPICAL["Hike"]] * 3 + [FOOD], 12.5).label == "Hike"


def test_a_thousand_photos_of_one_scene_are_not_certainty():
    torn = [TYPICAL["Hike"], TYPICAL["Beach"]] * 500
    assert max(NaiveBayes().probabilities(EventFeatures(torn, 12)).values()) < 0.95


def test_the_surroundings_decide_a_close_call():
    torn = [TYPICAL["Meeting"], TYPICAL["At Home"]]
    assert [prediction(torn, 15, {near: 1}).label for near in ("work", "home")] == ["Meeting", "At Home"]


@pytest.mark.parametrize("taught", ["Sightseeing", "Foraging", None])
def test_one_correction_wins_on_events_like_it_and_leaves_the_others(taught):
    lessons = [training_example_of(taught, EventFeatures([TYPICAL["Hike"]] * 3, 15))]
    labels = [prediction([photo] * 3, 15, lessons=lessons).label for photo in TYPICAL.values()]
    assert labels == [taught if label == "Hike" else label for label in TYPICAL]


def test_a_label_spreads_to_what_is_merely_alike_only_from_its_third_event():
    lesson, alike = (
        training_example_of("Birthday", EventFeatures([TYPICAL["Hike"]] * 3, 15)),
        TYPICAL["Hike"] | {"rock": 0.6},
    )
    assert [prediction([alike] * 3, 15, lessons=[lesson] * n).label for n in (1, 2, 3)] == ["Hike", "Hike", "Birthday"]


def test_a_late_lunch_teaches_its_hour_and_not_that_all_food_is_lunch():
    lessons = [training_example_of("Lunch", EventFeatures([FOOD] * 5, 17))]
    assert [prediction([FOOD] * 5, hour, lessons=lessons).label for hour in (8, 17.2, 21)] == [
        "Breakfast",
        "Lunch",
        "Dinner",
    ]


def test_the_words_of_a_users_own_model_can_be_taught():
    lessons = [training_example_of("Feeder", EventFeatures([{"blue tit": 0.9}] * 3))]
    assert prediction([{"blue tit": 0.8}] * 3, None, lessons=lessons).label == "Feeder"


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


def test_a_built_in_label_spreads_to_events_that_are_merely_alike_only_by_degrees():
    garden = {"plant": 0.9, "tree": 0.8, "outdoors": 0.9, "garden": 0.8, "forest": 0.4, "trail": 0.3}
    model = NaiveBayes([training_example_of("Sightseeing", EventFeatures([garden] * 5, 15))] * 3)
    hike = garden | {"garden": 0.2, "forest": 0.8, "trail": 0.6}
    assert [predict_label(model, EventFeatures([each] * 5, 15)).label for each in (garden, hike)] == [
        "Sightseeing",
        "Hike",
    ]
