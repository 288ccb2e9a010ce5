"""From a file or a frame to an observation. Nothing here touches the catalog, so it can run on any thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from edge.errors import EdgetagError, UnreadableError, unexpected
from edge.media.pixels import MIN_SHORT_SIDE_PX, THUMBNAIL_LONG_SIDE_PX, encoded, thumbnail_of, upright
from edge.media.reading import OpenPhoto, open_photo
from edge.media.video import Video
from edge.people.detection import FaceFinder
from edge.people.face_packs import FacePack, find_face_pack
from edge.records import Clip, Concept, Embedding, Facts, PhotoFile, Pixels, Problem, Sight
from edge.settings import Settings
from edge.util.text import tag_key
from edge.vision.appearance import appearance_of
from edge.vision.encoder import Network
from edge.vision.keyframes import FRAME_SIZE, study
from edge.vision.packs import find_pack
from edge.vision.tagger import Tagger, tagger_version


class AbandonedError(Exception):
    """Raised by a `pulse`, to leave a long video for another time."""


class Observation(NamedTuple):
    file: PhotoFile
    facts: Facts
    sight: Sight | None  # `None` when the catalog has seen these pixels already


class Observer:
    def __init__(self, settings: Settings) -> None:
        self._pack = find_pack(settings.models, settings.model)
        self._models, self._runtime = settings.models, settings.runtime
        self._idle_networks: list[Network] = []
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
    def _network(self) -> Iterator[Network]:
        # A network serves one thread at a time, and there are only as many as have been needed at once.
        try:
            network = self._idle_networks.pop()
        except IndexError:
            network = Network(self._pack, self._runtime)
        try:
            yield network
        finally:
            self._idle_networks.append(network)

    @cached_property
    def _short_side_px(self) -> int:
        with self._network() as network:
            return max(MIN_SHORT_SIDE_PX, min(network.size))

    def _embed(self, pixels: Pixels) -> Embedding:
        with self._network() as network:
            return network.embed(pixels)

    def concepts(self, pixels: Pixels) -> list[Concept]:
        return self.tagger.concepts(self._embed(pixels))

    def warm_up(self) -> None:
        self.concepts(np.zeros((8, 8, 3), np.uint8))

    def see(self, pixels: Pixels) -> Sight:
        embedding = self._embed(pixels)
        concepts = tuple(self.tagger.concepts(embedding))
        small = thumbnail_of(pixels)
        return Sight(
            self.model, self.tagger_version, embedding, encoded(small), concepts, appearance=appearance_of(small)
        )

    def _see_video(self, video: Video, photo: OpenPhoto, pulse: Callable[[], None]) -> Sight:
        """It looks like its main key frame, and has the tags of them all."""
        shots, steadiness, (main_s, *others_s) = study(video.frames(*FRAME_SIZE), pulse)

        def frame(seconds: float, short_side_px: int) -> Pixels:
            return upright(video.frame_at(seconds, short_side_px), video.orientation)

        side_px = max(self._short_side_px, THUMBNAIL_LONG_SIDE_PX)
        sight = self.see(pixels := frame(main_s, side_px))
        concepts = [*sight.concepts, *(each for seconds in others_s for each in self.concepts(frame(seconds, side_px)))]
        best = {tag_key(each.name): each for each in sorted(concepts, key=lambda each: (each.shown, each.score))}
        sight = replace(sight, concepts=tuple(best.values())[::-1], clip=Clip(video.duration_s, steadiness, shots))
        return self._with_faces(sight, replace(photo, decode=partial(frame, main_s)), pixels)

    def observe(
        self,
        file: PhotoFile,
        is_seen: Callable[[Facts], bool],
        pixels: Pixels | None = None,
        pulse: Callable[[], None] = lambda: None,
    ) -> Observation | Problem:
        """With `pixels`, from the camera that took it, the file is not decoded. A video's frames call `pulse`."""
        try:
            with open_photo(file) as photo:
                if is_seen(photo.facts):
                    return Observation(file, photo.facts, None)
                if photo.video:
                    return Observation(file, photo.facts, self._see_video(photo.video, photo, pulse))
                if pixels is None and photo.decode:
                    pixels = photo.decode(self._short_side_px)
                sight = Sight(self.model, self.tagger_version) if pixels is None else self.see(pixels)
                return Observation(file, photo.facts, self._with_faces(sight, photo, pixels))
        except UnreadableError as error:
            return Problem(file.path, str(error))
        except (EdgetagError, AbandonedError):
            raise  # a damaged model, say, which would fail every file
        except Exception as error:
            return Problem(file.path, unexpected(error))

    def _with_faces(self, sight: Sight, photo: OpenPhoto, pixels: Pixels | None) -> Sight:
        if not self._face_pack or not self._finder:
            return sight
        sight = replace(sight, face_model=self._face_pack.model)
        if pixels is None or not photo.decode:
            return sight
        full_size = photo.facts.width or 0, photo.facts.height or 0
        return replace(sight, faces=self._finder.find(pixels, full_size, photo.decode))
