"""Telling copies and bursts. Embeddings find candidates, and pixels decide, since two forests embed alike."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.records import SKETCH_VALUES, Pixels
from edge.util.vectors import Floats, unit

# Hard compression moves an embedding far and colours hardly at all, so a difference in colour counts for more.
COLOUR_WEIGHT = 10
MAX_CANDIDATE_DISTANCE = 0.75
CANDIDATES_A_PHOTO = 3
BURST_GAP_S = 2
MIN_BURST_COSINE = 0.85
MIN_CORRELATION = 0.9
MIN_OVERLAP = 0.55  # of each picture, so a detail is no copy of the whole
_ROWS, _COLUMNS = 1024, 2048
_MIN_MATCHES = 8


def _weighted(rows: NDArray[np.int8]) -> Floats:
    """Scale sketches and colours so that the product of two rows is `1 + COLOUR_WEIGHT` less their distance."""
    return np.hstack([unit(rows[:, :SKETCH_VALUES]), unit(rows[:, SKETCH_VALUES:].view(np.uint8)) * COLOUR_WEIGHT**0.5])


def candidates(looks: NDArray[np.int8], first_new: int) -> Iterator[tuple[int, list[tuple[int, int]]]]:
    """Yield, for a block of new rows at a time, where it ends and each row with the earlier ones most like it.

    A row of `looks` is a photo's sketch and then its colours.
    """
    for start in range(first_new, len(looks), _ROWS):
        block, stop = _weighted(looks[start : start + _ROWS]), min(start + _ROWS, len(looks))
        scores = np.full((len(block), CANDIDATES_A_PHOTO), 1 + COLOUR_WEIGHT - MAX_CANDIDATE_DISTANCE, np.float32)
        partners, rows = np.full(scores.shape, -1), np.arange(len(block))
        for left in range(0, stop, _COLUMNS):
            products = block @ _weighted(looks[left : min(left + _COLUMNS, stop)]).T
            if left + _COLUMNS > start:
                products[left + np.arange(products.shape[1]) >= start + rows[:, None]] = 0
            live = np.flatnonzero(products.max(axis=1) > scores.min(axis=1))
            while len(live):
                best, worst = products[live].argmax(axis=1), scores[live].argmin(axis=1)
                better = products[live, best] > scores[live, worst]
                live, best, worst = live[better], best[better], worst[better]
                scores[live, worst], partners[live, worst] = products[live, best], left + best
                products[live, best] = 0
        yield stop, [(start + row, other) for row, near in enumerate(partners.tolist()) for other in near if other >= 0]


def _detail(grey: Pixels) -> Floats:
    """Remove a picture's broad light and shade, which any two pictures of a horizon share."""
    import cv2

    levels = grey.astype(np.float32)
    return np.asarray(cv2.GaussianBlur(levels, (0, 0), 2) - cv2.GaussianBlur(levels, (0, 0), 8))


def _agree(one: Pixels, other: Pixels, matrix: NDArray[np.float64]) -> bool:
    import cv2

    size = other.shape[1], other.shape[0]
    warped = cv2.warpAffine(one, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(np.ones_like(one), matrix, size) > 0
    if covered.sum() < MIN_OVERLAP * max(other.size, one.size * abs(np.linalg.det(matrix[:, :2]))):
        return False
    inner = cv2.erode(covered.astype(np.uint8), np.ones((13, 13), np.uint8)) > 0
    first, second = _detail(np.where(covered, warped, other))[inner], _detail(other)[inner]
    return bool(
        first @ second > MIN_CORRELATION * np.linalg.norm(first) * np.linalg.norm(second) and second.std() > 0.5
    )


def are_copies(first_jpeg: bytes, second_jpeg: bytes) -> bool:
    """Whether one thumbnail can be laid on the other: as it is, or after aligning their ORB features."""
    import cv2

    decoded = [cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE) for jpeg in (first_jpeg, second_jpeg)]
    pictures = [
        cv2.resize(each, None, fx=320 / max(each.shape), fy=320 / max(each.shape))
        for each in decoded
        if each is not None and min(each.shape) * 16 > max(each.shape)
    ]
    if len(pictures) < 2:
        return False
    one, other = (np.asarray(each, np.uint8) for each in pictures)
    if _agree(one, other, np.array([[other.shape[1] / one.shape[1], 0, 0], [0, other.shape[0] / one.shape[0], 0]])):
        return True
    orb = cv2.ORB.create(400, nlevels=4, edgeThreshold=15, patchSize=21, fastThreshold=5)
    (points, marks), (other_points, other_marks) = (orb.detectAndCompute(each, None) for each in (one, other))
    matches = (
        cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(marks, other_marks) if points and other_points else ()
    )
    if len(matches) < _MIN_MATCHES:
        return False
    ends = np.array([(points[each.queryIdx].pt, other_points[each.trainIdx].pt) for each in matches], np.float32)
    matrix, inliers = cv2.estimateAffinePartial2D(ends[:, 0].copy(), ends[:, 1].copy(), ransacReprojThreshold=2)
    return matrix is not None and int(inliers.sum()) >= _MIN_MATCHES and _agree(one, other, np.asarray(matrix, float))


class Frame(NamedTuple):
    key: int
    camera: str  # and how it was held: nobody turns one during a burst
    seconds: int
    sketch: bytes


def burst_pairs(frames: Iterable[Frame]) -> Iterator[tuple[int, int]]:
    """Yield the pairs of frames that belong to one burst. `frames` are in order of time."""
    latest: dict[str, Frame] = {}
    for frame in frames:
        before, latest[frame.camera] = latest.get(frame.camera), frame
        if before and frame.seconds - before.seconds <= BURST_GAP_S:
            one, other = (unit(np.frombuffer(each.sketch, np.int8)) for each in (before, frame))
            if one @ other >= MIN_BURST_COSINE:
                yield before.key, frame.key


def connected(pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    group_of: dict[int, list[int]] = {}
    for pair in pairs:
        small, large = sorted((group_of.setdefault(key, [key]) for key in pair), key=len)
        if small is not large:
            large += small
            group_of.update(dict.fromkeys(small, large))
    return list({id(group): group for group in group_of.values()}.values())
