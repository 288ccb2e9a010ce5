"""A file's bytes, whether they are in memory or are read a slice at a time."""

import io
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any

from edge.errors import CutOffError

Span = tuple[int, int]

MAX_CHUNKS = 200_000  # in a PNG or a WebP file
_PIECE_BYTES = 1 << 20


class FileBytes:
    """Part of an open file, sliced like `bytes`. It is not mapped: a card pulled out would then kill the process."""

    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file, self._start, self._end = file, start, end

    def __len__(self) -> int:
        return self._end - self._start

    def __getitem__(self, span: slice) -> bytes:
        start, end, _ = span.indices(len(self))
        length = max(0, end - start)
        self._file.seek(self._start + start)
        data = self._file.read(length)
        if len(data) < length:
            raise CutOffError  # since it was opened
        return data

    def part(self, start: int, end: int) -> "FileBytes":
        return FileBytes(self._file, self._start + start, self._start + end)


Contents = bytes | FileBytes


def part_of(data: Contents, start: int, end: int) -> Contents:
    """Slice the bytes, without reading them if they are in a file."""
    return data[start:end] if isinstance(data, bytes) else data.part(start, end)


def pieces(data: Contents, spans: Iterable[Span]) -> Iterator[bytes | memoryview]:
    """Yield the bytes of the spans, without holding much of a file at once."""
    for start, end in spans:
        if isinstance(data, bytes):
            yield memoryview(data)[start:end]
        else:
            yield from (data[at : min(at + _PIECE_BYTES, end)] for at in range(start, end, _PIECE_BYTES))


def windows(data: Contents, start: int, overlap: int) -> Iterator[tuple[int, bytes | memoryview]]:
    """Yield the bytes from `start` on, with their offsets. What is `overlap + 1` long lies whole in just one window."""
    if isinstance(data, bytes):
        yield start, memoryview(data)[start:]
    else:
        yield from ((at, data[at : at + _PIECE_BYTES + overlap]) for at in range(start, len(data), _PIECE_BYTES))


def find_all(data: Contents, pattern: re.Pattern[bytes], length: int, start: int = 0) -> Iterator[int]:
    """Yield the offset of each match of a pattern whose matches are all `length` bytes long."""
    for offset, window in windows(data, start, length - 1):
        yield from (offset + found.start() for found in pattern.finditer(window))


class Inflater:
    """Reads the zlib stream that the spans hold."""

    def __init__(self, data: Contents, spans: Iterable[Span]) -> None:
        self._pieces = pieces(data, spans)
        self._zlib = zlib.decompressobj()

    def read(self, length: int) -> bytes:
        parts = []
        while length:
            packed = self._zlib.unconsumed_tail or next(self._pieces, b"")
            part = self._zlib.decompress(packed, length)
            if not part and (self._zlib.eof or not packed):
                raise CutOffError
            parts.append(part)
            length -= len(part)
        return b"".join(parts)


class _RawStream(io.RawIOBase):
    def __init__(self, data: FileBytes, padding: int) -> None:
        self._data, self._size, self._position = data, len(data) + padding, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        length = max(0, min(len(buffer), self._size - self._position))
        buffer[:length] = self._data[self._position : self._position + length].ljust(length, b"\0")
        self._position += length
        return length


def stream_of(data: Contents, padding: int = 0) -> IO[bytes]:
    """Open the bytes as a file of their own, followed by `padding` zeros."""
    if isinstance(data, bytes):
        return io.BytesIO(data + bytes(padding))
    return io.BufferedReader(_RawStream(data, padding))
