"""What each kind of metadata claims about a photo's time, position and keywords."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import get_args

from edge.media.blocks import Embedded
from edge.media.dates import as_instant, parse_date, parse_stamp
from edge.media.keywords import deleted_paths, from_keyword, their_keywords, typed_paths
from edge.media.makers import reconyx_stamp
from edge.media.xmp import Element, Properties
from edge.records import MAX_EXPOSURE_VALUE, Boot, Exposure, Position, PositionSource, Stamp, StampSource
from edge.util.geography import valid_position
from edge.util.text import clean_text

MAX_SERIAL_CHARS = 64

# Cameras from before EXIF 2.3 keep the number in their maker note.
_SERIAL_TAGS = (
    *("Exif.Photo.BodySerialNumber", "Exif.Image.CameraSerialNumber", "Exif.Canon.SerialNumber"),
    *("Exif.Nikon3.SerialNumber", "Exif.Nikon3.SerialNO", "Exif.Fujifilm.SerialNumber", "Exif.Pentax.SerialNumber"),
    *("Exif.OlympusEq.SerialNumber", "Exif.Olympus2.SerialNumber", "Exif.Panasonic.InternalSerialNumber"),
)
# What iOS writes, whatever its language. EXIF's comment starts with the name of its character set.
_SCREENSHOT = re.compile(r"(?:charset=\S+ |ascii|unicode)?screenshot", re.IGNORECASE)


@dataclass(frozen=True)
class Claims:
    """What one block of metadata states."""

    original: Stamp | None = None  # when the shutter fired
    date_created: Stamp | None = None  # the date of what the picture shows, often typed by its owner
    digitized: Stamp | None = None  # when the file was made: usually the same, but not for a scan or an export
    modified: Stamp | None = None
    gps_time: Stamp | None = None  # the receiver's last fix, which may be stale
    position: Position | None = None
    keywords: list[str] = field(default_factory=list)
    orientation: int | None = None  # as in EXIF
    serial: str = ""  # of the camera
    is_screenshot: bool = False
    adds_own_zone: bool = False  # its writer gives a time that has no offset that of the computer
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


def _orientation(text: str) -> int | None:
    return int(text) if text in set("12345678") else None


def serial_among(stated: Iterable[str]) -> str:
    """Return the first real serial number, in one spelling whichever program has copied it."""
    for text in filter(None, stated):
        if re.fullmatch(r"(\d{1,3} ){7,}\d{1,3}", text):  # Exiv2 spells out a tag of no known type as bytes
            text = "".join(chr(int(octet)) for octet in text.split())
        serial = clean_text(text).lstrip("0")[:MAX_SERIAL_CHARS]
        if re.search(r"[1-9]", serial):
            return serial
    return ""


def _says_screenshot(*comments: str) -> bool:
    return any(_SCREENSHOT.fullmatch(comment.replace("\0", "").strip()) for comment in comments)


def exif_claims(embedded: Embedded) -> Claims:
    tag = embedded.tag
    fix_hours = _sexagesimal(tag("GPSTimeStamp"))
    fix_s = None if fix_hours is None else int(fix_hours * 3600 + 1e-3)
    fix_time = "" if fix_s is None else f"{fix_s // 3600:02}:{fix_s // 60 % 60:02}:{fix_s % 60:02}"
    # Even one that cannot be read shows that the time of the last change is another.
    has_capture_time = tag("DateTimeOriginal").startswith(("19", "20"))
    return Claims(
        # Plain OffsetTime is left alone: it belongs to the last edit, which may have been in another zone.
        original=parse_date(tag("DateTimeOriginal"), "exif", tag("OffsetTimeOriginal")),
        digitized=parse_stamp(tag("DateTimeDigitized"), "exif", tag("OffsetTimeDigitized"))
        or reconyx_stamp(tag("MakerNote")),
        modified=None if has_capture_time else parse_stamp(tag("DateTime"), "modified", tag("OffsetTime")),
        gps_time=as_instant(parse_stamp(f"{tag('GPSDateStamp')} {fix_time}", "exif")),
        position=valid_position(
            *(_coordinate(tag(name), tag(f"{name}Ref")) for name in ("GPSLatitude", "GPSLongitude"))
        ),
        keywords=tag("XPKeywords").split(";"),
        orientation=_orientation(tag("Orientation")),
        serial=serial_among(embedded.exif.get(name, "") for name in _SERIAL_TAGS),
        is_screenshot=_says_screenshot(tag("UserComment"), tag("ImageDescription")),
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
    stamp = parse_stamp(" ".join(date[:1] + time[:1]), "exif") or parse_date("".join(date[:1]), "exif")
    return Claims(date_created=stamp if stamp and (not time or stamp.kind != "date") else None, keywords=keywords)


def xmp_claims(properties: Properties, source: StampSource) -> Claims:
    def first(name: str) -> str:
        return next(iter(properties.get(name, [])), "")

    coordinates = (
        _coordinate(first(name), first(f"{name}Ref") or first(name)[-1:])
        for name in ("exif:GPSLatitude", "exif:GPSLongitude")
    )
    typed = typed_paths(properties)
    return Claims(
        original=parse_date(first("exif:DateTimeOriginal"), source),
        date_created=parse_date(first("photoshop:DateCreated"), source),
        digitized=parse_date(first("xmp:CreateDate"), source),
        modified=parse_stamp(first("xmp:ModifyDate"), "modified"),
        gps_time=as_instant(parse_stamp(first("exif:GPSTimeStamp") or first("exif:GPSDateTime"), source)),
        position=valid_position(*coordinates),
        keywords=their_keywords(properties),
        orientation=_orientation(first("tiff:Orientation")),
        serial=serial_among([first("aux:SerialNumber"), first("exifEX:BodySerialNumber")]),
        is_screenshot=_says_screenshot(first("exif:UserComment")),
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
