"""An event's title, as a person might say it: "Lunch in Monaco", "Hike, Saturday morning"."""

from edge.events.labels.built_in import PERIODS, span_of
from edge.records import HOME, Clock
from edge.util.text import tag_key
from edge.util.times import DAY_S, HOUR_S, from_seconds

# Spelled out here because `strftime` follows the locale, and two devices must agree on a title.
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_DAY_TURNS_S = PERIODS["morning"][0] * HOUR_S  # one in the morning is still Saturday night
_ALL_DAY_S = 6 * HOUR_S


def hour_of(moment: int) -> float:
    return moment % DAY_S / HOUR_S


def _when(start: int, end: int, clock: Clock) -> str | None:
    if clock == "reset":
        return None
    if clock in ("year", "month"):
        ends = [from_seconds(moment) for moment in (start, end)]
        names = [f"{MONTHS[each.month - 1]} {each.year}" if clock == "month" else str(each.year) for each in ends]
        return " to ".join(dict.fromkeys(names))
    turn_s = _DAY_TURNS_S if clock == "set" else 0
    first, middle, last = (from_seconds(moment - turn_s) for moment in (start, (start + end) // 2, end))
    if end - start >= 7 * DAY_S:
        return f"{(last.date() - first.date()).days + 1} days"
    if end - start > 18 * HOUR_S and first.date() != last.date():
        return f"{WEEKDAYS[first.weekday()]} to {WEEKDAYS[last.weekday()]}"
    if clock == "date" or end - start > _ALL_DAY_S:
        return WEEKDAYS[middle.weekday()]
    return f"{WEEKDAYS[middle.weekday()]} {span_of(hour_of((start + end) // 2), PERIODS)}"


def title_of(
    label: str | None, start: int, end: int, clock: Clock, town: str | None, inside: bool, venue: str | None = None
) -> str:
    when = _when(start, end, clock)
    if venue and tag_key(venue) == HOME:
        return ", ".join(filter(None, ("At Home" if label in (None, "At Home") else f"{label} at home", when)))
    if venue:
        # A room that looks like a home, at a place with another name, is somebody else's.
        return f"{(None if label == 'At Home' else label) or when or 'Photos'} at {venue}"
    if town and label != "At Home":
        return f"{label or when or 'Photos'} {'in' if inside else 'near'} {town}"
    return ", ".join(filter(None, (label, when))) or "Photos from an unset clock"
