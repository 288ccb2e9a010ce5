"""The part of a file that the metadata reader is given, and the memory that reading it takes.

Exiv2 copies what it is given twice, and spells every tag out as text, even one that holds a picture's layers.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from PIL.ExifTags import Base as Tag

from edge.media import bmff, jpeg, png, raw, webp
from edge.media.budget import MB
from edge.media.contents import Contents, Span, pieces
from edge.media.formats import JXL_BOXES_MAGIC, TIFF_MAGIC, Format
from edge.media.tiff_directories import Directories

METADATA_TASK = "reading its metadata"

_COPIES = 3
_PARSED_COST = 45  # bytes of memory for each byte of metadata
_IPTC_RECORD_BYTES = 1000  # of memory, however short the record
_MAX_PARSED_BYTES = 3 * MB  # with more than this, the bulky blocks are left out
_BULKY_BYTES = MB // 2
# Given a path, Exiv2 maps the file, and a card pulled out just then kills the process. So only large files go by path.
_MAX_COPIED_BYTES = 40 * MB

_PHOTOSHOP_SEGMENT = 0xED
XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_PNG_METADATA = (b"tEXt", b"zTXt", b"iTXt", b"eXIf", b"iCCP")
_PNG_NEEDED = (b"XML:com.adobe.xmp", b"Raw profile type ")
_PNG_PLAIN_XMP = b"XML:com.adobe.xmp\0\0\0\0\0"
_IPTC_TAGS = (Tag.IPTCNAA, Tag.ImageResources)
_NEEDED_TAGS = (Tag.StripOffsets, Tag.StripByteCounts, Tag.TileOffsets, Tag.TileByteCounts, Tag.IPTCNAA)


class Excerpt(NamedTuple):
    peak_bytes: int
    source: Callable[[], bytes | Path]
    xmp: Span | None = None  # a packet that is not in the source


def _peak_bytes(given_bytes: int, parsed_bytes: int) -> int:
    return _COPIES * given_bytes + _PARSED_COST * parsed_bytes


def parsing_bytes(block_bytes: int) -> int:
    """Estimate the memory for reading a block that is all metadata."""
    return _peak_bytes(block_bytes, block_bytes)


def _iptc_bytes(data: Contents, spans: list[Span]) -> int:
    """Estimate the memory for the IPTC records in the spans, by the byte that opens each."""
    return _IPTC_RECORD_BYTES * sum(bytes(piece).count(0x1C) for piece in pieces(data, spans))


def _length(span: Span | None) -> int:
    return span[1] - span[0] if span else 0


def _jpeg_excerpt(data: Contents) -> Excerpt:
    segments = list(jpeg.segments(data))
    scan_start = segments[-1][2]
    # Of the other kinds of segment, Exiv2 parses only the first, which has 64 kB at most.
    iptc = [(start, end) for marker, start, end in segments if marker == _PHOTOSHOP_SEGMENT]
    return Excerpt(_peak_bytes(scan_start, 0) + _iptc_bytes(data, iptc), lambda: data[:scan_start])


def _whole_file(data: Contents, path: Path, parsed_bytes: int, read_bytes: int = 0) -> Excerpt:
    """Plan to read the metadata from the whole file.

    `read_bytes` is what Exiv2 loads from a path without parsing it.
    """
    if len(data) <= _MAX_COPIED_BYTES and parsed_bytes <= _BULKY_BYTES:
        return Excerpt(_peak_bytes(len(data), parsed_bytes), lambda: data[:])
    return Excerpt(read_bytes + _peak_bytes(0, parsed_bytes), lambda: path)


def _png_excerpt(data: Contents) -> Excerpt:
    kept, xmp = [chunk for chunk in png.chunks(data) if chunk.kind in _PNG_METADATA], None
    if sum(end - start for _, start, end in kept) > _MAX_PARSED_BYTES:
        for chunk in [chunk for chunk in kept if chunk.end - chunk.start > _BULKY_BYTES]:
            opening = data[chunk.start : chunk.start + len(_PNG_PLAIN_XMP)]
            if opening == _PNG_PLAIN_XMP:
                xmp = chunk.start + len(opening), chunk.end
            elif chunk.kind == b"eXIf" or opening.startswith(_PNG_NEEDED):
                continue
            kept.remove(chunk)
    size = sum(end - start for _, start, end in kept)
    return Excerpt(
        _peak_bytes(size + _length(xmp), size),
        lambda: png.file_of([*png.header_chunks(data), *(png.framed(data, chunk) for chunk in kept)]),
        xmp,
    )


def tiff_excerpt(data: Contents) -> Excerpt:
    """Leave out the picture data, and tags that are too large to parse. A large XMP packet is passed on as it is."""
    directories = Directories(data)
    entries, bulky = directories.entries, set()
    if sum(entry.size for entry in entries) > _MAX_PARSED_BYTES:
        bulky = {entry for entry in entries if entry.size > _BULKY_BYTES and entry.tag not in _NEEDED_TAGS}
    xmp = next(((entry.start, entry.start + entry.size) for entry in bulky if entry.tag == Tag.XMLPacket), None)
    kept = [entry for entry in entries if entry not in bulky]
    size = sum(entry.size for entry in kept)
    iptc = {entry.tag: (entry.start, entry.start + entry.size) for entry in reversed(kept) if entry.tag in _IPTC_TAGS}
    peak_bytes = _peak_bytes(size + _length(xmp), size) + _iptc_bytes(data, list(iptc.values()))
    return Excerpt(peak_bytes, lambda: directories.copied(bulky), xmp)


def _cr3_excerpt(data: Contents) -> Excerpt:
    # The EXIF ends with the `moov` box. Exiv2 gives up on all of it over a flaw in any box that follows.
    end, xmp = bmff.first_box(data, b"moov", 0, len(data))[1], None
    for kind, (start, stop) in bmff.boxes(data, 0, len(data)):
        if kind == b"uuid" and data[start : start + len(XMP_UUID)] == XMP_UUID:
            xmp = start + len(XMP_UUID), stop
            break
    return Excerpt(_peak_bytes(end + _length(xmp), end), lambda: data[:end], xmp)


def _raw_excerpt(data: Contents, path: Path) -> Excerpt:
    if raw.is_cr3(data):
        return _cr3_excerpt(data)
    if not data[:4].startswith(TIFF_MAGIC):
        return _whole_file(data, path, _MAX_PARSED_BYTES)  # in a layout of the maker's own, so its size is a guess
    # A maker note points to other parts of the file, so the directories alone are the second choice.
    size = sum(entry.size for entry in Directories(data).entries)
    return _whole_file(data, path, size) if size <= _MAX_PARSED_BYTES else tiff_excerpt(data)


def _jxl_excerpt(data: Contents, path: Path) -> Excerpt | None:
    if data[: len(JXL_BOXES_MAGIC)] != JXL_BOXES_MAGIC:
        return None
    costs = {b"Exif": 1, b"xml ": 1, b"brob": 10}  # the last is either of the others, compressed
    size = sum(costs.get(kind, 0) * _length(span) for kind, span in bmff.boxes(data, 0, len(data)))
    return _whole_file(data, path, size) if size else None


def excerpt_of(kind: Format, data: Contents, path: Path) -> Excerpt | None:
    """Plan to read a file's metadata, unless it has none for the reader."""
    match kind:
        case "GIF" | "BMP":
            return None
        case "JXL":
            return _jxl_excerpt(data, path)
        case "JPEG":
            return _jpeg_excerpt(data)
        case "PNG":
            return _png_excerpt(data)
        case "TIFF":
            return tiff_excerpt(data)
        case "RAW":
            return _raw_excerpt(data, path)
        case "WEBP":
            size = sum(_length(span) for name, span in webp.chunks(data) if name in (b"EXIF", b"XMP "))
            return _whole_file(data, path, size, read_bytes=len(data))
        case _:
            types = bmff.item_types(data)
            size = sum(_length(span) for item, span in bmff.item_spans(data) if types.get(item) in (b"Exif", b"mime"))
            return _whole_file(data, path, size)
