"""Labelling, renaming, splitting and merging events, as edits."""

from collections.abc import Sequence

from edge.catalog import edits
from edge.catalog.database import Database
from edge.catalog.observations import id_of
from edge.errors import UsageError
from edge.events import store as event_store
from edge.events import timeline
from edge.events.clustering.reclustering import neighbours
from edge.events.labels.built_in import spelled_as_known
from edge.events.labels.learning import own_labels
from edge.records import Edit
from edge.tags import custom_store
from edge.tags.custom_store import LABEL_SKILL
from edge.util.text import MAX_TAG_CHARS, MAX_TITLE_CHARS, checked_text, tag_key


def label(db: Database, event: int, text: str | None) -> None:
    if text is None or tag_key(text) == "none":
        text = None
    else:
        text = checked_text(text, "label", MAX_TAG_CHARS)
        text = spelled_as_known(text, own_labels(db))
    anchor, before = id_of(db, event), event_store.one(db, event)
    answers = (
        [custom_store.answer_edit(anchor, LABEL_SKILL + before.label, before.label == text)]
        if before.label and not before.label_edit
        else []
    )
    edits.record(db, [Edit("label", anchor, value=text), *answers])


def deny_label(db: Database, event: int, name: str) -> None:
    """Say only that the event is not this. Unlike a label, that teaches nothing about other events."""
    name = checked_text(name, "label", MAX_TAG_CHARS)
    edits.record(db, [custom_store.answer_edit(id_of(db, event), LABEL_SKILL + name, False)])


def rename(db: Database, event: int, title: str) -> None:
    edits.record(db, [Edit("title", id_of(db, event), value=checked_text(title, "title", MAX_TITLE_CHARS))])


def split(db: Database, event: int, photo: int) -> int:
    """Record a split at which `photo` starts the second part, and return the photo that ends the first."""
    photos = timeline.photo_keys_of(db, event)
    if photo not in photos:
        raise UsageError("that photo is not in that event")
    if photo == photos[0]:
        raise UsageError("that photo already starts the event; name the first photo of the second part")
    before = photos[photos.index(photo) - 1]
    edits.record(db, [Edit("split", id_of(db, before), id_of(db, photo))])
    return before


def merge(db: Database, keys: Sequence[int]) -> None:
    first, *others = dict.fromkeys(keys)
    if not others:
        raise UsageError("name at least two different events")
    edits.record(db, [Edit("merge", id_of(db, first), id_of(db, other)) for other in others])


def mark_neighbours_pending(db: Database, leaving: set[int]) -> None:
    """Mark as pending the events and clusters around photos that are about to leave the timeline."""
    # Events are redone as a whole, so one look at each is enough.
    affected: set[int] = set()
    for photo in leaving:
        if photo not in affected:
            affected.update(entry.key for entry in timeline.in_same_cluster_or_event(db, [photo]))
    db.mark_pending(affected | neighbours(db, leaving))
