"""Decoding a picture at no more than the size that the model and the thumbnail need."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from typing import IO

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from edge.errors import CutOffError, UnreadableError
from edge.media import jpeg, progressive, raw
from edge.media.budget import Method, run_within_budget
from edge.media.contents import Contents, part_of, stream_of
from edge.media.dc_decoder import BLOCK_PX, decode_eighth
from edge.media.formats import Format
from edge.media.opening import MAX_PIXELS, open_image
from edge.media.shrinking import THUMBNAIL_LONG_SIDE_PX as THUMBNAIL_LONG_SIDE_PX
from edge.media.shrinking import Size, held_bytes, shrink, shrink_limit, shrinking_bytes
from edge.records import Pixels
from edge.util.extras import is_installed

MAX_SIDE_PX = 250_000
MIN_SHORT_SIDE_PX = 224  # unless the model takes more
THUMBNAIL_QUALITY = 70
JPEG_QUALITY = 90  # of the photos that edgetag takes

# By EXIF orientation: whether to swap rows and columns, and then OpenCV's code for the axes to flip.
_TURNS = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0)}
_BAD_HEADER = "damaged or cut off: its header cannot be read"
_TOO_LARGE = f"refused: larger than {MAX_PIXELS // 1_000_000} megapixels"


@contextmanager
def decoder_errors() -> Iterator[None]:
    """Turn whatever a decoder raises into an `UnreadableError`."""
    try:
        yield
    except UnreadableError:
        raise
    except Image.DecompressionBombError:
        raise UnreadableError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableError(_BAD_HEADER) from None
    except MemoryError:
        raise UnreadableError("not enough memory to decode it") from None
    except Exception as error:  # Pillow's plugins raise a dozen built-in types over bad data
        if "truncated" in str(error).lower():
            raise CutOffError from None
        raise UnreadableError(f"damaged or cut off: {str(error).strip() or type(error).__name__}") from None


def check_size(size: tuple[int, int]) -> None:
    if not all(size):
        raise UnreadableError(_BAD_HEADER)
    if size[0] * size[1] > MAX_PIXELS:
        raise UnreadableError(_TOO_LARGE)
    if max(size) > MAX_SIDE_PX:
        raise UnreadableError(f"refused: a side is longer than {MAX_SIDE_PX:,} pixels")


def open_picture(file: IO[bytes], kind: Format) -> Image.Image:
    """Open a picture with Pillow, reading only its header."""
    if kind == "HEIF":
        if not is_installed("pillow_heif"):
            raise UnreadableError("HEIC needs the pillow-heif package, which is not installed")
        import pillow_heif

        pillow_heif.register_heif_opener(depth_images=False, aux_images=False)
    with decoder_errors():
        picture = open_image(file, [kind])
    check_size(picture.size)
    return picture


def upright_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if 5 <= orientation <= 8 else size


def upright(pixels: Pixels, orientation: int) -> Pixels:
    transposes, flip = _TURNS.get(orientation, (False, None))
    turned = cv2.transpose(pixels) if transposes else pixels
    return np.asarray(turned if flip is None else cv2.flip(turned, flip))


def turn_between(applied: int, wanted: int) -> int:
    """Return the orientation that takes a picture turned by one EXIF orientation to where another would have."""
    probe = np.arange(6, dtype=np.uint8).reshape(2, 3)
    have, want = upright(probe, applied), upright(probe, wanted)
    return next(turn for turn in range(1, 9) if np.array_equal(upright(have, turn), want))


def decoding_task(size: Size) -> str:
    """Word what a refusal is about."""
    return f"decoding its {size[0]} x {size[1]} pixels"


def draft_size(size: Size, short_side_px: int) -> Size:
    """Find the smallest size that is enough."""
    limit = shrink_limit(size, short_side_px)
    return ceil(size[0] / limit), ceil(size[1] / limit)


def decode_reduced(picture: Image.Image, orientation: int, short_side_px: int = MIN_SHORT_SIDE_PX) -> Pixels:
    """Decode a picture whole, and close it. The caller sees to the memory budget."""
    with decoder_errors():
        if picture.format != "HEIF":
            picture.draft("RGB", draft_size(picture.size, short_side_px))  # a JPEG at 1/2, 1/4 or 1/8 scale
        picture.load()
        return upright(shrink([picture], picture.size, short_side_px), orientation)


def _libjpeg_method(data: Contents, header: jpeg.Layout, short_side_px: int) -> Method[Pixels]:
    def decode() -> Pixels:
        # Pillow and OpenCV wrap the same libjpeg-turbo, but OpenCV prints warnings and gives no cause for a refusal.
        padding = 0 if data[-2:] == jpeg.END_MARKER else jpeg.LAST_BLOCK_FILLER_BYTES
        return decode_reduced(open_picture(stream_of(data, padding), "JPEG"), 1, short_side_px)

    least_width, least_height = draft_size(header.size, short_side_px)
    most = min(header.width // least_width, header.height // least_height)
    scale = next(each for each in (8, 4, 2, 1) if each <= most)
    size = ceil(header.width / scale), ceil(header.height / scale)
    segment_bytes = 3 * header.scan_start  # Pillow keeps them, and joins those of one kind
    working_bytes = max(header.coefficient_bytes, shrinking_bytes(size, short_side_px))
    return Method(segment_bytes + held_bytes(size, "RGB") + working_bytes, decode)


def _jpeg_methods(data: Contents, header: jpeg.Layout, short_side_px: int) -> Iterator[Method[Pixels]]:
    def reduce(eighth: Pixels | None) -> Pixels | None:
        return None if eighth is None else reduced(eighth, short_side_px)

    def from_dc_scans() -> Pixels | None:
        return reduce(progressive.decode_dc_scans(data, header))

    def refuse_as_cut_off() -> None:
        raise CutOffError

    is_eighth_enough = min(header.size) >= BLOCK_PX * short_side_px
    is_progressive = header.frame == jpeg.PROGRESSIVE_FRAME
    header = jpeg.with_end(data, header) if is_progressive else header
    has_all_scans = header.scan_end is not None  # without an end marker, only libjpeg can tell
    if is_eighth_enough and is_progressive and has_all_scans:
        yield Method(progressive.peak_bytes(header), from_dc_scans)
    elif is_eighth_enough and not header.coefficient_bytes:
        file_bytes = 0 if isinstance(data, bytes) else len(data)
        plane_bytes = 12 * header.width * header.height // BLOCK_PX**2
        yield Method(file_bytes + plane_bytes, lambda: reduce(decode_eighth(data[:])))
    yield _libjpeg_method(data, header, short_side_px)
    if is_progressive:
        yield Method(progressive.peak_bytes(header), from_dc_scans if has_all_scans else refuse_as_cut_off)
    if thumbnail := raw.find_preview(part_of(data, 2, header.scan_start), header.size):
        yield _libjpeg_method(thumbnail, jpeg.header_of(thumbnail), short_side_px)._replace(is_last_resort=True)


def decode_jpeg(data: Contents, orientation: int, short_side_px: int = MIN_SHORT_SIDE_PX) -> Pixels:
    header = jpeg.header_of(data)
    check_size(header.size)
    with decoder_errors():
        stored = run_within_budget(_jpeg_methods(data, header, short_side_px), decoding_task(header.size))
    return upright(stored, orientation)


def reduced(pixels: Pixels, short_side_px: int = MIN_SHORT_SIDE_PX) -> Pixels:
    """Halve a picture for as long as that leaves enough, as a JPEG is when it is decoded."""
    height, width = pixels.shape[:2]
    # Halving has a fast path in OpenCV, and other factors do not.
    while shrink_limit((width, height), short_side_px) >= 2:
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


def jpeg_of(pixels: Pixels) -> bytes:
    """Encode a frame as a photo."""
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
