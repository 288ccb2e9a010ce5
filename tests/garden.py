"""A composed garden with visitors, a camera that films it, and made-up photos of visits."""

import time
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache

import cv2
from PIL import Image

from edge.capture.cameras import CameraFrame
from edge.media.pixels import jpeg_of, reduced
from edge.media.stamping import fill_exif
from edge.objects.kinds import kind_of
from edge.objects.records import ANALYZER, LIVE_VERSION, FoundObject, ObjectAnalysis, VisitPart
from tests.support import observation
from tools.composing import Scene, Visitor
from tools.measure.objects import subject

SIZE = (640, 360)
_SUBJECTS = {
    "fox": ("n02119789", "animal"),
    "cat": (1552, "animal"),
    "person": (691, "person"),
    "car": ("n03770679", "vehicle"),
}


@cache
def cutout(data, name):
    return subject(data, _SUBJECTS[name][0])


def visitor(data, name, start_s, share=0.05, **more):
    return Visitor(cutout(data, name), _SUBJECTS[name][1], share, start_s, **more)


def garden(data, *visitors, size=SIZE, view="003", **weather):
    photo = cv2.imread(str(data / f"albums/park-walk/2017-04-17-tree-walk/{view}.jpg"))
    return Scene(photo, size, list(visitors), **weather)


class GardenCamera:
    """Films a scene, whose time moves on with each frame, so that a busy machine misses nothing."""

    look_s = 0.1

    def __init__(self, scene):
        self.scene, self.time_s = scene, 0.0

    @contextmanager
    def frame(self):
        self.time_s += 0.2
        pixels = self.scene.frame(self.time_s)
        yield CameraFrame(reduced(pixels), lambda: jpeg_of(pixels), lambda: pixels)

    def idle(self, seconds):
        time.sleep(max(min(seconds, 0.02), 0))

    def close(self):
        pass


def seen(
    name, wall, *names, camera="garden", joins_s=0, open_for_s=95, tracks=None, closeup=None, offset_s=None, **part
):
    """Make up a fixed camera's photo of objects with these names."""
    objects = tuple(
        FoundObject(each, kind_of(each), 0.9, (0.1 * at, 0.5, 0.1, 0.1), tracks and tracks[at])
        for at, each in enumerate(names)
    )
    analysis = ObjectAnalysis(LIVE_VERSION, objects, VisitPart(joins_s, open_for_s, **part) if names else None, closeup)
    photo = observation(name, wall, None, offset_s, camera, fixed=True)
    return photo._replace(analyses={**photo.analyses, ANALYZER: analysis})


START = datetime(2025, 6, 14, 5)

BURSTS = [None, "fox", None, "person", None, "fox", None]


def save(path, pixels, taken):
    exif = fill_exif(Image.Exif(), taken, None, None, "Trail")
    Image.fromarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)).save(path, exif=exif)


def write_card(folder, data, bursts=BURSTS, *others, view="003"):
    """Write bursts of three frames, about two hours apart."""
    folder.mkdir(exist_ok=True)
    for number, name in enumerate(bursts):
        scene = garden(data, *others, *([visitor(data, name, 0, 0.03)] if name else []), view=view, wind=0.001)
        for shot in range(3):
            taken = START + timedelta(minutes=120 * number + number**2, seconds=shot)
            save(folder / f"IMG_{number}{shot}.jpg", scene.frame(2 + shot + number / 100), taken)
