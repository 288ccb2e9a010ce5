"""From a file or a frame to an observation. Nothing here touches the catalog, so it can run on any thread."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from edge.errors import UnreadableError
from edge.media.pixels import thumbnail_of
from edge.media.reading import open_photo
from edge.records import Facts, PhotoFile, Pixels, Problem, Sight
from edge.settings import Settings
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
        self._runtime = settings.runtime
        self._per_thread = threading.local()
        self.model = self._pack.model_id
        self.tagger_version = tagger_version(self._pack)

    @cached_property
    def tagger(self) -> Tagger:
        return Tagger(self._pack)

    def see(self, pixels: Pixels) -> Sight:
        if not hasattr(self._per_thread, "network"):
            self._per_thread.network = Network(self._pack, self._runtime)
        embedding = self._per_thread.network.embed(pixels)
        concepts = tuple(self.tagger.concepts(embedding))
        return Sight(self.model, self.tagger_version, embedding, thumbnail_of(pixels), concepts)

    def observe(self, file: PhotoFile, is_seen: Callable[[str], bool]) -> Observation | Problem:
        try:
            with open_photo(file) as photo:
                if is_seen(photo.facts.id):
                    return Observation(file, photo.facts, None)
                pixels = photo.decode() if photo.decode else None
        except UnreadableError as error:
            return Problem(file.path, str(error))
        sight = Sight(self.model, self.tagger_version) if pixels is None else self.see(pixels)
        return Observation(file, photo.facts, sight)
