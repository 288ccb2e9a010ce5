"""Deriving the events of new or changed photos, and the trips that events make."""

import hashlib
import json
from collections.abc import Sequence

from edge.catalog import edits, files
from edge.catalog.database import Database
from edge.events import stand_ins, timeline
from edge.events import store as event_store
from edge.events.anchors import leave_names_behind
from edge.events.clustering import photo_days
from edge.events.clustering.methods import STREAMING, clusterer_named
from edge.events.clustering.reclustering import recluster
from edge.events.clustering.regroup import apply_edits
from edge.events.clustering.stream import RULES
from edge.events.describing import Describer
from edge.events.exclusions import without_excluded
from edge.events.labels import learning
from edge.events.labels.bayes import MODEL_FILE
from edge.events.labels.large_looks import LOOKS_FILE
from edge.events.neighbours import gps_sources, stand_in
from edge.events.timeline import TimelineEntry
from edge.events.trips import Waypoint, find_trips, trip_title
from edge.events.visits import CLIP_JOINS_S
from edge.places import store as place_store
from edge.places.venue_index import venues_of
from edge.records import HOME, Position
from edge.util.text import tag_key

# Raise this when the code or the list of towns would derive other events from the same catalog.
# Every event is then derived again.
DERIVATION_VERSION = 7


def clustering(db: Database) -> str:
    """Return the name of the clustering method in use, then any EXIF attributes."""
    return db.meta("clustering") or STREAMING


def choose_clustering(db: Database, method: str, attributes: Sequence[str]) -> None:
    clusterer_named(method, attributes)
    with db.writing():
        db.set_meta("clustering", " ".join([method, *sorted(set(attributes))]))


def _hash_rules(_: Database) -> str:
    rules = repr((DERIVATION_VERSION, RULES)).encode() + MODEL_FILE.read_bytes() + LOOKS_FILE.read_bytes()
    return hashlib.sha256(rules).hexdigest()[:12]


def version(db: Database) -> str:
    """Sum up all that events depend on besides photos and edits: the rules, the venues, the method and the grain."""
    return f"{db.cached(_hash_rules)} {venues_of(db).version()} {clustering(db)} {photo_days.grain_in_use(db)}"


def derive_events(db: Database, photos: list[int]) -> None:
    """Cluster the timeline around these photos again, and describe each event that this touches."""
    method, *attributes = clustering(db).split()
    describer = Describer(db, venues_of(db), place_store.as_derived(db), learning.classifier_of(db))
    photos = [*photos, *timeline.fixed_clips_near(db, photos, CLIP_JOINS_S)]  # they may now be part of a visit
    pending = without_excluded(db, timeline.pending(db, photos))
    leave_names_behind(db, pending)
    touched = recluster(db, pending, clusterer_named(method, attributes))
    while touched:
        touched -= _regroup(db, touched.pop(), describer)


def _regroup(db: Database, photo: int, describer: Describer) -> set[int]:
    """Derive the events of this photo, and of all that a cluster, an old event or an edit ties to it."""
    keys, reached = set[int](), {photo}
    while reached != keys:
        keys = reached
        entries = timeline.in_same_cluster_or_event(db, keys)
        reached = keys | {entry.key for entry in entries}
        edits_with_anchors = edits.event_edits(db, reached)
        anchors = {key for _, anchored in edits_with_anchors for key in anchored}
        reached |= anchors
    decisions = [stored for stored, _ in edits_with_anchors]
    groups = [*map(timeline.in_order, apply_edits(timeline.in_order(entries), [stored.edit for stored in decisions]))]
    described = [(*describer.describe(group, decisions), group) for group in groups]
    files.mark_sidecars_due(db, event_store.replace(db, described))
    for group in groups:
        timeline.set_gps_sources(db, group, gps_sources(group))
        _choose_stand_ins(db, group, anchors)
    return keys


def _choose_stand_ins(db: Database, group: list[TimelineEntry], anchors: set[int]) -> None:
    """Choose each anchor's stand-ins, so that an edit to an event reaches every device that was there."""
    anchored = [entry for entry in group if entry.key in anchors]
    photos_by_device = stand_ins.photos_by_device(db, (entry.key for entry in group)) if anchored else {}
    for anchor in anchored:
        nearest = {
            device: stand_in(anchor, [entry for entry in group if entry.key in photos]).id
            for device, photos in photos_by_device.items()
            if anchor.key not in photos
        }
        stand_ins.set_all(db, anchor.key, nearest)


def _parsed_waypoints(_: Database) -> dict[str, Waypoint]:
    return {}


def _parse_waypoint(text: str) -> Waypoint:
    first, last, spot, *rest = json.loads(text)
    return Waypoint(first, last, spot and Position(*spot), *rest)


def derive_trips(db: Database, _cursor: int) -> None:
    """Find the trips among all events."""
    stored, parsed = event_store.waypoints(db), db.cached(_parsed_waypoints)
    # Nearly all are as they were the last time, and parsing them would be most of the work.
    current = {text: parsed.get(text) or _parse_waypoint(text) for _, text in stored}
    parsed.clear()
    parsed.update(current)
    events, waypoints = [key for key, _ in stored], [current[text] for _, text in stored]
    home = next((each.position for each in place_store.as_derived(db) if tag_key(each.name) == HOME), None)
    trips = [
        ([events[at] for at in trip], trip_title([waypoints[at] for at in trip]))
        for trip in find_trips(waypoints, home)
    ]
    event_store.set_trips(db, trips)
