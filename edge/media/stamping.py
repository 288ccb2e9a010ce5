"""Writing time, position and the state of the clock into a JPEG that we have just captured.

All that the catalog needs is in the file, so a photo that was saved but not yet tagged loses nothing to a power cut.
"""

import io
import os
import re
import zlib
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from lxml import etree
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational

from edge.errors import UnreadableError
from edge.media import xmp
from edge.media.opening import open_image
from edge.records import Boot, Position, PositionSource

SOFTWARE = "edgetag"

_XMP_HEADER = b"http://ns.adobe.com/xap/1.0/\0"
_MAX_SEGMENT_BYTES = 65533
_SEAL = re.compile(rb'edgetag:AsSaved="([0-9a-f]{8})"')


def fill_exif(
    exif: Image.Exif, taken: datetime | None, offset: str | None, position: tuple[float, float] | None, camera: str
) -> Image.Exif:
    exif[ExifTags.Base.Model] = camera.encode()
    details = exif.get_ifd(ExifTags.IFD.Exif)
    details.pop(ExifTags.Base.OffsetTimeOriginal, None)
    if taken:
        details[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
    if offset:
        details[ExifTags.Base.OffsetTimeOriginal] = offset
    if position:
        gps, tags = exif.get_ifd(ExifTags.IFD.GPSInfo), ExifTags.GPS
        gps[tags.GPSLatitudeRef], gps[tags.GPSLongitudeRef] = "NS"[position[0] < 0], "EW"[position[1] < 0]
        gps[tags.GPSLatitude], gps[tags.GPSLongitude] = map(_degrees_minutes_seconds, position)
    return exif


def _degrees_minutes_seconds(degrees: float) -> tuple[IFDRational, ...]:
    minutes, ten_thousandths = divmod(round(abs(degrees) * 36_000_000), 600_000)
    return *(IFDRational(whole) for whole in divmod(minutes, 60)), IFDRational(ten_thousandths, 10_000)


def _segment(body: bytes) -> bytes:
    if len(body) > _MAX_SEGMENT_BYTES:
        raise UnreadableError("refused: its metadata is too large for a JPEG's header")
    return b"\xff\xe1" + (len(body) + 2).to_bytes(2) + body


def stamp_jpeg(
    jpeg: bytes,
    path: Path,
    taken: datetime,
    offset: str | None,
    camera: str,
    boot: Boot,
    position: Position | None,
    position_source: PositionSource | None,
    objects: str | None = None,
    keywords: Sequence[str] = (),
) -> bytes:
    """Write a capture's time, position, boot, objects (as JSON) and keywords into its EXIF and XMP.

    The picture data is not touched, and EXIF that the camera wrote (exposure, orientation) is kept.
    """
    with open_image(io.BytesIO(jpeg), ["JPEG"]) as image:
        exif = fill_exif(image.getexif(), taken, offset, position, camera)
    exif[ExifTags.Base.Software] = SOFTWARE
    if len(exif.tobytes()) > _MAX_SEGMENT_BYTES:
        exif.get_ifd(ExifTags.IFD.Exif).pop(ExifTags.Base.MakerNote, None)

    root, description = xmp.new_document()
    marks = {"Boot": boot.id, "Uptime": f"{boot.uptime_s:.3f}", "ClockTrusted": boot.trusted}
    if objects:
        marks["Objects"] = objects
    for name, value in (marks | {"PositionSource": position_source or "", "AsSaved": "0" * 8}).items():
        description.set(xmp.qualified(f"edgetag:{name}"), str(value))
    if keywords:
        bag = xmp.append(xmp.append(description, "dc:subject"), "rdf:Bag")
        for keyword in keywords:
            xmp.append(bag, "rdf:li").text = keyword

    start = 2
    while jpeg[start : start + 2] in (b"\xff\xe0", b"\xff\xe1"):  # the JFIF, EXIF and XMP that ours replace
        start += 2 + int.from_bytes(jpeg[start + 2 : start + 4])
    segments = [_segment(exif.tobytes()), _segment(_XMP_HEADER + etree.tostring(root))]
    return _sealed(b"".join([jpeg[:2], *segments, jpeg[start:]]), path)


def _sealed(jpeg: bytes, path: Path) -> bytes:
    """Fill in a capture's checksum, which covers the rest of the file, its name and its day's folder."""
    found = _SEAL.search(jpeg)
    if not found:
        return b""
    before, after = jpeg[: found.start(1)], jpeg[found.end(1) :]
    name = os.fsencode(Path(*path.parts[-2:]))
    return b"%b%08x%b" % (before, zlib.crc32(after, zlib.crc32(name + before)), after)


def is_as_saved(path: Path) -> bool:
    """Whether this is the very file that we wrote, and not a copy or an edit that a person has made of it."""
    jpeg = path.read_bytes()
    return bool(jpeg) and jpeg == _sealed(jpeg, path)
