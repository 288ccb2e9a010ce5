"""A TIFF's pixels, a few strips or one row of tiles at a time. Pillow decodes each piece as a small TIFF of its own."""

import io
import zlib
from collections.abc import Callable, Iterator
from itertools import accumulate
from math import ceil

from PIL import Image, TiffTags
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from edge.media.contents import Contents, Inflater, Span, stream_of
from edge.media.shrinking import Size, band_rows, held_bytes

_UNCOMPRESSED, _LZW, _OLD_JPEG, _DEFLATE = 1, 5, 6, (8, 32946)
_YCBCR = 6
_CODING_TAGS = (
    *(Tag.BitsPerSample, Tag.Compression, Tag.PhotometricInterpretation, Tag.FillOrder, Tag.SamplesPerPixel),
    *(Tag.PlanarConfiguration, Tag.T4Options, Tag.T6Options, Tag.Predictor, Tag.ColorMap, Tag.ExtraSamples),
    *(Tag.SampleFormat, Tag.JPEGTables, Tag.YCbCrCoefficients, Tag.YCbCrSubSampling, Tag.YCbCrPositioning),
    Tag.ReferenceBlackWhite,
)


def block_spans(tags: ImageFileDirectory_v2) -> list[Span]:
    """Find where the strips or tiles lie."""
    offsets = tags.get(Tag.StripOffsets) or tags.get(Tag.TileOffsets, ())
    lengths = tags.get(Tag.StripByteCounts) or tags.get(Tag.TileByteCounts, ())
    pairs = zip(offsets, lengths, strict=False)
    return [(start, start + length) for start, length in pairs if type(start) is type(length) is int]


class Blocks:
    """The strips or tiles of a TIFF's first page."""

    def __init__(self, data: Contents, tags: ImageFileDirectory_v2, mode: str) -> None:
        self._data, self._tags, self._mode = data, tags, mode
        self._spans = block_spans(tags)
        self.size: Size = tags[Tag.ImageWidth], tags[Tag.ImageLength]  # as stored
        self._is_tiled = Tag.TileWidth in tags
        self._width = int(tags.get(Tag.TileWidth) or self.size[0])
        strip_rows = min(tags.get(Tag.RowsPerStrip) or self.size[1], self.size[1])
        self._height = int(tags.get(Tag.TileLength) or strip_rows)
        samples, bits = tags.get(Tag.SamplesPerPixel, 1), max(tags.get(Tag.BitsPerSample, (1,)))
        self._planes = int(samples if tags.get(Tag.PlanarConfiguration) == 2 else 1)
        self._row_bytes: int = ceil(self._width * bits * samples // self._planes / 8)  # in one plane
        self._across, self._down = ceil(self.size[0] / self._width), ceil(self.size[1] / self._height)
        self._compression = tags.get(Tag.Compression, _UNCOMPRESSED)
        self._is_ycbcr = tags.get(Tag.PhotometricInterpretation) == _YCBCR

    @property
    def are_separable(self) -> bool:
        """Whether each block can be found, and decoded without the others."""
        return self._compression != _OLD_JPEG and len(self._spans) == self._across * self._down * self._planes

    @property
    def are_lzw_strips(self) -> bool:
        return self._compression == _LZW and not self._is_tiled

    @property
    def _can_be_cut(self) -> bool:
        """Whether a strip is larger than a band, and its rows can be reached without a TIFF decoder."""
        is_plain = not self._is_tiled and not self._is_ycbcr and self._tags.get(Tag.FillOrder, 1) == 1
        return is_plain and self._compression in (_UNCOMPRESSED, *_DEFLATE) and self._height > band_rows(self._width)

    @property
    def _strips_in_band(self) -> int:
        return 1 if self._is_tiled else max(1, band_rows(self._width) // self._height)

    @property
    def raw_bytes(self) -> int:
        return self._row_bytes * self._planes * self._height * self._across * self._down

    @property
    def buffer_bytes(self) -> int:
        """The memory in which libtiff decodes one block."""
        if self._compression == _UNCOMPRESSED:
            return 0
        row_bytes = self._row_bytes * self._planes
        # A JPEG block may be progressive, and YCbCr is converted to RGBA.
        return self._height * (2 * row_bytes + 4 * self._width if self._is_ycbcr else row_bytes)

    @property
    def band_bytes(self) -> int:
        """The most memory that `bands` takes."""
        if self._can_be_cut:
            rows = band_rows(self._width)
            return held_bytes((self._width, rows), self._mode) + 4 * rows * self._row_bytes * self._planes
        rows, longest = self._height * self._strips_in_band, max(end - start for start, end in self._spans)
        stored = min(longest * self._strips_in_band * self._planes, 16 * len(self._data))
        row_of_tiles = held_bytes((self.size[0], rows), self._mode) if self._is_tiled else 0
        return 2 * stored + self.buffer_bytes + held_bytes((self._width, rows), self._mode) + row_of_tiles

    def bands(self) -> Iterator[Image.Image]:
        if self._is_tiled:
            return map(self._row_of_tiles, range(self._down))
        return self._cut_strips() if self._can_be_cut else self._grouped_strips()

    def _decoded(self, strips: list[bytes], rows: int, strip_rows: int) -> Image.Image:
        tags = ImageFileDirectory_v2(prefix=self._tags.prefix)
        for tag in _CODING_TAGS:
            if tag in self._tags:
                tags.tagtype[tag], tags[tag] = self._tags.tagtype[tag], self._tags[tag]
        lengths = tuple(map(len, strips))
        layout = {
            Tag.ImageWidth: self._width,
            Tag.ImageLength: rows,
            Tag.RowsPerStrip: strip_rows,
            Tag.StripOffsets: (0, *accumulate(lengths[:-1])),  # Pillow counts them from the directory's end
            Tag.StripByteCounts: lengths,
        }
        for tag, value in layout.items():
            tags.tagtype[tag], tags[tag] = TiffTags.LONG, value
        file = io.BytesIO()
        tags.save(file)
        file.writelines(strips)
        picture = Image.open(file, formats=["TIFF"])
        picture.load()
        return picture

    def _spans_of(self, blocks: range) -> list[Span]:
        in_plane = self._across * self._down
        return [self._spans[plane * in_plane + block] for plane in range(self._planes) for block in blocks]

    def _decoded_blocks(self, blocks: range, rows: int) -> Image.Image:
        return self._decoded([self._data[start:end] for start, end in self._spans_of(blocks)], rows, self._height)

    def _row_of_tiles(self, row: int) -> Image.Image:
        band = None
        for column in range(self._across):
            number = row * self._across + column
            tile = self._decoded_blocks(range(number, number + 1), self._height)
            if band is None:
                # Cropping beyond its edge makes a band with the tile's mode and palette.
                band = tile.crop((0, 0, self.size[0], min(self._height, self.size[1] - row * self._height)))
            band.paste(tile, (column * self._width, 0))
        assert band is not None
        return band

    def _grouped_strips(self) -> Iterator[Image.Image]:
        for first in range(0, self._down, self._strips_in_band):
            strips = range(first, min(first + self._strips_in_band, self._down))
            yield self._decoded_blocks(strips, min(strips.stop * self._height, self.size[1]) - first * self._height)

    def _reader(self, span: Span) -> Callable[[int], bytes]:
        """Make a function that reads a strip's next bytes, and codes them as the file's strips are coded."""
        if self._compression in _DEFLATE:
            inflater = Inflater(self._data, [span])
            return lambda length: zlib.compress(inflater.read(length), level=0)
        stream = stream_of(self._data)
        stream.seek(span[0])
        return stream.read

    def _cut_strips(self) -> Iterator[Image.Image]:
        for strip in range(self._down):
            readers = [self._reader(span) for span in self._spans_of(range(strip, strip + 1))]
            strip_rows = min(self._height, self.size[1] - strip * self._height)
            for top in range(0, strip_rows, band_rows(self._width)):
                rows = min(band_rows(self._width), strip_rows - top)
                yield self._decoded([read(rows * self._row_bytes) for read in readers], rows, rows)
