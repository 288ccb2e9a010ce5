"""Finding the objects in one still of a fixed camera, with that camera's other frames as its background."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.objects import motion
from edge.objects.classifier import CropClassifier, Verdict
from edge.objects.describing import found_object
from edge.objects.motion import Blob, Levels
from edge.objects.records import FoundObject
from edge.objects.rects import CROP_MARGIN, WHOLE_FRAME, Rect
from edge.objects.zones import Areas
from edge.records import KINDS, Pixels

SURE = 0.9  # the chance of any subject, at which a crop is an object
LIKELY = 0.5  # enough where the same burst surely shows that kind
MIN_SAME_VIEW = 0.35  # the correlation of two layouts
MAX_BLOBS = 4  # against each background
NOISE_DEVIATIONS = 4
_LAYOUT_SIZE = (64, 48)


class StillFrame(NamedTuple):
    """A still, small at once and large when that is asked for."""

    thumbnail: Pixels
    decode: Callable[[], Pixels]


class _Candidate(NamedTuple):
    box: Rect
    background: StillFrame | None
    blob: Blob | None = None
    margin: float = CROP_MARGIN


def layout_of(thumbnail: Pixels) -> NDArray[np.float32]:
    """Sum up a frame's layout as a unit vector: frames of one view in one light have the closest."""
    # Without the top and bottom, where every camera of a make prints the same strip.
    middle = cv2.cvtColor(thumbnail[Rect(0, 0.1, 1, 0.8).slices(thumbnail.shape)], cv2.COLOR_BGR2GRAY)
    levels = np.log(cv2.resize(middle, _LAYOUT_SIZE, interpolation=cv2.INTER_AREA).astype(np.float32) + 16)
    detail = (levels - cv2.GaussianBlur(levels, (0, 0), 4)).ravel()
    return np.asarray(detail / max(float(np.sqrt((detail * detail).sum())), 1e-6), np.float32)


def _differences(frame: Levels, others: Sequence[StillFrame]) -> Iterator[Levels]:
    for other in others:
        background = motion.exposed_like(motion.working_copy(other.thumbnail, frame.shape[1::-1]), frame)
        yield motion.difference(frame, motion.lit_like(background, frame))


def _changed_parts(frame: Levels, others: Sequence[StillFrame], watched: Levels) -> list[_Candidate]:
    """List the parts of a frame that differ from all of these other frames but one."""
    differences = list(_differences(frame, others))
    least = second = np.full(frame.shape[:2], 255, np.float32)
    for each in differences:
        least, second = np.minimum(least, each), np.minimum(second, np.maximum(least, each))
    rank = 1 if len(others) > 2 else 0
    change = (least, second)[rank]
    threshold = max(motion.MIN_DIFFERENCE, NOISE_DEVIATIONS * float(np.median(change[::4, ::4])))
    blobs = motion.blobs_in(change * watched / threshold)

    def candidate(blob: Blob) -> _Candidate:
        part = blob.box.grown(CROP_MARGIN).slices(frame.shape)
        order = np.argsort([each[part].mean() for each in differences])
        return _Candidate(blob.box, others[order[rank]], blob)

    chosen = blobs[:MAX_BLOBS]
    # An animal that is partly the colour of its background comes in pieces.
    pieces = [blob for blob in blobs if blob.box.gap_to(blobs[0].box) < blobs[0].box.size / 2]
    candidates = [candidate(blob) for blob in ([*chosen, motion.merged(pieces)] if len(pieces) > 1 else chosen)]
    # One that is right at the lens changes so much that nothing stands out.
    is_all_new = threshold > 2 * motion.MIN_DIFFERENCE or sum(blob.share for blob in blobs) > 0.1
    return [*candidates, _Candidate(WHOLE_FRAME, others[0])] if is_all_new and watched.min() else candidates


def _tiles(within: Rect, count: int, share: float) -> list[Rect]:
    """Cover a rectangle with `count` by `count` overlapping ones, each this share of its width and height."""
    steps = np.linspace(0, 1 - share, count).tolist()
    width, height = within.width, within.height
    return [
        Rect(within.left + across * width, within.top + down * height, share * width, share * height)
        for down, across in product(steps, steps)
    ]


class StillFinder:
    """Finds objects in stills. Several threads may use it at once."""

    def __init__(self, classifier: CropClassifier, areas: Areas) -> None:
        self._classifier, self._areas = classifier, areas

    def likely_objects(
        self, still: StillFrame, burst: Sequence[StillFrame], scenery: Sequence[StillFrame], *, may_search: bool
    ) -> list[FoundObject]:
        """List what may be an object, the surest first.

        `burst` has the frames just before and after, whose light is the same. `scenery` has similar ones from other
        times, which also show an animal that keeps still all through its burst. Without those, `may_search` has the
        whole frame searched.
        """
        small = motion.working_copy(still.thumbnail, motion.working_size(still.thumbnail.shape))
        watched = self._areas.watched(small.shape)
        candidates: list[_Candidate] = []
        for others in filter(None, (burst, scenery)):
            found = _changed_parts(small, others, watched)
            candidates += [each for each in found if all(each.box.overlap(known.box) < 0.7 for known in candidates)]
        judged = [(each, self._judge(each, still.decode())) for each in candidates]
        if may_search and not scenery:
            judged += self._search(still.decode(), watched)
        return self._objects(judged, still.decode()) if judged else []

    def _judge(self, candidate: _Candidate, frame: Pixels) -> Verdict:
        background = candidate.background.decode if candidate.background else None
        return self._classifier.classify(candidate.box, frame, background, candidate.margin)

    def _search(self, frame: Pixels, watched: Levels) -> list[tuple[_Candidate, Verdict]]:
        """Look for one subject without a background: in the frame and its tiles, then closer in the best of them."""

        def best_of(boxes: list[Rect]) -> tuple[_Candidate, Verdict]:
            candidates = [_Candidate(box, None, None, 0.9) for box in boxes]
            return max(((each, self._judge(each, frame)) for each in candidates), key=lambda pair: pair[1].kinds.sum())

        region = self._areas.region
        boxes = [region, *_tiles(region, 2, 0.65), *_tiles(region, 4, 0.36)]
        boxes = [box for box in boxes if watched[box.slices(watched.shape)].mean() > 0.8]
        if not boxes:
            return []
        best = best_of(boxes)
        while best[0].box.size > 0.15 and best[1].kinds.sum() > 0.1:
            closer = best_of(_tiles(best[0].box, 2, 0.72))
            if closer[1].kinds.sum() < best[1].kinds.sum():
                break
            best = closer
        return [best]

    def _objects(self, judged: list[tuple[_Candidate, Verdict]], frame: Pixels) -> list[FoundObject]:
        """Keep the likely candidates, and of those that overlap only one: a sure blob's box fits best."""
        objects: list[FoundObject] = []
        judged.sort(key=lambda pair: (not (pair[0].blob and pair[1].kinds.sum() >= SURE), -pair[1].kinds.sum()))
        for (box, *_), verdict in judged:
            if any(max(box.share_inside(Rect(*each.box)), Rect(*each.box).share_inside(box)) > 0.5 for each in objects):
                continue
            kind, chance = KINDS[int(verdict.kinds.argmax())], float(verdict.kinds.sum())
            if chance >= LIKELY:
                name = self._classifier.own_name(box, frame, kind) or self._classifier.name_for(verdict.names, kind)
                objects.append(found_object(name, kind, chance, box))
        return objects


def confirmed(likely: Sequence[FoundObject], in_burst: Sequence[FoundObject]) -> list[FoundObject]:
    """Keep a frame's sure objects, and its best likely one of each kind that only its burst surely shows."""
    objects = [each for each in likely if each.score >= SURE]
    for kind in {each.kind for each in in_burst if each.score >= SURE} - {each.kind for each in objects}:
        objects += [each for each in likely if each.kind == kind][:1]
    return objects
