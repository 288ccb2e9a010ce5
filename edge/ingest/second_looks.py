"""Working off the queue of photos that wait for the large model: at the end of a scan, or in the background."""

import time
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import NamedTuple, cast

import numpy as np

from edge.catalog import analyses, jobs, large_model, observations
from edge.catalog.database import Database
from edge.ingest.stored_pictures import decoded, read_still
from edge.objects import store as object_store
from edge.objects.records import FoundObject
from edge.objects.rects import Rect, crop_around
from edge.records import OnProgress, Picture, Pixels
from edge.second_look import store
from edge.second_look.analyzer import SECOND_LOOK_ANALYZER, SHORT_SIDE_PX, LargeAnalysis
from edge.second_look.species import CROP_MARGIN
from edge.second_look.store import Queued
from edge.util.storage import sole_use

LOCK_FILE = "second-look.lock"
COMMIT_EVERY_S = 5  # the most work that a kill can cost
MAX_CROPS = 3
CROPPED_SHORT_SIDE_PX = 900  # of a photo that crops are taken from


class _Task(NamedTuple):
    """All that is needed from the catalog to look at one photo."""

    photo: Queued
    thumbnail: bytes
    objects: list[FoundObject]
    closeup: bytes | None


def _stored_pixels(jpeg: bytes) -> Pixels:
    try:
        return decoded(jpeg)
    except (OSError, ValueError):  # a device has sent a damaged one, which must not hold up the rest
        return np.zeros((1, 1, 3), np.uint8)


def _picture(task: _Task) -> tuple[Picture, str]:
    """Return the best picture of a photo that can be had here, and how its analysis's version then ends."""
    short_side_px = CROPPED_SHORT_SIDE_PX if task.objects else SHORT_SIDE_PX
    stills = (read_still(path, task.photo.turn, short_side_px, task.photo.ids) for path in task.photo.originals)
    original = next((pixels for pixels in stills if pixels is not None), None)
    frame = _stored_pixels(task.thumbnail) if original is None else original
    crops = [crop_around(Rect(*each.box), frame, CROP_MARGIN) for each in task.objects[:MAX_CROPS]]
    if original is None and crops and task.closeup:
        crops[0] = _stored_pixels(task.closeup)
    fallback = store.ORIGINAL_UNREAD if task.photo.originals else store.FROM_THUMBNAIL
    picture = Picture((frame.shape[1], frame.shape[0]), lambda _: frame, lambda _: frame, object_crops=crops)
    return picture, fallback if original is None else store.FROM_ORIGINAL


class SecondLooks:
    """Runs the large model on the queue's photos, the most urgent first."""

    def __init__(self, db: Database, pool: Executor, at_once: int) -> None:
        """The pool's threads decode and analyze. Only the caller's touches the catalog."""
        self._db, self._pool, self._at_once = db, pool, at_once
        self._model = SECOND_LOOK_ANALYZER.load(db)

    def _tasks(self, besides: list[int]) -> list[_Task]:
        db = self._db
        with db.reading():
            queued = store.most_urgent(db, self._at_once, besides)
            objects = object_store.objects_of(db, [each.key for each in queued], as_found=True)
            return [
                _Task(
                    each,
                    observations.thumbnail(db, each.key) or b"",
                    objects[each.key],
                    object_store.closeup(db, each.key),
                )
                for each in queued
            ]

    def _look(self, task: _Task) -> LargeAnalysis:
        picture, source = _picture(task)
        return cast(LargeAnalysis, self._model.analyze(picture))._replace(version=task.photo.seen + source)

    def run_batch(self, should_stop: Callable[[], bool] = lambda: False) -> int:
        """Look at photos for some seconds, commit what was found, and return how many they were.

        It does nothing while another process is at it.
        """
        db, found, deadline = self._db, dict[int, LargeAnalysis](), time.monotonic() + COMMIT_EVERY_S
        with sole_use(db.settings.home / LOCK_FILE) as is_ours:
            while is_ours and time.monotonic() < deadline and not should_stop() and (tasks := self._tasks(list(found))):
                found.update(zip((task.photo.key for task in tasks), self._pool.map(self._look, tasks), strict=True))
                if any(task.photo.is_live_visit for task in tasks):
                    break
            if found:
                self._commit(found)
        jobs.run_all(db)
        return len(found)

    def _commit(self, found: dict[int, LargeAnalysis]) -> None:
        db = self._db
        with db.writing():
            # A photo that has changed meanwhile is queued again once it is pending; one that has gone is off the queue.
            for key in [key for key in found if store.dequeue(db, key)]:
                analyses.set_version(db, key, SECOND_LOOK_ANALYZER.name, found[key].version)
                SECOND_LOOK_ANALYZER.store(db, key, found[key])
            db.mark_pending(found)


def finish_second_looks(db: Database, threads: int, on_progress: OnProgress) -> int:
    """Work off the whole queue, or wait while another process does, and return how many photos were on it."""
    jobs.run_all(db)
    if not large_model.is_on(db):
        return 0
    store.retry_unread(db)
    total = store.waiting(db)
    with ThreadPoolExecutor(threads) as pool:
        looks = SecondLooks(db, pool, at_once=4 * threads)
        while left := store.waiting(db):
            total = max(total, left)
            on_progress(total - left, total)
            if not looks.run_batch():
                time.sleep(jobs.PAUSE_S)
    return total
