"""Taking photos and saving them, on a thread of its own, so that a slow model never costs a shot."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from edge.capture.cameras import Camera, VideoEndedError
from edge.capture.position import Locator
from edge.capture.shots import Shot, save_shot
from edge.capture.triggers import Trigger
from edge.errors import CameraError, StorageError
from edge.records import Notice, Pixels
from edge.settings import Settings
from edge.util.pacing import Retry, next_due

DEFAULT_INTERVAL_S = 60
MAX_LOOK_S = 1.5  # for which the camera waits for a trigger
RECONNECT_S = (1, 2, 5, 10, 30)
IDLE_STEP_S = 0.1
# Past this many waiting, a photo is tagged from its file instead, so that memory stays flat.
MAX_PREVIEWS_WAITING = 8


class SavedCapture(NamedTuple):
    path: Path
    preview: Pixels | None


# The last item is the error that ended the thread, or `None`.
Outbox = queue.SimpleQueue[SavedCapture | Notice | Exception | None]


class Recording(NamedTuple):
    """What a recorder needs, wherever its frames come from."""

    camera_name: str
    settings: Settings
    locator: Locator
    shutter: threading.Event
    outbox: Outbox
    trigger: Trigger | None


class Recorder(threading.Thread):
    """Saves the photos that a subclass takes, and puts each in the outbox."""

    def __init__(self, recording: Recording) -> None:
        super().__init__(name=recording.camera_name, daemon=True)
        _, self._settings, self._locator, self._shutter, self._outbox, self._trigger = recording
        self.stopping = threading.Event()
        self.alive_at = time.monotonic()
        self.has_failed = False
        self._trouble: str | None = None

    def _record(self) -> None:
        """Take photos until there are no more frames, or `stopping` is set."""
        raise NotImplementedError

    def run(self) -> None:
        try:
            self._record()
        except Exception as error:  # raised again by the thread that reads the outbox
            self.has_failed = True
            self._outbox.put(error)
        else:
            self._outbox.put(None)

    def _keep(self, shot: Shot) -> None:
        trouble = None
        try:
            path = save_shot(shot, self.name, self._settings)
            self._outbox.put(SavedCapture(path, shot.preview if self._outbox.qsize() < MAX_PREVIEWS_WAITING else None))
        except StorageError as error:
            trouble = str(error)
        if trouble != self._trouble:
            advice = " Make room." if self._settings.keep_mb else " Make room, or set `keep_mb`."
            self._outbox.put(Notice(f"Capture has stopped: {trouble}.{advice}" if trouble else "Capture has resumed."))
            self._trouble = trouble

    def _finish_trigger(self) -> None:
        """Save the frames that the trigger still holds."""
        for shot in self._trigger.finish() if self._trigger else ():
            self._keep(shot)


class CameraRecorder(Recorder):
    """Takes photos with a camera by the settings' triggers, and connects again when it has gone."""

    def __init__(self, connect: Callable[[], Camera], recording: Recording) -> None:
        super().__init__(recording)
        self._connect, self._has_worked = connect, False
        unset = 0 if self._settings.on_change else DEFAULT_INTERVAL_S
        self._interval_s = unset if self._settings.interval_s is None else self._settings.interval_s
        self._due = 0.0 if self._interval_s else float("inf")

    def _record(self) -> None:
        retry = Retry(*RECONNECT_S)
        while not self.stopping.is_set():
            try:
                with closing(self._connect()) as camera:
                    with camera.frame():
                        self._outbox.put(Notice(f"{self.name} is {'back' if retry.worked() else 'connected'}"))
                    self._has_worked = True
                    try:
                        self._shoot(camera)
                    finally:
                        self._finish_trigger()
            except VideoEndedError:
                return
            except CameraError as error:
                # One that never worked is most likely a mistake, which the person should hear of at once.
                if not self._has_worked:
                    raise CameraError(f"camera {self.name}: {error}") from None
                if retry.failed(error) and not self.stopping.is_set():
                    self._outbox.put(Notice(f"camera {self.name}: {error}; trying again until it is back"))
                self.alive_at = time.monotonic()
                self.stopping.wait(retry.delay_s)

    def _shoot(self, camera: Camera) -> None:
        next_look = 0.0 if self._trigger else float("inf")
        while not self.stopping.is_set():
            now = self.alive_at = time.monotonic()
            is_asked = self._shutter.is_set() or now >= self._due
            if not is_asked and now < next_look:
                camera.idle(min(IDLE_STEP_S, self._due - now, next_look - now))
                continue
            if self._trigger and not is_asked:
                shots, spent_s = self._look(camera, self._trigger)
                # After a long look, the frames that have queued up meanwhile are let go first.
                next_look = max(now + camera.look_s, time.monotonic() + spent_s / 4)
            else:
                shots = [self._take(camera)]
            if now >= self._due:
                self._due = next_due(self._due, self._interval_s, now)
            for shot in shots:
                self._keep(shot)

    def _look(self, camera: Camera, trigger: Trigger) -> tuple[list[Shot], float]:
        """Show the trigger a frame, and return what it wants saved and how long it took."""
        with camera.frame() as frame:
            started = time.monotonic()
            shots = trigger.look(frame, started, self._locator.here_and_now(), min(MAX_LOOK_S, self._due - started))
        return shots, time.monotonic() - started

    def _take(self, camera: Camera) -> Shot:
        with camera.frame() as frame:
            metadata = self._locator.here_and_now()
            self._shutter.clear()
            objects = self._trigger.objects_in_view() if self._trigger else None
            return Shot(frame.jpeg(), frame.preview, metadata, objects)
