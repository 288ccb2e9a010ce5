"""The layout of a JPEG stream: where its picture data lies, and how large the picture is."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from edge.errors import CutOffError, UnreadableError
from edge.media import _dc

END_MARKER = b"\xff\xd9"
# Some phones drop the end marker and the last few bytes with it. This much completes about one block, so a decoder
# given it accepts those files, and still refuses one that is really cut off.
LAST_BLOCK_FILLER = bytes(128)

START_OF_SCAN = 0xDA

_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_VIEWABLE_FRAMES = {0xC0, 0xC1, 0xC2}  # the others are lossless or arithmetic coded: sensor data, in a RAW file
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_MAX_SEGMENTS = 10_000


class Layout(NamedTuple):
    scan_start: int
    scan_end: int | None  # `None` when there is no end marker
    width: int
    height: int
    viewable: bool


def segments(data: bytes, start: int = 0, *, strict: bool = False) -> Iterator[tuple[int, int, int]]:
    """Each marker up to the first scan's, with the start and end of its content.

    Unless `strict`, stray bytes between segments are skipped, as libjpeg does.
    """
    find_marker = _MARKER.match if strict else _MARKER.search
    position = start + 2
    for _ in range(_MAX_SEGMENTS):
        found = find_marker(data, position)
        if not found or found.end() + 8 > len(data):
            raise CutOffError
        marker, body = data[found.end() - 1], found.end()
        position = body + int.from_bytes(data[body : body + 2])
        yield marker, body + 2, position
        if marker == START_OF_SCAN:
            return
    raise UnreadableError(f"damaged: more than {_MAX_SEGMENTS:,} segments before the picture")


def header_of(data: bytes, start: int = 0, *, strict: bool = False) -> Layout:
    scan_start, width, height, viewable = 0, 0, 0, False
    for marker, content, end in segments(data, start, strict=strict):
        scan_start = end
        if marker in _FRAME_MARKERS:
            height, width = struct.unpack_from(">HH", data, content + 1)
            viewable = marker in _VIEWABLE_FRAMES
    return Layout(scan_start, None, width, height, viewable)


def with_end(data: bytes, header: Layout) -> Layout:
    """The first end marker after the scan starts; a motion photo's video or a maker's trailer may follow it."""
    return header._replace(scan_end=_dc.find_end_marker(data, header.scan_start))
