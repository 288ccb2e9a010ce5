"""Name the birds in a feeder's recording with a classifier of your own, and list their visits.

edgetag models add my-birds
python examples/bird_feeder.py my-birds feeder.mp4 2025-06-14T06:30
"""

import argparse
from collections.abc import Iterator
from datetime import datetime, timedelta

import av

from edge import Engine, EventUpdate, Frame, Settings

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("recording")
parser.add_argument("started", type=datetime.fromisoformat)
args = parser.parse_args()


def frames() -> Iterator[Frame]:
    with av.open(args.recording) as video:
        for frame in video.decode(video=0):
            # A frame that brings its time is not waited for, so an hour's recording does not take an hour.
            yield Frame(frame.to_image(), args.started + timedelta(seconds=frame.time or 0))


with Engine(Settings(model=args.model, on_change=True, kinds=["animal"], camera_name="feeder")) as engine:
    for update in engine.watch(frames()):
        if isinstance(update, EventUpdate) and update.change == "end":
            print(update.event.title)
