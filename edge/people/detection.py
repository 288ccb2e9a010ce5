"""From a photo to its faces: found on the reduced picture, and read from a larger one only if they need it."""

from collections.abc import Callable
from contextlib import suppress
from threading import Lock

import cv2
import numpy as np

from edge.errors import UnreadableError
from edge.media.pixels import MIN_SHORT_SIDE_PX
from edge.people.face_models import Detection, aligned, placement
from edge.people.face_packs import FacePack
from edge.people.records import MAX_FACES, Face, FaceAnalysis
from edge.records import Box, Picture, Pixels
from edge.vision.graph import quantize_rows

# Sizes are of the aligned square, which is about a third wider than the face.
MIN_FACE_PX = 36
GOOD_FACE_PX = 90
MIN_SHARPNESS = 0.08
GOOD_SHARPNESS = 0.16
MAX_DECODED_PIXELS = 5_000_000  # a 12 MP photo is read at half scale at most, to save memory
PORTRAIT_PX = 80
_PORTRAIT_MARGIN = 0.2
_PORTRAIT_QUALITY = 65


def sharpness_of(face: Pixels) -> float:
    """Measure a face's fine detail beside its overall contrast, around the eyes, nose and mouth."""
    grey = cv2.resize(cv2.cvtColor(face, cv2.COLOR_BGR2GRAY), (56, 56), interpolation=cv2.INTER_AREA).astype(np.float32)
    middle = np.s_[16:50, 12:44]
    return float((grey - cv2.GaussianBlur(grey, (0, 0), 1))[middle].std() / (grey[middle].std() + 1))


def _side_px(found: Detection, pixels: Pixels) -> float:
    return 1 / (abs(placement(found.landmarks * pixels.shape[1::-1])[0]) + 1e-9)


def _box(found: Detection) -> Box:
    first, last = found.corner.clip(0, 1), (found.corner + found.size).clip(0, 1)
    return Box(*np.round([*(first + last) / 2, *(last - first)], 4).tolist())


class FaceFinder:
    """Finds the faces in photos. Threads share it and take turns, since another copy of the models would cost 60 MB."""

    def __init__(self, pack: FacePack) -> None:
        self._detector, self._embedder = pack.load()
        self._model, self.version = pack.model, pack.model.id
        self._detecting, self._reading = Lock(), Lock()

    def analyze(self, picture: Picture | None) -> FaceAnalysis:
        faces = self.find(picture.reduced(MIN_SHORT_SIDE_PX), picture.size, picture.decode) if picture else ()
        return FaceAnalysis(self._model, faces)

    def find(self, pixels: Pixels, full_size: tuple[int, int], decode: Callable[[int], Pixels]) -> tuple[Face, ...]:
        """Find a photo's faces, the most prominent first.

        `decode` gives the picture again, with at least that shorter side.
        """
        short_side_px = min(pixels.shape[:2])
        # Decoders work in halves.
        shrunk = next(by for by in (1, 2, 4, 8) if full_size[0] * full_size[1] / by**2 <= MAX_DECODED_PIXELS)
        most = max(1, min(full_size) // shrunk / short_side_px)
        with self._detecting:
            found = [each for each in self._detector.detect(pixels) if _side_px(each, pixels) * most >= MIN_FACE_PX]
        if not found:
            return ()
        found = sorted(found, key=lambda each: -_box(each).prominence)[:MAX_FACES]
        zoom = min(most, max(GOOD_FACE_PX / _side_px(each, pixels) for each in found))
        with self._reading:
            if zoom > 1.05:
                with suppress(UnreadableError):  # the larger picture may not fit in memory, and the small one will do
                    pixels = decode(int(short_side_px * zoom) - 1)
            return tuple(filter(None, (self._read(each, pixels) for each in found)))

    def _read(self, found: Detection, pixels: Pixels) -> Face | None:
        landmarks_px = found.landmarks * pixels.shape[1::-1]
        face = aligned(pixels, landmarks_px, self._embedder.side_px)
        size = (_side_px(found, pixels) - MIN_FACE_PX) / (GOOD_FACE_PX - MIN_FACE_PX)
        sharpness = (sharpness_of(face) - MIN_SHARPNESS) / (GOOD_SHARPNESS - MIN_SHARPNESS)
        if sharpness < 0:
            return None
        portrait = aligned(pixels, landmarks_px, PORTRAIT_PX, _PORTRAIT_MARGIN)
        return Face(
            _box(found),
            round(max(0, min(1, size, sharpness)), 2),
            quantize_rows(self._embedder.embed(face)[None])[0].tobytes(),
            cv2.imencode(".jpg", portrait, [cv2.IMWRITE_JPEG_QUALITY, _PORTRAIT_QUALITY])[1].tobytes(),
        )
