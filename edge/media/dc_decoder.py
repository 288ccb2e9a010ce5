"""A JPEG at 1/8 scale, from its DC coefficients alone."""

import cv2
import numpy as np

from edge.media import _dc
from edge.media.baseline import Baseline, read_baseline
from edge.records import Pixels

BLOCK_PX = 8


def block_levels(data: bytes | memoryview, header: Baseline) -> list[Pixels] | None:
    """Decode one level a block for each component, up to the edge of the last MCU."""
    luma = header.components[0]
    rows, columns = -(-header.height // (BLOCK_PX * luma.down)), -(-header.width // (BLOCK_PX * luma.across))
    planes = [np.empty((rows * each.down, columns * each.across), np.uint8) for each in header.components]
    scan = memoryview(data)[header.scan_start :]
    is_whole = _dc.decode_scan(scan, header.components, planes, rows, columns, header.restart_interval)
    return planes if is_whole else None


def decode_eighth(data: bytes) -> Pixels | None:
    """Decode a JPEG at 1/8 scale, not turned upright.

    Returns `None` for a file that needs a full decoder, if only to say what is wrong.
    """
    header = read_baseline(data)
    planes = block_levels(data, header) if header else None
    if not header or not planes:
        return None
    picture = np.s_[: -(-header.height // BLOCK_PX), : -(-header.width // BLOCK_PX)]
    luma, *colour = planes
    if not colour:
        return np.asarray(cv2.cvtColor(luma[picture], cv2.COLOR_GRAY2BGR))
    blue, red = (cv2.resize(plane, luma.shape[::-1], interpolation=cv2.INTER_LINEAR) for plane in colour)
    return np.asarray(cv2.cvtColor(cv2.merge([luma, red, blue])[picture], cv2.COLOR_YCrCb2BGR))
