"""Name the birds in a feeder's recording with a classifier of your own, and list their visits.

edgetag models add my-birds
python examples/bird_feeder.py my-birds feeder.mp4 2025-06-14T06:30
"""

import sys
from collections.abc import Iterator
from datetime import datetime, timedelta

import av

from edge import Engine, Frame, Settings

model, recording, started = sys.argv[1:]


def frames() -> Iterator[Frame]:
    with av.open(recording) as video:
        for frame in video.decode(video=0):
            # A frame that brings its time is not waited for, so an hour's recording does not take an hour.
            yield Frame(frame.to_image(), datetime.fromisoformat(started) + timedelta(seconds=frame.time or 0))


with Engine(Settings(model=model, on_change=True, kinds=["animal"], camera_name="feeder")) as engine:
    for _ in engine.watch(frames()):
        pass
    for visit in engine.events():
        print(visit.title)
