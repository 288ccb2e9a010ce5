"""Watch a folder of JPEGs as a camera's frames, so that no video decoder counts. `visit_costs` runs this.

python -m tools.measure.frames_camera HOME FOLDER
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from edge import Engine
from edge.capture.cameras import Frame, VideoEndedError, jpeg_of
from edge.cli.options import tune_allocator
from edge.media.pixels import reduced
from tools.measure.memory import megabytes_of


class FramesCamera:
    look_s = 0.2

    def __init__(self, folder: Path) -> None:
        self._paths = sorted(folder.iterdir(), reverse=True)

    @contextmanager
    def frame(self) -> Iterator[Frame]:
        if not self._paths:
            raise VideoEndedError
        pixels = np.asarray(cv2.imread(str(self._paths.pop())), np.uint8)
        yield Frame(reduced(pixels), lambda: jpeg_of(pixels), lambda: pixels)

    def idle(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))

    def close(self) -> None:
        """Do nothing: it holds nothing."""


if __name__ == "__main__":
    tune_allocator(one_heap=True)
    with Engine(sys.argv[1]) as engine:
        for _ in engine.watch(lambda: FramesCamera(Path(sys.argv[2]))):
            pass
        print(f"peak {megabytes_of(os.getpid(), 'VmHWM'):.0f} MB, with {len(engine.events())} visits")
