"""Deriving events from the photos and the edits: their members, label, place, title and tags."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from math import ceil
from statistics import median

from edge.catalog import copies, edits, tags, timeline
from edge.catalog.database import Database
from edge.events.labels import MODEL_FILE, Verdict, shipped_classifier
from edge.events.regroup import apply_edits
from edge.events.stream import RULES
from edge.events.titles import hour_of, title_of
from edge.pipeline.reclustering import recluster
from edge.places.towns import INDEX_FILE, Town, Towns
from edge.records import Clock, Edit, Event, Member, Position, Tag, from_seconds
from edge.vision.vocabulary import words

# Raise this when the code would derive other events from the same catalog; every event is then derived again.
DERIVATION_VERSION = 1

BATCH_PHOTOS = 5000  # in one transaction, so that another process gets its turn to write
MAX_PHOTOS_JUDGED = 200  # evenly spread over a longer event, so that a timelapse stays cheap to label
MAX_EVENT_TAGS = 5
MIN_TAG_SHARE = 0.1
_TRUE_OF_MOST_EVENTS = {"outdoors", "indoors", "plant", "sky", "furniture"}


class Recogniser:
    def __init__(self, db: Database, towns: Towns) -> None:
        self._db, self._towns = db, towns
        rules = repr((DERIVATION_VERSION, RULES, INDEX_FILE)).encode() + MODEL_FILE.read_bytes()
        self._version = hashlib.sha256(rules).hexdigest()[:12]

    def refresh(self) -> None:
        """Bring the events up to date. Writes nothing if they are."""
        db = self._db
        if db.meta("events") != self._version:
            with db.writing():
                timeline.mark_all_pending(db)
                db.set_meta("events", self._version)
        while timeline.has_pending(db):
            with db.writing():
                pending = timeline.take_pending(db, BATCH_PHOTOS)
                copies.mark_sidecars_due(db, (photo.key for photo in pending))
                touched = recluster(db, pending)
                while touched:
                    touched -= self._regroup(touched.pop())

    def _regroup(self, photo: int) -> set[int]:
        """Derive the events of this photo, and of all that a cluster, an old event or an edit ties to it."""
        keys, reached = set[int](), {photo}
        while reached != keys:
            keys = reached
            members = timeline.companions(self._db, keys)
            reached = keys | {member.key for member in members}
            standing = edits.event_edits(self._db, reached)
            reached = reached.union(*(anchors for _, anchors in standing))
        decisions = [edit for edit, _ in standing]
        events = [(self._describe(group, decisions), group) for group in apply_edits(members, decisions)]
        copies.mark_sidecars_due(self._db, timeline.replace_events(self._db, events))
        return keys

    def _describe(self, group: list[Member], decisions: list[Edit]) -> Event:
        ids = tuple(member.id for member in group)
        anchors, keys = set(ids), [member.key for member in group[:: ceil(len(group) / MAX_PHOTOS_JUDGED)]]
        # When events merge, the latest label and the latest title win.
        chosen = {edit.kind: edit.value for edit in decisions if edit.anchor in anchors}
        start, end = group[0].moment, group[-1].moment
        clocks = {member.clock for member in group}
        if "label" in chosen:
            verdict = Verdict(chosen["label"], 1.0 if chosen["label"] else None)
        else:
            timed = [member.moment for member in group if member.clock == "set" and not member.zone_assumed]
            concepts = tags.concepts_of(self._db, keys)
            hour = hour_of(timed[len(timed) // 2]) if timed else None
            verdict = shipped_classifier().label([concepts[key] for key in keys], hour)
        town = self._town_of(group)
        clock: Clock = "reset" if "reset" in clocks else "date" if "date" in clocks else "set"
        title = title_of(verdict.label, start, end, clock, town.name if town else None, bool(town and town.inside))
        return Event(
            id=ids[0],
            label=verdict.label,
            confidence=verdict.confidence,
            label_source="user" if "label" in chosen else "model" if verdict.label else None,
            title=chosen.get("title") or title,
            start=from_seconds(start),
            end=from_seconds(end),
            place=town.name if town else None,
            tags=_typical_tags(tags.tags_of(self._db, keys).values()),
            photos=ids,
        )

    def _town_of(self, group: list[Member]) -> Town | None:
        spots = [
            Position(member.lat, member.lon) for member in group if member.lat is not None and member.lon is not None
        ]
        if not spots:
            return None
        # A real spot near the middle: the median itself could be a stray fix's doing, or across the date line.
        lat, lon = (median(axis) for axis in zip(*spots, strict=True))
        return self._towns.at(min(spots, key=lambda spot: abs(spot.lat - lat) + abs(spot.lon - lon)))


def _typical_tags(photos: Iterable[dict[str, Tag]]) -> tuple[str, ...]:
    """The commonest tags, leaving out a parent where a more exact word says the same."""
    votes: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    count = 0
    for photo in photos:
        count += 1
        implied = {parent for key in photo if key in words() for parent in words()[key].ancestors}
        for key, tag in photo.items():
            if tag.source != "model" or not (key in implied or key in _TRUE_OF_MOST_EVENTS):
                votes[key] += round(100 * tag.score)
                spelling.setdefault(key, tag.name)
    ranked = sorted(votes, key=lambda key: (-votes[key], key))[:MAX_EVENT_TAGS]
    return tuple(spelling[key] for key in ranked if votes[key] >= 100 * MIN_TAG_SHARE * count)
