"""Decoding a picture at no more than the size that the model and the thumbnail need."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from math import ceil
from threading import Semaphore
from typing import IO

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from edge.errors import CutOffError, UnreadableError
from edge.media import jpeg
from edge.media.eighth import BLOCK_PX, decode_eighth
from edge.media.formats import Format
from edge.records import Pixels

MAX_PIXELS = 250_000_000
MIN_SHORT_SIDE_PX = 224  # unless the model takes more
THUMBNAIL_LONG_SIDE_PX = 320
THUMBNAIL_QUALITY = 70

# Pillow's own limit would turn away a 200 MP phone photo.
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS) if Image.MAX_IMAGE_PIXELS else None
cv2.setNumThreads(1)  # photos are spread over the cores already

# Decoding a whole HEIC takes over 100 MB. Four at once would end a 512 MB Pi, so allow one for each GB.
_LARGE_DECODE_PIXELS = 4_000_000
_LARGE_DECODES = Semaphore(max(1, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 30))

# By EXIF orientation: whether to swap rows and columns, and then OpenCV's code for the axes to flip.
_TURNS = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0)}
_BAD_HEADER = "damaged or cut off: its header cannot be read"
_TOO_LARGE = f"refused: larger than {MAX_PIXELS // 1_000_000} megapixels"


@contextmanager
def _decoder_errors() -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError:
        raise UnreadableError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableError(_BAD_HEADER) from None
    except MemoryError:
        raise UnreadableError("not enough memory to decode it") from None
    except Exception as error:  # Pillow's plugins raise a dozen built-in types over bad data
        if "truncated" in str(error).lower():
            raise CutOffError from None
        raise UnreadableError(f"damaged or cut off: {str(error).strip()}") from None


def _check_size(size: tuple[int, int]) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise UnreadableError(_TOO_LARGE)


def open_picture(file: IO[bytes], kind: Format) -> Image.Image:
    """Reads only the header."""
    if kind == "HEIF":
        if not find_spec("pillow_heif"):
            raise UnreadableError("HEIC needs the pillow-heif package, which is not installed")
        import pillow_heif

        pillow_heif.register_heif_opener(depth_images=False, aux_images=False)
    with _decoder_errors():
        picture = Image.open(file, formats=[kind])
    _check_size(picture.size)
    return picture


def jpeg_size(data: bytes) -> tuple[int, int]:
    header = jpeg.header_of(data)
    if not header.width or not header.height:
        raise UnreadableError(_BAD_HEADER)
    _check_size((header.width, header.height))
    return header.width, header.height


def turn_needed(picture: Image.Image, exif_orientation: int) -> int:
    if picture.format in ("HEIF", "TIFF"):
        return 1  # these decoders turn the picture themselves
    if picture.format == "AVIF":
        with _decoder_errors():
            return int(picture.getexif().get(ExifTags.Base.Orientation, 1))  # Pillow puts the container's turn here
    return exif_orientation


def upright_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if 5 <= orientation <= 8 else size


def _shrink_limit(size: tuple[int, int], short_side_px: int) -> float:
    return max(1, min(min(size) / short_side_px, max(size) / THUMBNAIL_LONG_SIDE_PX))


def _as_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):
        # Pillow would clip 16-bit and floating-point grey to white.
        levels = np.nan_to_num(np.asarray(picture, np.float32))
        picture = Image.fromarray((levels.clip(0) * (255 / max(float(levels.max()), 1e-9))).astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def upright(pixels: Pixels, orientation: int) -> Pixels:
    transposes, flip = _TURNS.get(orientation, (False, None))
    turned = cv2.transpose(pixels) if transposes else pixels
    return np.asarray(turned if flip is None else cv2.flip(turned, flip))


def decode_reduced(picture: Image.Image, orientation: int, short_side_px: int = MIN_SHORT_SIDE_PX) -> Pixels:
    with _decoder_errors():
        # A JPEG is then decoded at 1/2, 1/4 or 1/8 scale, and a HEIC from a thumbnail that is large enough.
        limit = _shrink_limit(picture.size, short_side_px)
        picture.draft("RGB", (ceil(picture.width / limit), ceil(picture.height / limit)))
        with _LARGE_DECODES if picture.width * picture.height > _LARGE_DECODE_PIXELS else nullcontext():
            picture.load()
            reducible = picture if picture.mode in ("RGB", "RGBA", "L", "CMYK") else _as_rgb(picture)
            factor = int(_shrink_limit(picture.size, short_side_px))
            small = _as_rgb(reducible.reduce(factor) if factor > 1 else reducible)
            stored = np.frombuffer(small.tobytes("raw", "BGR"), np.uint8).reshape(small.height, small.width, 3)
            picture.close()
    return upright(stored, orientation)


def decode_jpeg(data: bytes, orientation: int, short_side_px: int = MIN_SHORT_SIDE_PX) -> Pixels:
    if min(jpeg_size(data)) >= BLOCK_PX * short_side_px and (eighth := decode_eighth(data)) is not None:
        return upright(reduced(eighth, short_side_px), orientation)
    # Pillow and OpenCV wrap the same libjpeg-turbo, but OpenCV prints its warnings and gives no cause for a refusal.
    whole = data if data.endswith(jpeg.END_MARKER) else data + jpeg.LAST_BLOCK_FILLER
    return decode_reduced(open_picture(io.BytesIO(whole), "JPEG"), orientation, short_side_px)


def reduced(pixels: Pixels, short_side_px: int = MIN_SHORT_SIDE_PX) -> Pixels:
    """Halved for as long as that leaves enough, as a JPEG is when it is decoded."""
    height, width = pixels.shape[:2]
    # Halving has a fast path in OpenCV, and other factors do not.
    while _shrink_limit((width, height), short_side_px) >= 2:
        height, width = height // 2, width // 2
        pixels = np.asarray(
            cv2.resize(pixels[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        )
    return pixels


def thumbnail_of(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    scale = min(1, THUMBNAIL_LONG_SIDE_PX / max(height, width))
    # Down to half size, interpolating leaves no pixel out, and is ten times as quick as averaging.
    method = cv2.INTER_LINEAR if scale > 0.5 else cv2.INTER_AREA
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.asarray(cv2.resize(pixels, size, interpolation=method))


def encoded(thumbnail: Pixels) -> bytes:
    return cv2.imencode(".jpg", thumbnail, [cv2.IMWRITE_JPEG_QUALITY, THUMBNAIL_QUALITY])[1].tobytes()
