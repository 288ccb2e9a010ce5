"""Taking photos from a program's own frames, as a camera's recorder would."""

import inspect
import math
import os
import queue
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from edge.capture.own_frames import OwnFrame, read_frame
from edge.capture.recorder import IDLE_STEP_S, MAX_PREVIEWS_WAITING, Recorder, Recording
from edge.capture.shots import Shot
from edge.capture.visits import DEFAULT_QUIET_S
from edge.errors import UnreadableError, UsageError
from edge.records import Notice
from edge.util.pacing import Retry, next_due

LOOK_S = 0.2
EARLY_SHARE = 0.1  # of a wait, by which a frame may be early: those that come every 0.199 s are all looked at
NEW_RECORDING_S = 1  # a time that goes back by more than this starts another recording
PATIENCE_S = 3600  # a program's frames wait for a slow model, as a camera's do not
LAST_FRAME_S = 2  # for which a watch that ends waits for the frame that it has asked for

_END = object()


class _Arrival(NamedTuple):
    arrived_s: float  # on the monotonic clock
    utc_s: float
    is_timed: bool
    is_live: bool


class _Reader(threading.Thread):
    """Asks an iterable for one item at a time. It may block for hours, and a watch must still be able to stop."""

    def __init__(self, items: Iterable[object]) -> None:
        super().__init__(name="frames", daemon=True)
        self._items = items
        self.requests = queue.SimpleQueue[bool]()  # `False` ends the thread
        self.replies = queue.SimpleQueue[tuple[object, BaseException | None]]()

    def run(self) -> None:
        try:
            iterator = iter(self._items)
            del self._items  # so that a generator that nobody else holds is closed as this thread ends
            while self.requests.get():
                self.replies.put((next(iterator, _END), None))
        except BaseException as error:  # `sys.exit` too, which would otherwise leave the watch waiting
            self.replies.put((_END, error))


class FrameRecorder(Recorder):
    """Saves every frame, or those that the settings' triggers choose.

    Frames that bring their time are taken as fast as they come, and go by that time. Any other is asked for when a
    camera would be, and none is passed over.
    """

    def __init__(self, frames: Iterable[object], recording: Recording, *, bgr: bool) -> None:
        super().__init__(recording)
        if inspect.isgenerator(frames) and inspect.getgeneratorstate(frames) == inspect.GEN_RUNNING:
            raise UsageError("this generator is still running: an earlier watch asked it for a frame that has not come")
        self._reader, self._bgr = _Reader(frames), bgr
        interval_s = self._settings.interval_s
        self._saves_all = interval_s is None and not self._trigger
        self._interval_s = interval_s or math.inf
        # The triggers' clock: seconds since the first frame, by the frames' own times.
        self._now_s = 0.0
        self._last: _Arrival | None = None
        self._photo_due_s = 0.0 if interval_s else math.inf
        self._look_due_s = 0.0 if self._trigger else math.inf

    def _record(self) -> None:
        damage = Retry()
        self._reader.start()
        try:
            for number, item in enumerate(self._items(), 1):
                try:
                    self._take(read_frame(item, self._settings, self._locator, bgr=self._bgr))
                    damage.worked()
                except UsageError as error:
                    raise UsageError(f"frame {number}: {error}") from None
                except UnreadableError as error:
                    if damage.failed(error) or isinstance(item, str | os.PathLike):
                        self._outbox.put(Notice(f"frame {number} is left out: {error}"))
        finally:
            self._reader.requests.put(False)
            self._finish_trigger()
            self._reader.join(LOOK_S)

    def _wait_s(self) -> float:
        """Return how long it is until the next frame is wanted."""
        if self._outbox.qsize() >= MAX_PREVIEWS_WAITING:
            return 0.005  # tagging has fallen behind
        if self._saves_all or self._shutter.is_set() or not self._last or self._last.is_timed:
            return 0
        return min(self._photo_due_s, self._look_due_s) - self._now_s - (time.monotonic() - self._last.arrived_s)

    def _items(self) -> Iterator[object]:
        is_asked = False
        while not self.stopping.is_set():
            self.alive_at = time.monotonic()
            if not is_asked and (wait_s := self._wait_s()) > 0:
                self.stopping.wait(min(wait_s, IDLE_STEP_S))
                continue
            if not is_asked:
                is_asked = True
                self._reader.requests.put(True)
            try:
                item, error = self._reader.replies.get(timeout=IDLE_STEP_S)
            except queue.Empty:
                self._end_quiet_visit()
                continue
            if error and not isinstance(error, SystemExit):
                raise error
            if item is _END:
                return
            is_asked = False
            yield item
        if is_asked:
            yield from self._last_item()

    def _last_item(self) -> Iterator[object]:
        """Yield the frame that was on its way at the stop, if it comes soon. A later watch would not get it."""
        with suppress(queue.Empty):
            item, _ = self._reader.replies.get(timeout=LAST_FRAME_S)
            if item is not _END:
                yield item

    def _end_quiet_visit(self) -> None:
        """End a visit whose live source has stopped giving frames. A recording that is slow to read is waited for."""
        quiet_s = self._settings.visit_quiet_s or DEFAULT_QUIET_S
        if self._last and self._last.is_live and time.monotonic() - self._last.arrived_s > quiet_s:
            self._finish_trigger()

    def _advance_clock(self, frame: OwnFrame) -> None:
        arrival = _Arrival(time.monotonic(), frame.metadata.utc_s, frame.is_timed, frame.is_live)
        if last := self._last:
            step_s = arrival.utc_s - last.utc_s if frame.is_timed else arrival.arrived_s - last.arrived_s
            if step_s < -NEW_RECORDING_S:
                self._finish_trigger()
                step_s = -step_s
            self._now_s += max(step_s, 0)
        self._last = arrival

    def _take(self, frame: OwnFrame) -> None:
        self._advance_clock(frame)
        now_s, early_s = self._now_s, EARLY_SHARE * min(LOOK_S, self._interval_s)
        is_due = now_s >= self._photo_due_s - early_s
        wants_photo = self._saves_all or is_due or self._shutter.is_set()
        trigger = self._trigger if now_s >= self._look_due_s - early_s else None
        if not (wants_photo or trigger):
            return
        seen, shots = frame.as_camera_frame(), []
        if trigger:
            self._look_due_s = next_due(self._look_due_s, LOOK_S, now_s)
            shots = trigger.look(seen, now_s, frame.metadata, PATIENCE_S)
        if is_due:
            self._photo_due_s = next_due(self._photo_due_s, self._interval_s, now_s)
        if wants_photo and not any(shot.preview is seen.preview for shot in shots):
            self._shutter.clear()
            objects = self._trigger.objects_in_view() if self._trigger else None
            shots.append(Shot(seen.jpeg(), seen.preview, frame.metadata, objects))
        for shot in shots:
            self._keep(shot)
