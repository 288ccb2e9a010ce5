"""Removing photos from the catalog, without losing the edits of their events."""

from collections import defaultdict
from collections.abc import Sequence

from edge.catalog import devices, edits, observations
from edge.catalog.database import Database
from edge.events import timeline
from edge.events.edits import mark_neighbours_pending
from edge.events.neighbours import stand_in
from edge.events.timeline import TimelineEntry
from edge.originals import trash


def remove_photos(db: Database, photos: Sequence[int]) -> None:
    leaving = set(photos)
    new_anchors = _new_anchors(db, {photo for photo in leaving if edits.anchors_an_event(db, photo)}, leaving)
    for photo in leaving:
        trash.take_files_of(db, photo)
        edits.detach_from(db, photo, new_anchors.get(photo))
    mark_neighbours_pending(db, leaving)
    for photo in leaving:
        observations.delete_photo(db, photo)


def merge_photos(db: Database, half: int, into: int) -> None:
    """Make one photo of two that have turned out to be one. The files, ids and edits of `half` pass to the other."""
    mark_neighbours_pending(db, {half})
    devices.move_files_and_ids(db, half, into)
    observations.delete_photo(db, half)


def _new_anchors(db: Database, anchors: set[int], leaving: set[int]) -> dict[int, str]:
    """Return for each anchor, the nearest photo of its event that stays, so that the event keeps its edits."""
    entries, staying = (
        timeline.in_same_cluster_or_event(db, anchors),
        defaultdict[int | None, list[TimelineEntry]](list),
    )
    for entry in entries:
        if entry.key not in leaving:
            staying[entry.event].append(entry)
    return {
        each.key: stand_in(each, staying[each.event]).id
        for each in entries
        if each.key in anchors and staying[each.event]
    }
