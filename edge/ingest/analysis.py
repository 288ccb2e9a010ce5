"""From a file or a frame to an observation. Nothing here touches the catalog, so it can run on any thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from edge.catalog.database import Database
from edge.clocks.zones import Zones
from edge.errors import EdgetagError, UnreadableError, unexpected
from edge.media.pixels import MIN_SHORT_SIDE_PX, THUMBNAIL_LONG_SIDE_PX, encoded, thumbnail_of, upright
from edge.media.reading import OpenPhoto, open_photo
from edge.media.video import Video
from edge.people.detection import FaceFinder
from edge.people.face_packs import FacePack, find_face_pack
from edge.places.towns import Towns
from edge.records import Analysis, Clip, Concept, Embedding, Metadata, PhotoFile, Pixels, Problem
from edge.settings import Settings
from edge.util.text import tag_key
from edge.vision.appearance import appearance_of
from edge.vision.encoder import ImageEncoder
from edge.vision.keyframes import FRAME_SIZE, study
from edge.vision.packs import find_pack
from edge.vision.tagger import Tagger, tagger_version


class AbandonedError(Exception):
    """Raised by a `heartbeat`, to leave a long video for another time."""


class Observation(NamedTuple):
    file: PhotoFile
    metadata: Metadata
    analysis: Analysis | None  # `None` when the catalog has seen these pixels already


class PhotoAnalyzer:
    """Runs the models on a file or a frame."""

    def __init__(self, settings: Settings) -> None:
        self._pack = find_pack(settings.models, settings.model)
        self._models, self._runtime = settings.models, settings.runtime
        self._idle_encoders: list[ImageEncoder] = []
        self._face_pack: FacePack | None = None
        self._finder: FaceFinder | None = None
        self.model = self._pack.model_id
        self.tagger_version = tagger_version(self._pack)

    @cached_property
    def tagger(self) -> Tagger:
        return Tagger(self._pack)

    def look_for_faces(self, pack_name: str | None) -> None:
        if pack_name != (self._face_pack and self._face_pack.folder.name):
            self._face_pack = pack = find_face_pack(self._models, pack_name) if pack_name else None
            self._finder = FaceFinder(pack) if pack else None

    @property
    def face_model(self) -> str | None:
        return self._face_pack.model.id if self._face_pack else None

    @contextmanager
    def _encoder(self) -> Iterator[ImageEncoder]:
        # A network serves one thread at a time, and there are only as many as have been needed at once.
        try:
            encoder = self._idle_encoders.pop()
        except IndexError:
            encoder = ImageEncoder(self._pack, self._runtime)
        try:
            yield encoder
        finally:
            self._idle_encoders.append(encoder)

    @cached_property
    def _short_side_px(self) -> int:
        with self._encoder() as encoder:
            return max(MIN_SHORT_SIDE_PX, min(encoder.size))

    def _embed(self, pixels: Pixels) -> Embedding:
        with self._encoder() as encoder:
            return encoder.embed(pixels)

    def concepts(self, pixels: Pixels) -> list[Concept]:
        return self.tagger.concepts(self._embed(pixels))

    def warm_up(self) -> None:
        self.concepts(np.zeros((8, 8, 3), np.uint8))

    def analyze(self, pixels: Pixels) -> Analysis:
        embedding = self._embed(pixels)
        concepts = tuple(self.tagger.concepts(embedding))
        small = thumbnail_of(pixels)
        return Analysis(
            self.model, self.tagger_version, embedding, encoded(small), concepts, appearance=appearance_of(small)
        )

    def _analyze_video(self, video: Video, photo: OpenPhoto, heartbeat: Callable[[], None]) -> Analysis:
        """Analyze a clip. It looks like its main key frame, and has the tags of them all."""
        shots, steadiness, (main_s, *others_s) = study(video.frames(*FRAME_SIZE), heartbeat)

        def frame(seconds: float, short_side_px: int) -> Pixels:
            return upright(video.frame_at(seconds, short_side_px), video.orientation)

        side_px = max(self._short_side_px, THUMBNAIL_LONG_SIDE_PX)
        analysis = self.analyze(pixels := frame(main_s, side_px))
        concepts = [
            *analysis.concepts,
            *(each for seconds in others_s for each in self.concepts(frame(seconds, side_px))),
        ]
        best = {tag_key(each.name): each for each in sorted(concepts, key=lambda each: (each.shown, each.score))}
        analysis = replace(
            analysis, concepts=tuple(best.values())[::-1], clip=Clip(video.duration_s, steadiness, shots)
        )
        return self._with_faces(analysis, replace(photo, decode=partial(frame, main_s)), pixels)

    def observe(
        self,
        file: PhotoFile,
        is_seen: Callable[[Metadata], bool],
        pixels: Pixels | None = None,
        heartbeat: Callable[[], None] = lambda: None,
    ) -> Observation | Problem:
        """Read a file's metadata and, unless `is_seen`, analyze its picture.

        With `pixels`, from the camera that took it, the file is not decoded. A video's frames call `heartbeat`.
        """
        try:
            with open_photo(file) as photo:
                if is_seen(photo.metadata):
                    return Observation(file, photo.metadata, None)
                if photo.video:
                    return Observation(file, photo.metadata, self._analyze_video(photo.video, photo, heartbeat))
                if pixels is None and photo.decode:
                    pixels = photo.decode(self._short_side_px)
                analysis = Analysis(self.model, self.tagger_version) if pixels is None else self.analyze(pixels)
                return Observation(file, photo.metadata, self._with_faces(analysis, photo, pixels))
        except UnreadableError as error:
            return Problem(file.path, str(error))
        except (EdgetagError, AbandonedError):
            raise  # a damaged model, say, which would fail every file
        except Exception as error:
            return Problem(file.path, unexpected(error))

    def _with_faces(self, analysis: Analysis, photo: OpenPhoto, pixels: Pixels | None) -> Analysis:
        if not self._face_pack or not self._finder:
            return analysis
        analysis = replace(analysis, face_model=self._face_pack.model)
        if pixels is None or not photo.decode:
            return analysis
        full_size = photo.metadata.width or 0, photo.metadata.height or 0
        return replace(analysis, faces=self._finder.find(pixels, full_size, photo.decode))


def _new_analyzer(db: Database) -> PhotoAnalyzer:
    analyzer = PhotoAnalyzer(db.settings)
    # Building these takes memory and seconds, so it comes before the model is loaded and outside any transaction.
    Towns(db.settings.models).prepare()
    Zones(db.settings).prepare()
    return analyzer


def analyzer_of(db: Database) -> PhotoAnalyzer:
    """Return the one analyzer that all users of this open catalog share."""
    return db.cached(_new_analyzer)
