"""From a group of photos to an event: its label, place, title and tags."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from statistics import median

from edge.catalog import observations
from edge.catalog.database import Database
from edge.catalog.edits import StoredEdit
from edge.events import timeline
from edge.events.labels.features import MAX_SCENE_PHOTOS, Classifier, LabelPrediction, Scene, predict_label
from edge.events.naming import Setting, naming_of
from edge.events.store import EventInputs
from edge.events.summary import covers_of, typical_tags
from edge.events.timeline import Member
from edge.events.titles import hour_of
from edge.events.trips import Waypoint
from edge.places.towns import Towns
from edge.places.venue_index import VenueIndex
from edge.places.venues import surroundings_of
from edge.records import Clock, Edit, Event, NamedPlace, Position, Tag
from edge.tags import store as tag_store
from edge.tags.custom_store import LABEL_SKILL
from edge.util.sampling import evenly
from edge.util.times import DAY_S, from_seconds
from edge.vision.vocabulary import words

MAX_PHOTOS_JUDGED = 200  # evenly spread over a longer event, so that a timelapse stays cheap to describe
MAX_SPOTS = 12  # for looking up venues


@cache
def _parents() -> dict[str, tuple[str, ...]]:
    return {name: tuple(word.ancestors) for name, word in words().items()}


def concepts_for_labels(db: Database, standing: Mapping[int, Mapping[str, Tag]]) -> list[dict[str, float]]:
    """Return each photo's scores for labelling, without people's own keywords.

    One such as "2024" is on every event, and would pull them all to one label.
    """
    known = words()
    shown = {
        photo: {key: tag for key, tag in found.items() if tag.source == "model" or key in known}
        for photo, found in standing.items()
    }
    return tag_store.concepts_of(db, shown)


def _middle_hour(group: list[Member]) -> float | None:
    timed = [member.moment for member in group if member.clock == "set" and not member.zone_assumed]
    return round(hour_of(timed[len(timed) // 2]), 4) if timed else None


def _middle(spots: Sequence[Position]) -> Position | None:
    """Return a real spot near the middle: the median itself could be a stray fix's doing, or across the date line."""
    if not spots:
        return None
    lat, lon = (median(axis) for axis in zip(*spots, strict=True))
    return min(spots, key=lambda spot: abs(spot.lat - lat) + abs(spot.lon - lon))


def _denied_labels(edits: Iterable[Edit]) -> list[str]:
    answers = (json.loads(edit.value) for edit in edits if edit.kind == "answer" and edit.value)
    return sorted({skill.removeprefix(LABEL_SKILL) for skill, was_right in answers if not was_right})


class Describer:
    def __init__(
        self, db: Database, towns: Towns, venues: VenueIndex, places: list[NamedPlace], classifier: Classifier
    ) -> None:
        self._db, self._towns, self._venues, self._places, self._classifier = db, towns, venues, places, classifier

    def describe(self, group: list[Member], decisions: list[StoredEdit]) -> tuple[Event, EventInputs]:
        ids, start, end = tuple(member.id for member in group), group[0].moment, group[-1].moment
        anchors, judged = set(ids), evenly(group, MAX_PHOTOS_JUDGED)
        standing = tag_store.tags_of(self._db, [member.key for member in judged])
        spots = [Position(each.lat, each.lon) for each in group if each.lat is not None and each.lon is not None]
        middle = _middle(spots)
        town = self._towns.at(middle) if middle else None
        categories, sites = surroundings_of(evenly(spots, MAX_SPOTS), self._venues.near, self._places)
        shown = {member.key: standing[member.key] for member in evenly(judged, MAX_SCENE_PHOTOS)}
        scene = Scene(concepts_for_labels(self._db, shown), _middle_hour(group), categories)

        # When events merge, the latest label and the latest title win.
        chosen = {each.edit.kind: each for each in decisions if each.edit.anchor in anchors}
        given, named = chosen.get("label"), chosen.get("title")
        denied = _denied_labels(each.edit for each in decisions if each.edit.anchor in anchors)
        prediction = (
            LabelPrediction(given.edit.value, 1.0 if given.edit.value else None)
            if given
            else predict_label(self._classifier, scene, denied)
        )
        clocks = {member.clock for member in group}
        clock: Clock = "reset" if "reset" in clocks else "date" if "date" in clocks else "set"
        setting = Setting(
            start, end, clock, town and town.name, bool(town and town.inside), sites, named and named.edit.value
        )
        title, venue = naming_of(prediction.label, setting)
        quality = observations.qualities(self._db, standing)
        main_tags = typical_tags(standing.values(), _parents())
        event = Event(
            id=ids[0],
            label=prediction.label,
            confidence=prediction.confidence,
            label_source="user" if given else "model" if prediction.label else None,
            title=title,
            start=from_seconds(start),
            end=from_seconds(end),
            place=setting.town,
            venue=venue,
            lat=middle.lat if middle else None,
            lon=middle.lon if middle else None,
            tags=main_tags,
            photos=ids,
            covers=covers_of(
                {member.id: standing[member.key] for member in judged},
                main_tags,
                {member.id: quality[member.key] for member in judged},
            ),
        )
        return event, EventInputs(
            scene, setting, bool(named), given and given.name.log_key, self._waypoint(judged, setting, middle), denied
        )

    def _waypoint(self, members: Sequence[Member], setting: Setting, middle: Position | None) -> Waypoint | None:
        """Return what an event tells about trips, if anything.

        A camera that stays in the garden, or has lost the date, says nothing of where anyone was.
        """
        cameras = timeline.carried_cameras(self._db, [member.key for member in members])
        if not cameras or setting.clock == "reset":
            return None
        rough = middle and Position(round(middle.lat, 1), round(middle.lon, 1))
        return Waypoint(setting.start_s // DAY_S, setting.end_s // DAY_S, rough, cameras, setting.town)
