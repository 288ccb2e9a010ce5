"""The metadata blocks inside a photo file. This is the only module that knows about pyexiv2."""

from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import pyexiv2

from edge.errors import UnreadableError

_LOCK = Lock()  # Exiv2 is not thread safe
_MUTE = 4  # at any other level pyexiv2 prints to stdout, and refuses ordinary files over a maker note


@dataclass(frozen=True)
class Embedded:
    """Keys and values are spelled as Exiv2 spells them: `Exif.GPSInfo.GPSLatitude` is `52/1 27/1 3788/100`."""

    exif: dict[str, str] = field(default_factory=dict)
    iptc: dict[str, list[str]] = field(default_factory=dict)
    xmp: bytes = b""
    size: tuple[int, int] | None = None  # of the main picture, as stored


def _values(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def _iptc_text(latin1: str) -> str:
    # IPTC has a field for the character set, but writers of UTF-8 often leave it out.
    with suppress(UnicodeDecodeError):
        return latin1.encode("latin-1").decode("utf-8")
    return latin1.encode("latin-1").decode("cp1252", "replace")


def read_embedded(data: bytes) -> Embedded:
    with _LOCK:
        pyexiv2.set_log_level(_MUTE)
        # Built in two steps because the buffer must be freed by hand even when the constructor raises.
        image = pyexiv2.ImageData.__new__(pyexiv2.ImageData)
        try:
            image.__init__(data)
        except (RuntimeError, ValueError, IndexError, OverflowError, MemoryError) as error:
            image.buffer.destroy()
            raise UnreadableError(f"its metadata cannot be read: {error}") from None
        try:
            # Latin-1 accepts any byte, so one odd tag cannot hide all the others.
            exif = {key: _values(value)[0] for key, value in image.read_exif("latin-1").items()}
            iptc = {key: [*map(_iptc_text, _values(value))] for key, value in image.read_iptc("latin-1").items()}
            size = image.get_pixel_width(), image.get_pixel_height()
            return Embedded(exif, iptc, image.read_raw_xmp("latin-1").encode("latin-1"), size if all(size) else None)
        except (RuntimeError, ValueError, IndexError, OverflowError, AttributeError) as error:
            raise UnreadableError(f"its metadata cannot be read: {error}") from None
        finally:
            image.close()
