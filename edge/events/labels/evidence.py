"""Adding up what an event's photos say for each look."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

STRAY_SHARE = 0.1


def photo_evidence(log_ratios: NDArray[Any]) -> NDArray[np.float64]:
    """Average some photos' log likelihood ratios, allowing that any of them is beside the point."""
    return np.asarray(np.logaddexp(log_ratios + np.log(1 - STRAY_SHARE), np.log(STRAY_SHARE)).mean(axis=0), float)


def log_mean(logs: NDArray[Any]) -> NDArray[Any]:
    """Return the logarithm of each row's mean, from the logarithms of its values."""
    return np.asarray(np.logaddexp.reduce(logs, axis=1, keepdims=True) - np.log(logs.shape[1]))
