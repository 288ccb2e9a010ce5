"""Composed clips: real subjects, cut out of photos, pass through a still photo of a garden that stirs in the wind."""

from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

import cv2
import numpy as np

from edge.objects.rects import Rect
from edge.records import Kind, Pixels


class Visitor(NamedTuple):
    """One subject's passage. It enters at the frame's edge, walks to the middle, rests there, and walks on."""

    cutout: Pixels  # with an alpha channel
    kind: Kind
    share: float  # of the frame, that its box takes
    start_s: float
    walk_s: float = 6  # to cross the whole frame
    rest_s: float = 0
    ground: float = 0.85  # where its feet are, as a share of the frame's height
    is_leftward: bool = False

    @property
    def end_s(self) -> float:
        return self.start_s + self.walk_s + self.rest_s


def cut_out(photo: Pixels, box: Rect) -> Pixels:
    """Cut out what is in a box, with GrabCut."""
    rows, columns = box.slices(photo.shape)
    labels, bounds = np.zeros(photo.shape[:2], np.uint8), (columns.start, rows.start)
    size = columns.stop - columns.start, rows.stop - rows.start
    cv2.setRNGSeed(0)
    cv2.grabCut(photo, labels, (*bounds, *size), np.zeros((1, 65)), np.zeros((1, 65)), 4, cv2.GC_INIT_WITH_RECT)
    _, parts, stats, _ = cv2.connectedComponentsWithStats(labels & 1)
    largest = 1 + int(stats[1:, cv2.CC_STAT_AREA].argmax())
    left, top, width, height, _ = stats[largest]
    alpha = cv2.GaussianBlur(np.where(parts == largest, 255, 0).astype(np.uint8), (3, 3), 0)
    return np.dstack([photo, alpha])[top : top + height, left : left + width]


def _paste(frame: Pixels, subject: Pixels, left: int, top: int) -> None:
    rows = slice(max(top, 0), min(top + subject.shape[0], frame.shape[0]))
    columns = slice(max(left, 0), min(left + subject.shape[1], frame.shape[1]))
    if rows.start < rows.stop and columns.start < columns.stop:
        part = subject[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
        alpha = part[..., 3:] / np.float32(255)
        frame[rows, columns] = frame[rows, columns] * (1 - alpha) + part[..., :3] * alpha


class Scene:
    """Draws the frame of any moment."""

    def __init__(
        self, photo: Pixels, size: tuple[int, int], visitors: list[Visitor], *, night: bool = False, wind: float = 0
    ) -> None:
        """`wind` is how far the upper half sways, as a share of the frame's width. At night it is grey and noisy."""
        self.visitors, self.is_night, self._wind, self._size = visitors, night, wind, size
        self._backdrop = np.asarray(cv2.resize(photo, size, interpolation=cv2.INTER_CUBIC), np.uint8)
        self._subjects = [self._scaled(each) for each in visitors]
        self._random = np.random.default_rng(0)
        columns, rows = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size))
        self._grid = np.dstack([columns, rows])
        self._sway = [self._random.standard_normal((9, 16, 2), np.float32) for _ in range(2)]
        for field in self._sway:
            field[5:] = 0
        # The camera's own lamp lights the middle and the near ground best.
        lamp = 255 * (0.3 + 0.6 * np.exp(-6 * ((columns / size[0] - 0.5) ** 2 + (rows / size[1] - 0.75) ** 2)))
        self._lamp = lamp.astype(np.uint8)
        self._noise = self._random.normal(128, 5 if night else 2, (size[1] + 64, size[0] + 64)).astype(np.uint8)

    def _scaled(self, visitor: Visitor) -> Pixels:
        height, width = visitor.cutout.shape[:2]
        scale = sqrt(visitor.share * self._size[0] * self._size[1] / (width * height))
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        return np.asarray(cv2.resize(visitor.cutout, None, fx=scale, fy=scale, interpolation=method), np.uint8)

    def frame(self, time_s: float) -> Pixels:
        (width, height), frame = self._size, self._backdrop.copy()
        if self._wind:
            sway = (self._sway[0] * np.sin(3.1 * time_s) + self._sway[1] * np.sin(4.7 * time_s)) * self._wind * width
            moved = self._grid + cv2.resize(sway.astype(np.float32), self._size)
            frame = np.asarray(cv2.remap(frame, moved, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT))
        for visitor, subject in zip(self.visitors, self._subjects, strict=True):
            if visitor.start_s <= time_s <= visitor.end_s:
                passed_s = time_s - visitor.start_s
                walked = (passed_s - min(max(passed_s - visitor.walk_s / 2, 0), visitor.rest_s)) / visitor.walk_s
                left = (1 - walked if visitor.is_leftward else walked) * (width + subject.shape[1]) - subject.shape[1]
                _paste(frame, subject, round(left), max(round(visitor.ground * height) - len(subject), 0))
        down, across = self._random.integers(64, size=2)
        noise = cv2.cvtColor(self._noise[down : down + height, across : across + width], cv2.COLOR_GRAY2BGR)
        if self.is_night:
            lit = cv2.multiply(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), self._lamp, scale=1 / 255)
            frame = np.asarray(cv2.cvtColor(lit, cv2.COLOR_GRAY2BGR), np.uint8)
        frame = np.asarray(cv2.addWeighted(frame, 1, noise, 1, -128), np.uint8)
        clock = f"2025-06-14 23:{int(time_s) // 60 % 60:02}:{int(time_s) % 60:02}"
        cv2.putText(frame, clock, (width // 50, height // 16), 0, height / 800, (255, 255, 255), max(height // 400, 1))
        return frame

    def frames(self, seconds: float, rate: float) -> Iterator[tuple[float, Pixels]]:
        return ((number / rate, self.frame(number / rate)) for number in range(round(seconds * rate)))
