"""Finding the parts of a fixed camera's frame that differ from its background.

The background is a running mean of the frames, with each pixel's usual deviation from it. So water, leaves in the wind
and a printed clock raise their own thresholds. Changes of light and a shaking mount are taken out before comparing.
"""

from collections.abc import Iterable
from math import sqrt
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.objects.rects import Rect, around
from edge.records import Pixels

Levels = NDArray[np.float32]  # a picture of 0 to 255, in colour or in one channel

WORKING_PIXELS = 60_000  # at which a subject of 0.2% of the frame has 120
MIN_BLOB_SHARE = 0.0003
MAX_BLOBS = 12
STRONG_BLOB = 2.5  # thresholds
MIN_DIFFERENCE = 7  # of 255
MIN_CONTRAST = 0.08  # of a pixel's own brightness, since light is never matched exactly
TYPICAL_DIFFERENCES = 4  # how many times the frame's median difference, which a change of light raises
DEVIATIONS = 3.5  # how many times its usual deviation a pixel must differ by
MEAN_MEMORY_S = 8
DEVIATION_MEMORY_S = 5
SETTLING_S, UNCOVERED_S = 10, 0.5
SHAKEN_SHARE = 0.01  # when this much of the frame differs, the camera itself may have moved
MAX_SHAKE_SHARE = 0.05  # of the frame's width

_BLACK_OFFSET = 16  # added before dividing levels, so that noise in the dark makes no large ratios
_LIGHT_GRID = (32, 24)
_LIGHT_STEPS = 255 / (2 * np.log(1.6))  # local light is followed up to 1.6 times brighter or darker
_JOINING_KERNEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


class Blob(NamedTuple):
    """A connected part of the frame that differs from the background."""

    box: Rect
    share: float  # of the frame
    strength: float  # its mean difference, in thresholds

    @property
    def is_strong(self) -> bool:
        return self.strength >= STRONG_BLOB

    @property
    def salience(self) -> float:
        return self.strength * sqrt(self.share)


def working_size(shape: tuple[int, ...]) -> tuple[int, int]:
    scale = min(1, sqrt(WORKING_PIXELS / (shape[0] * shape[1])))
    return max(8, round(shape[1] * scale)), max(8, round(shape[0] * scale))


def working_copy(pixels: Pixels, size: tuple[int, int]) -> Levels:
    """Return a frame at the size that motion is looked for in, with its noise smoothed."""
    # Down to half size, interpolating leaves no pixel out, and is much quicker than averaging.
    method = cv2.INTER_LINEAR if pixels.shape[1] <= 2 * size[0] else cv2.INTER_AREA
    return np.asarray(cv2.GaussianBlur(cv2.resize(pixels, size, interpolation=method), (3, 3), 0), np.float32)


def _cells(picture: Levels) -> Levels:
    sampled = cv2.resize(picture, (2 * _LIGHT_GRID[0], 2 * _LIGHT_GRID[1]))
    return np.asarray(cv2.resize(sampled, _LIGHT_GRID, interpolation=cv2.INTER_AREA), np.float32) + _BLACK_OFFSET


def rim_median(picture: NDArray[Any]) -> NDArray[np.floating]:
    """Return each channel's median along a picture's four edges."""
    return np.asarray(np.median(np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]]), axis=0))


def exposed_like(background: Levels, frame: Levels) -> Levels:
    """Scale each of a background's colours to a frame's, as the camera's exposure and white balance have."""
    gains = np.median((_cells(frame) / _cells(background)).reshape(-1, 3), axis=0)
    return np.asarray(cv2.transform(background, np.column_stack([np.diag(gains), (gains - 1) * _BLACK_OFFSET])))


def lit_like(background: Levels, frame: Levels) -> Levels:
    """Follow the light that changes over large parts of a frame, such as a cloud's shadow."""
    steps = np.log(_cells(frame).sum(axis=2) / _cells(background).sum(axis=2)) * _LIGHT_STEPS + 128.5
    # The median of a neighbourhood leaves out what is smaller than half of it.
    smoothed = cv2.medianBlur(steps.clip(0, 255).astype(np.uint8), 7)
    gains = np.exp((smoothed.astype(np.float32) - 128) / np.float32(_LIGHT_STEPS))
    spread = cv2.cvtColor(cv2.resize(gains, frame.shape[1::-1]), cv2.COLOR_GRAY2BGR)
    return np.asarray(np.minimum((background + _BLACK_OFFSET) * spread - _BLACK_OFFSET, 255), np.float32)


def difference(one: Levels, other: Levels) -> Levels:
    """Return each pixel's largest difference in any colour."""
    blue, green, red = cv2.split(cv2.absdiff(one, other))
    return np.asarray(cv2.max(cv2.max(blue, green), red), np.float32)


def _shake_between(background: Levels, frame: Levels) -> complex:
    """Return by how many pixels the camera has shaken; 0 if it has not, or has turned altogether."""
    greys = [cv2.pyrDown(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)) for picture in (background, frame)]
    window = cv2.createHanningWindow(greys[0].shape[::-1], cv2.CV_32F)
    (across, down), _ = cv2.phaseCorrelate(greys[0], greys[1], window)
    shift = 2 * complex(across, down)
    return shift if 0.3 < abs(shift) < MAX_SHAKE_SHARE * frame.shape[1] else 0


def _shifted(background: Levels, shift: complex, frame: Levels) -> Levels:
    move = np.array([[1, 0, shift.real], [0, 1, shift.imag]])
    # Where the frame now shows what the background never saw, it is left equal to the frame.
    moved = cv2.warpAffine(background, move, frame.shape[1::-1], frame.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    return np.asarray(moved, np.float32)


def blobs_in(excess: Levels) -> list[Blob]:
    """List the blobs in a map of each pixel's difference in thresholds, the most salient first."""
    changed = (excess > 1).view(np.uint8)
    if cv2.countNonZero(changed) < MIN_BLOB_SHARE * changed.size:
        return []
    joined = cv2.morphologyEx(cv2.medianBlur(changed, 3), cv2.MORPH_CLOSE, _JOINING_KERNEL)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    height, width = changed.shape
    blobs = []
    for label in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= MIN_BLOB_SHARE * changed.size) + 1:
        left, top, across, down, area = stats[label].tolist()
        part = slice(top, top + down), slice(left, left + across)
        strength = float(excess[part][labels[part] == label].mean())
        blobs.append(
            Blob(Rect(left / width, top / height, across / width, down / height), area / changed.size, strength)
        )
    return sorted(blobs, key=lambda blob: -blob.salience)[:MAX_BLOBS]


def merged(blobs: Iterable[Blob]) -> Blob:
    """Return the one blob that these are pieces of."""
    pieces = list(blobs)
    share = sum(piece.share for piece in pieces)
    return Blob(
        around(piece.box for piece in pieces), share, sum(each.strength * each.share for each in pieces) / share
    )


class Background:
    """What a camera sees when nothing passes. Call `compare` and then `learn` for each frame."""

    def __init__(self, frame: Levels) -> None:
        self.mean = frame.copy()
        self.shake = 0j  # by which the camera moved before the last frame, in shares of it
        self._deviation = np.zeros(frame.shape[:2], np.float32)
        self._threshold = np.full_like(self._deviation, MIN_DIFFERENCE)
        self._difference = self._deviation.copy()
        self._frame = self._frame_before = frame
        self._still_s = self._deviation.copy()  # how long each pixel has not changed; kept only while settling
        self._frames_seen, self._age_s = 1, 0.0

    @property
    def is_settling(self) -> bool:
        """Whether it is so new that it may hold a subject. Whatever that uncovers is then taken over at once."""
        return self._age_s < SETTLING_S

    def compare(self, frame: Levels) -> Levels:
        """Return each pixel's difference from the background, in thresholds."""
        self._frame_before, self._frame, self.mean = self._frame, frame, exposed_like(self.mean, frame)
        self._difference = difference(frame, lit_like(self.mean, frame))
        changed = np.count_nonzero(self._difference > self._threshold)
        self.shake = 0j
        if changed > SHAKEN_SHARE * self._threshold.size and (shift := _shake_between(self.mean, frame)):
            shifted = _shifted(self.mean, shift, frame)
            steadied = difference(frame, lit_like(shifted, frame))
            if np.count_nonzero(steadied > self._threshold) < changed:
                self.mean, self._difference = shifted, steadied
                self.shake = complex(shift.real / frame.shape[1], shift.imag / frame.shape[0])
        typical = float(np.median(self._difference[::8, ::8]))
        return np.asarray(self._difference / np.maximum(self._threshold, TYPICAL_DIFFERENCES * typical), np.float32)

    def changed(self, objects: Iterable[Rect]) -> NDArray[np.bool_]:
        """Return where the last frame has changed, leaving aside these objects and what is around them."""
        changed = self._difference > self._threshold
        for box in objects:
            changed[box.grown(1.5).slices(changed.shape)] = False
        return changed

    def take_over(self, box: Rect) -> None:
        """Make this part of the last frame background at once."""
        part = box.slices(self.mean.shape)
        self.mean[part] = self._frame[part]

    def learn(self, elapsed_s: float, objects: Iterable[Rect]) -> None:
        """Blend the last frame into the background, except where these objects are."""
        self._frames_seen, self._age_s = self._frames_seen + 1, self._age_s + elapsed_s
        elsewhere = np.ones(self._deviation.shape, np.uint8)
        for box in objects:
            elsewhere[box.grown(1.2).slices(elsewhere.shape)] = 0
        cv2.accumulateWeighted(self._frame, self.mean, min(elapsed_s / MEAN_MEMORY_S, 0.5), elsewhere)
        flicker = difference(self._frame, self._frame_before)
        if self.is_settling:
            self._still_s = (self._still_s + elapsed_s) * (flicker < self._threshold)
            cv2.copyTo(self._frame, (self._still_s > UNCOVERED_S) * elsewhere, self.mean)
        # Only what keeps changing raises a threshold, so a slow subject does not hide itself.
        restless = cv2.min(self._difference, 2 * flicker)
        # A thing that passes once may raise a threshold only a little. The first frames count for more.
        rate = min(max(elapsed_s / DEVIATION_MEMORY_S, 1 / (self._frames_seen + 3)), 0.2)
        cv2.accumulateWeighted(cv2.min(restless, self._threshold), self._deviation, rate, elsewhere)
        # Leaves reach a little further in each gust, so neighbours share their deviation.
        nearby = cv2.max(self._deviation, cv2.blur(self._deviation, (7, 7)))
        least = np.maximum(cv2.cvtColor(self.mean, cv2.COLOR_BGR2GRAY) * np.float32(MIN_CONTRAST), MIN_DIFFERENCE)
        self._threshold = np.maximum(np.asarray(nearby, np.float32) * DEVIATIONS, least)
