"""The parts of a camera's view that its owner has drawn: named zones, masks, and the region."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.objects.rects import WHOLE_FRAME, Rect
from edge.settings import Polygon, Settings


class Areas(NamedTuple):
    """Where to look for objects, and what the places are called. Corners are shares of the frame."""

    zones: Mapping[str, Polygon] = {}
    masks: Sequence[Polygon] = ()
    region: Rect = WHOLE_FRAME

    @classmethod
    def of(cls, settings: Settings) -> "Areas":
        return cls(settings.zones, list(settings.masks.values()), Rect(*settings.region or WHOLE_FRAME))

    def watched(self, shape: tuple[int, ...]) -> NDArray[np.float32]:
        """Return a picture of this shape that is 1 where movement counts, and 0 elsewhere."""
        counts = np.zeros(shape[:2], np.float32)
        counts[self.region.slices(shape)] = 1
        for mask in self.masks:
            cv2.fillPoly(counts, [(np.array(mask) * shape[1::-1]).round().astype(np.int32)], 0)
        return counts

    def zones_of(self, box: Rect) -> list[str]:
        """List the zones that an object stands in: those that hold the middle of its box's lower edge."""
        foot = box.centre.real, box.bottom
        return [
            name
            for name, corners in self.zones.items()
            if cv2.pointPolygonTest(np.array(corners, np.float32), foot, measureDist=True) > -1e-3
        ]
