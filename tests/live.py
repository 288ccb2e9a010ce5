"""Running a watch beside a test, and a camera to give it."""

import threading
import time
from contextlib import contextmanager
from unittest import mock

import cv2
import numpy as np

from edge import Engine
from edge.capture.cameras import CameraFrame
from edge.clocks.system_clock import DeviceClock
from edge.records import EventUpdate, Notice, PhotoUpdate, Problem
from tests.support import CAT, picture
from tools.rig import until


def frame_of(subject=CAT):
    return np.asarray(picture(subject).resize((320, 240)))[..., ::-1].copy()


class Watch(threading.Thread):
    def __init__(self, settings, source, clock=None, **options):
        super().__init__()
        self.updates, self.error, self.ticks = [], None, 0
        self.stop, self.shutter = threading.Event(), threading.Event()
        self.engine = Engine(settings)
        with mock.patch("edge.clocks.timing.DeviceClock", (lambda trust: clock) if clock else DeviceClock):
            self._stream = self.engine.watch(
                source, stop=self.stop, shutter=self.shutter, on_alive=self._tick, **options
            )

    def _tick(self):
        self.ticks += 1

    def run(self):
        try:
            for update in self._stream:
                self.updates.append(update)
        except Exception as error:
            self.error = error

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop.set()
        self.join()
        self.engine.close()
        if self.error:
            raise self.error

    def _of(self, kind):
        assert self.error is None, repr(self.error)
        return [update for update in self.updates[:] if isinstance(update, kind)]

    def photos(self, change="new"):
        return [update.photo for update in self._of(PhotoUpdate) if update.change == change]

    def events(self):
        return self._of(EventUpdate)

    def problems(self):
        return self._of(Problem)

    def has_said(self, text):
        return any(text in notice.text for notice in self._of(Notice))

    def idle(self, ticks=6):
        wanted = self.ticks + ticks
        until(lambda: self.ticks >= wanted)

    def shoot(self):
        count = len(self.photos())
        self.shutter.set()
        return until(lambda: self.photos()[count:])[0]


class StillLife:
    """A camera that shows `scene`, with a counter in one corner so that no two frames are the same."""

    look_s = 0.02

    def __init__(self):
        self.scene, self.frames = frame_of(), 0

    @contextmanager
    def frame(self):
        self.frames += 1
        pixels = self.scene.copy()
        pixels[:4, :16] = np.repeat([255 * (self.frames >> bit & 1) for bit in range(16)], 3).reshape(16, 3)
        yield CameraFrame(pixels, lambda: cv2.imencode(".jpg", pixels)[1].tobytes())

    def idle(self, seconds):
        time.sleep(min(seconds, 0.01))

    def close(self):
        pass


class PiClock(DeviceClock):
    """A system clock that says `shows_s` at this moment, and is not to be believed until `synchronise`."""

    def __init__(self, shows_s, boot_id="boot-1"):
        super().__init__(trust=False)
        self.boot_id, self._start_s = boot_id, shows_s - self.uptime_s()

    def system_s(self):
        return self._start_s + self.uptime_s()

    def synchronise(self, true_s):
        self._start_s, self._trust = true_s - self.uptime_s(), True
