"""Reading the pixels of a photo that is in the catalog already: from its file, or from a stored JPEG."""

import logging
from collections.abc import Collection
from io import BytesIO
from pathlib import Path

import numpy as np

from edge.records import PhotoFile, Pixels

_log = logging.getLogger(__name__)


def decoded(jpeg: bytes) -> Pixels:
    from PIL import Image  # the decoders are imported only once they are needed, which on most hubs is never

    return np.ascontiguousarray(np.asarray(Image.open(BytesIO(jpeg), formats=["JPEG"]).convert("RGB"))[..., ::-1])


def read_still(path: Path, turn: int | None, short_side_px: int, ids: Collection[str] | None = None) -> Pixels | None:
    """Decode a file in its photo's orientation, which a sidecar may have set.

    Returns `None` if it is no still, cannot be read, or no longer has one of these ids.
    """
    from edge.media.reading import open_photo

    try:
        with open_photo(PhotoFile(path, ""), turn) as photo:
            return photo.decode(short_side_px) if photo.decode and (ids is None or photo.metadata.id in ids) else None
    except Exception as error:  # whatever is wrong with one file must not hold up the rest
        _log.debug("Its thumbnail stands in for %s: %s", path, error)
        return None
