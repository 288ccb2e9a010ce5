"""GIF files: where their pictures and their XMP lie. See the GIF89a specification, sections 15 to 27."""

from typing import NamedTuple

from edge.errors import CutOffError, UnreadableError
from edge.media.contents import MAX_CHUNKS, Span

_PICTURE, _EXTENSION = 0x2C, 0x21
_XMP = b"\x21\xff\x0bXMP DataXMP"
_XMP_TRAILER_BYTES = 258  # which lead a reader that takes the text for sub-blocks to their end


class Layout(NamedTuple):
    picture_spans: list[Span]
    xmp: bytes


def _colour_table_bytes(flags: int) -> int:
    return 3 * (2 << (flags & 7)) if flags & 0x80 else 0


def _after_sub_blocks(data: bytes, position: int) -> int:
    while data[position]:
        position += 1 + data[position]
    return position + 1


def layout_of(data: bytes) -> Layout:
    try:
        position = 13 + _colour_table_bytes(data[10])
        spans, xmp = [(13, position)], b""
        for _ in range(MAX_CHUNKS):
            start = position
            if position == len(data) or data[position] not in (_PICTURE, _EXTENSION):
                return Layout(spans if len(spans) > 1 else [], xmp)
            if data[position] == _PICTURE:
                position = _after_sub_blocks(data, position + 11 + _colour_table_bytes(data[position + 9]))
                spans.append((start, position))
            else:
                position = _after_sub_blocks(data, position + 2)
                if data.startswith(_XMP, start):
                    xmp = data[start + len(_XMP) : position - _XMP_TRAILER_BYTES]
    except IndexError:
        raise CutOffError from None
    raise UnreadableError(f"refused: more than {MAX_CHUNKS:,} chunks")
