from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge.media.baseline import Component

def find_end_marker(data: bytes | memoryview, start: int) -> int | None:
    """Where the first FF D9 from `start` on is. Unlike `bytes.find`, this lets other threads run."""

def decode_scan(
    scan: bytes | memoryview,
    components: Sequence[Component],
    planes: Sequence[NDArray[np.uint8]],
    rows: int,
    columns: int,
    restart_interval: int,
) -> bool:
    """Fill each plane with its blocks' mean levels. False if the scan is cut off or irregular.

    `rows`, `columns` and `restart_interval` count MCUs.
    """
