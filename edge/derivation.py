"""Keeping all that is derived in step with the photos and the edits: events, what is learned from them, and trips."""

import hashlib
import json
from collections.abc import Sequence

from edge.catalog import edits, files
from edge.catalog.database import Database
from edge.clocks import timing
from edge.clocks.zones import Zones
from edge.events import stand_ins, timeline
from edge.events import store as event_store
from edge.events.clustering.methods import STREAMING, Clusterer, clusterer_named
from edge.events.clustering.reclustering import recluster
from edge.events.clustering.regroup import apply_edits
from edge.events.clustering.stream import RULES
from edge.events.describing import Describer
from edge.events.exclusions import without_excluded
from edge.events.labels import learning
from edge.events.labels.bayes import MODEL_FILE
from edge.events.neighbours import gps_sources, stand_in
from edge.events.trips import Waypoint, find_trips, trip_title
from edge.people import forgetting
from edge.people import sharing as face_sharing
from edge.people.identifying import Identifier
from edge.places import store as place_store
from edge.places.towns import INDEX_FILE, Towns
from edge.places.venue_index import VenueIndex
from edge.records import HOME, Member, Position
from edge.settings import Settings
from edge.sidecars.forgetting import erase_from_sidecars
from edge.tags import custom as custom_tags
from edge.util.text import tag_key

# Raise this when the code would derive other events from the same catalog; every event is then derived again.
DERIVATION_VERSION = 2

BATCH_PHOTOS = 5000  # in one transaction, so that another process gets its turn to write


def _waypoint_of(text: str) -> Waypoint:
    first, last, spot, *rest = json.loads(text)
    return Waypoint(first, last, spot and Position(*spot), *rest)


class Derivation:
    """Works out events, labels, trips, custom tags and people again when what they come from has changed."""

    def __init__(self, db: Database, settings: Settings) -> None:
        self._db, self.towns, self.venues = db, Towns(settings.models), VenueIndex(settings.home)
        self._identifier = Identifier(db, settings.fusion)
        self._zones, self._must_check_zone = Zones(settings), True
        self._waypoints: dict[str, Waypoint] = {}
        rules = repr((DERIVATION_VERSION, RULES, INDEX_FILE)).encode() + MODEL_FILE.read_bytes()
        self._rules = hashlib.sha256(rules).hexdigest()[:12]

    @property
    def clustering(self) -> str:
        """The clustering method's name, then any EXIF attributes."""
        return self._db.meta("clustering") or STREAMING

    def choose_clustering(self, method: str, attributes: Sequence[str]) -> None:
        clusterer_named(method, attributes)
        with self._db.writing():
            self._db.set_meta("clustering", " ".join([method, *sorted(set(attributes))]))

    def _clusterer(self) -> Clusterer:
        method, *attributes = self.clustering.split()
        return clusterer_named(method, attributes)

    def _is_outdated(self) -> bool:
        db = self._db
        has_new_places = place_store.standing(db) != place_store.as_derived(db)
        return db.meta("events") != self._version() or has_new_places or forgetting.is_list_outdated(db)

    def _version(self) -> str:
        return f"{self._rules} {self.venues.version()} {self.clustering}"

    def refresh(self) -> None:
        """Bring all that is derived up to date. Nothing is written if it is already."""
        db = self._db
        # Only at the start, or a process from before a change of `timezone` would keep changing it back.
        if self._must_check_zone:
            self._must_check_zone = timing.follow_home_zone(db, self._zones)
        while self._is_outdated() or timeline.has_pending(db) or db.due() - {"sidecars", "scrub"}:
            with db.writing():
                if self._is_outdated():
                    self._note_outdated()
                self._derive(timeline.take_pending(db, BATCH_PHOTOS))
                if not timeline.has_pending(db):
                    self._follow_up()
        if db.is_stored and not db.is_in_transaction:  # or the next refresh does it
            self._remove_traces()

    def _remove_traces(self) -> None:
        db = self._db
        if "sidecars" in db.due():
            with db.writing():
                db.take_due("sidecars")
                forgetting.write_list(db)
                erase_from_sidecars(db)
        if "scrub" in db.due():
            db.scrub()

    def _note_outdated(self) -> None:
        db = self._db
        if db.meta("events") != (version := self._version()):
            timeline.mark_all_pending(db)
            db.set_meta("events", version)
        place_store.note_derived(db, place_store.standing(db))
        db.mark_due("trips")
        forgetting.update_list(db)

    def _derive(self, pending: list[timeline.Pending]) -> None:
        db = self._db
        if pending:
            describer = Describer(db, self.towns, self.venues, place_store.as_derived(db), learning.classifier_of(db))
            self._identifier.update([photo.key for photo in pending])
            custom_tags.tag_photos(db, [photo.key for photo in pending])
            files.mark_sidecars_due(db, (photo.key for photo in pending))
            touched = recluster(db, without_excluded(db, pending), self._clusterer())
            while touched:
                touched -= self._regroup(touched.pop(), describer)

    def _follow_up(self) -> None:
        retagged = custom_tags.tag_photos(self._db, None) if self._db.take_due("tags") else set()
        self._db.mark_pending(retagged | (custom_tags.update_trust(self._db) if self._db.take_due("trust") else set()))
        if self._db.take_due("lessons"):
            learning.take_lessons(self._db)
        if self._db.take_due("labels"):
            learning.relabel(self._db)
        if self._db.take_due("trips"):
            self._find_trips()
        if "gallery" in self._db.due():
            # Before, while faces still have the names that a withdrawn engine gave them; and after, for late news.
            forgetting.erase_forgotten(self._db)
            self._db.take_due("gallery")
            self._identifier.update_for_a_new_gallery()
            forgetting.erase_forgotten(self._db)
            face_sharing.share_engines(self._db)

    def _regroup(self, photo: int, describer: Describer) -> set[int]:
        """Derive the events of this photo, and of all that a cluster, an old event or an edit ties to it."""
        keys, reached = set[int](), {photo}
        while reached != keys:
            keys = reached
            members = timeline.companions(self._db, keys)
            reached = keys | {member.key for member in members}
            standing = edits.event_edits(self._db, reached)
            reached = reached.union(*(anchors for _, anchors in standing))
        decisions = [stored for stored, _ in standing]
        groups = apply_edits(members, [stored.edit for stored in decisions])
        described = [(*describer.describe(group, decisions), group) for group in groups]
        files.mark_sidecars_due(self._db, event_store.replace(self._db, described))
        anchors = set[int]().union(*(anchors for _, anchors in standing))
        for group in groups:
            timeline.set_gps_sources(self._db, group, gps_sources(group))
            self._name_stand_ins(group, anchors)
        return keys

    def _name_stand_ins(self, group: list[Member], anchors: set[int]) -> None:
        """Choose each anchor's stand-ins, so that an edit to an event reaches every device that was there."""
        anchored = [member for member in group if member.key in anchors]
        holders = stand_ins.holders(self._db, (member.key for member in group)) if anchored else {}
        for anchor in anchored:
            nearest = {
                device: stand_in(anchor, [member for member in group if member.key in held]).id
                for device, held in holders.items()
                if anchor.key not in held
            }
            stand_ins.set_all(self._db, anchor.key, nearest)

    def _find_trips(self) -> None:
        stored = event_store.waypoints(self._db)
        # Nearly all are as they were the last time, and parsing them would be most of the work.
        self._waypoints = {text: self._waypoints.get(text) or _waypoint_of(text) for _, text in stored}
        waypoints = [self._waypoints[text] for _, text in stored]
        home = next((each.position for each in place_store.as_derived(self._db) if tag_key(each.name) == HOME), None)
        trips = [
            ([stored[at][0] for at in trip], trip_title([waypoints[at] for at in trip]))
            for trip in find_trips(waypoints, home)
        ]
        event_store.set_trips(self._db, trips)
