"""What each kind of metadata claims about a photo's time, position and keywords."""

import json
import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import get_args

from edge.errors import UnreadableError
from edge.media.blocks import Embedded
from edge.media.dates import YEARS, as_instant, parse_stamp
from edge.media.keywords import deleted_paths, from_keyword, their_keywords, typed_paths
from edge.media.makers import reconyx_stamp
from edge.media.xmp import Element, Properties
from edge.records import MAX_EXPOSURE_VALUE, Boot, Exposure, Position, PositionSource, Stamp, TimeSource
from edge.util.geography import valid_position
from edge.util.times import DAY_S, to_seconds

_TAKEOUT_TIMES_S = range(to_seconds(datetime(YEARS.start, 1, 1)), to_seconds(datetime(YEARS.stop, 1, 1)))


@dataclass(frozen=True)
class Claims:
    """What one block of metadata states."""

    original: Stamp | None = None  # when the shutter fired
    created: Stamp | None = None  # when the file was made: usually the same, but not for a scan or an export
    gps_time: Stamp | None = None  # the receiver's last fix, which may be stale
    position: Position | None = None
    keywords: list[str] = field(default_factory=list)
    tree: Element | None = None  # of XMP that may hold face regions
    # The rest is only ever written by us.
    is_ours: bool = False  # it has a property of ours, and face regions
    deleted_tags: list[str] = field(default_factory=list)
    typed_tags: list[str] = field(default_factory=list)
    typed_title: str | None = None
    boot: Boot | None = None
    position_source: PositionSource | None = None
    objects: str | None = None


def _sexagesimal(text: str) -> float | None:
    """Parse degrees or hours from EXIF's `52/1 27/1 3788/100` or XMP's `52,27.6313N`.

    A part that is 0/0 counts as 0.
    """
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
    tag = embedded.tag
    fix_hours = _sexagesimal(tag("GPSTimeStamp"))
    fix_s = None if fix_hours is None else int(fix_hours * 3600 + 1e-3)
    fix_time = "" if fix_s is None else f"{fix_s // 3600:02}:{fix_s // 60 % 60:02}:{fix_s % 60:02}"
    return Claims(
        # Plain OffsetTime is left alone: it belongs to the last edit, which may have been in another zone.
        original=parse_stamp(tag("DateTimeOriginal"), "exif", tag("OffsetTimeOriginal")),
        created=parse_stamp(tag("DateTimeDigitized"), "exif", tag("OffsetTimeDigitized"))
        or reconyx_stamp(tag("MakerNote")),
        gps_time=as_instant(parse_stamp(f"{tag('GPSDateStamp')} {fix_time}", "exif")),
        position=valid_position(
            *(_coordinate(tag(name), tag(f"{name}Ref")) for name in ("GPSLatitude", "GPSLongitude"))
        ),
        keywords=tag("XPKeywords").split(";"),
    )


def exposure_of(embedded: Embedded) -> Exposure:
    def amount(name: str) -> float | None:
        value = _sexagesimal(embedded.tag(name).partition(" ")[0])
        return value if value and value <= MAX_EXPOSURE_VALUE else None

    flash = _sexagesimal(embedded.tag("Flash"))
    fired = None if flash is None else int(flash) & 1
    return Exposure(amount("ISOSpeedRatings"), fired, amount("FocalLength"), amount("ExposureTime"))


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
    typed = typed_paths(properties)
    return Claims(
        original=parse_stamp(first("exif:DateTimeOriginal"), source),
        created=best_stamp(created),
        gps_time=as_instant(parse_stamp(first("exif:GPSTimeStamp") or first("exif:GPSDateTime"), source)),
        position=valid_position(*coordinates),
        keywords=their_keywords(properties),
        is_ours=any(name.startswith("edgetag:") for name in properties)
        and any(name in properties for name in ("mwg-rs:Regions", "MP:RegionInfo")),
        deleted_tags=[path[-1] for path in deleted_paths(properties) if len(path) == 2],
        typed_tags=[from_keyword(path[-1]) for path in typed if len(path) == 2],
        typed_title=next((from_keyword(path[-1]) for path in typed if len(path) == 3), None),
        boot=_boot(first("edgetag:Boot"), first("edgetag:Uptime"), first("edgetag:ClockTrusted")),
        objects=first("edgetag:Objects") or None,
        position_source=next(
            (name for name in get_args(PositionSource) if name == first("edgetag:PositionSource")), None
        ),
    )


def _boot(boot_id: str, uptime: str, trusted: str) -> Boot | None:
    readable = boot_id and re.fullmatch(r"\d{1,9}(\.\d+)?", uptime)
    return Boot(boot_id[:64], float(uptime), trusted == "True") if readable else None


def takeout_claims(text: bytes) -> Claims:
    """Read the time and position in Google Takeout's JSON.

    Other programs keep JSON beside photos too; theirs claims nothing.
    """
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"not valid JSON: {error}") from None

    def value(section: str, key: str) -> object:
        found = record.get(section) if isinstance(record, dict) else None
        return found.get(key) if isinstance(found, dict) else None

    timestamp = str(value("photoTakenTime", "timestamp"))
    seconds = int(timestamp) if re.fullmatch(r"-?\d{1,11}", timestamp) else 0
    positions = (
        valid_position(value(name, "latitude"), value(name, "longitude")) for name in ("geoData", "geoDataExif")
    )
    return Claims(
        original=Stamp("sidecar", seconds, "utc") if seconds and seconds in _TAKEOUT_TIMES_S else None,
        position=next(filter(None, positions), None),
    )


def best_stamp(stamps: list[Stamp | None]) -> Stamp | None:
    """Choose the first stamp, unless it gives only a day and a later one gives the hour of that same day."""
    known = [stamp for stamp in stamps if stamp]
    if not known:
        return None
    day = known[0].seconds // DAY_S
    return next((stamp for stamp in known if stamp.kind != "date" and stamp.seconds // DAY_S == day), known[0])
