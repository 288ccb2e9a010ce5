"""A photo's id: a hash of its compressed picture data and its embedded capture time, and nothing else.

Editors rewrite keywords in place and Android blanks GPS as a file is read; the id survives both. Every catalog and
every edit refers to these ids, so what is hashed here must never change.
"""

import hashlib
import struct
from collections.abc import Iterator

from edge.errors import CutOffError, UnreadableError
from edge.media import jpeg
from edge.media.bmff import Span

ID_HEX_DIGITS = 32
_UNWRITTEN_TAIL = bytes(256)


def jpeg_spans(data: bytes) -> list[Span]:
    layout = jpeg.with_end(data, jpeg.header_of(data))
    if layout.scan_end is not None:
        return [(layout.scan_start, layout.scan_end)]
    # A few phones leave the end marker out, so its absence alone proves nothing: the decoder will tell. It would take
    # the zeros of a file that was allocated but never filled for a picture, though.
    if data.endswith(_UNWRITTEN_TAIL):
        raise CutOffError
    return [(layout.scan_start, len(data))]


def png_spans(data: bytes) -> Iterator[Span]:
    position = 8
    while position + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        if kind == b"IEND":
            return
        if kind in (b"IHDR", b"PLTE", b"IDAT"):
            yield position + 8, position + 8 + length
        position += 12 + length
    raise CutOffError


def webp_spans(data: bytes) -> Iterator[Span]:
    position, end = 12, 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        raise CutOffError
    while position + 8 <= end:
        kind, length = struct.unpack_from("<4sI", data, position)
        if kind in (b"VP8 ", b"VP8L", b"ALPH", b"ANMF"):
            yield position + 8, position + 8 + length
        position += 8 + length + length % 2


def hash_spans(data: bytes, spans: list[Span]) -> bytes:
    if not spans:
        raise UnreadableError("damaged: it holds no picture data")
    if max(end for _, end in spans) > len(data):
        raise CutOffError
    if sum(end - start for start, end in spans) > 16 * len(data):
        raise UnreadableError("damaged: its parts overlap")
    digest = hashlib.sha256()
    for start, end in spans:
        digest.update(memoryview(data)[start:end])
    return digest.digest()


def photo_id(image_hash: bytes, embedded_wall_s: int | None) -> str:
    # The time tells apart the identical black frames of a timelapse at night.
    time = b"" if embedded_wall_s is None else str(embedded_wall_s).encode()
    return hashlib.sha256(image_hash + time).hexdigest()[:ID_HEX_DIGITS]
