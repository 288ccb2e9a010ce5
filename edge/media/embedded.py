"""`read_embedded(data)`: the metadata blocks inside a photo file, by the best reader that this platform has."""

from importlib.util import find_spec

if find_spec("pyexiv2"):
    from edge.media.embedded_exiv2 import read_embedded
else:
    from edge.media.embedded_pillow import read_embedded

__all__ = ["read_embedded"]
