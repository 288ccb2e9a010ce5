from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

def assign(
    moment: NDArray[np.float64],
    utc: NDArray[np.float64],
    lat: NDArray[np.float64],
    lon: NDArray[np.float64],
    camera: NDArray[np.uint8],
    rules: Mapping[str, float],
    labels: NDArray[np.int64],
    breaks: NDArray[np.uint8],
) -> None: ...
