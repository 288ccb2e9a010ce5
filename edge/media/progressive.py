"""A progressive JPEG at 1/8 scale, from its first DC scans alone (ITU-T T.81, G.1.2.1).

libjpeg holds every coefficient of such a file, whatever the scale: up to 6 bytes a pixel. This takes about a second
for each 50 megapixels, so it is for the files that libjpeg has no room for.
"""

import re
import struct
from array import array
from collections.abc import Iterator
from itertools import chain, cycle, islice
from math import ceil
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.errors import CutOffError, UnreadableError
from edge.media import baseline, jpeg
from edge.media.contents import Contents
from edge.media.dc_decoder import BLOCK_PX
from edge.records import Pixels

_RESTART = re.compile(rb"\xff+[\xd0-\xd7]")
_MAX_SCANS = 100
_MAX_SCAN_BYTES = 20_000_000  # a photo's DC takes under a byte for each block
_CODE_BITS = 16
_MAX_DIFFERENCE_BITS = 11

_Lookup = list[tuple[int, int] | None]  # by the next 16 bits: the lengths of the code, and of the difference after it


class _Component(NamedTuple):
    across: int  # blocks in an MCU
    down: int
    quantizer: int


def peak_bytes(header: jpeg.Layout) -> int:
    blocks = ceil(header.width / BLOCK_PX) * ceil(header.height / BLOCK_PX)
    return 20 * blocks + 3 * min(_MAX_SCAN_BYTES, 12 * blocks)


def _lookup(table: bytes) -> _Lookup:
    """Expand a Huffman table, given as in a DHT segment."""
    lookup: _Lookup = []
    sizes = iter(table[_CODE_BITS:])
    for length, count in enumerate(table[:_CODE_BITS], 1):
        for size in islice(sizes, count):
            lookup += [(length, size) if size <= _MAX_DIFFERENCE_BITS else None] * (1 << _CODE_BITS - length)
    return lookup + [None] * ((1 << _CODE_BITS) - len(lookup))


def _read_differences(coded: bytes, lookups: Iterator[_Lookup], differences: "array[int]") -> None:
    """Decode one restart interval, which has a block for each lookup."""
    words = (word for (word,) in struct.iter_unpack(">I", coded + bytes(8 - len(coded) % 4)))
    bits = count = 0
    for lookup in lookups:
        if count < 32:
            if (word := next(words, None)) is None:
                raise UnreadableError("damaged: its first scan ends early")
            bits, count = (bits & 0xFFFFFFFF) << 32 | word, count + 32
        if (match := lookup[bits >> count - _CODE_BITS & 0xFFFF]) is None:
            raise UnreadableError("damaged: its first scan has an unknown code")
        length, size = match
        count -= length + size
        mask = (1 << size) - 1
        value = bits >> count & mask
        differences.append(value if value > mask >> 1 else value - mask)


def _intervals(scan: bytes) -> Iterator[bytes]:
    start = 0
    for end, following in chain((found.span() for found in _RESTART.finditer(scan)), [(len(scan), 0)]):
        yield scan[start:end].replace(b"\xff\x00", b"\xff")
        start = following


def _differences(scan: bytes, lookups: list[_Lookup], mcus: int, interval: int) -> NDArray[np.int16]:
    """Decode a scan to an array of restart intervals, MCUs and blocks. The last interval is filled with zeros."""
    differences, intervals = array("h"), _intervals(scan)
    for first in range(0, mcus, interval):
        blocks = min(interval, mcus - first) * len(lookups)
        _read_differences(next(intervals, b""), islice(cycle(lookups), blocks), differences)
    differences.frombytes(bytes(2 * (-mcus % interval) * len(lookups)))
    return np.frombuffer(differences, np.int16).reshape(-1, interval, len(lookups))


class _Decoder:
    def __init__(self, header: jpeg.Layout) -> None:
        self._size = header.width, header.height
        self._tables: dict[int, bytes] = {}
        self._steps: dict[int, int] = {}
        self._restart_interval = 0
        self.components: dict[int, _Component] = {}
        self.planes: dict[int, Pixels] = {}

    def read_segment(self, marker: int, body: bytes) -> None:
        if marker == jpeg.PROGRESSIVE_FRAME:
            fields = struct.iter_unpack("3B", body[6:])
            self.components = {name: _Component(both >> 4, both & 15, table) for name, both, table in fields}
        elif marker == baseline.HUFFMAN_TABLES:
            self._tables.update(baseline.huffman_tables(body))
        elif marker == baseline.QUANTIZERS:
            self._steps.update(baseline.dc_steps(body))
        elif marker == baseline.RESTART_INTERVAL:
            self._restart_interval = int.from_bytes(body)

    def _blocks_in(self, component: _Component) -> tuple[int, int]:
        """Count the columns and rows of a component's blocks that hold some of the picture."""
        across = max(each.across for each in self.components.values())
        down = max(each.down for each in self.components.values())
        width, height = self._size
        return ceil(width * component.across / across / BLOCK_PX), ceil(height * component.down / down / BLOCK_PX)

    def read_scan(self, header: bytes, scan: bytes) -> None:
        names, low_bits = header[1:-3:2], header[-1]
        if len(set(names) - set(self.planes)) < len(names):
            raise UnreadableError("damaged: it has two first scans of one colour")
        components = [self.components[name] for name in names]
        # Alone in its scan, a component has one block in each MCU.
        shapes = [(each.across, each.down) if len(names) > 1 else (1, 1) for each in components]
        columns, rows = self._blocks_in(components[0])
        columns, rows = ceil(columns / shapes[0][0]), ceil(rows / shapes[0][1])
        lookups: list[_Lookup] = []
        for coding, (across, down) in zip(header[2:-3:2], shapes, strict=True):
            lookups += [_lookup(self._tables[coding >> 4])] * (across * down)
        differences = _differences(scan, lookups, rows * columns, self._restart_interval or rows * columns)
        first = 0
        for name, component, (across, down) in zip(names, components, shapes, strict=True):
            own = differences[:, :, first : first + across * down].reshape(len(differences), -1)
            first += across * down
            values = own.cumsum(axis=1, dtype=np.int16).ravel()[: rows * columns * across * down]
            plane = values.reshape(rows, columns, down, across).swapaxes(1, 2).reshape(rows * down, -1)
            width, height = self._blocks_in(component)
            # A later scan has the low bits. Here they count as halfway.
            step = self._steps[component.quantizer] / BLOCK_PX
            scale, middle = step * 2**low_bits, 128 + step * (2**low_bits - 1) / 2
            plane = plane[:height, :width]
            self.planes[name] = np.asarray(cv2.addWeighted(plane, scale, plane, 0, middle, dtype=cv2.CV_8U))


def decode_first_scans(data: Contents, header: jpeg.Layout) -> Pixels | None:
    """Decode a grey or YCbCr picture, not turned upright. `None` for any other."""
    if len(header.sampling) not in (1, 3):
        return None
    if jpeg.with_end(data, header).scan_end is None:
        raise CutOffError
    decoder, position = _Decoder(header), 0
    for _ in range(_MAX_SCANS):
        for marker, start, end in jpeg.segments(data, position):
            body = data[start:end]
            if baseline.is_not_ycbcr(marker, body) or bytes(decoder.components) == b"RGB":
                return None
            decoder.read_segment(marker, body)
        position = end - 2  # as if a stream started there, with this scan's data as stray bytes
        if body[-3] == 0 and body[-1] < 16:  # it starts at the DC, and refines no earlier scan
            scan_end = jpeg.find_marker(data, end) or len(data)
            if scan_end - end > _MAX_SCAN_BYTES:
                return None
            decoder.read_scan(body, data[end:scan_end])
        if len(decoder.planes) == len(decoder.components):
            size = ceil(header.width / BLOCK_PX), ceil(header.height / BLOCK_PX)
            luma, *colour = (cv2.resize(decoder.planes[name], size) for name in decoder.components)
            if not colour:
                return np.asarray(cv2.cvtColor(luma, cv2.COLOR_GRAY2BGR))
            return np.asarray(cv2.cvtColor(cv2.merge([luma, colour[1], colour[0]]), cv2.COLOR_YCrCb2BGR))
    return None
