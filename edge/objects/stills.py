"""Finding the objects in one still of a fixed camera, with that camera's other frames as its background."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from edge.objects import motion
from edge.objects.classifier import CropClassifier, CropPrediction
from edge.objects.describing import found_object
from edge.objects.motion import Blob, Levels
from edge.objects.records import FoundObject
from edge.objects.rects import CROP_MARGIN, WHOLE_FRAME, Rect, square_around
from edge.objects.zones import Areas
from edge.records import Kind, Pixels

# Chances that a crop shows any subject.
SURE = 0.95  # which 1 in 100 empty crops pass without a background, and fewer with one
LIKELY = 0.75  # enough beside other evidence of its kind
DOUBTFUL = 0.5  # a large thing is then kept as unknown, so that its frame is not called empty
MIN_UNKNOWN_SHARE = 0.05
MIN_BOX_SHARE = 0.001
STRIP_SHARE = 0.06  # of the frame's height, at the top and at the bottom
MIN_SAME_VIEW = 0.35  # the correlation of two layouts
MAX_BLOBS = 4  # against each background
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


def _ranked(pictures: Sequence[Levels], rank: int) -> Levels:
    """Return each pixel's value of this rank among the pictures, from 0 for the lowest. It is quicker than sorting."""
    lowest = [np.full_like(pictures[0], np.inf)] * (rank + 1)
    for picture in pictures:
        rest = picture
        for index, kept in enumerate(lowest):
            lowest[index], rest = np.minimum(kept, rest), np.maximum(kept, rest)
    return lowest[-1]


def _has_room_for_a_subject(blob: Blob) -> bool:
    """Whether a blob is large enough, and is more than a piece of the strip that cameras print."""
    return blob.box.area >= MIN_BOX_SHARE and blob.box.bottom > STRIP_SHARE and blob.box.top < 1 - STRIP_SHARE


def _changed_parts(frame: Levels, others: Sequence[StillFrame], watched: Levels) -> list[_Candidate]:
    """List the parts of a frame that differ from two thirds of these other frames."""
    backgrounds = []
    for other in others:
        exposed = motion.exposed_like(motion.working_copy(other.thumbnail, frame.shape[1::-1]), frame)
        backgrounds.append(motion.lit_like(exposed, frame))
    change = _ranked([motion.difference(frame, each) for each in backgrounds], len(others) // 3)
    threshold = max(motion.MIN_DIFFERENCE, motion.TYPICAL_DIFFERENCES * float(np.median(change[::4, ::4])))
    blobs = list(filter(_has_room_for_a_subject, motion.blobs_in(change * watched / threshold)))

    def most_typical(box: Rect) -> StillFrame:
        # On a trail, many frames have another animal at the same spot.
        parts = [each[square_around(box, frame.shape).slices(frame.shape)] for each in backgrounds]
        median = _ranked(parts, len(parts) // 2)
        return others[int(np.argmin([cv2.norm(part, median, cv2.NORM_L2) for part in parts]))]

    def candidate(blob: Blob) -> _Candidate:
        return _Candidate(blob.box, most_typical(blob.box), blob)

    chosen = blobs[:MAX_BLOBS]
    # An animal that is partly the colour of its background comes in pieces.
    pieces = [blob for blob in blobs if blob.box.gap_to(blobs[0].box) < blobs[0].box.size / 2]
    candidates = [candidate(blob) for blob in ([*chosen, motion.merged(pieces)] if len(pieces) > 1 else chosen)]
    # One that is right at the lens changes so much that nothing stands out.
    is_all_new = threshold > 2 * motion.MIN_DIFFERENCE or sum(blob.share for blob in blobs) > 0.1
    return (
        [*candidates, _Candidate(WHOLE_FRAME, most_typical(WHOLE_FRAME))]
        if is_all_new and watched.min()
        else candidates
    )


def _tiles(within: Rect, count: int, share: float) -> list[Rect]:
    """Cover a rectangle with `count` by `count` overlapping ones, each this share of its width and height."""
    steps = np.linspace(0, 1 - share, count).tolist()
    width, height = within.width, within.height
    return [
        Rect(within.left + across * width, within.top + down * height, share * width, share * height)
        for down, across in product(steps, steps)
    ]


def _is_same_thing(one: Rect, other: Rect, *, is_same_kind: bool) -> bool:
    are_pieces = is_same_kind and one.gap_to(other) < 0.15 * max(one.size, other.size)
    return are_pieces or max(one.share_inside(other), other.share_inside(one)) > 0.5


class StillFinder:
    """Finds objects in stills. Several threads may use it at once."""

    def __init__(self, classifier: CropClassifier, areas: Areas) -> None:
        self._classifier, self._areas = classifier, areas

    def likely_objects(
        self,
        still: StillFrame,
        burst: Sequence[StillFrame],
        scenery: Sequence[StillFrame],
        expected: Collection[str] | None,
    ) -> list[FoundObject]:
        """List what may be an object, the surest first.

        `burst` has the frames just before and after, whose light is the same. `scenery` has similar ones from other
        times, which also show an animal that keeps still all through its burst. The whole frame is searched if there
        are none, or if the tags in `expected` name an animal or a person that was not found. `None` rules that out.
        """
        small = motion.working_copy(still.thumbnail, motion.working_size(still.thumbnail.shape))
        watched = self._areas.watched(small.shape)
        candidates: list[_Candidate] = []
        for others in filter(None, (burst, scenery)):
            found = _changed_parts(small, others, watched)
            candidates += [each for each in found if all(each.box.overlap(known.box) < 0.7 for known in candidates)]
        judged = [(each, self._judge(each, still.decode())) for each in candidates]
        sure = {prediction.kind for _, prediction in judged if prediction.chance >= SURE}
        # A vehicle may be parked there for good.
        lacking = {"animal", "person"} & set(expected or ()) - sure
        if expected is not None and (lacking or not scenery):
            judged += [pair for pair in self._search(still.decode(), watched) if not scenery or pair[1].kind in lacking]
        return self._objects(judged, still.decode()) if judged else []

    def _judge(self, candidate: _Candidate, frame: Pixels) -> CropPrediction:
        background = candidate.background.decode if candidate.background else None
        return self._classifier.classify(candidate.box, frame, background, candidate.margin)

    def _search(self, frame: Pixels, watched: Levels) -> list[tuple[_Candidate, CropPrediction]]:
        """Look for one subject without a background: in the frame and its tiles, then closer in the best of them."""

        def best_of(boxes: list[Rect]) -> tuple[_Candidate, CropPrediction]:
            candidates = [_Candidate(box, None, None, 0.9) for box in boxes]
            return max(((each, self._judge(each, frame)) for each in candidates), key=lambda pair: pair[1].chance)

        region = self._areas.region
        boxes = [region, *_tiles(region, 2, 0.65), *_tiles(region, 4, 0.36)]
        boxes = [box for box in boxes if watched[box.slices(watched.shape)].mean() > 0.8]
        if not boxes:
            return []
        best = best_of(boxes)
        while best[0].box.size > 0.15 and best[1].chance > 0.1:
            closer = best_of(_tiles(best[0].box, 2, 0.72))
            if closer[1].chance < best[1].chance:
                break
            best = closer
        return [best]

    def _objects(self, judged: list[tuple[_Candidate, CropPrediction]], frame: Pixels) -> list[FoundObject]:
        """Keep the likely candidates, and of those that overlap only the surest. A blob's box beats a tile's."""
        objects: list[FoundObject] = []
        judged.sort(key=lambda pair: (not (pair[0].blob and pair[1].chance >= SURE), -pair[1].chance))
        for (box, background, *_), prediction in judged:
            if any(_is_same_thing(box, Rect(*each.box), is_same_kind=each.kind == prediction.kind) for each in objects):
                continue
            kind, chance = prediction.kind, prediction.chance
            if chance >= (DOUBTFUL if background else LIKELY):
                name = self._classifier.own_name(box, frame, kind) or self._classifier.name_for(prediction.names, kind)
                objects.append(found_object(name, kind, chance, box))
        return objects


def confirmed(
    found: Sequence[FoundObject], in_burst: Sequence[FoundObject], tags: Collection[str]
) -> list[FoundObject]:
    """Keep a frame's sure objects, and the likely ones that its tags or the rest of its burst bear out."""

    def alike_in_burst(each: FoundObject) -> Counter[Kind]:
        sure = (other for other in in_burst if other.score >= SURE)
        return Counter(other.kind for other in sure if 1 / 3 < Rect(*each.box).area / Rect(*other.box).area < 3)

    def as_in_burst(each: FoundObject) -> FoundObject:
        """Give it the kind that the burst's other frames agree on, if they lack its own and this one lacks theirs."""
        [(kind, count), *others] = alike_in_burst(each).most_common() or [(each.kind, 0)]
        is_outvoted = count >= 2 and not others and all(known.kind != kind for known in found)
        return replace(each, name=kind, kind=kind) if is_outvoted else each

    found = list(map(as_in_burst, found))
    objects = [each for each in found if each.score >= SURE]
    for each in found:
        is_borne_out = each.kind in tags or each.kind in alike_in_burst(each)
        if each.score >= LIKELY and is_borne_out and all(each.kind != known.kind for known in objects):
            objects.append(each)
    large = [each for each in found if Rect(*each.box).area >= MIN_UNKNOWN_SHARE]
    return objects or [replace(each, name="unknown", kind="unknown") for each in large[:1]]
