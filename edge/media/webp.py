"""The chunks of a WebP file, and its picture's size. Pillow copies the file three times to tell that."""

import struct
from collections.abc import Iterator

from edge.errors import CutOffError, UnreadableError
from edge.media.contents import MAX_CHUNKS, Contents, Span


def size_of(data: Contents) -> tuple[int, int]:
    """Read the size from the first chunk. It is zero if that is not one that states it."""
    kind, body = data[12:16], data[20:30].ljust(10, b"\0")
    if kind == b"VP8X":
        return int.from_bytes(body[4:7], "little") + 1, int.from_bytes(body[7:10], "little") + 1
    if kind == b"VP8L":
        bits = int.from_bytes(body[1:5], "little")
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    if kind == b"VP8 ":
        width, height = struct.unpack_from("<HH", body, 6)
        return width & 0x3FFF, height & 0x3FFF
    return 0, 0


def chunks(data: Contents) -> Iterator[tuple[bytes, Span]]:
    """Yield each chunk's kind and the span of its content."""
    position, end = 12, 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        raise CutOffError
    for _ in range(MAX_CHUNKS):
        if position + 8 > end:
            return
        kind, length = struct.unpack("<4sI", data[position : position + 8])
        yield kind, (position + 8, position + 8 + length)
        position += 8 + length + length % 2
    raise UnreadableError(f"refused: more than {MAX_CHUNKS:,} chunks")
