"""RAW files, which are read by the JPEG preview that the camera put in them."""

import re
from collections.abc import Mapping
from itertools import islice

from edge.errors import UnreadableError
from edge.media import bmff, jpeg
from edge.media.contents import Contents, Span, find_all, part_of

_JPEG_START = re.compile(rb"\xff\xd8\xff[\xc0-\xc4\xdb\xdd\xe0-\xef\xfe]")
_MAX_STREAMS = 2000  # a DNG's sensor data can be hundreds of JPEG tiles
_SHAPE_TOLERANCE = 0.2


def is_cr3(data: Contents) -> bool:
    return data[4:8] == b"ftyp"


def find_preview(data: Contents, size: tuple[int, int] | None) -> Contents | None:
    """Find the best JPEG preview in a RAW file.

    Each maker indexes its previews in its own way, but all store them as ordinary JPEG streams.
    """
    streams = []
    for start in islice(find_all(data, _JPEG_START, 4), _MAX_STREAMS):
        try:
            header = jpeg.header_of(data, start, strict=True)
        except UnreadableError:
            continue  # sensor data that happens to look like a start marker
        if header.viewable and header.width and header.height:
            streams.append((start, header))

    def rank(stream: tuple[int, jpeg.Layout]) -> tuple[bool, int]:
        # A stream of another shape than the photo is a tile or a mask.
        sides = stream[1].width, stream[1].height
        same_shape = not size or abs(max(sides) / min(sides) - max(size) / min(size)) < _SHAPE_TOLERANCE
        return same_shape, sides[0] * sides[1]

    if not streams:
        return None
    start, header = max(streams, key=rank)
    end = jpeg.with_end(data, header).scan_end
    return part_of(data, start, len(data) if end is None else end + 2)


def sensor_spans(data: Contents, exif: Mapping[str, str]) -> list[Span]:
    """Find where the sensor data lies, if the file says. Unlike the preview, no editor rewrites it."""
    if is_cr3(data):
        return [bmff.first_box(data, b"mdat", 0, len(data))]
    pictures: list[list[Span]] = [[]]
    for key, offsets in exif.items():
        if key.endswith(("StripOffsets", "TileOffsets")):
            lengths = exif.get(key.replace("Offsets", "ByteCounts"), "")
            pairs = zip(re.findall(r"\d+", offsets), re.findall(r"\d+", lengths), strict=False)
            pictures.append([(int(offset), int(offset) + int(length)) for offset, length in pairs])
    return max(pictures, key=lambda spans: sum(end - start for start, end in spans))
