"""From a file or a frame to an observation. Nothing here touches the catalog, so it can run on any thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge.errors import UnreadableError
from edge.media.pixels import MIN_SHORT_SIDE_PX, thumbnail_of
from edge.media.reading import OpenPhoto, open_photo
from edge.records import Concept, Embedding, Facts, PhotoFile, Pixels, Problem, Sight
from edge.settings import Settings
from edge.vision.face_packs import FacePack, find_face_pack
from edge.vision.faces import FaceFinder
from edge.vision.network import Network
from edge.vision.packs import find_pack
from edge.vision.tagger import Tagger, tagger_version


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
        return Sight(self.model, self.tagger_version, embedding, thumbnail_of(pixels), concepts)

    def observe(
        self, file: PhotoFile, is_seen: Callable[[str], bool], pixels: Pixels | None = None
    ) -> Observation | Problem:
        """With `pixels`, from the camera that took it, the file is not decoded."""
        try:
            with open_photo(file) as photo:
                if is_seen(photo.facts.id):
                    return Observation(file, photo.facts, None)
                if pixels is None and photo.decode:
                    pixels = photo.decode(self._short_side_px)
                sight = Sight(self.model, self.tagger_version) if pixels is None else self.see(pixels)
                return Observation(file, photo.facts, self._with_faces(sight, photo, pixels))
        except UnreadableError as error:
            return Problem(file.path, str(error))

    def _with_faces(self, sight: Sight, photo: OpenPhoto, pixels: Pixels | None) -> Sight:
        if not self._face_pack or not self._finder:
            return sight
        sight = replace(sight, face_model=self._face_pack.model)
        if pixels is None or not photo.decode:
            return sight
        full_size = photo.facts.width or 0, photo.facts.height or 0
        return replace(sight, faces=self._finder.find(pixels, full_size, photo.decode))
