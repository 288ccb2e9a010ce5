"""The metadata blocks inside a photo file, read with pyexiv2. No other module knows about it."""

import os
from pathlib import Path
from threading import Lock
from typing import Any

import pyexiv2
from PIL import ExifTags

from edge.errors import UnreadableError
from edge.media.blocks import Embedded, iptc_text

_LOCK = Lock()  # Exiv2 is not thread safe
_MUTE = 4  # at any other level pyexiv2 prints to stdout, and refuses ordinary files over a maker note


def _values(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def _named(key: str) -> str:
    """Put an EXIF tag's name in the place of its number.

    Exiv2 gives only a number for a tag outside its usual directory, which is where rpicam-still puts the model.
    """
    group, _, name = key.rpartition(".")
    misplaced = group in ("Exif.Image", "Exif.Photo") and name.startswith("0x")
    return f"{group}.{ExifTags.TAGS.get(int(name, 16), name)}" if misplaced else key


def _iptc_text(latin1: str) -> str:
    return iptc_text(latin1.encode("latin-1"))


def _opened(source: bytes | Path) -> Any:
    if isinstance(source, Path):
        # Absolute, so that Exiv2 cannot take it for a URL. Latin-1 passes on the bytes of any name.
        return pyexiv2.Image(os.fsencode(source.absolute()).decode("latin-1"), "latin-1")
    # Built in two steps because the buffer must be freed by hand even when the constructor raises.
    image = pyexiv2.ImageData.__new__(pyexiv2.ImageData)
    try:
        image.__init__(source)
    except Exception:
        image.buffer.destroy()
        raise
    return image


def read_embedded(source: bytes | Path) -> Embedded:
    with _LOCK:
        pyexiv2.set_log_level(_MUTE)
        try:
            image = _opened(source)
        except (RuntimeError, ValueError, IndexError, OverflowError, MemoryError) as error:
            raise UnreadableError(f"its metadata cannot be read: {error}") from None
        try:
            # Latin-1 accepts any byte, so one odd tag cannot hide all the others.
            exif = {_named(key): _values(value)[0] for key, value in image.read_exif("latin-1").items()}
            iptc = {key: [*map(_iptc_text, _values(value))] for key, value in image.read_iptc("latin-1").items()}
            size = image.get_pixel_width(), image.get_pixel_height()
            return Embedded(exif, iptc, image.read_raw_xmp("latin-1").encode("latin-1"), size if all(size) else None)
        except (RuntimeError, ValueError, IndexError, OverflowError, AttributeError) as error:
            raise UnreadableError(f"its metadata cannot be read: {error}") from None
        finally:
            image.close()
