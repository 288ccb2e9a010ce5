"""The metadata blocks inside a photo file, read with Pillow where pyexiv2 does not exist (Android).

It gives the tags that edgetag uses under Exiv2's names, and knows no maker notes or RAW formats beyond TIFF's.
"""

import io
from numbers import Rational
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image, ImageFile, IptcImagePlugin

from edge.errors import UnreadableError
from edge.media.blocks import Embedded, iptc_text
from edge.media.opening import open_image

_IPTC_NAMES = {
    (2, 5): "ObjectName",
    (2, 10): "Urgency",
    (2, 25): "Keywords",
    (2, 55): "DateCreated",
    (2, 60): "TimeCreated",
    (2, 80): "Byline",
    (2, 85): "BylineTitle",
    (2, 90): "City",
    (2, 92): "SubLocation",
    (2, 95): "ProvinceState",
    (2, 100): "CountryCode",
    (2, 101): "CountryName",
    (2, 105): "Headline",
    (2, 110): "Credit",
    (2, 115): "Source",
    (2, 116): "Copyright",
    (2, 120): "Caption",
}


def _text(name: str, value: Any) -> str:
    if isinstance(value, tuple):
        return " ".join(_text(name, part) for part in value)
    if isinstance(value, bytes) and name == "UserComment":
        return value.decode("latin-1")
    if isinstance(value, bytes):
        return value.decode("utf-16-le", "replace") if name.startswith("XP") else " ".join(map(str, value[:64]))
    if isinstance(value, Rational) and not isinstance(value, int):
        return f"{value.numerator}/{value.denominator}"
    return str(value)


def _blocks(image: ImageFile.ImageFile) -> Embedded:
    exif = Image.Image.getexif(image)  # a PNG's own method decodes the picture first
    directories = [
        ("Image", ExifTags.TAGS, dict(exif)),
        ("Photo", ExifTags.TAGS, exif.get_ifd(ExifTags.IFD.Exif)),
        ("GPSInfo", ExifTags.GPSTAGS, exif.get_ifd(ExifTags.IFD.GPSInfo)),
    ]
    tags = {
        f"Exif.{group}.{names[tag]}": _text(names[tag], value).rstrip("\0")
        for group, names, directory in directories
        for tag, value in directory.items()
        if tag in names
    }
    records = IptcImagePlugin.getiptcinfo(image)
    iptc = {
        f"Iptc.Application2.{_IPTC_NAMES[key]}": [*map(iptc_text, [value] if isinstance(value, bytes) else value)]
        for key, value in (records or {}).items()
        if key in _IPTC_NAMES and value
    }
    packet = image.info.get("xmp", b"")
    return Embedded(tags, iptc, packet if isinstance(packet, bytes) else b"", image.size)


def read_embedded(source: bytes | Path) -> Embedded:
    try:
        with open_image(source if isinstance(source, Path) else io.BytesIO(source)) as image:
            return _blocks(image)
    except Exception as error:  # Pillow's plugins raise a dozen built-in types over bad data
        raise UnreadableError(f"its metadata cannot be read without pyexiv2: {type(error).__name__}") from None
