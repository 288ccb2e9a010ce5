"""Finding the objects in a fixed camera's stills, once the frames around them are in the catalog."""

import hashlib
import logging
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from edge.catalog import analyses, observations
from edge.catalog.database import Database
from edge.errors import EdgetagError
from edge.events.clustering.timelapse import STEADY_GAPS, is_steady
from edge.ingest.importer import store_analysis
from edge.ingest.stored_pictures import decoded, read_still
from edge.objects import frames, stills
from edge.objects import store as object_store
from edge.objects.analyzer import crop_classifier
from edge.objects.describing import DETAIL_SHORT_SIDE_PX, prominence, quality_of, with_crops
from edge.objects.frames import Still
from edge.objects.records import ANALYZER, MAX_OBJECTS, FoundObject, ObjectAnalysis, VisitPart
from edge.objects.rects import Rect
from edge.objects.stills import StillFinder, StillFrame
from edge.objects.zones import Areas
from edge.settings import Settings
from edge.tags.analyzer import image_model
from edge.tags.custom import tag_photos

DEFAULT_QUIET_S = 300  # a trail camera rests for a minute or so between bursts, and may give its time only in minutes
BURST_FRAMES, BURST_S = 3, 120  # on each side
SCENERY_FRAMES = 7
SCENERY_AFTER_S, SCENERY_AFTER_FRAMES = 900, 15  # by then, a visitor has most likely gone
MIN_TIMELAPSE_GAP_S = 4
BATCH_PHOTOS = 16

_log = logging.getLogger(__name__)


class _Task(NamedTuple):
    """All that is needed from the catalog to look at one still."""

    still: Still
    thumbnail: bytes
    burst: list[tuple[Still, bytes]]
    scenery: list[tuple[Still, bytes]]
    is_timelapse: bool
    tags: set[str]  # that the whole frame has


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]


def _is_within(one: Still, other: Still, seconds: int) -> bool | None:
    """Whether two stills were taken this close together, if that is known."""
    return None if one.time_s is None or other.time_s is None else abs(one.time_s - other.time_s) <= seconds


def _is_timelapse(still: Still, before: Sequence[Still], after: Sequence[Still]) -> bool:
    near = [*reversed(before[: 2 * STEADY_GAPS]), still, *after[: 2 * STEADY_GAPS]]
    times = np.array([each.time_s for each in near if each.time_s is not None], np.float64)
    return still.is_own_capture or bool(is_steady(times).any() and np.median(np.diff(times)) >= MIN_TIMELAPSE_GAP_S)


class StillObjects:
    """Looks at the stills of a scan or a watch. A photo that it has not got to is left for the next."""

    def __init__(self, db: Database, settings: Settings, *, is_live: bool) -> None:
        self._db, self._settings, self._is_live = db, settings, is_live
        # Zones are drawn for one view: the watched camera's, if the settings name one.
        self._areas = Areas.of(settings) if is_live or not settings.source else Areas()
        self._layout = lru_cache(2 * frames.REACH_FILES + BATCH_PHOTOS)(self._layout_of)
        self._frame = lru_cache(1 if is_live else 4)(partial(read_still, short_side_px=DETAIL_SHORT_SIDE_PX))
        self._has_no_model = False
        self._quiet_s = round(settings.visit_quiet_s or DEFAULT_QUIET_S)
        self._settings_digest = _digest((self._areas, self._quiet_s))  # a corrected mask has them looked at again

    def _version(self) -> str | None:
        try:
            return None if self._has_no_model else f"{crop_classifier(self._db).version} {self._settings_digest}"
        except EdgetagError as error:  # only a user's own model is installed, and the shipped one cannot be had
            self._has_no_model = True
            _log.warning("No objects are looked for: %s", error)
            return None

    def due_under(self, roots: Sequence[Path], limit: int = -1) -> list[Still]:
        version = self._version() if frames.due_under(self._db, roots, "", 1) else None
        return frames.due_under(self._db, roots, version, limit) if version else []

    def due_among(self, photos: Collection[int]) -> list[Still]:
        version = self._version() if frames.due_among(self._db, photos, "") else None
        return frames.due_among(self._db, photos, version) if version else []

    def look_at(self, due: Sequence[Still], threads: int = 1) -> Iterator[list[int]]:
        """Find and store these stills' objects, and yield the photos of each batch once it is committed."""
        results = self._confirmed(self._likely(due, threads))
        while batch := dict(islice(results, BATCH_PHOTOS)):
            with self._db.writing():
                keys = observations.existing(self._db, batch)
                for key in keys:
                    store_analysis(self._db, key, ANALYZER, batch[key])
                    self._db.mark_pending([key])
                tag_photos(self._db, keys)
            yield keys
        self._frame.cache_clear()

    def _layout_of(self, key: int) -> np.ndarray[tuple[int, ...], np.dtype[np.float32]]:
        return stills.layout_of(decoded(self._thumbnail(key)))

    def _thumbnail(self, key: int) -> bytes:
        return observations.thumbnail(self._db, key) or b""

    def _task(self, still: Still) -> _Task:
        before, after = frames.around(self._db, still)
        own, burst, scenery = self._layout(still.key), [], []
        for distance, other in (each for side in (before, after) for each in enumerate(side, 1)):
            similarity = float(np.einsum("i,i", own, self._layout(other.key)))
            is_recent = _is_within(still, other, SCENERY_AFTER_S)
            if similarity < stills.MIN_SAME_VIEW:
                continue
            if distance <= BURST_FRAMES and _is_within(still, other, BURST_S) is not False:
                burst.append(other)
            elif is_recent is False or (is_recent is None and distance > SCENERY_AFTER_FRAMES):
                scenery.append((similarity, other))
        similar = [other for _, other in sorted(scenery, reverse=True)[:SCENERY_FRAMES]]
        return _Task(
            still,
            self._thumbnail(still.key),
            [(other, self._thumbnail(other.key)) for other in burst],
            [(other, self._thumbnail(other.key)) for other in similar],
            _is_timelapse(still, before, after),
            {each.name for each in analyses.read_image(self._db, still.key, only_concepts=True).concepts if each.shown},
        )

    def _still_frame(self, still: Still, thumbnail: bytes) -> StillFrame:
        small = decoded(thumbnail)
        return StillFrame(
            small, cache(lambda: small if (whole := self._frame(still.path, still.turn)) is None else whole)
        )

    def _likely(self, due: Sequence[Still], threads: int) -> Iterator[tuple[_Task, ObjectAnalysis]]:
        """Yield each still with all that may be an object in it."""
        if not due:
            return
        classifier, model = crop_classifier(self._db), image_model(self._db)
        finder, version = StillFinder(classifier, self._areas), self._version() or ""

        def look(task: _Task) -> ObjectAnalysis | None:
            if task.still.is_own_capture and not (task.burst or task.scenery):
                return None  # the first of a timelapse, which can wait for the frames after it
            own = self._still_frame(task.still, task.thumbnail)
            burst, scenery = ([self._still_frame(*each) for each in others] for others in (task.burst, task.scenery))
            objects = finder.likely_objects(own, burst, scenery, None if task.is_timelapse else task.tags)[:MAX_OBJECTS]
            objects.sort(key=lambda each: (each.score < stills.SURE, -prominence(each)))
            analysis = ObjectAnalysis(version, tuple(objects))
            return with_crops(analysis, own.decode(), model, closeup=self._is_live) if objects else analysis

        with ThreadPoolExecutor(threads) as pool:
            run: Callable[..., Iterator[ObjectAnalysis | None]] = pool.map if threads > 1 else map
            for start in range(0, len(due), BATCH_PHOTOS):
                with self._db.reading():
                    present = set(
                        observations.existing(self._db, (each.key for each in due[start : start + BATCH_PHOTOS]))
                    )
                    tasks = [self._task(still) for still in due[start : start + BATCH_PHOTOS] if still.key in present]
                yield from ((task, found) for task, found in zip(tasks, run(look, tasks), strict=True) if found)

    def _confirmed(self, likely: Iterator[tuple[_Task, ObjectAnalysis]]) -> Iterator[tuple[int, ObjectAnalysis]]:
        """Decide each still's objects, once the rest of its burst has been looked at too."""
        recent: dict[int, Sequence[FoundObject]] = {}
        waiting = deque[tuple[_Task, ObjectAnalysis]]()
        for task, analysis in likely:
            recent[task.still.key] = analysis.objects
            waiting.append((task, analysis))
            if len(recent) > 2 * BURST_FRAMES + 1:
                del recent[next(iter(recent))]
            if len(waiting) > BURST_FRAMES:
                yield self._decided(*waiting.popleft(), recent)
        yield from (self._decided(*each, recent) for each in waiting)

    def _decided(
        self, task: _Task, analysis: ObjectAnalysis, recent: dict[int, Sequence[FoundObject]]
    ) -> tuple[int, ObjectAnalysis]:
        burst = [other.key for other, _ in task.burst]
        known = {**object_store.objects_of(self._db, burst, as_found=True), **recent} if analysis.objects else {}
        objects = stills.confirmed(analysis.objects, [each for key in burst for each in known.get(key, ())], task.tags)
        if not objects:
            return task.still.key, ObjectAnalysis(analysis.version)
        visit = VisitPart(
            joins_s=self._quiet_s,
            open_for_s=self._quiet_s,
            camera_name=self._settings.camera_name if self._is_live else None,
            folder=_digest(task.still.path.parent),
            quality=quality_of(objects, decoded(task.thumbnail)),
            zones=tuple(dict.fromkeys(zone for each in objects for zone in self._areas.zones_of(Rect(*each.box)))),
        )
        return task.still.key, replace(analysis, objects=tuple(objects), visit=None if task.is_timelapse else visit)
