"""Tagging live, from a folder, a camera or a program's own frames."""

import math
import os
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from edge.capture.cameras import Camera, is_camera, name_of, open_camera
from edge.capture.frame_recorder import FrameRecorder
from edge.capture.own_frames import CAMERA_NAME, FRESH_S
from edge.capture.position import Locator
from edge.capture.recorder import CameraRecorder, Outbox, Recorder, Recording, SavedCapture
from edge.capture.shots import free_bytes
from edge.capture.triggers import ChangeTrigger, Trigger
from edge.capture.visit_trigger import VisitTrigger
from edge.catalog import files
from edge.catalog.database import Database
from edge.clocks.system_clock import DeviceClock
from edge.clocks.timing import device_clock
from edge.clocks.zones import Zones, local_stamp
from edge.errors import DiskFullError, EdgetagError, shown_source
from edge.ingest.analysis import AbandonedError, Observation
from edge.ingest.annotation import Annotator, photos_under
from edge.ingest.clip_queue import ClipQueue
from edge.ingest.debouncer import WriteDebouncer
from edge.ingest.folder_changes import TICK_S, changes_under
from edge.ingest.retention import enforce_retention_now
from edge.ingest.scanner import BATCH_PHOTOS, Committed, Result, Scanner, is_clip
from edge.ingest.updates import UpdateStream
from edge.media.folders import photos_beside
from edge.objects.analyzer import crop_classifier
from edge.objects.zones import Areas
from edge.records import Boot, Notice, PhotoFile, PhotoUpdate, Problem, Update
from edge.settings import ANY_CHANGE, MEMBERSHIP_FILE, Settings
from edge.sidecars.writer import SidecarWriter
from edge.tags.analyzer import image_model
from edge.util.pacing import Throttle
from edge.util.storage import expanded

# The whole folder is looked over now and then, for what raises no event: a file rewritten in place on a network drive.
MIN_SWEEP_S = 30
MAX_SWEEP_CPU_SHARE = 0.0005
RETENTION_S = 5
MAX_RETENTION_CPU_SHARE = 0.003
# A paired camera lets sync go first, since the hub may know of stars and tags that it does not, as after a restore.
SYNC_HEAD_START_S = 30
STUCK_CAMERA_S = 90
FULL_DISK_RETRY_S = 30
TAGGING_AFTER_STOP_S = 10  # a longer backlog is on the disk, where the next watch finds it


# A folder's path or a camera's name; a function that connects to a camera; or frames.
Source = str | Callable[[], Camera] | Iterable[object]


def camera_name_of(source: Source, settings: Settings) -> str | None:
    """Return what a source's photos say that their camera is called, unless it is a folder."""
    if not isinstance(source, str):
        return settings.camera_name or CAMERA_NAME
    return settings.camera_name or name_of(source) if is_camera(source) else None


@dataclass(frozen=True)
class Controls:
    stop: threading.Event
    shutter: threading.Event
    on_alive: Callable[[], None]


class _FreshFileDebouncer(WriteDebouncer):
    """Also gives a file that was just taken this device's position and the state of its clock.

    A camera program on this device (rpicam-still, gphoto2) writes no position, and trusts any clock.
    """

    def __init__(self, settings: Settings, clock: DeviceClock, locator: Locator, controls: Controls) -> None:
        super().__init__()
        self._settings, self._clock, self._locator, self._controls = settings, clock, locator, controls
        self.on_clip: Callable[[PhotoFile], None] = lambda file: None  # which takes the clips that a scan would read

    def admits(self, file: PhotoFile) -> bool:
        is_admitted = super().admits(file)
        if is_admitted and is_clip(file):
            self.on_clip(file)
        return is_admitted and not is_clip(file)

    def heartbeat(self) -> None:
        self._controls.on_alive()
        if self._controls.stop.is_set():
            raise AbandonedError

    def review(self, file: PhotoFile, result: Result) -> Result | None:
        passed = super().review(file, result)
        if not isinstance(passed, Observation) or passed.metadata.stamp.kind != "wall":
            return passed
        metadata, now_s = passed.metadata, self._clock.system_s()
        offset_s = local_stamp("capture", now_s, None, Zones(self._settings)).offset_s
        age_s = (
            now_s
            - metadata.stamp.seconds
            + (metadata.stamp.offset_s if metadata.stamp.offset_s is not None else offset_s or 0)
        )
        if abs(age_s) > FRESH_S:
            return passed
        if not metadata.position and (position := self._locator.position()) and self._locator.source:
            metadata = replace(metadata, position=position, position_source=self._locator.source)
        if not metadata.boot and (metadata.fixed or self._settings.fixed):
            boot = Boot(self._clock.boot_id, self._clock.uptime_s() - age_s, self._clock.system_is_right())
            metadata = replace(metadata, boot=boot)
        return passed._replace(metadata=metadata)


class Watcher:
    """Follows one folder or camera, and yields an update for each photo and event."""

    def __init__(self, db: Database, controls: Controls) -> None:
        self._db, self._settings, self._clock, self._controls = db, db.settings, device_clock(db), controls
        self._outbox: Outbox = queue.SimpleQueue()
        self._has_started = False

    def run(self, source: Source, gpx: Sequence[Path], *, bgr: bool = False) -> Iterator[Update]:
        yield from self._retrying_on_full_disk(self._open_catalog)
        if self._controls.stop.is_set() and not self._db.is_stored:
            return
        self._annotator = Annotator(self._db, self._settings, gpx)
        yield from self._annotator.problems
        with closing(Locator(self._settings, self._clock, self._outbox.put)) as locator:
            if name := camera_name_of(source, self._settings):
                yield from self._watch_camera(source, name, locator, bgr)
            elif (root := Path(os.path.realpath(expanded(str(source))))).is_dir():
                yield from self._watch_folder(root, locator)
            else:
                raise EdgetagError(
                    f"{shown_source(str(source))} is no folder, video file, /dev/videoN, URL, `picamera` or `termux`"
                )

    def _open_catalog(self) -> Iterator[Update]:
        self._db.open_for_writing()
        yield from ()

    def _retrying_on_full_disk(
        self, work: Callable[[], Iterator[Update]], make_room: Callable[[], object] = lambda: None
    ) -> Iterator[Update]:
        """Run `work`, and whenever the catalog's disk is full, wait for room and run it again."""
        is_waiting = False
        while True:
            try:
                for update in work():
                    if is_waiting and isinstance(update, PhotoUpdate):
                        is_waiting = False
                        yield Notice("Tagging has resumed.")
                    yield update
                return
            except DiskFullError:
                if not is_waiting:
                    is_waiting = True
                    yield Notice(f"Tagging has stopped: the disk of {self._settings.home} is full. Waiting for room.")
            self._wait_for_room(make_room)
            if self._controls.stop.is_set():
                return

    def _wait_for_room(self, make_room: Callable[[], object]) -> None:
        """Wait until more space is free, or for a while: a quota does not show in the free space."""
        folder = next(place for place in (self._settings.home, *self._settings.home.parents) if place.exists())
        free, until = free_bytes(folder), time.monotonic() + FULL_DISK_RETRY_S
        with suppress(DiskFullError):
            make_room()
        while not self._controls.stop.wait(TICK_S) and free_bytes(folder) <= free and time.monotonic() < until:
            self._controls.on_alive()

    def _start_stream(self, root: Path) -> UpdateStream:
        def local_now() -> int:
            return local_stamp("capture", self._clock.read()[0], None, Zones(self._settings)).seconds

        writer = SidecarWriter(self._db, self._settings) if self._settings.xmp else None
        return UpdateStream(self._db, root, self._annotator, writer, local_now, self._controls.on_alive)

    def _is_ending(self, recorder: Recorder | None) -> bool:
        """Whether the watch has been stopped, or its source has failed for good."""
        return self._controls.stop.is_set() or bool(recorder and recorder.has_failed)

    def _scan(
        self, scanner: Scanner, stream: UpdateStream, roots: Sequence[Path], recorder: Recorder | None = None
    ) -> Iterator[Update]:
        for step in scanner.run(roots, self._settings.jobs or 1):
            self._controls.on_alive()
            if isinstance(step, Committed):
                yield from stream.committed(step)
            elif self._is_ending(recorder):
                return

    def _waiting(self, wait_s: float) -> list[SavedCapture | Notice | Exception | None]:
        items = []
        with suppress(queue.Empty):
            items.append(self._outbox.get(timeout=wait_s))
            while len(items) < BATCH_PHOTOS:
                items.append(self._outbox.get_nowait())
        return items

    def _watch_folder(self, root: Path, locator: Locator) -> Iterator[Update]:
        debouncer, stream = (
            _FreshFileDebouncer(self._settings, self._clock, locator, self._controls),
            self._start_stream(root),
        )
        yield from self._retrying_on_full_disk(partial(self._follow_folder, root, debouncer, stream))

    def _follow_folder(self, root: Path, debouncer: _FreshFileDebouncer, stream: UpdateStream) -> Iterator[Update]:
        scanner = Scanner(self._db, debouncer)
        image_model(self._db).warm_up()
        self._annotator.annotate(photos_under(self._db, [root]))
        stream.catch_up()
        sweeps, unlisted = Throttle(MIN_SWEEP_S, MAX_SWEEP_CPU_SHARE), set[Problem]()
        clips = ClipQueue(self._db)
        debouncer.on_clip = clips.offer
        with closing(clips), closing(changes_under(root, poll=self._settings.poll)) as changes:
            for change in changes:
                yield from (item for item in (change, *self._waiting(0)) if isinstance(item, Notice))
                if not self._has_started:
                    self._has_started = True
                    yield Notice(f"Watching {root}")
                paths = debouncer.ready() | (photos_beside(change) if isinstance(change, set) else set())
                sweeping = root in paths or sweeps.is_due
                started, quiet = time.thread_time(), True
                for update in (
                    self._scan(scanner, stream, [root] if sweeping else sorted(paths)) if paths or sweeping else ()
                ):
                    if not isinstance(update, Problem):
                        quiet = False
                    elif update in unlisted or not (update.path == root or os.path.lexists(update.path)):
                        continue  # told already, or a file that simply went away
                    elif not update.path.is_file():
                        unlisted.add(update)
                    yield update
                if sweeping:
                    sweeps.rest(time.thread_time() - started if quiet else 0)
                clips.start(scanner)
                if results := [result for found in clips.finished() if (result := debouncer.review(*found))]:
                    yield from stream.committed(scanner.commit(results))
                self._controls.on_alive()
                yield from stream.tick(last=self._controls.stop.is_set())
                if self._controls.stop.is_set():
                    return

    def _recorder(self, source: Source, name: str, locator: Locator, bgr: bool) -> Recorder:
        trigger = self._trigger(name) if self._settings.on_change else None
        recording = Recording(name, self._settings, locator, self._controls.shutter, self._outbox, trigger)
        if isinstance(source, str):
            return CameraRecorder(partial(open_camera, source), recording)
        if isinstance(source, Iterable):
            return FrameRecorder(source, recording, bgr=bgr)
        return CameraRecorder(source, recording)

    def _watch_camera(self, source: Source, name: str, locator: Locator, bgr: bool) -> Iterator[Update]:
        root = self._settings.captures_folder
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        recorder = self._recorder(source, name, locator, bgr)
        recorder.start()  # before any backlog, and before the model loads unless the trigger needs it
        try:
            stream, scanner = self._start_stream(root), Scanner(self._db)
            yield from self._retrying_on_full_disk(
                partial(self._tag_captures, recorder, scanner, stream), partial(enforce_retention_now, self._db)
            )
        finally:
            recorder.stopping.set()
            recorder.join(STUCK_CAMERA_S)

    def _trigger(self, camera: str) -> Trigger:
        if ANY_CHANGE in self._settings.kinds:
            return ChangeTrigger(Areas.of(self._settings))
        classifier = crop_classifier(self._db)
        classifier.warm_up()
        if (self._settings.jobs or 1) == 1:
            image_model(self._db).keep_to_one_network()
        return VisitTrigger(classifier, self._settings, lambda text: self._outbox.put(Notice(f"{camera} {text}")))

    def _tag_captures(self, recorder: Recorder, scanner: Scanner, stream: UpdateStream) -> Iterator[Update]:
        # What was saved but not tagged when the power went, or the disk was full.
        yield from self._scan(scanner, stream, [self._settings.captures_folder], recorder)
        stream.catch_up()
        retention = Throttle(RETENTION_S, MAX_RETENTION_CPU_SHARE)
        is_paired = (self._settings.home / MEMBERSHIP_FILE).exists()
        delete_from = time.monotonic() + (SYNC_HEAD_START_S if is_paired else 0)
        tag_until, leaves_backlog = math.inf, False
        while True:
            if self._is_ending(recorder):
                recorder.stopping.set()  # it answers with `None`, after the last of its shots
                tag_until = min(tag_until, time.monotonic() + TAGGING_AFTER_STOP_S)
            if recorder.is_alive() and time.monotonic() - recorder.alive_at > STUCK_CAMERA_S:
                raise EdgetagError(f"camera {recorder.name}: its driver has not answered for {STUCK_CAMERA_S} s")
            self._controls.on_alive()
            items = self._waiting(TICK_S) or ([] if recorder.is_alive() or not self._outbox.empty() else [None])
            yield from (item for item in items if isinstance(item, Notice))
            captures = [item for item in items if isinstance(item, SavedCapture)]
            if captures and time.monotonic() >= tag_until:
                if not leaves_backlog:
                    yield Notice("Some photos are saved, but not yet tagged. The next watch tags them.")
                captures, leaves_backlog = [], True
            results = (self._analyze(scanner, capture) for capture in captures)
            yield from stream.committed(scanner.commit([result for result in results if result]))
            endings = [item for item in items if item is None or isinstance(item, Exception)]
            # A watch that is shorter than the head start makes room as it ends.
            may_delete = time.monotonic() >= delete_from or None in endings
            if self._settings.has_retention and retention.is_due and may_delete:
                started = time.thread_time()
                gone = enforce_retention_now(self._db)
                retention.rest(0 if gone else time.thread_time() - started)
                yield from stream.committed(Committed(gone, []))
            yield from stream.tick(last=bool(endings))
            for ending in endings:
                if ending:
                    raise ending
                return

    def _analyze(self, scanner: Scanner, capture: SavedCapture) -> Result | None:
        with suppress(FileNotFoundError):
            # The look for a backlog may have found it first.
            if not files.holds(self._db, capture.path):
                return scanner.analyze_capture(capture.path, capture.preview)
        return None
