"""`read_embedded(source)`: the metadata blocks in a photo's bytes or file, by this platform's best reader."""

from edge.media import png
from edge.util.extras import is_installed

if is_installed("pyexiv2"):
    from edge.media.embedded_exiv2 import read_embedded
else:
    from edge.media.embedded_pillow import read_embedded

__all__ = ["read_embedded", "read_exif"]


def read_exif(block: bytes) -> dict[str, str]:
    """Read EXIF that has been taken out of a file which the reader cannot open."""
    return read_embedded(png.holding_exif(block.removeprefix(b"Exif\0\0"))).exif
