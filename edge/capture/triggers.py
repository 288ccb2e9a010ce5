"""Noticing that something in the scene has changed."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.records import Pixels

_GRID = (64, 48)
MIN_LEVEL_CHANGE = 20  # of 255, after averaging over a cell, which takes most sensor noise away
MIN_CHANGED_SHARE = 0.015
ADAPTATION = 0.25  # a thing that arrives and stays becomes background within a few looks


class ChangeDetector:
    def __init__(self, region: Sequence[float] | None) -> None:
        """Start without a background. `region` is left, top, width and height, as shares of the frame."""
        self._region = region or (0, 0, 1, 1)
        self._background: NDArray[np.float32] | None = None

    def sees_change(self, preview: Pixels) -> bool:
        height, width = preview.shape[:2]
        left, top, across, down = self._region
        first_row, first_column = min(int(top * height), height - 1), min(int(left * width), width - 1)
        part = preview[first_row:, first_column:][: max(1, round(down * height)), : max(1, round(across * width))]
        cells = cv2.resize(cv2.cvtColor(part, cv2.COLOR_BGR2GRAY), _GRID, interpolation=cv2.INTER_AREA).astype(
            np.float32
        )
        if self._background is None:
            self._background = cells
            return False
        # A cloud, or the camera's own exposure control, scales every cell alike.
        gain = np.clip(np.median((cells + 10) / (self._background + 10)), 0.5, 2)
        expected = (self._background + 10) * gain - 10
        self._background = (expected + ADAPTATION * (cells - expected)).astype(np.float32)
        return bool((np.abs(cells - expected.clip(0, 255)) > MIN_LEVEL_CHANGE).mean() >= MIN_CHANGED_SHARE)
