"""Metadata in a clip that FFmpeg does not pass on: XMP, and what cameras keep in forms of their own."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from edge.errors import UnreadableError
from edge.media import bmff
from edge.media.contents import Contents, Span
from edge.media.dates import parse_stamp
from edge.media.excerpts import XMP_UUID
from edge.media.sidecar import MAX_SIDECAR_BYTES
from edge.records import Stamp
from edge.util.times import HOUR_S

_MAX_BLOCK_BYTES = 1_000_000  # of a maker's box, what follows is a preview
_MAX_EXIF_BYTES = 65_536
_CANON_UUID = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")
_AVCHD_MARK = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_FROM_1601_TO_1970_S = 11_644_473_600
_EXIF = re.compile(rb"Exif\0\0(?=II\*\0|MM\0\*)")
_EXIF_DATE = re.compile(rb"\d{4}:\d\d:\d\d \d\d:\d\d:\d\d")
_SONY_FIELD = re.compile(rb'(CreationDate value|modelName|serialNo)="([^"]{1,64})"')
_GOPRO_ZONE = re.compile(rb"TZONs\x02\0\x01(..)", re.DOTALL)


@dataclass
class Blocks:
    xmp: bytes = b""
    exif: list[bytes] = field(default_factory=list)
    keywords: list[str] = field(default_factory=list)
    recorded: Stamp | None = None  # by the camera's own clock
    offset_s: int | None = None  # of that clock from the container's time
    created_s: int | None = None  # the container's time, as it is stored
    track_created_s: int | None = None
    maker: str = ""
    model: str = ""
    serial: str = ""


def _boxes(data: Contents, span: Span) -> Iterator[tuple[bytes, Span]]:
    """Yield the boxes up to the first that is malformed. Makers pad them, and FFmpeg has found the video."""
    with suppress(UnreadableError):
        yield from bmff.boxes(data, *span)


def _opening(data: Contents, span: Span, limit: int = _MAX_BLOCK_BYTES) -> bytes:
    return data[span[0] : min(span[1], span[0] + limit)]


def _header_time(data: Contents, span: Span) -> int:
    """Read the time of creation from a movie's or a track's header."""
    header = _opening(data, span, 12)
    return int.from_bytes(header[4:12] if header.startswith(b"\1") else header[4:8])


def _windows_keywords(box: bytes) -> Iterator[str]:
    """Read the tags that Windows' Explorer keeps in an `Xtra` box: a count, then each with its size and type."""
    _, found, values = box.partition(b"WM/Category")
    position = 4
    for _ in range(int.from_bytes(values[:4]) if found else 0):
        size = int.from_bytes(values[position : position + 4])
        if size < 6:
            return
        yield values[position + 6 : position + size].decode("utf-16-le", "replace").rstrip("\0")
        position += size


def _read_user_data(data: Contents, user_data: Span, blocks: Blocks) -> None:
    for kind, span in _boxes(data, user_data):
        if kind == b"XMP_":
            blocks.xmp = _opening(data, span, MAX_SIDECAR_BYTES)
            continue
        content = _opening(data, span)
        if kind == b"Xtra":
            blocks.keywords += _windows_keywords(content)
        elif kind == b"date":
            blocks.recorded = parse_stamp(content[:64].decode("latin-1"), "exif") or blocks.recorded
        elif kind == b"GPMF" and (zone := _GOPRO_ZONE.search(content)):
            offset_s = 60 * int.from_bytes(zone[1], signed=True)
            blocks.offset_s = offset_s if abs(offset_s) <= 14 * HOUR_S else None
        elif kind in (b"\xa9fmt", b"\xa9inf"):  # the chip of most dashcams names itself here
            blocks.maker += content[:64].decode("latin-1")
        elif (exif := _EXIF.search(content)) and not blocks.exif:  # of a preview, as Canon and Panasonic write
            blocks.exif.append(content[exif.end() : exif.end() + _MAX_EXIF_BYTES])
        elif kind != b"meta" and (date := _EXIF_DATE.search(content)):  # among tags of Nikon's or Fujifilm's own
            blocks.recorded = blocks.recorded or parse_stamp(date[0].decode(), "exif")


def _read_movie(data: Contents, movie: Span, blocks: Blocks) -> None:
    for kind, span in _boxes(data, movie):
        if kind == b"mvhd":
            blocks.created_s = _header_time(data, span)
        elif kind == b"trak" and blocks.track_created_s is None:
            headers = (header for name, header in _boxes(data, span) if name == b"tkhd")
            blocks.track_created_s = next((_header_time(data, header) for header in headers), None)
        elif kind == b"udta":
            _read_user_data(data, span, blocks)
        elif kind == b"uuid" and _opening(data, span, 16) == _CANON_UUID:
            parts = dict(_boxes(data, (span[0] + 16, span[1])))
            blocks.exif += [
                _opening(data, parts[name], _MAX_EXIF_BYTES) for name in (b"CMT1", b"CMT2") if name in parts
            ]


def mp4_blocks(data: Contents) -> Blocks:
    blocks = Blocks()
    for kind, span in _boxes(data, (0, len(data))):
        if kind == b"moov":
            _read_movie(data, span, blocks)
        elif kind == b"uuid" and _opening(data, span, 16) == XMP_UUID:
            blocks.xmp = _opening(data, (span[0] + 16, span[1]), MAX_SIDECAR_BYTES)
        elif kind == b"meta":
            sony = {name: text.decode("latin-1") for name, text in _SONY_FIELD.findall(_opening(data, span))[::-1]}
            blocks.recorded = parse_stamp(sony.get(b"CreationDate value"), "exif") or blocks.recorded
            blocks.model, blocks.serial = sony.get(b"modelName", ""), sony.get(b"serialNo", "")
    return blocks


def avchd_time(first_frame: bytes) -> Stamp | None:
    """Read the date that a camcorder puts before its frames: a count, then tags of one byte with four of value."""
    pack = first_frame.partition(_AVCHD_MARK)[2].replace(b"\0\0\3", b"\0\0")
    starts = range(1, min(len(pack), 1 + 5 * int.from_bytes(pack[:1])), 5)
    tags = {pack[at]: pack[at + 1 : at + 5].hex() for at in starts}
    # The digits are decimal. They follow a byte for the zone, which makers fill in differently in summer.
    digits = tags.get(0x18, "")[2:] + tags.get(0x19, "")
    return parse_stamp(f"{digits[:8]} {digits[8:]}", "exif") if len(digits) == 14 else None


def asf_time(data: Contents) -> int | None:
    """Read a WMV file's time of creation, in seconds since 1970."""
    properties = _opening(data, (0, len(data))).partition(_ASF_FILE_PROPERTIES)[2]
    if len(properties) < 40:
        return None
    ticks: int = struct.unpack_from("<Q", properties, 32)[0]
    return ticks // 10_000_000 - _FROM_1601_TO_1970_S
