"""A large picture of a live camera's view without its objects, which crops are compared with."""

from collections.abc import Iterable

import cv2
import numpy as np

from edge.objects.motion import rim_median
from edge.objects.rects import Rect
from edge.records import Pixels


class Scenery:
    """Follows the view by taking over a frame now and then, except where something stands."""

    def __init__(self, frame: Pixels, now_s: float) -> None:
        self._pixels, self.taken_s = frame.copy(), now_s
        self._shift = 0j  # by which the camera has shaken since, in shares of the frame

    def fits(self, frame: Pixels) -> bool:
        return self._pixels.shape == frame.shape

    def shake(self, shift: complex) -> None:
        self._shift += shift

    def pixels(self) -> Pixels:
        """Return the picture, moved to where the camera points now."""
        height, width = self._pixels.shape[:2]
        across, down = round(self._shift.real * width), round(self._shift.imag * height)
        if across or down:
            self._pixels = np.roll(self._pixels, (down, across), (0, 1))
            self._shift -= complex(across / width, down / height)
        return self._pixels

    def refresh(self, frame: Pixels, now_s: float, occupied: Iterable[Rect]) -> None:
        old, kept = self.pixels(), []
        for box in occupied:
            part = box.grown(1.2).slices(frame.shape)
            # What is kept is brought to the light of its rim, or its outline would show.
            before, after = (rim_median(each[part]) + 4 for each in (old, frame))
            kept.append((part, cv2.transform(old[part], np.diag(after / before))))
        np.copyto(old, frame)
        for part, pixels in kept:
            old[part] = pixels
        self.taken_s = now_s
