"""From a group of photos to an event: its label, place, title and tags."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from statistics import median

from edge.catalog import analyses, observations
from edge.catalog.database import Database
from edge.catalog.edits import StoredEdit
from edge.events import timeline, visits
from edge.events.clustering.regroup import AUTOMATIC_TITLE
from edge.events.labels.features import MAX_FEATURE_PHOTOS, Classifier, EventFeatures, LabelPrediction, predict_label
from edge.events.labels.large_looks import summary_of
from edge.events.naming import TitleInputs, naming_of
from edge.events.store import EventInputs
from edge.events.summary import COVERS, covers_of, main_classes, subject_of, typical_tags
from edge.events.timeline import TimelineEntry
from edge.events.titles import hour_of
from edge.events.trips import Waypoint
from edge.events.visits import Visit
from edge.objects import drawn_zones
from edge.objects import store as object_store
from edge.objects.records import VisitPart
from edge.places.towns import town_at
from edge.places.venue_index import VenueIndex
from edge.places.venues import surroundings_of
from edge.records import Clock, Edit, Event, NamedPlace, Position, Tag
from edge.settings import DEFAULT_MODEL
from edge.tags import store as tag_store
from edge.tags.custom_store import LABEL_SKILL
from edge.util.geography import distance_km
from edge.util.sampling import evenly
from edge.util.times import DAY_S, from_seconds
from edge.vision.vocabulary import small_model_words, words

MAX_PHOTOS_JUDGED = 200  # evenly spread over a longer event, so that a timelapse stays cheap to describe
MAX_SPOTS = 12  # for looking up venues
GPS_DRIFT_KM = 0.1

_WORST_CLOCK_FIRST: tuple[Clock, ...] = ("reset", "year", "month", "date", "set", "none")


@cache
def _parents() -> dict[str, tuple[str, ...]]:
    return {name: tuple(word.ancestors) for name, word in words().items()}


def concepts_for_labels(db: Database, resolved: Mapping[int, Mapping[str, Tag]]) -> list[dict[str, float]]:
    """Return each photo's scores for labelling, without people's own keywords.

    One such as "2024" is on every event, and would pull them all to one label. The words that only the large model has
    are left out too, so that what a label teaches holds on every device.
    """
    known = small_model_words()
    shown = {
        photo: {
            key: tag for key, tag in found.items() if key in known or (tag.source == "model" and key not in words())
        }
        for photo, found in resolved.items()
    }
    return tag_store.concepts_of(db, shown)


def _middle_hour(group: list[TimelineEntry]) -> float | None:
    timed = [entry.moment for entry in group if entry.clock == "set" and not entry.zone_assumed]
    return round(hour_of(timed[len(timed) // 2]), 4) if timed else None


def _middle(spots: Sequence[Position]) -> Position | None:
    """Return a real spot near the middle: the median itself could be a stray fix's doing, or across the date line."""
    if not spots:
        return None
    lat, lon = (median(axis) for axis in zip(*spots, strict=True))
    return min(spots, key=lambda spot: abs(spot.lat - lat) + abs(spot.lon - lon))


def _travels(spots: Sequence[Position], middle: Position) -> bool:
    """Whether most spots are away from the middle, as when a Pi with a GPS receiver is taken along."""
    return median(float(distance_km(*spot, *middle)) for spot in spots) > GPS_DRIFT_KM


def _waypoint(carried_cameras: list[str], title_inputs: TitleInputs, middle: Position | None) -> Waypoint | None:
    """Return what an event tells about trips, if anything.

    A camera that stays in the garden, or has lost the date, says nothing of where anyone was.
    """
    if not carried_cameras or title_inputs.clock in ("reset", "month", "year"):
        return None
    rough = middle and Position(round(middle.lat, 1), round(middle.lon, 1))
    first_day, last_day = title_inputs.start_s // DAY_S, title_inputs.end_s // DAY_S
    return Waypoint(first_day, last_day, rough, carried_cameras, title_inputs.town)


def _denied_labels(edits: Iterable[Edit]) -> list[str]:
    answers = (json.loads(edit.value) for edit in edits if edit.kind == "answer" and edit.value)
    return sorted({skill.removeprefix(LABEL_SKILL) for skill, was_right in answers if not was_right})


def _best_of_visit(group: list[TimelineEntry], parts: Mapping[int, VisitPart]) -> tuple[str, ...]:
    ranked = sorted((entry for entry in group if entry.key in parts), key=lambda entry: -parts[entry.key].quality)
    return tuple(entry.id for entry in ranked[:COVERS])


class Describer:
    """Works out the label, place, title, tags and covers of a group of photos."""

    def __init__(self, db: Database, venues: VenueIndex, places: list[NamedPlace], classifier: Classifier) -> None:
        self._db, self._venues, self._places, self._classifier = db, venues, places, classifier
        self._zones = drawn_zones.by_camera(db)

    def describe(self, group: list[TimelineEntry], decisions: list[StoredEdit]) -> tuple[Event, EventInputs]:
        ids, moments = tuple(entry.id for entry in group), [entry.moment for entry in group]
        start, end = min(moments), max(moments)  # not the first and the last, if the clocks went back in between
        anchors, judged = set(ids), evenly(group, MAX_PHOTOS_JUDGED)
        resolved = tag_store.tags_of(self._db, [entry.key for entry in judged])
        spots = [Position(each.lat, each.lon) for each in group if each.lat is not None and each.lon is not None]
        middle = _middle(spots)
        town = town_at(middle) if middle else None
        categories, sites = surroundings_of(evenly(spots, MAX_SPOTS), self._venues.near, self._places)
        shown = {entry.key: resolved[entry.key] for entry in evenly(judged, MAX_FEATURE_PHOTOS)}
        cameras = timeline.carried_cameras(self._db, [entry.key for entry in judged])
        is_stationary = not cameras and not (middle and _travels(evenly(spots, MAX_SPOTS), middle))
        large = summary_of(self._db, shown)
        event_features = EventFeatures(
            concepts_for_labels(self._db, shown), _middle_hour(group), categories, is_stationary, large
        )

        # When events merge, the latest label and the latest title win.
        own = [each for each in reversed(decisions) if each.edit.anchor in anchors]
        given = next((each for each in own if each.edit.kind == "label"), None)
        typed_title = next((each.edit.value for each in own if each.edit.kind in ("title", AUTOMATIC_TITLE)), None)
        denied = _denied_labels(each.edit for each in own)
        parts = object_store.visit_parts(self._db, [entry.key for entry in group]) if not cameras else {}
        camera = next((object_store.camera_key(self._db, each.key) for each in group if each.key in parts), None)
        visit = self._visit(group, parts, camera) if camera else None
        if given:
            prediction = LabelPrediction(given.edit.value, 1.0 if given.edit.value else None)
        elif visit:
            prediction = LabelPrediction(None, None)
        else:
            prediction = predict_label(self._classifier, event_features, denied)
        clocks = {entry.clock for entry in group}
        clock = next(each for each in _WORST_CLOCK_FIRST if each in clocks)
        fixed_title = typed_title
        if visit:
            end = max(entry.moment + (parts[entry.key].seen_for_s if entry.key in parts else 0) for entry in group)
            camera_name = next(parts[entry.key].camera_name for entry in group if entry.key in parts)
            fixed_title = fixed_title or visits.title_of(visit, camera_name, start if clock == "set" else None)
        subject = subject_of(resolved.values()) if large and cameras and not given else None
        with_own_model = () if given else analyses.seen_by_other_model(self._db, list(resolved), DEFAULT_MODEL)
        classes = main_classes([tags for key, tags in resolved.items() if key in with_own_model], _parents())
        title_inputs = TitleInputs(
            start, end, clock, town and town.name, bool(town and town.inside), sites, fixed_title, subject, classes
        )
        title, venue = naming_of(prediction.label, title_inputs)
        main_tags = typical_tags(resolved.values(), _parents())
        event = Event(
            id=ids[0],
            label=prediction.label,
            confidence=prediction.confidence,
            label_source="user" if given else "model" if prediction.label else None,
            title=title,
            start=from_seconds(start),
            end=from_seconds(end),
            place=title_inputs.town,
            venue=venue,
            lat=middle.lat if middle else None,
            lon=middle.lon if middle else None,
            tags=main_tags,
            photos=ids,
            covers=_best_of_visit(group, parts) if visit else self._covers(judged, resolved, main_tags),
        )
        return event, EventInputs(
            event_features,
            title_inputs,
            bool(typed_title),
            given and given.name.log_key,
            _waypoint(cameras, title_inputs, middle),
            denied,
            visit,
            town.region if town else None,
            camera,
        )

    def _visit(self, group: list[TimelineEntry], parts: Mapping[int, VisitPart], camera: str) -> Visit:
        keys = [entry.key for entry in group if entry.key in parts]
        objects, tags = object_store.objects_of(self._db, keys), tag_store.tags_of(self._db, keys)
        return visits.sum_up(
            [visits.corrected(objects[key], tags[key]) for key in keys],
            [drawn_zones.with_entered(parts[key], objects[key], self._zones.get(camera, {})) for key in keys],
        )

    def _covers(
        self, judged: Sequence[TimelineEntry], resolved: Mapping[int, Mapping[str, Tag]], main_tags: Sequence[str]
    ) -> tuple[str, ...]:
        quality = observations.qualities(self._db, resolved)
        tags_by_id = {entry.id: resolved[entry.key] for entry in judged}
        return covers_of(tags_by_id, main_tags, {entry.id: quality[entry.key] for entry in judged})
