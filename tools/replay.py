"""Playing frames to the trigger of `watch --on-change` on a made-up clock, which is quicker than real time."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from edge.capture.cameras import CameraFrame, OpenCvCamera
from edge.capture.shots import Shot, ShotMetadata
from edge.capture.visit_trigger import VisitTrigger
from edge.media.pixels import reduced
from edge.objects.classifier import CropClassifier
from edge.objects.live import TrackedObject
from edge.objects.records import ObjectAnalysis
from edge.records import Boot, Pixels
from edge.settings import Settings
from edge.tags.image_model import ImageModel

LOOKS_A_SECOND = 1 / OpenCvCamera.look_s


class Saved(NamedTuple):
    taken_s: float
    saved_s: float
    analysis: ObjectAnalysis


class Replay:
    """Gathers the photos that would be saved, by visit, and the notices that would be given."""

    def __init__(self, settings: Settings, classifier: CropClassifier | None = None) -> None:
        model = ImageModel(settings)
        self.notices: list[str] = []
        self.visits: list[list[Saved]] = []
        self._trigger = VisitTrigger(classifier or CropClassifier(model, model), settings, self.notices.append)
        self._now_s = 0.0

    def look(self, time_s: float, pixels: Pixels) -> list[TrackedObject]:
        """Look at one frame, and return the objects in it."""
        self._now_s, frame = time_s, CameraFrame(reduced(pixels), lambda: b"", lambda: pixels)
        self._keep(
            self._trigger.look(frame, time_s, ShotMetadata(time_s, Boot("replay", time_s, True)), patience_s=600)
        )
        return [each for each in self._trigger.detector.objects() if each.is_visible]

    def play(self, frames: Iterable[tuple[float, Pixels]]) -> "Replay":
        for time_s, pixels in frames:
            self.look(time_s, pixels)
        return self.finish()

    def finish(self) -> "Replay":
        self._keep(self._trigger.finish())
        return self

    def _keep(self, shots: list[Shot]) -> None:
        for shot in shots:
            analysis = msgspec.convert(json.loads(shot.objects or ""), ObjectAnalysis)
            if analysis.visit and not analysis.visit.joins_s:
                self.visits.append([])
            self.visits[-1].append(Saved(shot.metadata.utc_s, self._now_s, analysis))


def looks_at(video: Path) -> Iterator[tuple[int, float, Pixels]]:
    """Yield the number, time and pixels of each frame of a video that a watch would look at."""
    capture, number, next_s = cv2.VideoCapture(str(video)), 0, 0.0
    rate = capture.get(cv2.CAP_PROP_FPS)
    while capture.grab():
        if number / rate >= next_s - 1e-6:
            next_s = number / rate + 1 / LOOKS_A_SECOND
            yield number, number / rate, np.asarray(capture.retrieve()[1], np.uint8)
        number += 1
