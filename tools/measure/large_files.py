"""Makers of files that are costly to decode, for `tools.measure.memory` and the tests."""

import io
import struct
import zlib
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
import pillow_heif
import tifffile
from PIL import Image

from edge.records import Pixels
from tools.sample_day import exif_for, sample_picture

Size = tuple[int, int]

MP_24, MP_48, MP_60, MP_200 = (6000, 4000), (8064, 6048), (9504, 6336), (16320, 12240)
PANORAMA = 16000, 4000
TAKEN = datetime(2025, 6, 14, 12)


def scene(size: Size, grain: int = 0) -> Pixels:
    """Enlarge a portrait, in RGB. Grain makes it compress as poorly as a camera's picture."""
    pixels = np.asarray(cv2.resize(np.asarray(sample_picture("astronaut.png")), size), np.uint8)
    if grain:
        noise = np.random.default_rng(0).integers(0, grain, (64, size[0], 3), np.uint8)
        for top in range(0, size[1], 64):
            rows = pixels[top : top + 64]
            rows[:] = cv2.add(rows, noise[: len(rows)])
    return pixels


def write_picture(
    path: Path, size: Size, mode: str = "RGB", grain: int = 0, orientation: int = 1, **options: Any
) -> None:
    """Write any format that Pillow knows by the name's ending."""
    pillow_heif.register_heif_opener()
    exif = Image.Exif() if path.suffix == ".tif" else exif_for(TAKEN, None)  # libtiff cannot write a whole EXIF
    exif[0x0112] = orientation
    Image.fromarray(scene(size, grain)).convert(mode).save(path, exif=exif.tobytes(), **options)


def write_motion_photo(path: Path) -> None:
    write_picture(path, MP_200, grain=24, orientation=6, quality=95)
    with path.open("ab") as file:
        file.write(np.random.default_rng(0).bytes(5_000_000))


def write_tiff(path: Path, size: Size, dtype: str = "uint16", grey: bool = False, **options: Any) -> None:
    pixels = scene(size, grain=8)[..., 1] if grey else scene(size, grain=8)
    levels = pixels if dtype == "uint8" else pixels.astype(dtype) * 257
    tifffile.imwrite(path, levels, photometric="minisblack" if grey else "rgb", **options)


def write_layered_tiff(path: Path, size: Size, layer_bytes: int) -> None:
    """Photoshop keeps a picture's layers in one tag."""
    taken, layers = (0x9003, "s", 0, f"{TAKEN:%Y:%m:%d %H:%M:%S}", True), b"\xaa" * layer_bytes
    write_tiff(path, size, "uint8", extratags=[taken, (37724, 7, layer_bytes, layers, True)])


def write_raw(path: Path, sensor: Size, preview: Size) -> None:
    levels = np.random.default_rng(0).integers(0, 4096, sensor[::-1], np.uint16)
    Image.fromarray(levels).save(path, "TIFF", tiffinfo={0x9003: f"{TAKEN:%Y:%m:%d %H:%M:%S}"})
    stream = io.BytesIO()
    Image.fromarray(scene(preview, grain=8)).save(stream, "JPEG", quality=90)
    with path.open("ab") as file:
        file.write(stream.getvalue())


def png_chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def write_blank_png(
    path: Path, size: Size, palette: bool = False, interlaced: bool = False, chunks: Iterable[bytes] = ()
) -> None:
    """Write a black PNG without holding its pixels."""
    header = struct.pack(">IIBBBBB", *size, 1 if palette else 8, 3 if palette else 2, 0, 0, interlaced)
    # Zeros are valid however they are divided into rows, and an interlaced picture only has more rows.
    row = bytes((size[0] // 8 if palette else 3 * size[0]) + (16 if interlaced else 1))
    packer = zlib.compressobj(1)
    packed = b"".join(packer.compress(row) for _ in range(size[1])) + packer.flush()
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header))
        if palette:
            file.write(png_chunk(b"PLTE", bytes(6)) + png_chunk(b"tRNS", b"\x80"))
        file.writelines([*chunks, png_chunk(b"IDAT", packed), png_chunk(b"IEND", b"")])


def write_deep_png(path: Path, size: Size, grey: bool = False) -> None:
    levels = scene(size, grain=8).astype(np.uint16) * 251
    cv2.imwrite(str(path), levels[..., 1] if grey else levels[..., ::-1])


def write_wordy_png(path: Path) -> None:
    write_blank_png(path, MP_24, chunks=[png_chunk(b"tEXt", b"Comment\0" + b"a" * 60_000_000)])


def write_clip(
    path: Path, size: Size, codec: str = "libx265", pixel_format: str = "yuv420p", frames: int = 24, settings: str = ""
) -> None:
    """`settings` are x264's or x265's own."""
    own = {"x265-params": f"log-level=none:{settings}"} if codec == "libx265" else {"x264-params": settings}
    pixels = scene(size)
    with av.open(path, "w") as container:
        stream: Any = container.add_stream(codec, 30, {"preset": "veryfast", **own})
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = *size, pixel_format
        for number in range(frames):
            frame = av.VideoFrame.from_ndarray(np.roll(pixels, 8 * number, axis=1), "rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


_picture = partial(write_picture, grain=8)
_progressive = partial(_picture, progressive=True, quality=92)
_heic = partial(_picture, quality=50, enc_params={"preset": "ultrafast"})
_avif = partial(_picture, speed=10)

LARGE_FILES: dict[str, Callable[[Path], None]] = {
    "200mp-turned-with-trailer.jpg": write_motion_photo,
    "200mp-best-quality.jpg": partial(write_picture, size=MP_200, grain=16, quality=100, subsampling=0),
    "200mp-progressive.jpg": partial(_progressive, size=MP_200),
    "50mp-progressive.jpg": partial(_progressive, size=(8660, 5774)),
    "50mp-progressive-444.jpg": partial(_progressive, size=(8660, 5774), subsampling=0),
    "16000x4000.jpg": partial(_picture, size=PANORAMA),
    "16000x4000-progressive.jpg": partial(_progressive, size=PANORAMA),
    "30000x2000.jpg": partial(_picture, size=(30000, 2000)),
    "30000x2000-progressive.jpg": partial(_progressive, size=(30000, 2000)),
    "65000x440.jpg": partial(_picture, size=(65000, 440), orientation=6),
    "200mp-cmyk.jpg": partial(_picture, size=MP_200, mode="CMYK"),
    "48mp-cmyk-progressive.jpg": partial(_progressive, size=MP_48, mode="CMYK"),
    "250mp-palette.png": partial(write_blank_png, size=(15800, 15800), palette=True),
    "200000x223.png": partial(write_blank_png, size=(200_000, 223)),
    "1080x30000-alpha.png": partial(write_picture, size=(1080, 30000), mode="RGBA", compress_level=1),
    "24mp.png": partial(_picture, size=MP_24, compress_level=1),
    "24mp-16-bit.png": partial(write_deep_png, size=MP_24),
    "60mp-16-bit-grey.png": partial(write_deep_png, size=MP_60, grey=True),
    "16000x4000.png": partial(_picture, size=PANORAMA, compress_level=1),
    "24mp-interlaced.png": partial(write_blank_png, size=MP_24, interlaced=True),
    "200mp-interlaced.png": partial(write_blank_png, size=MP_200, interlaced=True),
    "24mp-60mb-of-text.png": write_wordy_png,
    "24mp.webp": partial(_picture, size=MP_24, method=0),
    "24mp-alpha.webp": partial(_picture, size=MP_24, mode="LA", method=0),
    "24mp-lossless.webp": partial(_picture, size=MP_24, lossless=True, method=0, quality=0),
    "16000x4000.webp": partial(_picture, size=PANORAMA, method=0),
    "200mp-lossless.webp": partial(write_picture, size=MP_200, mode="L", lossless=True, method=0, quality=0),
    "24mp-16-bit.tif": partial(write_tiff, size=MP_24),
    "24mp-16-bit-one-zip-strip.tif": partial(write_tiff, size=MP_24, compression="zlib", rowsperstrip=4000),
    "24mp-one-lzw-strip.tif": partial(_picture, size=MP_24, compression="tiff_lzw", strip_size=2**30),
    "60mp-one-lzw-strip.tif": partial(_picture, size=MP_60, compression="tiff_lzw", strip_size=2**30),
    "60mp-16-bit.tif": partial(write_tiff, size=MP_60),
    "60mp-lzw-turned.tif": partial(_picture, size=MP_60, compression="tiff_lzw", orientation=6),
    "60mp-tiled.tif": partial(write_tiff, size=MP_60, dtype="uint8", compression="zlib", tile=(256, 256)),
    "60mp-float.tif": partial(write_tiff, size=MP_60, dtype="float32", grey=True),
    "24mp-100mb-of-layers.tif": partial(write_layered_tiff, size=MP_24, layer_bytes=100_000_000),
    "63mp-panorama.heic": partial(_heic, size=(16382, 3840), tile_size=512, thumbnails=[512]),
    "63mp-panorama-no-thumbnail.heic": partial(_heic, size=(16382, 3840), tile_size=512),
    "48mp.heic": partial(_heic, size=MP_48, tile_size=512, thumbnails=[416], orientation=6),
    "48mp-one-piece.heic": partial(_heic, size=MP_48),
    "24mp.avif": partial(_avif, size=MP_24),
    "24mp-444-alpha.avif": partial(_avif, size=MP_24, mode="RGBA", subsampling="4:4:4"),
    "120mb.dng": partial(write_raw, sensor=MP_60, preview=MP_60),
    "300mb.dng": partial(write_raw, sensor=(14204, 10652), preview=(4000, 3000)),
    "4k-hevc.mp4": partial(write_clip, size=(3840, 2160)),
    "4k-hevc-10-bit.mp4": partial(write_clip, size=(3840, 2160), pixel_format="yuv420p10le"),
    "4k-h264-16-references.mp4": partial(write_clip, size=(3840, 2160), codec="libx264", settings="ref=16"),
    "8k-hevc.mp4": partial(write_clip, size=(7680, 4320), frames=12),
}
