"""A small stand-in for a camera's RAW file: a TIFF of sensor data, with a JPEG preview inside."""

import io
import zlib
from datetime import datetime

import numpy as np
from PIL import Image

from tests.support import CAT, picture


def write_dng(path, taken, preview_subject=CAT):
    random = np.random.default_rng(zlib.crc32(taken.encode()))
    sensor = Image.fromarray(random.integers(0, 4096, (400, 600), np.uint16))
    preview = io.BytesIO()
    if preview_subject:
        picture(preview_subject).resize((480, 320)).save(preview, "JPEG")
    path.parent.mkdir(parents=True, exist_ok=True)
    sensor.save(path, "TIFF", tiffinfo={0x9003: f"{datetime.fromisoformat(taken):%Y:%m:%d %H:%M:%S}"})
    path.write_bytes(path.read_bytes() + preview.getvalue())
    return path
