"""Opening a picture with Pillow under our own limit of size."""

import threading
from pathlib import Path
from typing import IO

from PIL import Image, ImageFile

MAX_PIXELS = 250_000_000

_limit_lock = threading.Lock()


def open_image(source: IO[bytes] | Path, formats: list[str] | None = None) -> ImageFile.ImageFile:
    """Read a picture's header.

    Pillow's limit would turn away a 200 MP phone photo. It is the whole program's, so it is put back at once.
    """
    with _limit_lock:
        limit = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = limit and max(limit, MAX_PIXELS)
        try:
            return Image.open(source, formats=formats)
        finally:
            Image.MAX_IMAGE_PIXELS = limit
