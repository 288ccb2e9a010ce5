"""What a trigger is, and the one that takes a photo whenever the scene changes."""

from math import inf
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.capture.cameras import CameraFrame
from edge.capture.shots import Shot, ShotMetadata
from edge.objects.zones import Areas
from edge.records import Pixels

_GRID = (64, 48)
MIN_LEVEL_CHANGE = 20  # of 255, after averaging over a cell, which takes most sensor noise away
MIN_CHANGED_SHARE = 0.015
ADAPTATION = 0.25  # a thing that arrives and stays becomes background within a few looks
COOLDOWN_S = 2


class Trigger(Protocol):
    """Decides which frames to save, besides those that a timer or a person asks for."""

    def look(self, frame: CameraFrame, now_s: float, metadata: ShotMetadata, patience_s: float) -> list[Shot]:
        """Look at a frame for at most `patience_s`, and return the frames to save now."""

    def objects_in_view(self) -> str | None:
        """Return what is being tracked, as a `Shot` has it, for a photo that a timer or a person has asked for."""

    def finish(self) -> list[Shot]:
        """Return the frames still to save, since the camera has gone or the watch stops."""


class ChangeTrigger:
    """Gives every frame in which enough has changed, whatever has."""

    def __init__(self, areas: Areas) -> None:
        self._areas = areas
        self._background: NDArray[np.float32] | None = None
        self._shot_s = -inf

    def look(self, frame: CameraFrame, now_s: float, metadata: ShotMetadata, patience_s: float) -> list[Shot]:
        if not self.sees_change(frame.preview) or now_s < self._shot_s + COOLDOWN_S:
            return []
        self._shot_s = now_s
        return [Shot(frame.jpeg(), frame.preview, metadata)]

    def objects_in_view(self) -> str | None:
        return None

    def finish(self) -> list[Shot]:
        self._background = None
        return []

    def sees_change(self, preview: Pixels) -> bool:
        part = self._areas.region.slices(preview.shape)
        grey, watched = cv2.cvtColor(preview[part], cv2.COLOR_BGR2GRAY), self._areas.watched(preview.shape)[part]
        cells = cv2.resize(grey, _GRID, interpolation=cv2.INTER_AREA).astype(np.float32)
        if self._background is None:
            self._background = cells
            return False
        # A cloud, or the camera's own exposure control, scales every cell alike.
        gain = np.clip(np.median((cells + 10) / (self._background + 10)), 0.5, 2)
        expected = (self._background + 10) * gain - 10
        self._background = (expected + ADAPTATION * (cells - expected)).astype(np.float32)
        changed = np.abs(cells - expected.clip(0, 255)) > MIN_LEVEL_CHANGE
        return bool((changed * cv2.resize(watched, _GRID)).mean() >= MIN_CHANGED_SHARE)
