"""A TIFF's directories of tags, copied out without the picture data. Most RAW files are TIFFs too."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from edge.media.contents import Contents

_TYPE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}
_POINTER_TAGS = (330, 34665, 34853, 40965)  # to sub-pictures, and to the EXIF, GPS and interoperability directories
_POINTER_TYPES = {4: "I", 13: "I", 16: "Q", 18: "Q"}
_HEADER_BYTES = 16  # with a BigTIFF's first offset, and a CR2's signature
_MAX_DIRECTORIES = 40
_MAX_PAGES = 10  # Exiv2 reads no more
_MAX_ENTRIES = 1000


class Entry(NamedTuple):
    tag: int
    type: int
    length: int  # in values
    start: int
    size: int


class _Directory(NamedTuple):
    entries: list[Entry]
    children: dict[Entry, list["_Directory"]]  # by the entry that points to them


class Directories:
    """The directories of a TIFF. Entries that are damaged or point outside the file are left out."""

    def __init__(self, data: Contents) -> None:
        self._data, self._header = data, data[:_HEADER_BYTES].ljust(_HEADER_BYTES, b"\0")
        self._order = "<" if self._header.startswith(b"II") else ">"
        is_big = b"+" in self._header[2:4]
        self._offset = struct.Struct(self._order + ("Q" if is_big else "I"))
        self._count = struct.Struct(self._order + ("Q" if is_big else "H"))
        self._entry = struct.Struct(self._order + ("HHQQ" if is_big else "HHII"))
        self._seen: dict[int, _Directory] = {}
        self._pages: list[_Directory] = []
        offset = self._number(self._offset, self._offset.size)
        while len(self._pages) < _MAX_PAGES and (page := self._read(offset)):
            self._pages.append(page)
            table_bytes = self._count.size + self._number(self._count, offset) * self._entry.size
            offset = self._number(self._offset, offset + table_bytes)

    @property
    def entries(self) -> list[Entry]:
        return [entry for directory in self._seen.values() for entry in directory.entries]

    def _number(self, form: struct.Struct, start: int) -> int:
        stored = self._data[start : start + form.size]
        return int(form.unpack(stored)[0]) if len(stored) == form.size else 0

    def _entries_at(self, offset: int) -> Iterator[Entry]:
        for number in range(min(self._number(self._count, offset), _MAX_ENTRIES)):
            end = offset + self._count.size + (number + 1) * self._entry.size
            if end > len(self._data):
                return
            tag, kind, length, start = self._entry.unpack(self._data[end - self._entry.size : end])
            size = length * _TYPE_BYTES.get(kind, 0)
            if size <= self._offset.size:
                start = end - self._offset.size  # a short value is in the entry itself
            if kind in _TYPE_BYTES and start + size <= len(self._data):
                yield Entry(tag, kind, length, start, size)

    def _read(self, offset: int) -> _Directory | None:
        if not 0 < offset < len(self._data) or offset in self._seen or len(self._seen) == _MAX_DIRECTORIES:
            return None
        directory = self._seen[offset] = _Directory(list(self._entries_at(offset)), {})
        for entry in directory.entries:
            if entry.tag in _POINTER_TAGS and entry.type in _POINTER_TYPES:
                form = struct.Struct(self._order + _POINTER_TYPES[entry.type])
                starts = range(entry.start, entry.start + entry.size, form.size)[:_MAX_DIRECTORIES]
                children = (self._read(self._number(form, start)) for start in starts)
                directory.children[entry] = [child for child in children if child]
        return directory

    def _write(self, copy: bytearray, directory: _Directory, left_out: set[Entry], following: int) -> int:
        """Append a directory after its values and children, and return its offset."""
        rows = []
        for entry in directory.entries:
            if entry in left_out:
                continue
            if entry in directory.children:
                offsets = [self._write(copy, child, left_out, 0) for child in directory.children[entry]]
                length = len(offsets)
                value = struct.pack(f"{self._order}{length}{_POINTER_TYPES[entry.type]}", *offsets)
            else:
                length, value = entry.length, self._data[entry.start : entry.start + entry.size]
            if len(value) > self._offset.size:
                start = len(copy)
                copy += value + bytes(len(value) % 2)
            else:
                [start] = self._offset.unpack(value.ljust(self._offset.size, b"\0"))
            if length:
                rows.append(self._entry.pack(entry.tag, entry.type, length, start))
        offset = len(copy)
        copy += b"".join([self._count.pack(len(rows)), *rows, self._offset.pack(following)])
        return offset

    def copied(self, left_out: set[Entry]) -> bytes:
        """Make a TIFF of the directories alone. Its strips' offsets are still those in the whole file."""
        copy, following = bytearray(self._header), 0
        for page in reversed(self._pages):
            following = self._write(copy, page, left_out, following)
        self._offset.pack_into(copy, self._offset.size, following)
        return bytes(copy)
