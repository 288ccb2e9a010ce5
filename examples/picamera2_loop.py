"""Look for visitors in frames from a picamera2 loop of your own, and print each visit."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from picamera2 import Picamera2

from edge import Engine, EventUpdate, Settings


def frames() -> Iterator[NDArray[np.uint8]]:
    with Picamera2() as camera:
        # picamera2's "RGB888" is blue, green, red in memory, as OpenCV has it.
        camera.configure(camera.create_video_configuration({"size": (1280, 720), "format": "RGB888"}))
        camera.start()
        while True:
            yield camera.capture_array()


with Engine(Settings(on_change=True, camera_name="garden")) as engine:
    for update in engine.watch(frames(), bgr=True):
        if isinstance(update, EventUpdate):
            print(update.change, update.event.title, flush=True)
