"""The makers of fixed cameras and scanners, and capture times that some cameras keep only in a format of their own."""

import re
import struct

from edge.media.dates import parse_stamp
from edge.records import Stamp
from edge.util.times import HOUR_S

FIXED_MAKERS = re.compile(r"raspberry ?pi|reconyx|bushnell|browning|brinno", re.IGNORECASE)
SCANNERS = re.compile(r"scan|epson|silverfast|plustek|reflecta|noritsu|frontier|sp-?[23]\d00", re.IGNORECASE)

_RECONYX_HYPERFIRE = 0xF101
_FLIR_SEGMENT = re.compile(rb"\xff\xe1(..)FLIR\x00\x01..", re.DOTALL)
_FLIR_CAMERA_RECORD = 0x20
_FLIR_TIME_OFFSET = 0x384


def reconyx_stamp(maker_note: str) -> Stamp | None:
    """Read the time from a Reconyx maker note.

    A HyperFire trail camera's maker note, given as decimal bytes, is a row of little-endian 16-bit words.
    """
    octets = [int(octet) for octet in re.findall(r"\d+", maker_note[:200])[:34]]
    words = [low + 256 * high for low, high in zip(octets[::2], octets[1::2], strict=False)]
    if len(words) < 17 or words[0] != _RECONYX_HYPERFIRE:
        return None
    second, minute, hour, month, day, year = words[11:17]
    return parse_stamp(f"{year}:{month:02}:{day:02} {hour:02}:{minute:02}:{second:02}", "exif")


def flir_stamp(jpeg_header: bytes) -> Stamp | None:
    """Read the time from a FLIR record.

    A FLIR thermal camera spreads one file of records over several JPEG segments.
    """
    records, position = bytearray(), 0
    while found := _FLIR_SEGMENT.search(jpeg_header, position):
        position = max(found.end(), found.start(1) + int.from_bytes(found[1]))
        records += jpeg_header[found.end() : position]
    try:
        directory, count = struct.unpack_from(">II", records, 0x18)
        entries = (struct.unpack_from(">H10xI", records, directory + 32 * index) for index in range(count))
        start = next(offset for kind, offset in entries if kind == _FLIR_CAMERA_RECORD)
        order = "<" if records[start : start + 1] == b"\x02" else ">"  # the record opens with the number 2
        utc_s, minutes_west = struct.unpack_from(f"{order}I4xh", records, start + _FLIR_TIME_OFFSET)
    except (struct.error, StopIteration):
        return None
    offset_s = -60 * minutes_west
    return Stamp("exif", utc_s + offset_s, offset_s=offset_s) if utc_s and abs(offset_s) <= 14 * HOUR_S else None
