"""Saving and cataloguing the frames that a program adds one at a time."""

import logging
from collections import deque

from edge import library
from edge.capture.own_frames import CAMERA_NAME, read_frame
from edge.capture.position import Locator
from edge.capture.shots import Shot, save_shot
from edge.catalog import jobs
from edge.catalog.database import Database
from edge.clocks.timing import device_clock
from edge.errors import UnreadableError
from edge.ingest.retention import enforce_retention_now
from edge.ingest.scanner import Scanner
from edge.ingest.still_objects import StillObjects
from edge.ingest.updates import RECENT_PHOTOS
from edge.records import Photo
from edge.sidecars.writer import SidecarWriter

_log = logging.getLogger(__name__)


class FrameImporter:
    """Makes a capture of each frame, as a watch does of a photo that its camera takes on request."""

    def __init__(self, db: Database) -> None:
        db.open_for_writing()
        self._db, self._settings, self._scanner = db, db.settings, Scanner(db)
        self._stills, self._recent = StillObjects(db, db.settings, is_live=True), deque[int](maxlen=RECENT_PHOTOS)
        self._locator = Locator(db.settings, device_clock(db), lambda notice: _log.warning("%s", notice.text))

    def close(self) -> None:
        self._locator.close()

    def add(self, given: object, *, bgr: bool) -> Photo:
        db, settings = self._db, self._settings
        frame = read_frame(given, settings, self._locator, bgr=bgr)
        seen = frame.as_camera_frame()
        settings.captures_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if settings.has_retention:
            enforce_retention_now(db)  # first, so that there is room, and the photo that is returned has its file
        path = save_shot(Shot(seen.jpeg(), seen.preview, frame.metadata), settings.camera_name or CAMERA_NAME, settings)
        committed = self._scanner.commit([self._scanner.analyze_capture(path, seen.preview)])
        if not committed.photos:
            cause = committed.problems[0].cause if committed.problems else "this photo was removed on the hub"
            raise UnreadableError(f"{path}: {cause}")
        key = committed.photos[0].key
        self._recent.append(key)  # the first frames wait for later ones to be compared with
        for _ in self._stills.look_at(self._stills.due_among(self._recent)):
            pass
        jobs.refresh(db)
        if settings.xmp:
            for report in SidecarWriter(db, settings).write([path]):
                for problem in report.problems:
                    _log.warning("%s: %s", *problem)
        return next(library.photos(db, [key]))
