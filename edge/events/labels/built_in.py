"""The built-in event labels, and what the hour and the surroundings say about each.

The odds are judgements: no public data set has events with their hours, venues and labels.
"""

from collections.abc import Iterable, Mapping

from edge.util.text import tag_key

OTHER = "Other"  # what the model has seen and has no label for: a portrait, a receipt, a parked car
MEAL = "Meal"
MEAL_HOURS = {"Breakfast": (4, 11), "Lunch": (11, 16.5), "Dinner": (16.5, 28)}
PERIODS = {"morning": (5, 12), "afternoon": (12, 17), "evening": (17, 22), "night": (22, 29)}

# How much likelier than average each label is in each period,
PERIOD_ODDS = {
    "Meeting": (1.4, 1.4, 0.6, 0.2),
    "Sightseeing": (1.1, 1.2, 0.9, 0.5),
    "Urban Walk": (1, 1, 1.1, 0.9),
    "Entertainment": (0.4, 0.9, 1.8, 2),
    "Hike": (1.3, 1.3, 0.7, 0.3),
    "Beach": (1.1, 1.3, 0.9, 0.3),
    "Party": (0.3, 0.9, 1.8, 2.5),
    "Sports": (1.1, 1.2, 1, 0.3),
    "Shopping": (1, 1.3, 1, 0.3),
    "At Home": (1, 0.8, 1.2, 1.5),
    "Wildlife": (1.2, 1, 1, 0.8),
}
# and at each category of venue.
VENUE_ODDS: dict[str, dict[str, float]] = {
    MEAL: {"food": 3, "nightlife": 1.5, "lodging": 1.5, "home": 1.5},
    "Meeting": {"work": 4, "education": 3, "lodging": 1.3, "outdoors": 0.5},
    "Sightseeing": {"historic": 4, "arts": 2.5, "home": 0.3},
    "Urban Walk": {"shops": 1.7, "transport": 1.7, "food": 1.4, "historic": 1.2, "outdoors": 0.8, "home": 0.4},
    "Entertainment": {"arts": 4, "nightlife": 2.5, "home": 0.5},
    "Hike": {"outdoors": 2, "transport": 0.6, "food": 0.5, "shops": 0.3, "work": 0.3, "home": 0.2},
    "Beach": {"outdoors": 2, "lodging": 1.3, "home": 0.3},
    "Party": {"nightlife": 4, "food": 1.5, "home": 1.5},
    "Sports": {"arts": 1.7, "outdoors": 1.5, "education": 1.5},
    "Shopping": {"shops": 4, "home": 0.2},
    "At Home": {"home": 5, "food": 0.6, "shops": 0.6, "work": 0.5, "arts": 0.5, "lodging": 0.4},
    "Wildlife": {"outdoors": 2, "arts": 1.2},
}
LABELS = (*MEAL_HOURS, *PERIOD_ODDS)
OUTINGS = ("Sightseeing", "Urban Walk", "Entertainment", "Hike", "Beach", "Sports", "Shopping")


def span_of(hour: float, spans: Mapping[str, tuple[float, float]]) -> str:
    return next(name for name, (start, end) in spans.items() if start <= hour < end or start <= hour + 24 < end)


def look_of(label: str | None) -> str:
    """Return the look that a label has. The three meals look alike, and differ only by the hour."""
    return MEAL if label in MEAL_HOURS else label or OTHER


def label_key(text: str) -> str:
    return tag_key(text.replace("-", " ").replace("_", " "))


def spelled_as_known(text: str, own_labels: Iterable[str]) -> str:
    """Spell a label as a known one is spelled, so that "yoga" and "Yoga" teach one label."""
    return {label_key(known): known for known in (*own_labels, *LABELS)}.get(label_key(text), text)
