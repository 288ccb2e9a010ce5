"""What a person says about all the photos of a scan or a watch: that their camera is fixed, or followed a track."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from edge.catalog import files, observations
from edge.catalog.database import Database
from edge.errors import UnreadableError
from edge.media.gpx import Track, read_points
from edge.places.geotagging import geotag
from edge.records import Problem
from edge.settings import Settings

_BATCH_PHOTOS = 2000


class Annotator:
    """Applies `--fixed` and `--gpx` to the photos of a scan or a watch."""

    def __init__(self, db: Database, settings: Settings, gpx: Sequence[Path]) -> None:
        self._db, self._settings = db, settings
        self.problems: list[Problem] = []
        self.marked_fixed = 0
        tracks = []
        for path in gpx:
            try:
                tracks.append(read_points(path))
            except UnreadableError as error:
                self.problems.append(Problem(path, str(error)))
        self.track = Track(tracks) if tracks else None

    def annotate(self, photos: Iterable[int]) -> int:
        """Apply the `fixed` mark and the track to these photos, and return how many were given a position."""
        keys, placed = iter(photos), 0
        while (self.track or self._settings.fixed) and (batch := list(islice(keys, _BATCH_PHOTOS))):
            with self._db.writing():
                for key in batch:
                    if self._settings.fixed and observations.set_fixed(self._db, key, self._db.device, True):
                        observations.mark_changed(self._db, key)
                        self.marked_fixed += 1
                if self.track:
                    placed += geotag(self._db, batch, self.track)
        return placed


def unmark_fixed(db: Database, roots: Sequence[Path]) -> int:
    """Take back `--fixed` here, and return for how many photos. The next scan marks those of a fixed make again."""
    unmarked = 0
    with db.writing():
        for key, path in (found for root in roots for found in files.marked_fixed_under(db, root)):
            files.mark_unread(db, path)
            if observations.set_fixed(db, key, db.device, False):
                observations.mark_changed(db, key)
                unmarked += 1
    return unmarked


def photos_under(db: Database, roots: Sequence[Path]) -> Iterator[int]:
    return (copy.photo for root in roots for copy in files.present_under(db, root))
