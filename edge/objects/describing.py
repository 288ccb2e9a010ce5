"""What is worked out from the pixels of objects that have been found: a photo's quality, embeddings and a close-up."""

from collections.abc import Sequence

import cv2
from msgspec.structs import replace

from edge.media.pixels import MIN_SHORT_SIDE_PX
from edge.objects.records import MAX_CLOSEUP_BYTES, FoundObject, ObjectAnalysis
from edge.objects.rects import Rect, crop_around
from edge.records import Kind, Pixels
from edge.tags.image_model import ImageModel
from edge.vision.appearance import appearance_of

DETAIL_SHORT_SIDE_PX = 720  # at which a subject of 0.2% of the frame is over 40 pixels wide
CLOSEUP_SIDE_PX = 640
CLOSEUP_MARGIN = 1.6
MIN_CLOSEUP_SHARE = 0.25  # of the frame's height
CLOSEUP_QUALITY = 85
FULL_SIZE = 0.3  # of the frame's side: a larger subject makes no better picture


def found_object(name: str, kind: Kind, score: float, box: Rect, track: int | None = None) -> FoundObject:
    """Make an object's record, with its box inside the frame and its numbers rounded."""
    left, top = (round(min(max(side, 0), 0.999), 3) for side in box[:2])
    width, height = (round(max(min(end, 1) - start, 0.001), 3) for start, end in ((left, box.right), (top, box.bottom)))
    return FoundObject(name, kind, round(min(score, 1), 2), (left, top, width, height), track)


def prominence(found: FoundObject) -> float:
    """Rate how well an object shows, from 0 to 1: surely, large, near the middle, and not cut by the frame's edge."""
    box = Rect(*found.box)
    sureness = 0.1 if found.kind == "unknown" else 0.5 + found.score / 2
    placing = (1 - abs(box.centre.real - 0.5) / 2) * (0.6 if box.is_at_edge else 1)
    return float(sureness * min(box.size / FULL_SIZE, 1) ** 0.5 * placing)


def quality_of(objects: Sequence[FoundObject], preview: Pixels) -> float:
    """Rate a photo from 0 to 1, by how well and how sharply it shows its first object."""
    crop = cv2.resize(crop_around(Rect(*objects[0].box), preview), (96, 96), interpolation=cv2.INTER_AREA)
    return round(prominence(objects[0]) * (0.5 + appearance_of(crop.astype("uint8")).quality / 2), 3)


def short_side_for(objects: Sequence[FoundObject]) -> int:
    """Return the least that a photo can be decoded at, for a sharp close-up."""
    wanted = CLOSEUP_SIDE_PX / (CLOSEUP_MARGIN * max(*objects[0].box[2:], 0.01))
    return int(min(max(wanted, MIN_SHORT_SIDE_PX), DETAIL_SHORT_SIDE_PX))


def _closeup(box: Rect, frame: Pixels) -> bytes | None:
    # A small subject gets more of its surroundings, rather than being enlarged to a blur.
    margin = max(CLOSEUP_MARGIN, MIN_CLOSEUP_SHARE / max(box.width * frame.shape[1] / frame.shape[0], box.height, 1e-3))
    crop = crop_around(box, frame, margin)
    scale = min(CLOSEUP_SIDE_PX / max(crop.shape[:2]), 1)
    small = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, CLOSEUP_QUALITY])[1].tobytes()
    return jpeg if len(jpeg) <= MAX_CLOSEUP_BYTES else None


def with_crops(analysis: ObjectAnalysis, frame: Pixels, model: ImageModel, *, closeup: bool) -> ObjectAnalysis:
    """Add each object's embedding, made as a photo's is so that custom tags apply to it, and perhaps a close-up."""
    objects = tuple(
        replace(each, embedding=model.embed(crop_around(Rect(*each.box), frame))) for each in analysis.objects
    )
    return replace(analysis, objects=objects, closeup=_closeup(Rect(*objects[0].box), frame) if closeup else None)
