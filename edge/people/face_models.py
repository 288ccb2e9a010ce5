"""Running a face detector and a face embedder. Sizes and layouts are read from the model files."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.errors import UsageError
from edge.records import Pixels
from edge.util.extras import MissingExtraError
from edge.util.vectors import unit
from edge.vision.runtimes import open_runtime

Floats = NDArray[np.float32]

MAX_DETECTION_SIDE_PX = 512
MIN_DETECTION_SCORE = 0.8
_STRIDES_PX = (8, 16, 32)
_SAME_FACE_OVERLAP = 0.3
_MAX_BATCH = 8
EMBEDDING_SIZES = range(32, 1025)
# Where ArcFace and SFace expect the eyes, the nose and the corners of the mouth, in a face of 112 pixels.
_TEMPLATE = np.array([38.29 + 51.70j, 73.53 + 51.50j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.20j]) / 112


class Detection(NamedTuple):
    """A face's box and landmarks, in shares of the picture's width and height."""

    corner: Floats
    size: Floats
    landmarks: Floats
    score: float


class _Model:
    def __init__(self, path: Path) -> None:
        try:
            self.runtime = open_runtime(path)
        except MissingExtraError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base class
            raise UsageError(f"it cannot be loaded as an ONNX or TFLite model ({str(error).strip()[:200]})") from None
        shape = self.runtime.input_shape
        if len(shape) != 4 or 3 not in (shape[1], shape[3]) or (shape[0] or 1) > _MAX_BATCH:
            raise UsageError(f"it does not take a colour picture: its input has the shape {shape}")
        self.batch, self._channels_first = shape[0] or 1, shape[3] != 3
        self.height, self.width = shape[2:] if self._channels_first else shape[1:3]

    def run(self, pictures: Floats) -> list[Floats]:
        full = np.resize(pictures, (self.batch, *pictures.shape[1:])) if len(pictures) < self.batch else pictures
        return self.runtime.run(full.transpose(0, 3, 1, 2) if self._channels_first else full)


class Detector:
    """A model of YuNet's kind: scores, boxes and five landmarks on grids of 8, 16 and 32 pixels. It takes raw BGR."""

    def __init__(self, path: Path) -> None:
        self._model = _Model(path)

    def _grids(self, canvas: Floats) -> list[Floats]:
        """Run the detector, and return for each cell its corner, its stride, its score, then its box and landmarks."""
        height, width = canvas.shape[:2]
        outputs = self._model.run(canvas[None])
        # Converted models lose their outputs' names, but the shapes tell them apart.
        by_shape: dict[tuple[int, ...], list[Floats]] = defaultdict(list)
        for output in outputs:
            by_shape[output.shape[1:]].append(output[0])
        grids = []
        for stride in _STRIDES_PX:
            columns, cells = width // stride, height // stride * (width // stride)
            scores, boxes, landmarks = (by_shape[cells, values] for values in (1, 4, 10))
            if (len(scores), len(boxes), len(landmarks)) != (2, 1, 1):
                shapes = ", ".join(str(output.shape) for output in outputs[:3])
                raise UsageError(f"it is no face detector of YuNet's kind: its outputs have the shapes {shapes}")
            score = np.sqrt((scores[0] * scores[1]).clip(0, 1))[:, 0]
            hits = np.flatnonzero(score >= MIN_DETECTION_SCORE)
            place = [hits % columns, hits // columns, np.full(len(hits), stride), score[hits]]
            grids.append(np.column_stack([*place, boxes[0][hits], landmarks[0][hits]]))
        return grids

    def detect(self, pixels: Pixels) -> list[Detection]:
        model, (height, width) = self._model, pixels.shape[:2]
        scale = min(1, (model.width or MAX_DETECTION_SIDE_PX) / width, (model.height or MAX_DETECTION_SIDE_PX) / height)
        size = max(1, round(width * scale)), max(1, round(height * scale))
        padded = [ceil(side / _STRIDES_PX[-1]) * _STRIDES_PX[-1] for side in size]
        canvas = np.zeros((model.height or padded[1], model.width or padded[0], 3), np.float32)
        canvas[: size[1], : size[0]] = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
        cells = np.concatenate(self._grids(canvas))
        corner, unit, scores = cells[:, :2], cells[:, 2:3] / size, cells[:, 3]
        sizes = np.exp(cells[:, 6:8].clip(max=10)) * unit
        corners = (corner + cells[:, 4:6]) * unit - sizes / 2
        landmarks = (corner[:, None] + cells[:, 8:].reshape(-1, 5, 2)) * unit[:, None]
        kept = cv2.dnn.NMSBoxes(np.hstack([corners, sizes]).tolist(), scores.tolist(), 0, _SAME_FACE_OVERLAP)
        return [Detection(corners[at], sizes[at], landmarks[at], float(scores[at])) for at in kept]


def placement(landmarks_px: Floats) -> tuple[complex, complex]:
    """Return the turn and scale, and then the shift, that best bring the landmarks onto those of a face of side 1."""
    points = landmarks_px[:, 0] + 1j * landmarks_px[:, 1]
    centred = points - points.mean()
    factor = (centred.conj() @ (_TEMPLATE - _TEMPLATE.mean())) / (np.vdot(centred, centred).real + 1e-9)
    return complex(factor), complex(_TEMPLATE.mean() - factor * points.mean())


def aligned(pixels: Pixels, landmarks_px: Floats, side_px: int, margin: float = 0) -> Pixels:
    factor, shift = placement(landmarks_px)
    # Warping does not average, so a large face is drawn large and then shrunk.
    drawn_px = side_px * min(4, max(1, round((1 + 2 * margin) / abs(factor) / side_px)))
    factor, shift = (each * drawn_px / (1 + 2 * margin) for each in (factor, shift + margin * (1 + 1j)))
    matrix = np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])
    drawn = cv2.warpAffine(pixels, matrix, (drawn_px, drawn_px), borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(drawn, (side_px, side_px), interpolation=cv2.INTER_AREA))


class Embedder:
    def __init__(self, path: Path, mean: Sequence[float], std: Sequence[float], channels: str) -> None:
        self._model, self._mean, self._std = _Model(path), np.array(mean, "f4"), np.array(std, "f4")
        self._order = slice(None, None, -1 if channels == "RGB" else 1)
        self.side_px = self._model.width or 112
        if (self._model.height or self.side_px) != self.side_px or not 64 <= self.side_px <= 160:
            raise UsageError(
                f"it takes {self._model.width} x {self._model.height} pixels; a face is a square of 64 to 160"
            )

    def embed(self, face: Pixels) -> Floats:
        """Compute a face's unit vector, from the face and its mirror image."""
        pair = (np.stack([face, face[:, ::-1]])[..., self._order] - self._mean) / self._std
        runs = [self._model.run(pair)] if self._model.batch > 1 else [self._model.run(each[None]) for each in pair]
        if len(runs[0]) != 1 or runs[0][0].size // self._model.batch not in EMBEDDING_SIZES:
            raise UsageError(
                f"it gives no one vector of 32 to 1,024 values, but {[each.shape for each in runs[0]][:3]}"
            )
        vector = np.concatenate([outputs[0].reshape(self._model.batch, -1) for outputs in runs])[:2].sum(axis=0)
        return np.asarray(np.nan_to_num(unit(vector)), np.float32)
