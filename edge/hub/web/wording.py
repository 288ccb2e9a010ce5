"""Times and counts as the page says them."""

import time
from datetime import datetime

from edge.records import DAY_S, HOUR_S, Event
from edge.wording import counted


def day(moment: datetime) -> str:
    return f"{moment:%a} {moment.day} {moment:%b %Y}"


def span(event: Event) -> str:
    start, end = event.start, event.end
    if (end - start).days:
        return f"{day(start)} to {day(end)}"
    if start == end and start.time() == start.min.time():
        return day(start)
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


FILTERS = {"counted": counted, "day": day, "span": span, "ago": ago, "percent": percent}
