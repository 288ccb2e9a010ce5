"""Noticing a phone whose positions are erased as its photos are read, which Android does for most apps."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from edge.records import Metadata
from edge.util.wording import counted

MIN_PHOTOS = 3


class Gps(NamedTuple):
    """Whether one file has a position."""

    camera: str | None = None
    is_stated: bool = False
    is_blank: bool = False

    @classmethod
    def of(cls, metadata: Metadata) -> "Gps":
        return cls(metadata.camera, bool(metadata.position), metadata.has_blank_gps)


class BlankGps:
    """Counts blank positions. A camera that has some real ones has merely missed a fix now and then."""

    def __init__(self) -> None:
        self._blank = Counter[str | None]()
        self._working: set[str | None] = set()

    def count(self, files: Iterable[Gps]) -> None:
        for file in files:
            self._blank[file.camera] += file.is_blank
            if file.is_stated:
                self._working.add(file.camera)

    @property
    def photos(self) -> int:
        """How many photos are from cameras that have given only blank positions, if that is enough to tell."""
        total = sum(count for camera, count in self._blank.items() if camera not in self._working)
        return total if total >= MIN_PHOTOS else 0


def advice(photos: int) -> str:
    return (
        f"The GPS position is blank in {counted(photos, 'photo')}. Android erases it for an app that lacks the"
        " permission for photos' locations. Grant that, or copy them by cable, and scan again: they keep their edits."
    )
