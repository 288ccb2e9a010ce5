"""Bringing the catalog up to date with files and folders."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from edge.capture.folder import Finder
from edge.catalog import copies, observations
from edge.catalog.database import Database
from edge.media.formats import RAW_SUFFIXES, is_photo
from edge.pipeline.intake import signature_of, take_in
from edge.pipeline.observer import Observation, Observer
from edge.records import PhotoFile, Problem
from edge.settings import Settings

# Each commit waits for the disk, so photos are committed in batches. A kill costs at most one batch of work.
BATCH_PHOTOS = 64
BATCH_S = 1.0
RETAG_BATCH_PHOTOS = 500

OnProgress = Callable[[int, int], None]  # files done, files to do
OnProblem = Callable[[Problem], None]


@dataclass
class ScanReport:
    new: int = 0  # photos
    undated: int = 0  # new photos that join no event, since only their file's date is known
    updated: int = 0  # files that changed, moved, or are another copy of a known photo
    unchanged: int = 0  # files
    missing: int = 0  # photos that have just lost their last file
    problems: list[Problem] = field(default_factory=list)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def retag(db: Database, observer: Observer) -> None:
    """Apply a new head or new thresholds to the stored embeddings."""
    if db.meta("tagger") == observer.tagger_version:
        return
    after = 0
    while batch := observations.tagged_otherwise(
        db, observer.model, observer.tagger_version, after, RETAG_BATCH_PHOTOS
    ):
        with db.writing():
            for key, embedding in batch:
                observations.set_concepts(db, key, observer.tagger_version, observer.tagger.concepts(embedding))
            db.mark_pending(key for key, _ in batch)
        after = batch[-1][0]
    with db.writing():
        db.set_meta("tagger", observer.tagger_version)


class Scan:
    def __init__(
        self, db: Database, observer: Observer, settings: Settings, on_progress: OnProgress, on_problem: OnProblem
    ) -> None:
        self._db, self._observer, self._settings = db, observer, settings
        self._on_progress, self._on_problem = on_progress, on_problem
        self._report = ScanReport()

    def run(self, roots: Sequence[Path], jobs: int) -> ScanReport:
        retag(self._db, self._observer)
        # The folders are walked again rather than remembered, so that memory does not grow with the archive.
        to_do = self._survey(roots)
        # RAW files go last, so that a pair gets its JPEG's id.
        files = (file for raw in (False, True) if to_do[raw] for file in self._changed_files(roots, raw))
        total = sum(to_do.values())
        self._on_progress(0, total)
        batch: list[Observation | Problem] = []
        due = time.monotonic() + BATCH_S
        with closing(self._observe(files, min(jobs, total))) as results:
            for done, result in enumerate(results, 1):
                batch.append(result)
                if len(batch) >= BATCH_PHOTOS or time.monotonic() >= due:
                    self._commit(batch)
                    batch, due = [], time.monotonic() + BATCH_S
                self._on_progress(done, max(done, total))
        self._commit(batch)
        self._note_vanished(roots)
        return self._report

    def _find(self, roots: Sequence[Path]) -> Iterator[PhotoFile | Problem]:
        finder = Finder(is_photo)
        return (found for root in roots for found in finder.find(root))

    def _is_current(self, file: PhotoFile) -> bool:
        return copies.is_current(self._db, file.path, signature_of(file), self._observer.model)

    def _survey(self, roots: Sequence[Path]) -> dict[bool, int]:
        """How many files need reading, by whether they are RAW."""
        to_do = {False: 0, True: 0}
        problems: list[Observation | Problem] = []
        for found in self._find(roots):
            if isinstance(found, Problem):
                problems.append(found)
            elif self._is_current(found):
                self._report.unchanged += 1
            else:
                to_do[_is_raw(found)] += 1
        self._commit(problems)
        return to_do

    def _changed_files(self, roots: Sequence[Path], raw: bool) -> Iterator[PhotoFile]:
        for found in self._find(roots):
            if isinstance(found, PhotoFile) and _is_raw(found) == raw and not self._is_current(found):
                yield found

    def _observe(self, files: Iterable[PhotoFile], jobs: int) -> Generator[Observation | Problem, None, None]:
        """In the order of `files`, whatever the number of threads."""
        lock = threading.Lock()
        with closing(Database(self._settings.home)) as reader:

            def is_seen(photo_id: str) -> bool:
                with lock:
                    return observations.is_seen(reader, photo_id, self._observer.model)

            if jobs <= 1:
                yield from (self._observer.observe(file, is_seen) for file in files)
                return
            running: deque[Future[Observation | Problem]] = deque()
            with ThreadPoolExecutor(jobs) as pool:
                try:
                    for file in files:
                        running.append(pool.submit(self._observer.observe, file, is_seen))
                        if len(running) > 4 * jobs:
                            yield running.popleft().result()
                    yield from (future.result() for future in running)
                finally:
                    pool.shutdown(cancel_futures=True)

    def _commit(self, batch: list[Observation | Problem]) -> None:
        if not batch:
            return
        with self._db.writing():
            for result in batch:
                if isinstance(result, Problem):
                    copies.set_failures(self._db, result.path, [result])
                elif take_in(self._db, result, self._settings.timezone):
                    self._report.new += 1
                    self._report.undated += result.facts.stamp.source == "mtime"
                else:
                    self._report.updated += 1
        for result in batch:
            for problem in [result] if isinstance(result, Problem) else result.facts.problems:
                self._report.problems.append(problem)
                self._on_problem(problem)

    def _note_vanished(self, roots: Sequence[Path]) -> None:
        is_mounted = cache(os.path.ismount)  # a drive that is not plugged in has lost nothing
        failed_now = {problem.path for problem in self._report.problems}
        for root in roots:
            vanished = [
                (photo, path)
                for photo, path, mount in copies.present_under(self._db, root)
                if _is_gone(path) and is_mounted(mount)
            ]
            mended = [
                path
                for path in copies.failed_files(self._db, root)
                if _is_gone(path) or (path not in failed_now and not copies.copy_at(self._db, path))
            ]
            with self._db.writing():
                for photo, path in vanished:
                    self._report.missing += copies.mark_missing(self._db, photo, path)
                    observations.note_change(self._db, photo)
                for path in mended:
                    copies.set_failures(self._db, path, [])


def _is_raw(file: PhotoFile) -> bool:
    return file.path.suffix.lower() in RAW_SUFFIXES


def _is_gone(path: Path) -> bool:
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)  # not merely out of reach
    return False
