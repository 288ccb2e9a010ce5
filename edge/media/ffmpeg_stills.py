"""One picture decoded by FFmpeg, which holds it once and as it is coded: a third or less of what Pillow takes."""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from edge.errors import UnreadableError
from edge.media.contents import Contents, Span, pieces
from edge.media.shrinking import Size, bgr_of
from edge.records import Pixels
from edge.util.extras import is_installed

IS_INSTALLED = is_installed("av")

_PADDING_PX = 128


class Colours(NamedTuple):
    """How YCbCr becomes RGB, numbered as in ITU-T H.273."""

    matrix: int
    is_full_range: bool


def most_pixels(size: Size) -> int:
    """Return the most pixels that FFmpeg needs for a frame of this size, with its padding."""
    return (size[0] + _PADDING_PX) * (size[1] + _PADDING_PX)


def decode_frame(codec: str, data: Contents, spans: list[Span], size: Size, configuration: bytes = b"") -> Any:
    """Decode the spans as one packet. A picture larger than `size`, which the budget went by, is an error."""
    import av

    packet, filled = av.Packet(sum(end - start for start, end in spans)), 0
    for piece in pieces(data, spans):
        memoryview(packet)[filled : filled + len(piece)] = piece
        filled += len(piece)
    context: Any = av.CodecContext.create(codec, "r")
    context.thread_count = 1
    context.options = {"max_pixels": str(most_pixels(size))}
    if configuration:
        context.extradata = configuration
    try:
        frames = [*context.decode(packet), *context.decode(None)]
    except av.FFmpegError as error:
        raise UnreadableError(f"damaged or cut off: {error.strerror}") from None
    if not frames:
        raise UnreadableError("damaged: it holds no picture data")
    return frames[0]


def scaled(frame: Any, size: Size, colours: Colours | None = None) -> Pixels:
    """Resize a decoded picture, with white behind what is transparent."""
    if colours:
        frame.colorspace, frame.color_range = colours.matrix, 2 if colours.is_full_range else 1
    options = {"interpolation": "AREA", "src_color_range": frame.color_range}
    if any(component.is_alpha for component in frame.format.components):
        return bgr_of(Image.fromarray(frame.reformat(*size, "rgba", **options).to_ndarray()))
    return np.ascontiguousarray(frame.reformat(*size, "bgr24", **options).to_ndarray())
