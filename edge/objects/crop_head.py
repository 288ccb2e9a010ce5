"""The head that says what is new in a crop, from the embeddings of the crop, its background and their difference."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.objects.kinds import exactness, kind_of
from edge.objects.motion import rim_median
from edge.records import KINDS, Kind, Pixels
from edge.settings import DEFAULT_MODEL
from edge.vision.manifest import SHIPPED
from edge.vision.tagger import Floats, softmax, times
from edge.vision.vocabulary import words

HEAD_FILE = SHIPPED / DEFAULT_MODEL / "crop-head.npz"
NOTHING = "nothing"  # the head's name for leaves, water, shadows, and whatever was there before
MIN_NAME_SHARE = 0.6  # of a kind's chance, which a name such as "fox" needs in order to stand for "animal"

_SIDE_PX = 224
_MID_GREY, _USUAL_CONTRAST, _MAX_GAIN = 115, 50, 4


def prepared(crop: Pixels) -> Pixels:
    """Bring a crop to the network's size, and a dark, faint or overexposed one to a usual brightness and contrast."""
    method = cv2.INTER_AREA if min(crop.shape[:2]) > 2 * _SIDE_PX else cv2.INTER_LINEAR
    square = cv2.resize(crop, (_SIDE_PX, _SIDE_PX), interpolation=method)
    mean, spread = (float(each[0, 0]) for each in cv2.meanStdDev(cv2.cvtColor(square, cv2.COLOR_BGR2GRAY)))
    gain = min(max(_USUAL_CONTRAST / max(spread, 1), 1), _MAX_GAIN)
    levels = ((np.arange(256) - mean) * gain + _MID_GREY).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(square, levels), np.uint8)


def change_between(crop: Pixels, background: Pixels) -> Pixels:
    """Draw what a crop has that its background lacks, on grey. A camouflaged subject shows there as an outline."""
    method = cv2.INTER_AREA if min(crop.shape[:2]) > 2 * _SIDE_PX else cv2.INTER_LINEAR
    size = (min(max(crop.shape[:2]), _SIDE_PX),) * 2
    now, before = (cv2.resize(each, size, interpolation=method).astype(np.float32) + 16 for each in (crop, background))
    # The light is matched on the crop's rim, where the subject is not.
    ratios = cv2.resize(now, (12, 12)) / cv2.resize(before, (12, 12))
    gains = rim_median(ratios)
    return prepared(np.asarray((now - before * gains + 128).clip(0, 255), np.uint8))


class CropHead:
    """One hidden layer, which gives a chance to each name and to nothing."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.names = [str(name) for name in arrays["names"]]
        self._weights = {key: values.astype(np.float32) for key, values in arrays.items() if key != "names"}
        self._of_kind = np.array(
            [[name != NOTHING and kind_of(name) == kind for kind in KINDS] for name in self.names], np.float32
        )

    @classmethod
    def load(cls) -> "CropHead":
        with np.load(HEAD_FILE) as arrays:
            return cls(arrays)

    def chances(self, crop: Floats, comparison: Floats | None) -> Floats:
        """Return each name's chance.

        `comparison` is the embeddings of the background and of the change, end to end. Without it, all is new.
        """
        weights = self._weights
        hidden = times(crop, weights["crop"]) + weights["hidden_bias"]
        if comparison is not None:
            hidden += times(comparison, weights["comparison"]) + weights["comparison_bias"]
        return softmax(times(np.maximum(hidden, 0), weights["output"]) + weights["output_bias"])

    def by_kind(self, chances: Floats) -> Floats:
        """Sum the names' chances for each of `KINDS`."""
        return times(chances, self._of_kind)

    def name_for(self, chances: Floats, kind: Kind) -> str:
        """Return the most exact name that is sure enough: "robin", or else "bird", or else "animal"."""
        own = chances * self._of_kind[:, KINDS.index(kind)]
        shares: dict[str, float] = {}
        for index in np.flatnonzero(own):
            name = self.names[index]
            for implied in (name, *words()[name].ancestors):
                shares[implied] = shares.get(implied, 0) + float(own[index] / own.sum())
        sure = [name for name, share in shares.items() if share >= MIN_NAME_SHARE and name in self.names]
        return max(sure, key=exactness, default=kind)
