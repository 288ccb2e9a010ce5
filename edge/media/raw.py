"""RAW files, which are read by the JPEG preview that the camera put in them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from edge.errors import UnreadableError
from edge.media import bmff, jpeg
from edge.media.blocks import Embedded
from edge.media.bmff import Span
from edge.media.embedded import read_embedded

_JPEG_START = re.compile(rb"\xff\xd8\xff[\xc0-\xc4\xdb\xdd\xe0-\xef\xfe]")
_XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_MAX_STREAMS = 2000  # a DNG's sensor data can be hundreds of JPEG tiles
_SHAPE_TOLERANCE = 0.2


def _is_cr3(data: bytes) -> bool:
    return data[4:8] == b"ftyp"


def read_raw_metadata(data: bytes) -> Embedded:
    if not _is_cr3(data):
        return read_embedded(data)
    # The EXIF ends with the `moov` box. Exiv2 gives up on all of it over a flaw in any box that follows.
    embedded = read_embedded(data[: bmff.first_box(data, b"moov", 0, len(data))[1]])
    for kind, (start, end) in bmff.boxes(data, 0, len(data)):
        if kind == b"uuid" and data.startswith(_XMP_UUID, start):
            return replace(embedded, xmp=data[start + len(_XMP_UUID) : end])
    return embedded


def find_preview(data: bytes, size: tuple[int, int] | None) -> bytes | None:
    """Each maker indexes its previews in its own way, but all store them as ordinary JPEG streams."""
    streams = []
    for found in islice(_JPEG_START.finditer(data), _MAX_STREAMS):
        try:
            header = jpeg.header_of(data, found.start(), strict=True)
        except UnreadableError:
            continue  # sensor data that happens to look like a start marker
        if header.viewable and header.width and header.height:
            streams.append((found.start(), header))

    def rank(stream: tuple[int, jpeg.Layout]) -> tuple[bool, int]:
        # A stream of another shape than the photo is a tile or a mask.
        sides = stream[1].width, stream[1].height
        same_shape = not size or abs(max(sides) / min(sides) - max(size) / min(size)) < _SHAPE_TOLERANCE
        return same_shape, sides[0] * sides[1]

    if not streams:
        return None
    start, header = max(streams, key=rank)
    end = jpeg.with_end(data, header).scan_end
    return data[start : None if end is None else end + 2]


def sensor_spans(data: bytes, exif: Mapping[str, str]) -> list[Span]:
    """Where the sensor data lies, if the file says. Unlike the preview, no editor rewrites it."""
    if _is_cr3(data):
        return [bmff.first_box(data, b"mdat", 0, len(data))]
    pictures: list[list[Span]] = [[]]
    for key, offsets in exif.items():
        if key.endswith(("StripOffsets", "TileOffsets")):
            lengths = exif.get(key.replace("Offsets", "ByteCounts"), "")
            pairs = zip(re.findall(r"\d+", offsets), re.findall(r"\d+", lengths), strict=False)
            pictures.append([(int(offset), int(offset) + int(length)) for offset, length in pairs])
    return max(pictures, key=lambda spans: sum(end - start for start, end in spans))
