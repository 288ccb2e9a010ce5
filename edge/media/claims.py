"""What each kind of metadata claims about a photo's time, position and keywords."""

import json
import re
from dataclasses import dataclass, field
from datetime import datetime

from edge.errors import UnreadableError
from edge.media.dates import YEARS, as_instant, parse_stamp
from edge.media.embedded import Embedded
from edge.media.makers import reconyx_stamp
from edge.media.xmp import Properties
from edge.records import DAY_S, Position, Stamp, TimeSource, to_seconds

_TAKEOUT_TIMES_S = range(to_seconds(datetime(YEARS.start, 1, 1)), to_seconds(datetime(YEARS.stop, 1, 1)))


@dataclass(frozen=True)
class Claims:
    original: Stamp | None = None  # when the shutter fired
    created: Stamp | None = None  # when the file was made: usually the same, but not for a scan or an export
    gps_time: Stamp | None = None  # the receiver's last fix, which may be stale
    position: Position | None = None
    keywords: list[str] = field(default_factory=list)


def _position(lat: object, lon: object) -> Position | None:
    if not isinstance(lat, int | float) or not isinstance(lon, int | float):
        return None
    # (0, 0) is what a receiver without a fix writes.
    return Position(round(lat, 7), round(lon, 7)) if abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon) else None


def _sexagesimal(text: str) -> float | None:
    """Degrees or hours from EXIF's `52/1 27/1 3788/100` or XMP's `52,27.6313N`. A part that is 0/0 counts as 0."""
    parts = re.findall(r"(\d{1,20}(?:\.\d{1,30})?)(?:/(\d{1,20}))?", text)[:3]
    values = [float(top) / float(bottom or 1) if float(bottom or 1) else None for top, bottom in parts]
    if not values or values[0] is None:
        return None
    return sum((value or 0) / 60**place for place, value in enumerate(values))


def _coordinate(text: str, hemisphere: str) -> float | None:
    degrees = _sexagesimal(text)
    negative = text.startswith("-") or hemisphere.upper().startswith(("S", "W"))
    return -degrees if degrees and negative else degrees


def exif_claims(embedded: Embedded) -> Claims:
    def tag(name: str) -> str:
        # Cameras disagree on which directory a tag belongs in.
        values = (embedded.exif.get(f"Exif.{group}.{name}") for group in ("Photo", "Image", "GPSInfo"))
        return next(filter(None, values), "")

    fix_hours = _sexagesimal(tag("GPSTimeStamp"))
    fix_s = None if fix_hours is None else int(fix_hours * 3600 + 1e-3)
    fix_time = "" if fix_s is None else f"{fix_s // 3600:02}:{fix_s // 60 % 60:02}:{fix_s % 60:02}"
    return Claims(
        # Plain OffsetTime is left alone: it belongs to the last edit, which may have been in another zone.
        original=parse_stamp(tag("DateTimeOriginal"), "exif", tag("OffsetTimeOriginal")),
        created=parse_stamp(tag("DateTimeDigitized"), "exif", tag("OffsetTimeDigitized"))
        or reconyx_stamp(tag("MakerNote")),
        gps_time=as_instant(parse_stamp(f"{tag('GPSDateStamp')} {fix_time}", "exif")),
        position=_position(*(_coordinate(tag(name), tag(f"{name}Ref")) for name in ("GPSLatitude", "GPSLongitude"))),
        keywords=tag("XPKeywords").split(";"),
    )


def iptc_claims(embedded: Embedded) -> Claims:
    date, time, keywords = (
        embedded.iptc.get(f"Iptc.Application2.{name}", []) for name in ("DateCreated", "TimeCreated", "Keywords")
    )
    return Claims(created=parse_stamp(" ".join(date[:1] + time[:1]), "exif"), keywords=keywords)


def xmp_claims(properties: Properties, source: TimeSource) -> Claims:
    def first(name: str) -> str:
        return next(iter(properties.get(name, [])), "")

    created = [parse_stamp(first(name), source) for name in ("photoshop:DateCreated", "xmp:CreateDate")]
    coordinates = (
        _coordinate(first(name), first(f"{name}Ref") or first(name)[-1:])
        for name in ("exif:GPSLatitude", "exif:GPSLongitude")
    )
    # digiKam's separator can be part of a keyword, as in "AC/DC", so the flat list is believed where there is one.
    digikam_paths = [] if properties.get("dc:subject") else properties.get("digiKam:TagsList", [])
    return Claims(
        original=parse_stamp(first("exif:DateTimeOriginal"), source),
        created=best_stamp(created),
        gps_time=as_instant(parse_stamp(first("exif:GPSTimeStamp") or first("exif:GPSDateTime"), source)),
        position=_position(*coordinates),
        keywords=[
            *properties.get("dc:subject", []),
            *(path.rpartition("|")[2] for path in properties.get("lr:hierarchicalSubject", [])),
            *(path.rpartition("/")[2] for path in digikam_paths),
        ],
    )


def takeout_claims(text: bytes) -> Claims:
    """Other programs keep JSON beside photos too; theirs claims nothing."""
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"not valid JSON: {error}") from None

    def value(section: str, key: str) -> object:
        found = record.get(section) if isinstance(record, dict) else None
        return found.get(key) if isinstance(found, dict) else None

    timestamp = str(value("photoTakenTime", "timestamp"))
    seconds = int(timestamp) if re.fullmatch(r"-?\d{1,11}", timestamp) else 0
    positions = (_position(value(name, "latitude"), value(name, "longitude")) for name in ("geoData", "geoDataExif"))
    return Claims(
        original=Stamp("sidecar", seconds, "utc") if seconds and seconds in _TAKEOUT_TIMES_S else None,
        position=next(filter(None, positions), None),
    )


def best_stamp(stamps: list[Stamp | None]) -> Stamp | None:
    """The first one, unless it gives only a day and a later one gives the hour of that same day."""
    known = [stamp for stamp in stamps if stamp]
    if not known:
        return None
    day = known[0].seconds // DAY_S
    return next((stamp for stamp in known if stamp.kind != "date" and stamp.seconds // DAY_S == day), known[0])
