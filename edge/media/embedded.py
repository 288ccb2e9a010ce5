"""`read_embedded(source)`: the metadata blocks in a photo's bytes or file, by this platform's best reader."""

from importlib.util import find_spec

if find_spec("pyexiv2"):
    from edge.media.embedded_exiv2 import read_embedded
else:
    from edge.media.embedded_pillow import read_embedded

__all__ = ["read_embedded"]
