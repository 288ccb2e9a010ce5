"""Dates as cameras, editors and apps write them in metadata."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from edge.records import PERIODS, Stamp, StampSource
from edge.util.times import HOUR_S, period_around, to_seconds

YEARS = range(1826, 2100)  # from the first photograph
# Every offset from UTC that a zone has today.
ZONE_OFFSETS_S = tuple(
    int(hours * HOUR_S) for hours in (*range(-12, 15), -9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5, 12.75)
)

_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)?")
_METADATA = re.compile(
    r"(\d{4})(?:[:/.-]|(?=\d{4}))(\d\d?)(?:[:/.-]|(?<=\d{6}))(\d\d?)"
    r"(?:[ T:_]+(\d\d?)[:.-]?(\d\d)(?:[:.-]?(\d\d)(?:[.,]\d+)?)?\s*(?P<half>[AP]M)?)?"
    r"\s*(?P<zone>Z|UTC|[+-]\d\d:?(?:\d\d)?)?",
    re.ASCII | re.IGNORECASE,
)
# XMP leaves out what is unknown. EXIF has blanks in its place, and IPTC zeros.
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:[:/.-]?(0[1-9]|1[0-2])|[:/.-]([1-9]))?(?:[:/. T-]|00)*", re.ASCII)


def seconds_of(digits: Sequence[str], *, is_afternoon: bool | None = None) -> int | None:
    """Turn a year, a month, a day and any of hour, minute and second into a clock reading, if there is such a time."""
    year, month, day, hour, minute, second = [*map(int, digits), 0, 0, 0][:6]
    if is_afternoon is not None and hour <= 12:
        hour = hour % 12 + (12 if is_afternoon else 0)
    try:
        return to_seconds(datetime(year, month, day, hour, minute, second)) if year in YEARS else None
    except ValueError:
        return None  # a zero date or hour 24: there is no telling which day was meant


def parse_offset(text: str | None) -> int | None:
    found = _OFFSET.fullmatch((text or "").strip(" \0"))
    if not found:
        return None
    offset_s = int(found[2]) * HOUR_S + int(found[3] or 0) * 60
    if offset_s > 14 * HOUR_S or offset_s % (15 * 60):
        return None  # no zone has such an offset
    return -offset_s if found[1] == "-" else offset_s


def zone_offset_near(apart_s: float, slack_s: float) -> int | None:
    """Return the zone's offset that explains why a clock reading is this far ahead of UTC, if there is one."""
    nearest = min(ZONE_OFFSETS_S, key=lambda offset_s: abs(apart_s - offset_s))
    return nearest if abs(apart_s - nearest) <= slack_s else None


def _trimmed(text: str | None) -> str:
    return (text or "").partition("\0")[0].strip()


def parse_stamp(text: str | None, source: StampSource, offset: str | None = None) -> Stamp | None:
    """Parse a day, with or without a time and an offset. Photos' ids depend on what this accepts."""
    found = _METADATA.fullmatch(_trimmed(text))
    if not found:
        return None
    is_afternoon = found["half"].upper() == "PM" if found["half"] else None
    seconds = seconds_of([part for part in found.groups()[:6] if part], is_afternoon=is_afternoon)
    if seconds is None:
        return None
    if not found[4]:
        return Stamp(source, seconds, "date")
    if (found["zone"] or "").upper() in ("Z", "UTC"):
        return Stamp(source, seconds, "utc")
    return Stamp(source, seconds, offset_s=parse_offset(found["zone"] or offset))


def parse_date(text: str | None, source: StampSource, offset: str | None = None) -> Stamp | None:
    """Parse a date that a person may have given, which can also be a year or a month alone."""
    if stamp := parse_stamp(text, source, offset):
        return stamp
    found = _YEAR_OR_MONTH.fullmatch(_trimmed(text))
    month = found and (found[2] or found[3])
    seconds = seconds_of([found[1], month or "1", "1"]) if found else None
    return None if seconds is None else Stamp(source, seconds, "month" if month else "year")


def as_instant(stamp: Stamp | None) -> Stamp | None:
    """Mark a stamp as UTC, for the times that are so by definition, such as a GPS receiver's."""
    if stamp is None or not stamp.has_hour:
        return None
    return replace(stamp, seconds=stamp.seconds - (stamp.offset_s or 0), kind="utc", offset_s=None)


def vagueness(stamp: Stamp) -> int:
    """Return 0 for a time with an hour, and more for a day, a month and a year."""
    return PERIODS.index(stamp.kind) + 1 if stamp.kind in PERIODS else 0


def holds(period: Stamp, other: Stamp) -> bool:
    """Whether one stamp is a day, a month or a year in which the other lies."""
    is_wider = not period.has_hour and vagueness(period) >= vagueness(other)
    return is_wider and other.seconds in period_around(period.seconds, period.kind)


def best_stamp(stamps: Iterable[Stamp | None]) -> Stamp | None:
    """Choose the first stamp. One that gives only a period yields to a later, more exact one inside that period."""
    best = None
    for stamp in filter(None, stamps):
        if best is None or (vagueness(stamp) < vagueness(best) and holds(best, stamp)):
            best = stamp
        if best.has_hour:
            break
    return best
