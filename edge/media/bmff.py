"""Where the coded pictures lie in an ISO base media file (HEIC, AVIF, CR3). See ISO/IEC 14496-12, section 8.11."""

from collections.abc import Iterator

from edge.errors import CutOffError, UnreadableError
from edge.media.contents import Contents, Span

_PICTURE_ITEMS = {b"hvc1", b"av01", b"avc1", b"jpeg", b"vvc1", b"unci"}
_MAX_EXTENTS = 100_000
# By the axis of the mirror, if there is one, and then by quarter turns anticlockwise.
_ORIENTATIONS = {None: (1, 8, 3, 6), 0: (4, 5, 2, 7), 1: (2, 7, 4, 5)}


class Cursor:
    def __init__(self, data: Contents, span: Span) -> None:
        self._data = data
        self._position, self._end = span

    def number(self, size: int) -> int:
        self._position += size
        if self._position > self._end:
            raise UnreadableError("damaged: its index of pictures ends early")
        return int.from_bytes(self._data[self._position - size : self._position])


def boxes(data: Contents, start: int, end: int) -> Iterator[tuple[bytes, Span]]:
    """Yield each box's type and the span of its body."""
    while start + 8 <= end:
        size, body = int.from_bytes(data[start : start + 4]), start + 8
        if size == 1:
            size, body = int.from_bytes(data[body : body + 8]), body + 8
        stop = start + size if size else end
        if stop > end or stop < body:
            raise CutOffError
        yield data[start + 4 : start + 8], (body, stop)
        start = stop


def first_box(data: Contents, kind: bytes, start: int, end: int) -> Span:
    for found, span in boxes(data, start, end):
        if found == kind:
            return span
    raise UnreadableError(f"damaged or cut off: it has no {kind.decode()} box")


def orientation_of(data: Contents) -> int:
    """Return the rotation and mirroring of a HEIC's pictures, as an EXIF orientation."""
    properties = first_box(data, b"ipco", *first_box(data, b"iprp", *meta_span(data)))
    stated = {
        kind: Cursor(data, span).number(1) for kind, span in boxes(data, *properties) if kind in (b"irot", b"imir")
    }
    return _ORIENTATIONS[stated[b"imir"] & 1 if b"imir" in stated else None][stated.get(b"irot", 0) & 3]


def meta_span(data: Contents) -> Span:
    """Find the boxes that describe the items."""
    start, end = first_box(data, b"meta", 0, len(data))
    return start + 4, end  # after the version and flags


def item_types(data: Contents) -> dict[int, bytes]:
    info = first_box(data, b"iinf", *meta_span(data))
    count_size = 4 if Cursor(data, info).number(1) else 2
    types = {}
    for _, span in boxes(data, info[0] + 4 + count_size, info[1]):
        entry = Cursor(data, span)
        version = entry.number(4) >> 24
        item = entry.number(4 if version > 2 else 2)
        entry.number(2)  # protection index
        types[item] = entry.number(4).to_bytes(4)
    return types


def item_spans(data: Contents) -> list[tuple[int, Span]]:
    """List the parts of every item, in the order of their ids."""
    start, end = meta_span(data)
    table = Cursor(data, first_box(data, b"iloc", start, end))
    version = table.number(4) >> 24
    offset_size, length_size = divmod(table.number(1), 16)
    base_size, index_size = divmod(table.number(1), 16)
    id_size = 4 if version == 2 else 2
    spans: list[tuple[int, Span]] = []
    for _ in range(table.number(id_size)):
        item = table.number(id_size)
        inline = version > 0 and table.number(2) & 15 == 1
        table.number(2)  # data reference index
        base = table.number(base_size) + (first_box(data, b"idat", start, end)[0] if inline else 0)
        for _ in range(table.number(2)):
            table.number(index_size if version else 0)
            offset = base + table.number(offset_size)
            spans.append((item, (offset, offset + table.number(length_size))))
        if len(spans) > _MAX_EXTENTS:
            raise UnreadableError(f"damaged: more than {_MAX_EXTENTS:,} picture parts")
    if any(stop > len(data) for _, (_, stop) in spans):
        raise CutOffError  # even if only the EXIF is lacking, since the capture time is part of the id
    return sorted(spans, key=lambda pair: pair[0])


def picture_spans(data: Contents) -> list[Span]:
    """Find where a HEIC's coded pictures lie.

    Metadata items share the `mdat` box with the pictures, so the item table is needed to tell them apart.
    """
    types = item_types(data)
    return [span for item, span in item_spans(data) if types.get(item) in _PICTURE_ITEMS]
