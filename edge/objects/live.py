"""Finding objects in a live camera's frames: what moves is tracked, and classified until it is known."""

from itertools import count
from typing import Literal, NamedTuple

import cv2
import numpy as np

from edge.objects.classifier import CropClassifier
from edge.objects.motion import UNCOVERED_S, Background, Blob, Levels, blobs_in, working_copy, working_size
from edge.objects.rects import WHOLE_FRAME, Rect
from edge.objects.scenery import Scenery
from edge.objects.scheduling import RECHECK_S, Scheduler, rest_s
from edge.objects.tracking import LOST_S, Track, follow_blobs
from edge.objects.zones import Areas
from edge.records import Kind, Pixels
from edge.vision.vocabulary import words

MAX_FALSE_BLOB_CHANCE = 0.1
RAIN_BLOBS = 1.5  # strong ones that are new in one look
MIN_STAYING_CHANCE = 0.2
MIN_UNKNOWN_SHARE = 0.001
MAX_UNKNOWN_LIKENESS = 0.6  # the cosine of its crop to the background's
MAX_STILL_S = 600  # after which an object, such as a parked car, becomes background
NEW_VIEW_SHARE = 0.45
SURE_AT_ONCE = 0.9
SCENERY_REFRESH_S = 3
MIN_SPREAD = 3  # a frame's standard deviation, below which it shows nothing
MIN_SAME_VIEW_CORRELATION = 0.3

Trouble = Literal["blind", "moved", "restless"]


class TrackedObject(NamedTuple):
    """An object that is in view."""

    track: int
    name: str
    kind: Kind
    score: float
    box: Rect
    still_s: float  # how long it has not moved
    is_visible: bool  # in the latest look itself


def _edges(picture: Levels) -> Levels:
    grey = cv2.pyrDown(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))
    return np.asarray(cv2.magnitude(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)), np.float32)


def _is_blank(picture: Levels) -> bool:
    # Its middle only, since a printed clock shows on a covered lens too.
    middle = picture[Rect(0, 0.15, 1, 0.7).slices(picture.shape)]
    return bool(cv2.meanStdDev(middle)[1].max() < MIN_SPREAD)


class LiveDetector:
    """Follows one camera. Each look is a call of `find_motion` and, if that asks for it, one of `classify`."""

    def __init__(self, classifier: CropClassifier, areas: Areas) -> None:
        self._classifier, self._areas = classifier, areas
        self._background: Background | None = None
        self._scenery: Scenery | None = None
        self._tracks: list[Track] = []
        self._due: list[Track] = []
        self._numbers = count(1)
        self._now_s = self._elapsed_s = 0.0
        self._scheduler = Scheduler()
        self._new_strong_blobs = 0.0  # in a look, averaged over the last few
        self._is_new_view = False
        self.troubles: set[Trouble] = set()  # of the latest look

    def find_motion(self, preview: Pixels, now_s: float) -> bool:
        """Follow what moves in a small picture. Returns whether `classify` should now be given a large one."""
        frame = working_copy(preview, working_size(preview.shape))
        self._elapsed_s, self._now_s = now_s - self._now_s, now_s
        self.troubles = {"blind"} if _is_blank(frame) else set()
        if self._background is None or self._background.mean.shape != frame.shape:
            self._watched = self._areas.watched(frame.shape)
            self._ignored = (self._watched == 0).view(np.uint8)
            self._background, self._scenery = Background(frame), None
            return True
        # What is not watched is left as it was, so that it has no say in the light or the shake either.
        cv2.copyTo(self._background.mean, self._ignored, frame)
        excess = self._background.compare(frame)
        if self._scenery:
            self._scenery.shake(self._background.shake)
        changed = self._background.changed(each.box for each in self._tracks if each.kind)
        # Someone who fills a small region is no new view.
        if np.count_nonzero(changed) > NEW_VIEW_SHARE * max(self._watched.sum(), changed.size / 2):
            self._start_afresh(self._background.mean, frame)
            return True
        blobs = blobs_in(excess * self._watched)
        new = follow_blobs(self._tracks, blobs, now_s)
        self._new_strong_blobs += (sum(blob.is_strong for blob in new) - self._new_strong_blobs) / 5
        self._tracks += [Track(next(self._numbers), blob, now_s) for blob in new]
        parked = [track for track in self._tracks if track.kind and self._still_s(track) >= MAX_STILL_S]
        for track in parked:
            self._background.take_over(track.box.grown(1.2))
        # An object that is lost stays, since `classify` has a last look for it.
        self._tracks = [
            track for track in self._tracks if track not in parked and (track.kind or now_s - track.seen_s < LOST_S / 2)
        ]
        self._background.learn(self._elapsed_s, (each.box for each in self._tracks if each.kind or each.evidence.any()))
        self._due = self._scheduler.choose(self._tracks, now_s)
        if self._is_raining or self._scheduler.is_overtaxed(now_s):
            self.troubles.add("restless")
        return bool(self._due) or self._is_scenery_old()

    def _is_scenery_old(self) -> bool:
        refresh_s = UNCOVERED_S if self._background and self._background.is_settling else SCENERY_REFRESH_S
        return not self._scenery or self._now_s >= self._scenery.taken_s + refresh_s

    def _start_afresh(self, before: Levels, frame: Levels) -> None:
        """Take a frame as the background: a light has come on, or the camera has turned or switched to infrared."""
        correlation = cv2.matchTemplate(_edges(before), _edges(frame), cv2.TM_CCOEFF_NORMED)[0, 0]
        if correlation < MIN_SAME_VIEW_CORRELATION and not (_is_blank(before) or _is_blank(frame)):
            self.troubles.add("moved")
        self._background, self._is_new_view, self._due = Background(frame), True, []
        self._tracks = [track for track in self._tracks if track.kind]
        for track in self._tracks:
            track.is_in_background, track.seen_s = True, self._now_s

    def classify(self, frame: Pixels) -> None:
        """Classify the tracks that are due, in a large picture of the look that `find_motion` has just had."""
        scenery = self._scenery if self._scenery and self._scenery.fits(frame) else None
        if scenery:
            if self._is_new_view:
                self._look_for_close_subject(frame, scenery.pixels())
            for track in self._due:
                self._classify_track(track, frame, scenery.pixels())
        if not scenery or self._is_new_view:
            self._scenery = Scenery(frame, self._now_s)
        elif self._is_scenery_old():
            tracks = (track for track in self._tracks if track.kind or track.misses < 5 or track.has_moved)
            scenery.refresh(frame, self._now_s, (track.box for track in tracks))
        self._due, self._is_new_view = [], False

    def _look_for_close_subject(self, frame: Pixels, scenery: Pixels) -> None:
        """Check whether the whole view has changed because someone is right in front of the lens."""
        if not self._tracks and self._watched.mean() > 0.5:
            track = Track(next(self._numbers), Blob(WHOLE_FRAME, 1, 1), self._now_s)
            prediction = self._classifier.classify(WHOLE_FRAME, frame, lambda: scenery)
            track.add_evidence(prediction.names, prediction.kinds, 1)
            # A light that comes on shows parked vehicles for the first time.
            if prediction.chance >= SURE_AT_ONCE and (kind := prediction.kind) in ("animal", "person"):
                track.is_in_background, track.score = True, prediction.chance
                self._name(track, kind, frame)
                self._tracks.append(track)

    def _classify_track(self, track: Track, frame: Pixels, scenery: Pixels) -> None:
        prediction = self._classifier.classify(track.box, frame, None if track.is_in_background else lambda: scenery)
        was_lost = track.is_lost(self._now_s)
        track.add_evidence(prediction.names, prediction.kinds, self._weight_of_look(track))
        kind = track.evident_kind or track.kind
        chance = prediction.chance
        is_there = chance >= (0.5 if was_lost or not kind else MIN_STAYING_CHANCE)
        # Ripples travel too, but the head knows them, and they are faint.
        stands_out = track.blob.is_strong or chance >= MIN_STAYING_CHANCE
        is_thing = track.is_travelling and stands_out and track.blob.share >= MIN_UNKNOWN_SHARE
        is_undecided = not kind or (kind == "unknown" and not is_there and not was_lost)
        if is_undecided and is_thing and self._classifier.likeness(track.box, frame, scenery) < MAX_UNKNOWN_LIKENESS:
            kind, is_there = "unknown", True
        if not track.kind and track.misses and chance < MAX_FALSE_BLOB_CHANCE:
            self._scheduler.note_false_blob(track.blob, self._now_s)
        track.misses = 0 if is_there else track.misses + 1
        if is_there and kind:
            track.score, track.seen_s = chance, self._now_s
            self._name(track, kind, frame)
        elif track.kind and (was_lost or track.misses >= (2 if self._still_s(track) > RECHECK_S else 6)):
            self._tracks.remove(track)
        track.due_s = self._now_s + rest_s(track, self._now_s)

    def _weight_of_look(self, track: Track) -> float:
        if self._is_raining:
            return 0.7 if track.is_travelling else 0.2  # among so many streaks, some line up by chance
        return min(max(self._elapsed_s, 1), 2)  # a camera that looks seldom may not see a subject twice

    @property
    def _is_raining(self) -> bool:
        return self._new_strong_blobs >= RAIN_BLOBS

    def _name(self, track: Track, kind: Kind, frame: Pixels) -> None:
        assert track.name_chances is not None
        is_recognised = track.evident_kind is not None or kind != "unknown"
        name = self._classifier.name_for(track.name_chances, kind) if is_recognised else kind
        if kind == track.kind and track.name in words() and name in words()[track.name].ancestors:
            name = track.name  # a cat that has turned its back is still a cat
        track.kind, track.name = kind, self._classifier.own_name(track.box, frame, kind) or name

    def _still_s(self, track: Track) -> float:
        return self._now_s - track.moved_s

    def _is_visible(self, track: Track) -> bool:
        # One miss means little while it goes on as it was going.
        is_doubted = track.misses > (0 if track.has_jumped else 1)
        return not is_doubted and (track.seen_s == self._now_s or track.is_in_background)

    def objects(self) -> list[TrackedObject]:
        """List the objects that were seen in the latest look, or just before it."""
        return [
            TrackedObject(
                track.number,
                track.name,
                track.kind,
                track.score,
                track.box,
                self._still_s(track),
                self._is_visible(track),
            )
            for track in self._tracks
            if track.kind and not track.is_lost(self._now_s)
        ]
