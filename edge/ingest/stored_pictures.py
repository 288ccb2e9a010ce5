"""Reading the pixels of a photo that is in the catalog already: from its file, or from a stored JPEG."""

import logging
from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np

from edge.media.reading import open_photo
from edge.records import PhotoFile, Pixels

_log = logging.getLogger(__name__)


def decoded(jpeg: bytes) -> Pixels:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR), np.uint8)


def read_still(path: Path, short_side_px: int, ids: Collection[str] | None = None) -> Pixels | None:
    """Decode a file, or return `None` if it is no still, cannot be read, or no longer has one of these ids."""
    try:
        with open_photo(PhotoFile(path, "")) as photo:
            return photo.decode(short_side_px) if photo.decode and (ids is None or photo.metadata.id in ids) else None
    except Exception as error:  # whatever is wrong with one file must not hold up the rest
        _log.debug("Its thumbnail stands in for %s: %s", path, error)
        return None
