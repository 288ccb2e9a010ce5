"""The form in which either metadata reader hands over what it found."""

from contextlib import suppress
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Embedded:
    """A file's EXIF, IPTC and XMP blocks.

    Keys and values are spelled as Exiv2 spells them: `Exif.GPSInfo.GPSLatitude` is `52/1 27/1 3788/100`.
    """

    exif: dict[str, str] = field(default_factory=dict)
    iptc: dict[str, list[str]] = field(default_factory=dict)
    xmp: bytes = b""
    size: tuple[int, int] | None = None  # of the main picture, as stored

    @property
    def packet(self) -> bytes:
        """The XMP without the padding that writers leave around it."""
        return self.xmp.strip(b"\0 \t\r\n")

    def tag(self, name: str) -> str:
        # Cameras disagree on which directory a tag belongs in.
        values = (self.exif.get(f"Exif.{group}.{name}") for group in ("Photo", "Image", "GPSInfo"))
        return next(filter(None, values), "")


def iptc_text(stored: bytes) -> str:
    # IPTC has a field for the character set, but writers of UTF-8 often leave it out.
    with suppress(UnicodeDecodeError):
        return stored.decode("utf-8")
    return stored.decode("cp1252", "replace")
