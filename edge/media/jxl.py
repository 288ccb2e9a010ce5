"""JPEG XL files. The plugin decodes a picture as it opens it, so the header is read here: see ISO/IEC 18181-1."""

from collections.abc import Iterator
from typing import NamedTuple

from PIL import Image

from edge.errors import CutOffError, UnreadableError
from edge.media import bmff
from edge.media.contents import Contents, Span, stream_of
from edge.media.formats import JXL_BOXES_MAGIC
from edge.media.pixels import decode_reduced, open_picture
from edge.media.shrinking import Size, band_rows, shrink
from edge.records import Pixels
from edge.util.extras import is_installed

_HEADER_BYTES = 32
_ASPECT_RATIOS = {1: (1, 1), 2: (12, 10), 3: (4, 3), 4: (3, 2), 5: (16, 9), 6: (5, 4), 7: (2, 1)}


class Header(NamedTuple):
    size: Size  # as stored
    orientation: int  # as in EXIF, whose own does not count in this format
    pixel_bytes: int  # once decoded


class _Bits:
    """Reads fields from the lowest bit up."""

    def __init__(self, data: bytes) -> None:
        self._left = int.from_bytes(data, "little")

    def take(self, count: int) -> int:
        self._left, value = divmod(self._left, 1 << count)
        return value

    def side(self, *, is_small: bool) -> int:
        return 8 * (self.take(5) + 1) if is_small else self.take((9, 13, 18, 30)[self.take(2)]) + 1


def picture_spans(data: Contents) -> list[Span]:
    """Find the coded picture, which is the whole file or lies in boxes between the metadata."""
    if data[: len(JXL_BOXES_MAGIC)] != JXL_BOXES_MAGIC:
        return [(0, len(data))]
    number_bytes = {b"jxlc": 0, b"jxlp": 4}  # a part starts with its number
    found = bmff.boxes(data, 0, len(data))
    return [(start + number_bytes[kind], end) for kind, (start, end) in found if kind in number_bytes]


def header_of(data: Contents, spans: list[Span]) -> Header:
    opening = b"".join(data[start : min(end, start + _HEADER_BYTES)] for start, end in spans[:_HEADER_BYTES])
    if not opening.startswith(b"\xff\x0a"):
        raise CutOffError
    bits = _Bits(opening[2:_HEADER_BYTES])
    is_small = bool(bits.take(1))
    height, ratio = bits.side(is_small=is_small), _ASPECT_RATIOS.get(bits.take(3))
    size = height * ratio[0] // ratio[1] if ratio else bits.side(is_small=is_small), height
    if bits.take(1):  # all else is as usual
        return Header(size, 1, 3)
    has_extra_fields = bits.take(1)
    orientation = bits.take(3) + 1 if has_extra_fields else 1
    if has_extra_fields and bits.take(3):  # a preview or an animation stands before the depth, so assume the worst
        return Header(size, orientation, 16)
    is_float, depth_code = bits.take(1), bits.take(2)
    bits.take((6 if depth_code == 3 else 0) + (4 if is_float else 0) + 1)
    channels = 4 if bits.take(2) else 3
    return Header(size, orientation, channels * (4 if is_float else 2 if depth_code else 1))


def peak_bytes(header: Header, file_bytes: int) -> int:
    """Estimate what decoding takes: the pixels are held twice, beside the decoder's own tables."""
    return 2 * file_bytes + header.size[0] * header.size[1] * (2 * header.pixel_bytes + 1)


def _bands(pixels: bytes, mode: str, size: Size) -> Iterator[Image.Image]:
    row_bytes, rows = len(pixels) // size[1], band_rows(size[0])
    for top in range(0, size[1], rows):
        band = pixels[top * row_bytes : (top + rows) * row_bytes]
        yield Image.frombytes("F" if mode == "F;16" else mode, (size[0], len(band) // row_bytes), band)


def decode(data: Contents, header: Header, short_side_px: int) -> Pixels:
    """Decode the picture, upright."""
    if not is_installed("pillow_jxl"):
        raise UnreadableError("JPEG XL needs the pillow-jxl-plugin package, which is not installed")
    import pillow_jxl

    is_jpeg, info, content, *_ = pillow_jxl.Decoder(num_threads=0)(data[:])
    if is_jpeg:  # it was made from a JPEG without loss, and that JPEG has come back
        return decode_reduced(open_picture(stream_of(content), "JPEG"), header.orientation, short_side_px)
    size = info.width, info.height
    return shrink(_bands(content, info.mode, size), size, short_side_px)
