"""Choosing which frames of a visit to save: its first at once, those that bring news, and a few of its best."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import ceil, floor, inf
from typing import NamedTuple

import msgspec

from edge.capture.shots import Shot
from edge.objects.describing import found_object, prominence, quality_of
from edge.objects.live import TrackedObject
from edge.objects.records import LIVE_VERSION, MAX_OBJECTS, FoundObject, ObjectAnalysis, VisitPart
from edge.objects.zones import Areas
from edge.records import Pixels
from edge.settings import Settings
from edge.util.pacing import Allowance

DEFAULT_QUIET_S = 30
MAX_VISIT_S = 3600  # a street that is never empty gets a visit an hour
HEARTBEAT_S = 60  # a visit that goes on has a photo this often, by which a hub knows that it does
MAX_BEST_PHOTOS = 3
FIRST_HOLD_S = 1  # a better frame is held this long, in case a better one still follows; then three times as long
BETTER, SLIGHTLY_BETTER = 1.15, 1.08  # in quality: worth saving too, and worth holding instead
MAX_COUNT_AS_NEWS = 4


class _Held(NamedTuple):
    shot: Shot
    taken_s: float
    objects: Sequence[FoundObject]
    quality: float


@dataclass
class _Visit:
    started_s: float
    seen_s: float  # when an object was last in view
    moved_s: float  # and when one last moved
    tracks: dict[int, TrackedObject] = field(default_factory=dict)
    zones: dict[str, None] = field(default_factory=dict)  # in order
    told: set[str] = field(default_factory=set)  # the names, counts and zones that its saved photos show
    has_alerted: bool = False  # a photo of a recognised object has been saved
    first_saved_s: float | None = None
    second_utc_s: float = 0  # the whole second after its first photo
    last_saved_s: float = -inf
    best_quality: float = 0
    best_photos: int = 0
    held: _Held | None = None  # the best frame since the last that was saved
    held_since_s: float = 0

    @property
    def is_recognised(self) -> bool:
        return any(each.kind != "unknown" for each in self.tracks.values())


def as_found(tracked: Sequence[TrackedObject]) -> list[FoundObject]:
    """Make the records of the objects in a frame, the most prominent first."""
    found = (found_object(each.name, each.kind, each.score, each.box, each.track) for each in tracked)
    return sorted(found, key=prominence, reverse=True)[:MAX_OBJECTS]


def as_json(objects: Sequence[FoundObject], part: VisitPart | None) -> str:
    return json.dumps(msgspec.to_builtins(ObjectAnalysis(LIVE_VERSION, tuple(objects), part)))


class VisitPhotos:
    """Turns the objects of each look into the photos of visits."""

    def __init__(self, settings: Settings, areas: Areas) -> None:
        self._settings, self._areas = settings, areas
        self._quiet_s = settings.visit_quiet_s or DEFAULT_QUIET_S
        self._visit: _Visit | None = None
        self._parked = set[int]()  # the tracks of earlier visits that are still there, and have not moved since
        # Only the first photo of a recognised visit, and the last of any, are not counted.
        self._allowances = {True: Allowance(30, refill_s=30), False: Allowance(12, refill_s=600)}
        self.is_limited = False  # a photo was left out in the latest look

    def observe(
        self, now_s: float, objects: Sequence[TrackedObject], shoot: Callable[[], Shot], preview: Pixels
    ) -> list[Shot]:
        """Take one look's objects, and return the frames to save now. `shoot` encodes the look's frame."""
        self._parked &= {each.track for each in objects if each.still_s > self._quiet_s}
        objects = [each for each in objects if each.kind in self._settings.kinds and each.track not in self._parked]
        self.is_limited = False
        shots = self.finish() if self._visit and self._is_over(self._visit, now_s, objects) else []
        if shots or not self._visit:
            self._parked |= {each.track for each in objects if each.still_s > self._quiet_s}
        visible = [each for each in objects if each.is_visible and each.track not in self._parked]
        if not visible:
            return shots
        visit = self._visit = self._visit or _Visit(now_s, now_s, now_s)
        visit.tracks |= {each.track: each for each in visible}
        # Rain must not keep a fox's visit open.
        counting = [each for each in visible if each.kind != "unknown" or not visit.is_recognised]
        if counting:
            visit.seen_s, visit.moved_s = now_s, max(visit.moved_s, *(now_s - each.still_s for each in counting))
        visit.zones |= {zone: None for each in counting for zone in self._areas.zones_of(each.box)}
        return shots + self._choose(visit, now_s, as_found(visible), shoot, preview)

    def _is_over(self, visit: _Visit, now_s: float, objects: Sequence[TrackedObject]) -> bool:
        """Whether all has been quiet for long enough. A subject that only rests goes on, unless another comes."""
        has_newcomer = any(each.track not in visit.tracks and each.kind != "unknown" for each in objects)
        is_resting = now_s - visit.moved_s > self._quiet_s and any(each.track in visit.tracks for each in objects)
        return (
            now_s - visit.seen_s > self._quiet_s
            or (has_newcomer and is_resting)
            or now_s - visit.started_s > MAX_VISIT_S
        )

    def _choose(
        self, visit: _Visit, now_s: float, objects: list[FoundObject], shoot: Callable[[], Shot], preview: Pixels
    ) -> list[Shot]:
        def this_frame() -> _Held:
            return _Held(shoot(), now_s, objects, quality)

        quality, held = quality_of(objects, preview), visit.held
        named = [each for each in objects if each.name != "unknown"]
        facts = {f"name {each.name}" for each in named} | {f"zone {zone}" for zone in visit.zones}
        news = (facts | {f"count {count + 1}" for count in range(min(len(named), MAX_COUNT_AS_NEWS))}) - visit.told
        is_first_recognised = visit.is_recognised and not visit.has_alerted
        if is_first_recognised or ((news or visit.first_saved_s is None) and self._may_save(visit, now_s)):
            visit.told |= news
            visit.has_alerted = visit.is_recognised
            return [self._saved(visit, this_frame(), now_s)]
        if visit.first_saved_s is None:
            return []
        if held and quality > held.quality * SLIGHTLY_BETTER:
            held = visit.held = this_frame()
        shots = []
        if held and held.taken_s < now_s and self._is_due(visit, held, now_s) and self._may_save(visit, now_s):
            visit.best_photos += 1
            shots, held = [self._saved(visit, held, now_s)], None
        if not held:
            visit.held, visit.held_since_s = this_frame(), now_s
        return shots

    def _is_due(self, visit: _Visit, held: _Held, now_s: float) -> bool:
        is_best = held.quality > BETTER * visit.best_quality and visit.best_photos < MAX_BEST_PHOTOS
        has_waited = now_s - visit.held_since_s >= FIRST_HOLD_S * 3**visit.best_photos if is_best else False
        return has_waited or (visit.is_recognised and now_s - visit.last_saved_s >= HEARTBEAT_S)

    def _may_save(self, visit: _Visit, now_s: float) -> bool:
        is_allowed = self._allowances[visit.is_recognised].take(now_s)
        self.is_limited |= not is_allowed
        return is_allowed

    def _saved(self, visit: _Visit, frame: _Held, now_s: float, *, is_last: bool = False) -> Shot:
        """Note that a frame is saved, and return it with what it is to tell of the visit."""
        is_first = visit.first_saved_s is None
        if visit.first_saved_s is None:
            visit.first_saved_s, visit.second_utc_s = frame.taken_s, floor(frame.shot.metadata.utc_s) + 1
        visit.last_saved_s, visit.best_quality = now_s, max(visit.best_quality, frame.quality)
        part = VisitPart(
            joins_s=0 if is_first else ceil(frame.taken_s - visit.first_saved_s) + 1,
            open_for_s=0 if is_last else ceil(HEARTBEAT_S + self._quiet_s) + 5,
            seen_for_s=max(round(visit.seen_s - frame.taken_s), 0),
            quality=frame.quality,
            zones=tuple(visit.zones),
            camera_name=self._settings.camera_name,
        )
        # A frame that was held gets what its objects have turned out to be since.
        objects = tuple(
            msgspec.structs.replace(each, name=latest.name, kind=latest.kind)
            if (latest := visit.tracks.get(each.track or 0))
            else each
            for each in frame.objects
        )
        # The catalog has whole seconds. A later photo in the same one might be put first, and give the event a new id.
        metadata = frame.shot.metadata
        if not is_first and 0 < visit.second_utc_s - metadata.utc_s <= 1:
            metadata = metadata._replace(utc_s=visit.second_utc_s)
        return frame.shot._replace(metadata=metadata, objects=as_json(objects, part))

    def finish(self) -> list[Shot]:
        """End the visit, if there is one, and return its last photo."""
        visit, self._visit = self._visit, None
        return [self._saved(visit, visit.held, visit.seen_s, is_last=True)] if visit and visit.held else []
