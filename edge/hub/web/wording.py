"""Times and counts as the page says them."""

import re
import time
from collections.abc import Mapping
from dataclasses import fields
from datetime import date

from edge.clocks.suggestions import Suggestion
from edge.records import PERIODS, Clock, Event
from edge.training.side_effects import SideEffects
from edge.util.times import DAY_S, HOUR_S, period_text
from edge.util.wording import counted, joined

_VENUES = {
    "food": "places to eat",
    "historic": "sights",
    "arts": "arts or entertainment",
    "outdoors": "parks or nature",
    "work": "offices",
    "education": "schools",
}


def day(moment: date) -> str:
    return f"{moment:%a} {moment.day} {moment:%b %Y}"


def period(moment: date, clock: Clock) -> str:
    """Say a date no more exactly than it is known."""
    return str(moment.year) if clock == "year" else f"{moment:%B %Y}" if clock == "month" else day(moment)


def span(event: Event) -> str:
    start, end = event.start, event.end
    if (end - start).days or event.clock in PERIODS:
        return " to ".join(dict.fromkeys(period(each, event.clock) for each in (start, end)))
    return f"{day(start)}, " + "\N{EN DASH}".join(dict.fromkeys([f"{start:%H:%M}", f"{end:%H:%M}"]))


def ago(then_s: float | None) -> str:
    if then_s is None:
        return "never"
    for unit_s, noun in ((DAY_S, "day"), (HOUR_S, "hour"), (60, "minute")):
        if count := max(0, int((time.time() - then_s) // unit_s)):
            return f"{counted(count, noun)} ago"
    return "just now"


def percent(share: float) -> str:
    return f"{min(share, 0.99):.0%}"


def lateness(shift_s: int) -> str:
    hours, minutes = divmod(abs(shift_s) // 60, 60)
    amount = " ".join(counted(count, noun) for count, noun in ((hours, "hour"), (minutes, "minute")) if count)
    return f"{amount} {'behind' if shift_s > 0 else 'ahead'}" if amount else "right without its offset"


def suggestion_key(suggestion: Suggestion) -> str:
    return " ".join(map(str, suggestion[:4]))


def length_of_time(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(max(1, round(seconds)), 60))


def near(categories: list[str]) -> str:
    return joined([_VENUES.get(category, category) for category in categories])


def side_effects(query: Mapping[str, str]) -> str:
    """Say what else an edit changed, from the counts in the address that it led to."""
    counts = (query.get(each.name, "") for each in fields(SideEffects))
    return str(SideEffects(*(int(count) if re.fullmatch(r"[0-9]{1,9}", count) else 0 for count in counts)))


FILTERS = {
    "side_effects": side_effects,
    "lateness": lateness,
    "suggestion_key": suggestion_key,
    "near": near,
    "length_of_time": length_of_time,
    "counted": counted,
    "day": day,
    "period": period,
    "as_typed": period_text,
    "span": span,
    "ago": ago,
    "percent": percent,
}
