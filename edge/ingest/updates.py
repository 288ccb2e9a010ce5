"""What a watcher has to tell: each photo as it lands, and each event as it opens, grows and ends."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from edge import library
from edge.catalog import jobs
from edge.catalog.database import Database
from edge.clocks.local_time import FIXED_STREAM
from edge.events import store as event_store
from edge.events.clustering.stream import RULES
from edge.ingest import blank_gps
from edge.ingest.annotation import Annotator
from edge.ingest.scanned_photos import Imported
from edge.ingest.scanner import BATCH_PHOTOS, Committed
from edge.ingest.still_objects import StillObjects
from edge.objects.frames import Still
from edge.records import Event, EventUpdate, Notice, PhotoUpdate, Update
from edge.sidecars.writer import SidecarWriter
from edge.util.activity import IDLE_S
from edge.util.pacing import Throttle
from edge.util.times import to_seconds

# Deriving an event takes longer as it grows, so it may take only this share of the time.
MAX_REFRESH_SHARE = 0.1
ALWAYS_AFFORDABLE_S = 0.02
# An event from the past ends once its photos have stopped arriving for this long.
QUIET_S = 10
SIDECAR_RETRY_S = 600
RECENT_PHOTOS = 8  # whose objects are looked for again when a frame follows them


class _Open(NamedTuple):
    event: Event
    stream: str
    ends_at: float  # on the monotonic clock
    is_over: bool  # a visit that has its last photo


class UpdateStream:
    """Turns commits into the updates that `watch` yields, and keeps events and sidecars current meanwhile."""

    def __init__(
        self,
        db: Database,
        root: Path,
        annotator: Annotator,
        writer: SidecarWriter | None,
        local_now: Callable[[], int],
        on_alive: Callable[[], None],
    ) -> None:
        self._db, self._root, self._annotator = db, root, annotator
        self._writer, self._local_now, self._on_alive = writer, local_now, on_alive
        self._stills = StillObjects(db, db.settings, is_live=True)
        self._revision = int(db.meta("revision") or 0)
        self._known = set(event_store.ids(db))
        self._open: dict[str, _Open] = {}
        self._deriving, self._retrying_sidecars = Throttle(0, MAX_REFRESH_SHARE), Throttle(SIDECAR_RETRY_S)
        self._changes_seen, self._recent = -1, deque[int](maxlen=RECENT_PHOTOS)
        self._checking_jobs = Throttle(IDLE_S)  # without a commit too, since they depend on files such as the venues'
        self._is_refresh_put_off = False
        self._blank_gps = blank_gps.BlankGps()
        self._untold: list[Imported] = []  # committed, but a full disk has kept them from being told

    def catch_up(self) -> None:
        """Find the objects of the latest stills, if a power cut came between saving and looking at them."""
        self._find_objects(self._stills.due_under([self._root], BATCH_PHOTOS))

    def _find_objects(self, stills: list[Still]) -> None:
        for _ in self._stills.look_at(stills):
            self._on_alive()

    def committed(self, batch: Committed) -> Iterator[Update]:
        yield from batch.problems
        self._untold += batch.photos
        was_told = bool(self._blank_gps.photos)
        self._blank_gps.count(photo.gps for photo in batch.photos)
        if self._blank_gps.photos and not was_told:
            yield Notice(blank_gps.advice(self._blank_gps.photos))
        if self._untold:
            change_of = {photo.key: photo.change for photo in reversed(self._untold)}
            self._annotator.annotate(change_of)
            # The first frames of a timelapse wait for later ones to be compared with.
            self._find_objects(self._stills.due_among({*self._recent, *change_of}))
            self._recent.extend(reversed(change_of))
            self._refresh_if_affordable()
            self._untold = []
            for key in reversed(change_of):
                yield from (PhotoUpdate(change_of[key], photo) for photo in library.photos(self._db, [key]))
            yield from self.tick()

    def tick(self, *, last: bool = False) -> Iterator[Update]:
        """Yield the updates that are due, also for what other processes have changed, such as an edit."""
        has_news = self._db.notice_commits() or self._is_refresh_put_off or last or self._checking_jobs.take_turn()
        if has_news:
            self._refresh_if_affordable(regardless=last)
            yield from self._revised_events()
        now = time.monotonic()
        for ended in [each.event for each in self._open.values() if each.ends_at <= now or (last and each.is_over)]:
            del self._open[ended.id]
            yield EventUpdate("end", ended)
        if has_news:
            yield from self._write_sidecars()

    def _write_sidecars(self) -> Iterator[Update]:
        changes = self._db.last_change() + self._revision
        stale = changes != self._changes_seen or self._retrying_sidecars.is_due
        if self._writer and stale and not jobs.has_pending(self._db):
            self._changes_seen = changes
            self._retrying_sidecars.rest()
            for report in self._writer.write([self._root]):
                yield from report.problems

    def _refresh_if_affordable(self, *, regardless: bool = False) -> None:
        self._is_refresh_put_off = not (regardless or self._deriving.is_due)
        if not self._is_refresh_put_off:
            started = time.thread_time()
            jobs.run_all(self._db)
            spent_s = time.thread_time() - started
            self._deriving.rest(spent_s if spent_s > ALWAYS_AFFORDABLE_S else 0)

    def _revised_events(self) -> Iterator[EventUpdate]:
        for revision, key, stream in event_store.revised_since(self._db, self._revision):
            self._revision = max(self._revision, revision)
            for event in library.events(self._db, [key]):
                was_open = self._open.get(event.id)
                if was_open and was_open.event == event:
                    continue
                replaces = tuple(photo for photo in event.photos[1:] if photo in self._known)
                for old in replaces:
                    self._known.remove(old)
                    self._open.pop(old, None)
                yield from self._ended_by(event, stream)
                is_known, open_for_s = event.id in self._known, self._open_for_s(key, event)
                yield EventUpdate("update" if is_known else "new", event, replaces)
                self._known.add(event.id)
                # A visit that was over may grow by several photos, as when a recording is taken up again.
                was_over = is_known and (not was_open or was_open.is_over)
                ends_at = time.monotonic() + (open_for_s or (QUIET_S if was_over else 0))
                self._open[event.id] = _Open(event, stream, ends_at, is_over=not open_for_s)

    def _open_for_s(self, key: int, event: Event) -> float:
        """Return how long from now an event ends, unless it grows."""
        visit, age_s = event_store.visit_of(self._db, key), max(0, self._local_now() - to_seconds(event.end))
        pause_s = visit.open_for_s if visit else RULES.max_pause_s
        return pause_s and max(QUIET_S, pause_s - age_s)

    def _ended_by(self, later: Event, stream: str) -> Iterator[EventUpdate]:
        # A fixed camera sees one thing at a time. Elsewhere a shorter gap may be a second person in another place.
        min_gap_s = 0 if stream.startswith(FIXED_STREAM) else RULES.min_pause_s
        for earlier in [each.event for each in self._open.values() if each.stream == stream]:
            if earlier.id != later.id and (later.start - earlier.end).total_seconds() >= min_gap_s:
                del self._open[earlier.id]
                yield EventUpdate("end", earlier)
