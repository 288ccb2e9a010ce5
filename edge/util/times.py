"""Clock readings as whole seconds, and back."""

from collections.abc import Iterable
from datetime import datetime, timedelta

HOUR_S = 3600
DAY_S = 24 * HOUR_S
_EPOCH = datetime(1970, 1, 1)


def to_seconds(clock_reading: datetime) -> int:
    return (clock_reading - _EPOCH) // timedelta(seconds=1)


def from_seconds(seconds: int) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)


def offset_text(offset_s: int) -> str:
    return "{}{:02}:{:02}".format("-" if offset_s < 0 else "+", *divmod(abs(offset_s) // 60, 60))


def period_around(seconds: int, period: str) -> range:
    """Return the seconds of the "year" or the "month" that holds a clock reading, or else of its day."""
    day = from_seconds(seconds // DAY_S * DAY_S)
    if period == "year":
        first, stop = datetime(day.year, 1, 1), datetime(day.year + 1, 1, 1)
    elif period == "month":
        first, stop = day.replace(day=1), datetime(day.year + day.month // 12, day.month % 12 + 1, 1)
    else:
        first, stop = day, day + timedelta(days=1)
    return range(to_seconds(first), to_seconds(stop))


def period_text(reading: datetime, period: str) -> str:
    """Write a clock reading no more exactly than it is known: 1978, 1978-06, 1978-06-12 or 1978-06-12 15:00."""
    return reading.isoformat(" ", "minutes")[: {"year": 4, "month": 7, "date": 10}.get(period)]


def spans_of(times: Iterable[int], max_gap_s: int) -> list[list[int]]:
    """Group times that lie close together, and return the first and the last of each group."""
    spans: list[list[int]] = []
    for time in sorted(times):
        if spans and time - spans[-1][1] <= max_gap_s:
            spans[-1][1] = time
        else:
            spans.append([time, time])
    return spans
