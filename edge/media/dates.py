"""Dates as cameras, editors and apps write them, in metadata and in file names."""

import re
from dataclasses import replace
from datetime import datetime

from edge.records import Stamp, TimeSource
from edge.util.times import HOUR_S, to_seconds

YEARS = range(1826, 2100)  # from the first photograph

_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)?")
_METADATA = re.compile(
    r"(\d{4})(?:[:/.-]|(?=\d{4}))(\d\d?)(?:[:/.-]|(?<=\d{6}))(\d\d?)"
    r"(?:[ T:_]+(\d\d?)[:.-]?(\d\d)(?:[:.-]?(\d\d)(?:[.,]\d+)?)?\s*(?P<half>[AP]M)?)?"
    r"\s*(?P<zone>Z|UTC|[+-]\d\d:?(?:\d\d)?)?",
    re.ASCII | re.IGNORECASE,
)
_NAME_WITH_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?:[-_ T.]|[ _][a-zà]{1,4}[ _]| - )?"
    r"(?:(\d\d)(\d\d)(\d\d)(?:\d{3})?|(\d\d?)[-_.:h](\d\d)[-_.:m](\d\d))(?!\d)(?:\s?(?P<half>[AP]M)\b)?",
    re.IGNORECASE,
)
# Eight bare digits must stand alone, or part of a hash would pass for a date.
_NAME_WITH_DATE = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.](\d\d)[-_.](\d\d)(?!\d)|(?<![^\W_])((?:19|20)\d\d)(\d\d)(\d\d)(?![^\W_])"
)


def _seconds(digits: list[str], half_of_day: str | None = None) -> int | None:
    year, month, day, hour, minute, second = [*map(int, digits), 0, 0, 0][:6]
    if half_of_day and hour <= 12:
        hour = hour % 12 + (12 if half_of_day.upper() == "PM" else 0)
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


def parse_stamp(text: str | None, source: TimeSource, offset: str | None = None) -> Stamp | None:
    found = _METADATA.fullmatch((text or "").partition("\0")[0].strip())
    seconds = found and _seconds([part for part in found.groups()[:6] if part], found["half"])
    if not found or seconds is None:
        return None
    if not found[4]:
        return Stamp(source, seconds, "date")
    if (found["zone"] or "").upper() in ("Z", "UTC"):
        return Stamp(source, seconds, "utc")
    return Stamp(source, seconds, offset_s=parse_offset(found["zone"] or offset))


def as_instant(stamp: Stamp | None) -> Stamp | None:
    """Mark a stamp as UTC, for the times that are so by definition, such as a GPS receiver's."""
    if stamp is None or stamp.kind == "date":
        return None
    return replace(stamp, seconds=stamp.seconds - (stamp.offset_s or 0), kind="utc", offset_s=None)


def stamp_from_name(name: str) -> Stamp | None:
    if found := _NAME_WITH_TIME.search(name):
        seconds = _seconds([part for part in found.group(1, *range(3, 11)) if part], found["half"])
        if seconds is not None:
            # Google's Pixel camera names its files in UTC; the others use the phone's clock.
            return Stamp("filename", seconds, "utc" if name.upper().startswith("PXL_") else "wall")
    if found := _NAME_WITH_DATE.search(name):
        seconds = _seconds([part for part in found.groups() if part])
        if seconds is not None:
            return Stamp("filename", seconds, "date")
    return None
