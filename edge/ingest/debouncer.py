"""Holding back files that are still being written.

Nothing portable says when a writer has finished. But a JPEG shows by its end marker that it is whole, so it need not
wait. Any other file must first lie still for a moment, and one that looks damaged for much longer.
"""

import time
from pathlib import Path
from typing import NamedTuple

from edge.ingest.analysis import Observation
from edge.ingest.scanner import Result, ScanHooks
from edge.records import PhotoFile, Problem
from edge.util.storage import is_unchanged

STILL_S = 1.0
GIVE_UP_S = 10.0
_JPEG_SUFFIXES = (".jpg", ".jpeg")


class _Waiting(NamedTuple):
    signature: str
    since: float
    until: float


class WriteDebouncer(ScanHooks):
    """Holds a file back until it is whole, or has been still for long enough."""

    def __init__(self) -> None:
        self._waiting: dict[Path, _Waiting] = {}
        self._reported: dict[Path, str] = {}
        self._started_s = time.time()

    def ready(self) -> set[Path]:
        """Return the files that have waited long enough, or have changed. Polling would not notice them grow."""
        now = time.monotonic()
        ready = {
            path
            for path, waiting in self._waiting.items()
            if waiting.until <= now or not is_unchanged(path, waiting.signature)
        }
        # One that stays overdue has gone, or another process has catalogued it.
        for path in [path for path in ready if self._waiting[path].until < now - GIVE_UP_S]:
            del self._waiting[path]
        return ready

    def _still_for_s(self, file: PhotoFile) -> float:
        waiting = self._waiting.get(file.path)
        if waiting and waiting.signature == file.signature:
            return time.monotonic() - waiting.since
        # File times may come from another machine's clock, so they only vouch for a backlog from well before the start.
        return GIVE_UP_S if file.changed_s < self._started_s - 6 * GIVE_UP_S else 0

    def _hold(self, file: PhotoFile, for_s: float) -> None:
        since = time.monotonic() - self._still_for_s(file)
        self._waiting[file.path] = _Waiting(file.signature, since, max(since + for_s, time.monotonic()))

    def admits(self, file: PhotoFile) -> bool:
        if self._reported.get(file.path) == file.signature:
            return False
        waiting = self._waiting.get(file.path)
        if waiting and waiting.signature == file.signature:
            return waiting.until <= time.monotonic()
        if file.path.suffix.lower() in _JPEG_SUFFIXES or self._still_for_s(file):
            return True
        self._hold(file, STILL_S)
        return False

    def review(self, file: PhotoFile, result: Result) -> Result | None:
        if not is_unchanged(file.path, file.signature):
            self._hold(file, 0)
            return None
        doubtful = isinstance(result, Problem) or bool(result.metadata.problems)
        is_complete = isinstance(result, Observation) and result.metadata.is_complete
        needed_s = GIVE_UP_S if doubtful else 0 if is_complete else STILL_S
        if self._still_for_s(file) < needed_s:
            self._hold(file, needed_s)
            return None
        self._waiting.pop(file.path, None)
        if isinstance(result, Problem):
            self._reported[file.path] = file.signature
        return result
