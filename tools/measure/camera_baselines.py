"""What objects are measured against: 0.1.0's rule for a change, and a short trial of motion crops with the tagger."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.media.pixels import reduced
from edge.objects.rects import Rect, crop_around
from edge.records import Pixels
from edge.tags.image_model import ImageModel

SUBJECT_TAGS = {"animal", "person", "vehicle"}
BLOBS = 3
SIMILAR_FRAMES = 15


def _tags_of_blobs(mask: Pixels, frame: Pixels, model: ImageModel) -> set[str]:
    _, _, stats, _ = cv2.connectedComponentsWithStats(cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)))
    largest = sorted(stats[1:].tolist(), key=lambda blob: -blob[cv2.CC_STAT_AREA])[:BLOBS]
    boxes = [Rect(*(np.array(blob[:4]) / (mask.shape[1::-1] * 2))) for blob in largest]
    return {each.name for box in boxes for each in model.concepts(crop_around(box, frame)) if each.shown}


class Trial:
    """OpenCV's MOG2, and the three largest blobs given to the shipped tagger. It has no tracking and no training."""

    def __init__(self, model: ImageModel) -> None:
        self._model, self._subtractor = model, cv2.createBackgroundSubtractorMOG2()

    def fires(self, frame: Pixels) -> bool:
        mask = (self._subtractor.apply(reduced(frame)) == 255).view(np.uint8)
        return bool(_tags_of_blobs(mask, frame, self._model) & SUBJECT_TAGS)


def trial_on_stills(frames: Sequence[Pixels], model: ImageModel) -> list[set[str]]:
    """Tag each still, and its largest blobs against the median of the most similar others."""
    small = np.array([cv2.resize(frame, (160, 120), interpolation=cv2.INTER_AREA) for frame in frames])
    coarse, found = small[:, ::6, ::6].reshape(len(frames), -1).astype(np.float32), []
    for index, frame in enumerate(frames):
        similar = np.argsort(np.abs(coarse - coarse[index]).mean(axis=1))[1 : SIMILAR_FRAMES + 1]
        mask = np.abs(small[index] - np.median(small[similar], axis=0)).max(axis=2) > 25
        whole = {each.name for each in model.concepts(frame) if each.shown}
        found.append(whole | _tags_of_blobs(mask.view(np.uint8), frame, model))
    return found
