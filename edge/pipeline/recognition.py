"""Deriving events from the photos and the edits: their members, label, place, title and tags."""

import hashlib
from functools import cache
from math import ceil
from statistics import median

from edge.catalog import copies, edits, stand_ins, tags, timeline
from edge.catalog.database import Database
from edge.events.gist import covers_of, typical_tags
from edge.events.labels import MODEL_FILE, Reasons, Verdict, shipped_classifier
from edge.events.neighbours import lenders, stand_in
from edge.events.regroup import apply_edits
from edge.events.stream import RULES
from edge.events.titles import hour_of, title_of
from edge.pipeline.reclustering import recluster
from edge.places.towns import INDEX_FILE, Town, Towns
from edge.records import Clock, Edit, Event, Member, Position, from_seconds
from edge.vision.vocabulary import words

# Raise this when the code would derive other events from the same catalog; every event is then derived again.
DERIVATION_VERSION = 1

BATCH_PHOTOS = 5000  # in one transaction, so that another process gets its turn to write
MAX_PHOTOS_JUDGED = 200  # evenly spread over a longer event, so that a timelapse stays cheap to label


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
        groups = apply_edits(members, decisions)
        events = [(self._describe(group, decisions), group) for group in groups]
        copies.mark_sidecars_due(self._db, timeline.replace_events(self._db, events))
        anchors = set[int]().union(*(anchors for _, anchors in standing))
        for group in groups:
            timeline.set_lenders(self._db, group, lenders(group))
            self._name_stand_ins(group, anchors)
        return keys

    def _name_stand_ins(self, group: list[Member], anchors: set[int]) -> None:
        """So that an edit to an event reaches every device that was there."""
        anchored = [member for member in group if member.key in anchors]
        holders = stand_ins.holders(self._db, (member.key for member in group)) if anchored else {}
        for anchor in anchored:
            nearest = {
                device: stand_in(anchor, [member for member in group if member.key in held]).id
                for device, held in holders.items()
                if anchor.key not in held
            }
            stand_ins.set_all(self._db, anchor.key, nearest)

    def _describe(self, group: list[Member], decisions: list[Edit]) -> Event:
        ids = tuple(member.id for member in group)
        anchors, judged = set(ids), group[:: ceil(len(group) / MAX_PHOTOS_JUDGED)]
        standing = tags.tags_of(self._db, [member.key for member in judged])
        # When events merge, the latest label and the latest title win.
        chosen = {edit.kind: edit.value for edit in decisions if edit.anchor in anchors}
        start, end = group[0].moment, group[-1].moment
        clocks = {member.clock for member in group}
        if "label" in chosen:
            verdict = Verdict(chosen["label"], 1.0 if chosen["label"] else None)
        else:
            verdict = shipped_classifier().label(tags.concepts_of(self._db, standing), _middle_hour(group))
        town = self._town_of(group)
        clock: Clock = "reset" if "reset" in clocks else "date" if "date" in clocks else "set"
        title = title_of(verdict.label, start, end, clock, town.name if town else None, bool(town and town.inside))
        gist = typical_tags(standing.values(), _parents())
        return Event(
            id=ids[0],
            label=verdict.label,
            confidence=verdict.confidence,
            label_source="user" if "label" in chosen else "model" if verdict.label else None,
            title=chosen.get("title") or title,
            start=from_seconds(start),
            end=from_seconds(end),
            place=town.name if town else None,
            tags=gist,
            photos=ids,
            covers=covers_of({member.id: standing[member.key] for member in judged}, gist),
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


@cache
def _parents() -> dict[str, tuple[str, ...]]:
    return {name: tuple(word.ancestors) for name, word in words().items()}


def _middle_hour(group: list[Member]) -> float | None:
    timed = [member.moment for member in group if member.clock == "set" and not member.zone_assumed]
    return hour_of(timed[len(timed) // 2]) if timed else None


def reasons_for(db: Database, event: int) -> Reasons:
    """What the classifier makes of an event, from the same photos that it was labelled by."""
    group = timeline.members(db, event)
    judged = [member.key for member in group[:: ceil(len(group) / MAX_PHOTOS_JUDGED)]]
    return shipped_classifier().reasons(tags.concepts_of(db, tags.tags_of(db, judged)), _middle_hour(group))
