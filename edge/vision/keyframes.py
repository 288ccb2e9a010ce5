"""One pass over a clip: its shots, how steady it is, and the frames that stand for it."""

from collections.abc import Callable, Iterable
from math import exp
from typing import NamedTuple

import cv2
import numpy as np

from edge.records import MAX_SHOTS, Pixels, Shot
from edge.vision.shots import Floats, ShotFinder, colour_shares

FRAME_SIZE = (96, 54)
MAX_KEY_FRAMES = 12
_MAX_SAMPLES = 256
_SAME_VIEW = 0.12
_SHAKY_SHARE = 0.006  # of the width: a jerk of this much in every frame scores 0.37
_MAX_JERK_SHARE = 0.05
_GRID = np.array([[(x, y)] for x in range(12, 96, 24) for y in range(9, 54, 18)], np.float32)


class KeyFrames(NamedTuple):
    shots: list[Shot]
    steadiness: float | None
    key_seconds: list[float]  # the one that stands for the most of the clip first


class _Shake:
    """Measures steadiness: how little the optical flow changes from frame to frame. A pan is steady."""

    def __init__(self) -> None:
        self._before: Pixels | None = None
        self._flow: Floats | None = None
        self._total, self._count = 0.0, 0

    def add(self, pixels: Pixels) -> None:
        grey, flow = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), np.uint8), None
        if self._before is not None:
            moved, found, error = cv2.calcOpticalFlowPyrLK(
                self._before, grey, _GRID, _GRID.copy(), winSize=(13, 13), maxLevel=1
            )
            tracked = (moved - _GRID)[(found == 1) & (error < 15)]
            flow = np.sort(tracked, axis=0)[len(tracked) // 2] if len(tracked) >= len(_GRID) / 2 else None
        if flow is not None and self._flow is not None:
            self._total += min(float(np.hypot(*(flow - self._flow))) / FRAME_SIZE[0], _MAX_JERK_SHARE)
            self._count += 1
        self._before, self._flow = grey, flow

    @property
    def steadiness(self) -> float | None:
        return round(exp(-self._total / self._count / _SHAKY_SHARE), 2) if self._count else None


def _key_seconds(samples: list[tuple[float, Floats]]) -> list[float]:
    """Choose the key frames' times: the middle frame of each cluster of views.

    A blank frame is chosen only if there is no other.
    """
    samples = [(seconds, colours) for seconds, colours in samples if colours.max() < 0.97] or samples
    views = np.sqrt([colours for _, colours in samples])
    seeds = [int((views @ views.mean(axis=0)).argmax())]
    while len(seeds) < MAX_KEY_FRAMES and (nearest := (views @ views[seeds].T).max(axis=1)).min() < 1 - _SAME_VIEW:
        seeds.append(int(nearest.argmin()))
    cluster_of = (views @ views[seeds].T).argmax(axis=1)
    clusters = sorted((np.flatnonzero(cluster_of == each) for each in set(cluster_of.tolist())), key=len, reverse=True)
    return [samples[rows[(views[rows] @ views[rows].mean(axis=0)).argmax()]][0] for rows in clusters]


def study(frames: Iterable[tuple[float, Pixels]], on_frame: Callable[[], None]) -> KeyFrames:
    """Find a clip's shots, steadiness and key frames in one pass. `frames` are of `FRAME_SIZE`, each with its time."""
    finder, shake, shots, samples, stride = ShotFinder(), _Shake(), list[Shot](), list[tuple[float, Floats]](), 1
    for number, (seconds, pixels) in enumerate(frames):
        shots += finder.add(number, seconds, pixels)[: MAX_SHOTS - len(shots)]
        shake.add(pixels)
        on_frame()
        if number % stride == 0:
            samples.append((seconds, colour_shares(pixels)))
            if len(samples) > _MAX_SAMPLES:
                samples, stride = samples[::2], stride * 2
    return KeyFrames(sorted([*shots, *finder.finish()][:MAX_SHOTS]), shake.steadiness, _key_seconds(samples))
