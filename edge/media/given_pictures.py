"""The pictures that a program hands over: arrays, PIL images, and files as bytes or by their path."""

import io
import os
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge.errors import UnreadableError, UsageError
from edge.media.formats import SNIFF_BYTES, sniff
from edge.media.opening import MAX_PIXELS
from edge.media.pixels import JPEG_QUALITY, decode_jpeg, decoder_errors, jpeg_of, reduced
from edge.media.reading import open_photo
from edge.media.shrinking import shrink
from edge.records import Metadata, PhotoFile, Pixels
from edge.util.storage import cause_of, expanded

MAX_SIDE_PX = 65_500  # a JPEG's own limit
MAX_BYTES = 100_000_000
MIN_DECODED_SHARE = 0.9  # of its stated length; the preview in a RAW file may lack a few rows

# Readers need a file. One in memory spares a camera's card a write for each frame.
_SCRATCH = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
# By the number of channels, and whether they are in OpenCV's order.
_TO_BGR = {
    (1, False): cv2.COLOR_GRAY2BGR,
    (1, True): cv2.COLOR_GRAY2BGR,
    (3, False): cv2.COLOR_RGB2BGR,
    (4, False): cv2.COLOR_RGBA2BGR,
    (4, True): cv2.COLOR_BGRA2BGR,
}


class OpenPicture(NamedTuple):
    """A picture that has been checked. It is converted only if it is used."""

    decode: Callable[[int], Pixels]  # given the shorter side needed
    jpeg: Callable[[], bytes]
    metadata: Metadata | None = None  # what an encoded picture says of itself


def _check_size(width: int, height: int, described: str) -> None:
    if not (width and height):
        raise UsageError(f"a frame must not be empty; this is {described}")
    if max(width, height) > MAX_SIDE_PX or width * height > MAX_PIXELS:
        limits = f"{MAX_PIXELS // 1_000_000} megapixels, and {MAX_SIDE_PX:,} pixels a side"
        raise UsageError(f"a frame may have {limits}; this is {described}")


def _from_pixels(convert: Callable[[], Pixels], metadata: Metadata | None = None) -> OpenPicture:
    pixels = cache(convert)
    return OpenPicture(lambda short_side_px: reduced(pixels(), short_side_px), lambda: jpeg_of(pixels()), metadata)


def _from_array(array: NDArray[Any], bgr: bool) -> OpenPicture:
    described = f"{array.dtype}, {array.shape}"
    channels = 1 if array.ndim == 2 else array.shape[2] if array.ndim == 3 else 0
    if array.dtype != np.uint8 or channels not in (1, 3, 4):
        raise UsageError(f"a frame must be uint8, height x width x 1, 3 or 4; this is {described}")
    _check_size(array.shape[1], array.shape[0], described)
    # Always a copy, since a camera's library may fill the same array with its next frame.
    code = _TO_BGR.get((channels, bgr))
    return _from_pixels(lambda: array.copy() if code is None else np.asarray(cv2.cvtColor(array, code), np.uint8))


def _from_image(image: Image.Image) -> OpenPicture:
    _check_size(*image.size, f"an image of {image.width} x {image.height}")

    def convert() -> Pixels:
        with decoder_errors():
            return shrink([image.copy()], image.size, min(image.size))  # which closes the copy

    blocks = {name: image.info[name] for name in ("exif", "xmp") if image.info.get(name)}
    if not blocks:
        return _from_pixels(convert)
    # It was opened from a file, which says which way is up, and when it was taken.
    encoded = io.BytesIO()
    with decoder_errors():
        Image.fromarray(convert()[..., ::-1]).save(encoded, "JPEG", quality=JPEG_QUALITY, **blocks)
    return _from_bytes(encoded.getvalue())


def _from_bytes(content: bytes, suffix: str = "") -> OpenPicture:
    with tempfile.NamedTemporaryFile(dir=_SCRATCH, suffix=suffix) as scratch:
        scratch.write(content)
        scratch.flush()
        with open_photo(PhotoFile(Path(scratch.name), "", known_as=Path(f"frame{suffix}"))) as photo:
            metadata = photo.metadata
            if photo.video or not photo.decode:
                raise UnreadableError("not a still picture; `scan` takes clips and RAW files")
            if sniff(content[:SNIFF_BYTES], "") == "JPEG":
                return OpenPicture(partial(decode_jpeg, content, metadata.turn), lambda: content, metadata)
            pixels = photo.decode(min(metadata.width or MAX_SIDE_PX, metadata.height or MAX_SIDE_PX))
    if max(pixels.shape[:2]) < MIN_DECODED_SHARE * max(metadata.width or 0, metadata.height or 0):
        raise UnreadableError("only a small preview of it can be decoded; `scan` takes RAW and very large files")
    _check_size(pixels.shape[1], pixels.shape[0], f"a picture of {pixels.shape[1]} x {pixels.shape[0]}")
    return _from_pixels(lambda: pixels, metadata)


def _check_length(count: int) -> None:
    if count > MAX_BYTES:
        raise UnreadableError(f"refused: larger than {MAX_BYTES // 1_000_000} MB")


def _from_file(path: Path) -> OpenPicture:
    try:
        _check_length(path.stat().st_size)
        return _from_bytes(path.read_bytes(), path.suffix)
    except OSError as error:
        raise UnreadableError(f"{path}: cannot be read: {cause_of(error)}") from None
    except UnreadableError as error:
        raise UnreadableError(f"{path}: {error}") from None


def open_given(picture: object, *, bgr: bool) -> OpenPicture:
    """Check a program's picture. `bgr` says that an array's channels are in OpenCV's order.

    The wrong type or shape is a `UsageError`, and a damaged picture an `UnreadableError`.
    """
    if isinstance(picture, np.ndarray):
        return _from_array(picture, bgr)
    if isinstance(picture, Image.Image):
        return _from_image(picture)
    if isinstance(picture, bytes | bytearray | memoryview):
        _check_length(memoryview(picture).nbytes)
        return _from_bytes(bytes(picture))
    if isinstance(picture, str | os.PathLike):
        return _from_file(expanded(picture))
    given = "None" if picture is None else f"of type {type(picture).__name__}"
    raise UsageError(f"a frame must be a NumPy array, a PIL image, or a picture file's bytes or path; this is {given}")
