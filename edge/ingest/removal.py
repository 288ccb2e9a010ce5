"""Removing photos from the catalog, without losing the edits of their events."""

from collections.abc import Sequence

from edge.catalog import devices, edits, observations
from edge.catalog.database import Database
from edge.events import anchors
from edge.events.clustering.regroup import NAMING_KINDS
from edge.events.edits import mark_neighbours_pending
from edge.originals import trash


def remove_photos(db: Database, photos: Sequence[int]) -> None:
    leaving = set(photos)
    new_anchors = anchors.new_anchors(db, leaving)
    for photo in leaving:
        # An event's title and label go to the trash only if none of its photos stays to carry them.
        trash.take_files_of(db, photo, () if photo in new_anchors else NAMING_KINDS)
        edits.detach_from(db, photo, new_anchors.get(photo))
    mark_neighbours_pending(db, leaving)
    for photo in leaving:
        observations.delete_photo(db, photo)


def merge_photos(db: Database, half: int, into: int) -> None:
    """Make one photo of two that have turned out to be one. The files, ids and edits of `half` pass to the other."""
    mark_neighbours_pending(db, {half})
    devices.move_files_and_ids(db, half, into)
    observations.delete_photo(db, half)
