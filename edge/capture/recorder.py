"""Taking photos and saving them, on a thread of its own, so that a slow model never costs a shot."""

import itertools
import queue
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from edge.capture.cameras import Camera, VideoEndedError
from edge.capture.position import Locator
from edge.capture.triggers import Shot, Trigger
from edge.clocks.system_clock import DeviceClock
from edge.clocks.zones import Zones, local_stamp
from edge.errors import CameraError
from edge.media.stamping import stamp_jpeg
from edge.records import Notice, Pixels
from edge.settings import Settings
from edge.util.pacing import Retry
from edge.util.storage import replace_file
from edge.util.times import from_seconds, offset_text

DEFAULT_INTERVAL_S = 60
MAX_LOOK_S = 1.5  # for which the camera waits for a trigger
RECONNECT_S = (1, 2, 5, 10, 30)
IDLE_STEP_S = 0.1
# Past this many waiting, a photo is tagged from its file instead, so that memory stays flat.
MAX_PREVIEWS_WAITING = 8
DRAFT_NAME = ".capture.tmp"


class SavedCapture(NamedTuple):
    path: Path
    preview: Pixels | None


# The last item is the error that ended the thread, or `None`.
Outbox = queue.SimpleQueue[SavedCapture | Notice | Exception | None]


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free


class Recorder(threading.Thread):
    """Takes photos by the settings' triggers, saves them, and puts each in the outbox."""

    def __init__(
        self,
        connect: Callable[[], Camera],
        name: str,
        settings: Settings,
        clock: DeviceClock,
        locator: Locator,
        shutter: threading.Event,
        outbox: Outbox,
        trigger: Trigger | None,
    ) -> None:
        super().__init__(name=name, daemon=True)
        self._connect, self._settings, self._clock, self._locator = connect, settings, clock, locator
        self._shutter, self._outbox, self._trigger = shutter, outbox, trigger
        self.stopping = threading.Event()
        self.alive_at = time.monotonic()
        self._has_worked = False
        self._trouble: str | None = None
        unset = 0 if settings.on_change else DEFAULT_INTERVAL_S
        self._interval_s = unset if settings.interval_s is None else settings.interval_s
        self._due = 0.0 if self._interval_s else float("inf")

    def run(self) -> None:
        try:
            self._keep_connected()
        except VideoEndedError:
            self._outbox.put(None)
        except Exception as error:  # raised again by the thread that reads the outbox
            self._outbox.put(error)
        else:
            self._outbox.put(None)

    def _keep_connected(self) -> None:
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
                        for shot in self._trigger.finish() if self._trigger else ():
                            self._keep(shot)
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
                # On the beat, unless it has fallen a whole one behind.
                self._due = (
                    self._due + self._interval_s if now - self._due < self._interval_s else now + self._interval_s
                )
            for shot in shots:
                self._keep(shot)

    def _look(self, camera: Camera, trigger: Trigger) -> tuple[list[Shot], float]:
        """Show the trigger a frame, and return what it wants saved and how long it took."""
        with camera.frame() as frame:
            started = time.monotonic()
            shots = trigger.look(frame, started, self._clock.read(), min(MAX_LOOK_S, self._due - started))
        return shots, time.monotonic() - started

    def _take(self, camera: Camera) -> Shot:
        with camera.frame() as frame:
            moment = self._clock.read()
            self._shutter.clear()
            return Shot(
                frame.jpeg(), frame.preview, *moment, self._trigger.objects_in_view() if self._trigger else None
            )

    def _keep(self, shot: Shot) -> None:
        folder, trouble = self._settings.captures_folder, None
        try:
            if free_bytes(folder) - len(shot.jpeg) < self._settings.min_free_mb * 1_000_000:
                trouble = f"under {self._settings.min_free_mb} MB is free in {folder}"
            else:
                path = self._save(shot)
                self._outbox.put(
                    SavedCapture(path, shot.preview if self._outbox.qsize() < MAX_PREVIEWS_WAITING else None)
                )
        except OSError as error:
            trouble = f"{folder} cannot be written: {error.strerror}"
        if trouble != self._trouble:
            advice = " Make room." if self._settings.keep_mb else " Make room, or set `keep_mb`."
            self._outbox.put(Notice(f"Capture has stopped: {trouble}.{advice}" if trouble else "Capture has resumed."))
            self._trouble = trouble

    def _save(self, shot: Shot) -> Path:
        jpeg, _, utc_s, boot, objects = shot
        position = self._locator.position()
        stamp = local_stamp("capture", utc_s, position, Zones(self._settings))
        taken = from_seconds(stamp.seconds)
        offset = offset_text(stamp.offset_s) if boot.trusted and stamp.offset_s is not None else None
        folder = self._settings.captures_folder / f"{taken:%Y-%m-%d}"
        folder.mkdir(exist_ok=True)
        # A clock that starts from the same time at every boot gives the same names again.
        stem = f"{taken:%Y%m%d_%H%M%S}{int(utc_s % 1 * 1000):03}"
        names = (folder / f"{stem}{f'-{number}' if number else ''}.jpg" for number in itertools.count())
        path = next(name for name in names if not name.exists())
        position_source = position and self._locator.source
        stamped = stamp_jpeg(jpeg, path, taken, offset, self.name, boot, position, position_source, objects)
        # A folder elsewhere may be meant for other users too, and its own permissions decide that.
        mode = 0o600 if folder.is_relative_to(self._settings.home.resolve()) else 0o666
        replace_file(path, stamped, draft=folder.parent / DRAFT_NAME, mode=mode)
        return path
