"""Dates in the names of files, and of the folders that cameras sort them into."""

import re
import time
import unicodedata
from datetime import datetime
from pathlib import Path

from edge.media.dates import seconds_of
from edge.records import Stamp
from edge.util.times import DAY_S, to_seconds

# A Pi without a real-time clock may believe that it is 1970, so the present is taken to be no earlier than this.
_EARLIEST_PRESENT_S = to_seconds(datetime(2027, 1, 1))
_FIRST_UNIX_TIME_S = to_seconds(datetime(2010, 1, 1))  # apps did not name files so before, and 1234567890 is in 2009

_MORNING = r"a\.?\s?m\b|π\.μ|vorm|öö\b|sa\b|ص\b|上午|凌晨|清晨|早上|午前|오전"
_AFTERNOON = r"p\.?\s?m\b|μ\.μ|nachm|ös\b|ch\b|م\b|下午|中午|傍晚|晚上|午後|오후"
_DAY = r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<mark>[-_.]?)(?P<month>\d\d)(?P=mark)(?P<day>\d\d)"
_UNPADDED_DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:-(\d\d?)-(\d\d?)(?= )|年(\d\d?)月(\d\d?)日)")
_PARTED_TIME = r"(?P<hour>\d\d?)[-_.:h 時时](?P<minute>\d\d)[-_.:m 分](?P<second>\d\d)(?!\d)"
_PACKED_TIME = r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?:\d{3})?(?!\d)"
# "at" is one or two short words in any language: "um", "a la(s)", "kl.", "pukul".
_AT = r",?(?:[ _](?:[^\s\d_-]{1,7}[ _-]){0,2}?)?"
_HALF_BEFORE = rf"(?:(?P<before>{_MORNING}|{_AFTERNOON})\.?\s?)?"
_HALF_AFTER = rf"(?:[\s_]?(?P<after>{_MORNING}|{_AFTERNOON}|[ap]m(?=_)))?"
_IN_UTC = re.compile(r"(?:Z|[-_ ]?(?:UTC|GMT))(?![^\W_]|[+-]\d)", re.IGNORECASE)
_DAY_AND_TIME = [
    re.compile(rf"{_DAY}(?:[-T.]| - |{_AT}){_HALF_BEFORE}{_PARTED_TIME}{_HALF_AFTER}", re.IGNORECASE),
    re.compile(rf"{_DAY}(?:[-_ T.]| - |[ _]at[ _])?{_PACKED_TIME}{_HALF_AFTER}", re.IGNORECASE),
]
# Eight bare digits must stand alone, or part of a hash would pass for a date.
_DAY_ALONE = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.](\d\d)[-_.](\d\d)(?!\d)|(?<![^\W_])((?:19|20)\d\d)(\d\d)(\d\d)(?![^\W_])"
)

# The names that stock sites and Facebook give have ids of eight digits too.
_WITH_IDS = re.compile(r"pexels|pixabay|(?:i|shutter|adobe.?)stock|^\d+_\d+_\d+_[no]\b", re.IGNORECASE)

# The day's folder, as in 2024-06-14, 20240614 or 2024/06/14, and perhaps one for the hour or the kind of file below it.
_DAY_FOLDERS = re.compile(r"/((?:19|20)\d\d)([-_./]?)(\d\d)\2(\d\d)(?:/[^/]*)?$")
_TIME_IN_DAY_FOLDER = [
    re.compile(r"(?:^|^\D+|^\D\w*[_ -])([01]\d|2[0-3])([-_.:])([0-5]\d)\2([0-5]\d)(?!\d)"),
    # Six bare digits that start with 00 are more likely a counter than the hour after midnight.
    re.compile(r"^(?!00)([01]\d|2[0-3])()([0-5]\d)([0-5]\d)(?![^\W_])"),
]

_MILLISECONDS = re.compile(r"(?P<word>[^\W\d_]*)[-_ .]?(?<!\d)(?P<seconds>1\d{9})\d{3}(?![^\W_]|_\d{5})")
# These put an id of their own after their name, which may have as many digits.
_BEFORE_AN_ID = re.compile(r"received|snapchat|id|no|nr|ean|gtin|isbn|sku|item|order|invoice|.*stock.*|[a-f]{1,3}")
# Ten digits are a common id, so they count only alone, after a camera's word, or with a fraction of a second.
_SECONDS = re.compile(
    r"(?:.*(?<![a-z])(?:img|image|photo|pic|picture|vid|video|clip|cam|camera|snap|snapshot|screenshot|capture|frame"
    r"|motion|mmexport)(?:\d{1,2}[-_ ]|[-_ ]?))?(1\d{9})(?:[-_ ]?\(?(?<!\d)\d{1,3}\)?)?"
    r"|(?:.*[-_ ])?(1\d{9})\.\d+(?:[-_].*)?"
)


def _day_and_time(name: str) -> Stamp | None:
    for found in filter(None, (pattern.search(name) for pattern in _DAY_AND_TIME)):
        half = found.groupdict().get("before") or found["after"]
        is_afternoon = bool(re.fullmatch(_AFTERNOON, half, re.IGNORECASE)) if half else None
        digits = found.group("year", "month", "day", "hour", "minute", "second")
        if (seconds := seconds_of(digits, is_afternoon=is_afternoon)) is not None:
            # Google's Pixel camera names its files in UTC; the others use the phone's clock.
            is_utc = name.upper().startswith("PXL_") or _IN_UTC.match(name, found.end())
            return Stamp("filename", seconds, "utc" if is_utc else "wall")
    return None


def _unix_time(name: str) -> Stamp | None:
    name, digits = name.casefold(), None
    if found := _MILLISECONDS.search(name):
        digits = None if _BEFORE_AN_ID.fullmatch(found["word"]) else found["seconds"]
    elif found := _SECONDS.fullmatch(name):
        digits = found[1] or found[2]
    return Stamp("filename", int(digits), "utc") if digits and int(digits) >= _FIRST_UNIX_TIME_S else None


def _day_alone(name: str) -> Stamp | None:
    found = None if _WITH_IDS.search(name) else _DAY_ALONE.search(name)
    seconds = seconds_of([part for part in found.groups() if part]) if found else None
    return None if seconds is None else Stamp("filename", seconds, "date")


def _time_in_day_folder(name: str, folder: Path) -> Stamp | None:
    day = _DAY_FOLDERS.search(folder.as_posix())
    found = next(filter(None, (pattern.search(name) for pattern in _TIME_IN_DAY_FOLDER)), None)
    seconds = seconds_of([*day.group(1, 3, 4), *found.group(1, 3, 4)]) if day and found else None
    return None if seconds is None else Stamp("filename", seconds)


def _in_usual_form(name: str) -> str:
    """Rewrite 2024-3-7, 2024年3月7日 and a dashcam's 2024_0307_131503 with the day as 2024-03-07."""
    name = re.sub(r"(?<!\d)(20\d\d)_(\d\d)(\d\d)(?=_\d{6}(?!\d))", r"\1-\2-\3", name)
    return _UNPADDED_DAY.sub(lambda day: "{}-{:0>2}-{:0>2} ".format(*filter(None, day.groups())), name).replace(
        "  ", " "
    )


def stamp_from_name(path: Path) -> Stamp | None:
    """Read a date from a file's name. One that is still to come is some other number."""
    # macOS decomposes accents, and right-to-left languages put invisible marks around numbers.
    name = "".join(each for each in unicodedata.normalize("NFC", path.stem) if unicodedata.category(each) != "Cf")
    name = _in_usual_form(name)
    stamp = _day_and_time(name) or _day_alone(name) or _unix_time(name) or _time_in_day_folder(name, path.parent)
    # A year of slack, since this device's clock may be the one that is behind.
    return stamp if stamp and stamp.seconds < max(time.time(), _EARLIEST_PRESENT_S) + 366 * DAY_S else None
