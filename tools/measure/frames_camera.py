"""Watch a folder of JPEGs as a camera's frames, so that no video decoder counts. `visit_costs` runs this.

python -m tools.measure.frames_camera HOME FOLDER
"""

import os
import sys
from pathlib import Path

import cv2
import numpy as np

from edge import Engine
from edge.cli.options import tune_allocator
from tools.measure.memory import megabytes_of

if __name__ == "__main__":
    tune_allocator(one_heap=True)
    frames = (np.asarray(cv2.imread(str(path)), np.uint8) for path in sorted(Path(sys.argv[2]).iterdir()))
    with Engine(sys.argv[1]) as engine:
        for _ in engine.watch(frames, bgr=True):
            pass
        print(f"peak {megabytes_of(os.getpid(), 'VmHWM'):.0f} MB, with {len(engine.events())} visits")
