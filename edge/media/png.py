"""PNG files: their chunks, and their pixels a band at a time."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple, cast

import numpy as np
from PIL import Image

from edge.errors import CutOffError, UnreadableError
from edge.media.contents import MAX_CHUNKS, Contents, Inflater, Span
from edge.media.dates import as_instant, parse_stamp
from edge.media.opening import open_image
from edge.media.shrinking import Size, band_rows
from edge.records import Stamp

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
SIGNATURE_BYTES = len(_SIGNATURE)
_PALETTE_CHUNKS = (b"PLTE", b"tRNS")
_MAX_PALETTE_BYTES = 1024
_MAX_DATE_BYTES = 200
_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # by colour type
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels


class Chunk(NamedTuple):
    kind: bytes
    start: int  # of its content
    end: int


def chunks(data: Contents) -> Iterator[Chunk]:
    position = len(_SIGNATURE)
    for _ in range(MAX_CHUNKS):
        if position + 12 > len(data):
            raise CutOffError
        length, kind = struct.unpack(">I4s", data[position : position + 8])
        if kind == b"IEND":
            return
        yield Chunk(kind, position + 8, position + 8 + length)
        position += 12 + length
    raise UnreadableError(f"refused: more than {MAX_CHUNKS:,} chunks")


def framed(data: Contents, chunk: Chunk) -> bytes:
    """Read a chunk with its length, kind and checksum."""
    return data[chunk.start - 8 : chunk.end + 4]


def _new_chunk(kind: bytes, content: bytes) -> bytes:
    return len(content).to_bytes(4) + kind + content + zlib.crc32(content, zlib.crc32(kind)).to_bytes(4)


def file_of(framed_chunks: list[bytes]) -> bytes:
    """Make a PNG of these chunks. Readers want an IDAT chunk even in one that has no pixels."""
    return b"".join([_SIGNATURE, *framed_chunks, _new_chunk(b"IDAT", b""), _new_chunk(b"IEND", b"")])


def holding_exif(block: bytes) -> bytes:
    """Make a PNG of one pixel that holds this EXIF."""
    return file_of([_new_chunk(b"IHDR", struct.pack(">IIB4x", 1, 1, 8)), _new_chunk(b"eXIf", block)])


def creation_time(data: Contents) -> Stamp | None:
    """Read the date in a PNG's text or, failing that, the time of its last change."""
    stated: dict[bytes, bytes] = {}
    for kind, start, end in chunks(data):
        if kind == b"tIME" and end - start == 7:
            stated[kind] = b"%04d-%02d-%02d %02d:%02d:%02dZ" % struct.unpack(">H5B", data[start:end])
        elif kind in (b"tEXt", b"iTXt") and end - start <= _MAX_DATE_BYTES:
            fields = data[start:end].split(b"\0")
            stated[fields[0]] = fields[-1]
    for text in (stated.get(name, b"").decode("latin-1") for name in (b"Creation Time", b"tIME")):
        with suppress(ValueError, OverflowError):
            # The PNG specification suggests the form of an e-mail's date, and programs use ISO's and EXIF's too.
            spelled = text if text[:4].isdigit() else parsedate_to_datetime(text).isoformat()
            if stamp := parse_stamp(spelled, "modified"):
                return as_instant(stamp) if stamp.offset_s == 0 else stamp
    return None


def header_chunks(data: Contents) -> list[bytes]:
    """Read what a decoder needs ahead of the pixels. Given the other chunks, Pillow would hold them all."""
    first = {}
    for chunk in chunks(data):
        if chunk.kind == b"IDAT":
            break
        if chunk.kind in (b"IHDR", *_PALETTE_CHUNKS) and chunk.end - chunk.start <= _MAX_PALETTE_BYTES:
            first[chunk.kind] = framed(data, chunk)
    return list(first.values())


def is_plain_colour(data: Contents) -> bool:
    """Whether it is 8-bit RGB or RGBA, with no palette and no colour that stands for transparent."""
    first, *others = header_chunks(data)
    return first[16:18] in (b"\x08\x02", b"\x08\x06") and not others


def picture_chunk_spans(data: Contents) -> list[Span]:
    """Return the spans of the chunks that a picture without a palette needs, with their framing."""
    found = list(chunks(data))
    ending = found[-1].end + 4
    return [*((start - 8, end + 4) for kind, start, end in found if kind in (b"IHDR", b"IDAT")), (ending, ending + 12)]


def without_metadata(data: Contents) -> bytes:
    return file_of([*header_chunks(data), *(framed(data, chunk) for chunk in chunks(data) if chunk.kind == b"IDAT")])


def _unfiltered(above: bytes, filtered: bytes, rows: int, pixel_bytes: int) -> bytes:
    """Undo the filters of some rows, which refer to the row above them.

    Pillow does it, given a PNG of 8-bit channels that starts with that row.
    """
    header = struct.pack(">IIBB3x", len(above) // pixel_bytes, 1 + rows, 8, _COLOUR_TYPES[pixel_bytes])
    stored = zlib.compress(b"\0" + above + filtered, level=0)
    with Image.open(io.BytesIO(file_of([_new_chunk(b"IHDR", header), _new_chunk(b"IDAT", stored)]))) as picture:
        return picture.tobytes()[len(above) :]


def bands(data: Contents, size: Size) -> Iterator[Image.Image]:
    """Decode the rows from the top. Of an interlaced file they are its first pass, whose size `size` must be."""
    header, *palette = header_chunks(data)
    not_interlaced = _new_chunk(b"IHDR", header[8:20] + b"\0")  # one pass is stored as a plain picture is
    blank = open_image(io.BytesIO(file_of([not_interlaced, *palette])), ["PNG"])
    depth, colour_type = header[16:18]
    pixel_bits, raw_mode = depth * _CHANNELS[colour_type], cast(str, blank.tile[0].args)
    stored_row_bytes = 1 + (size[0] * pixel_bits + 7) // 8
    # Pillow keeps only the high bytes of 16-bit colour, and no filter mixes those with the low ones.
    drops_low_bytes = pixel_bits > 32
    if drops_low_bytes:
        pixel_bits, raw_mode = pixel_bits // 2, blank.mode
    above = bytes((size[0] * pixel_bits + 7) // 8)
    inflater = Inflater(data, ((start, end) for kind, start, end in chunks(data) if kind == b"IDAT" and start < end))
    for top in range(0, size[1], band_rows(size[0])):
        rows = min(band_rows(size[0]), size[1] - top)
        filtered = inflater.read(rows * stored_row_bytes)
        if drops_low_bytes:
            table = np.frombuffer(filtered, np.uint8).reshape(rows, -1)
            filtered = np.hstack([table[:, :1], table[:, 1::2]]).tobytes()
        raw = _unfiltered(above, filtered, rows, max(1, pixel_bits // 8))
        above = raw[-len(above) :]
        band = Image.frombytes(blank.mode, (size[0], rows), raw, "raw", raw_mode)
        if blank.mode == "P" and blank.palette:
            band.putpalette(blank.palette.palette)
        band.info = dict(blank.info)
        yield band
