"""Bringing the catalog up to date with files and folders."""

import os
import threading
import time
from collections import deque
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from edge.capture.folder import Finder
from edge.catalog import copies, face_edits, observations, removals
from edge.catalog.database import Database
from edge.media.formats import RAW_SUFFIXES, VIDEO_SUFFIXES, is_photo
from edge.pipeline.intake import Entered, signature_of, take_in
from edge.pipeline.observer import AbandonedError, Observation, Observer
from edge.pipeline.tutoring import tag_photos
from edge.places.zones import Zones
from edge.records import PhotoFile, Problem
from edge.settings import Settings

# Each commit waits for the disk, so photos are committed in batches. A kill costs at most one batch of work.
BATCH_PHOTOS = 64
BATCH_S = 1.0
RETAG_BATCH_PHOTOS = 500

Result = Observation | Problem


class Progress(NamedTuple):
    """Counts of files."""

    done: int
    total: int
    unchanged: int


class Committed(NamedTuple):
    photos: list[Entered]
    problems: list[Problem]


class Gate:
    """Lets every file through. A watcher's gate holds back those that are still being written."""

    def admits(self, file: PhotoFile) -> bool:
        return True

    def review(self, file: PhotoFile, result: Result) -> Result | None:
        return result

    def pulse(self) -> None:
        """Called all through a long video."""


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Scanner:
    def __init__(
        self,
        db: Database,
        observer: Observer,
        settings: Settings,
        gate: Gate | None = None,
        named: Collection[Path] = (),
    ) -> None:
        """A file in `named` was asked for by its own name, which brings back a photo that was removed on the hub."""
        self._named = named
        self._db, self._observer, self._settings, self._gate = db, observer, settings, gate or Gate()
        observer.look_for_faces(face_edits.switches(db).pack)

    def run(self, roots: Sequence[Path], jobs: int) -> Iterator[Progress | Committed]:
        self._observer.look_for_faces(face_edits.switches(self._db).pack)
        self._retag()
        # The folders are walked again rather than remembered, so that memory does not grow with the archive.
        to_do, unchanged, unlisted = self._survey(roots)
        yield self.commit(unlisted)
        # RAW files and clips go last, so that a pair gets its still's id.
        files = (file for last in (False, True) if to_do[last] for file in self._changed_files(roots, last))
        total = sum(to_do.values())
        yield Progress(0, total, unchanged)
        batch: list[Result] = []
        due = time.monotonic() + BATCH_S
        with closing(self._observe(files, min(jobs, total))) as results, suppress(AbandonedError):
            for done, (file, result) in enumerate(results, 1):
                batch += filter(None, [self._gate.review(file, result)])
                if len(batch) >= BATCH_PHOTOS or time.monotonic() >= due:
                    yield self.commit(batch)
                    batch, due = [], time.monotonic() + BATCH_S
                yield Progress(done, max(done, total), unchanged)
        yield self.commit(batch)
        yield self._note_vanished(roots, {problem.path for problem in unlisted})

    def is_current(self, file: PhotoFile) -> bool:
        db, signature = self._db, signature_of(file)
        return copies.is_current(db, file.path, signature, self._observer.model, self._observer.face_model) or (
            file.path not in self._named and removals.is_passed_over(db, file.path, signature)
        )

    def _stays_removed(self, found: Observation) -> bool:
        if not removals.is_removed(self._db, found.facts.id):
            return False
        if found.file.path in self._named:
            removals.note_returned(self._db, found.facts.id)
            return False
        removals.pass_over(self._db, found.file.path, signature_of(found.file))
        return True

    def commit(self, batch: Sequence[Result]) -> Committed:
        committed = Committed([], [])
        if batch:
            with self._db.writing():
                for result in batch:
                    if isinstance(result, Problem):
                        copies.set_failures(self._db, result.path, [result])
                        committed.problems.append(result)
                    elif not self._stays_removed(result):
                        committed.photos.append(take_in(self._db, result, Zones(self._settings)))
                        committed.problems.extend(result.facts.problems)
                tag_photos(self._db, [photo.key for photo in committed.photos])  # so that a watch reports them at once
        return committed

    def _retag(self) -> None:
        """Apply a new head or new thresholds to the stored embeddings."""
        db, observer, after = self._db, self._observer, 0
        version = observer.tagger_version
        if db.meta("tagger") == version:
            return
        while batch := observations.tagged_otherwise(db, observer.model, version, after, RETAG_BATCH_PHOTOS):
            with db.writing():
                for key, embedding in batch:
                    observations.set_concepts(db, key, version, observer.tagger.concepts(embedding))
                    observations.note_change(db, key)
            after = batch[-1][0]
        with db.writing():
            db.set_meta("tagger", version)

    def _survey(self, roots: Sequence[Path]) -> tuple[dict[bool, int], int, list[Problem]]:
        """How many files need reading (by whether they go last), how many do not, and what could not be listed."""
        to_do, unchanged, problems = {False: 0, True: 0}, 0, []
        for found in _find(roots):
            if isinstance(found, Problem):
                problems.append(found)
            elif self.is_current(found):
                unchanged += 1
            elif self._gate.admits(found):
                to_do[_goes_last(found)] += 1
        return to_do, unchanged, problems

    def _changed_files(self, roots: Sequence[Path], last: bool) -> Iterator[PhotoFile]:
        files = (found for found in _find(roots) if isinstance(found, PhotoFile) and _goes_last(found) == last)
        return (file for file in files if not self.is_current(file) and self._gate.admits(file))

    def _observe(self, files: Iterable[PhotoFile], jobs: int) -> Generator[tuple[PhotoFile, Result], None, None]:
        """In the order of `files`, whatever the number of threads."""
        lock, is_over = threading.Lock(), threading.Event()

        def pulse() -> None:
            self._gate.pulse()
            if is_over.is_set():
                raise AbandonedError

        def observe(file: PhotoFile, db: Database) -> tuple[PhotoFile, Result]:
            def is_seen(photo_id: str) -> bool:
                with lock:
                    return observations.is_seen(db, photo_id, self._observer.model, self._observer.face_model)

            return file, self._observer.observe(file, is_seen, pulse=pulse)

        if jobs <= 1:
            yield from (observe(file, self._db) for file in files)
            return
        running: deque[Future[tuple[PhotoFile, Result]]] = deque()
        with closing(Database(self._settings.home)) as reader, ThreadPoolExecutor(jobs) as pool:
            try:
                for file in files:
                    running.append(pool.submit(observe, file, reader))
                    if len(running) > 4 * jobs:
                        yield running.popleft().result()
                yield from (future.result() for future in running)
            finally:
                is_over.set()
                pool.shutdown(cancel_futures=True)

    def _note_vanished(self, roots: Sequence[Path], unlisted: set[Path]) -> Committed:
        db, is_mounted = self._db, cache(os.path.ismount)  # a drive that is not plugged in has lost nothing
        present = (copy for root in roots for copy in copies.present_under(db, root))
        vanished = [copy for copy in present if _is_gone(copy.path) and is_mounted(copy.mount)]
        failed = (path for root in roots for path in copies.failed_files(db, root))
        mended = [path for path in failed if _is_gone(path) or (path not in unlisted and not path.is_file())]
        missing = []
        with db.writing():
            for copy in vanished:
                missing += [Entered(copy.photo, "missing")] * copies.mark_missing(db, copy.photo, copy.path)
                observations.note_change(db, copy.photo)
            for path in mended:
                copies.set_failures(db, path, [])
        return Committed(missing, [])


def _find(roots: Sequence[Path]) -> Iterator[PhotoFile | Problem]:
    finder = Finder(is_photo)
    return (found for root in roots for found in finder.find(root))


def _goes_last(file: PhotoFile) -> bool:
    return file.path.suffix.lower() in RAW_SUFFIXES | VIDEO_SUFFIXES


def _is_gone(path: Path) -> bool:
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)  # not merely out of reach
    return False
