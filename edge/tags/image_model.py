"""The image model: from a picture to its embedding, concepts and thumbnail."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from threading import Lock

import numpy as np

from edge.catalog.analyses import BRANCH_MARK
from edge.media.pixels import MIN_SHORT_SIDE_PX, encoded, thumbnail_of
from edge.records import Embedding, ImageAnalysis, Picture, Pixels, Prediction
from edge.settings import Settings
from edge.util.memory import give_back_freed_memory
from edge.util.text import tag_key
from edge.vision.appearance import appearance_of
from edge.vision.encoder import ImageEncoder
from edge.vision.packs import branch_stem, find_pack
from edge.vision.tagger import Tagger, tagger_version


class ImageModel:
    """The model pack that the settings name. Its network is not loaded until the first picture."""

    def __init__(self, settings: Settings) -> None:
        self._pack, self._runtime = find_pack(settings.models, settings.model), settings.runtime
        self._idle_encoders: list[ImageEncoder] = []
        self._turns: AbstractContextManager[object] = nullcontext()
        self.model_id, self.head_version = self._pack.model_id, tagger_version(self._pack)
        self.version, self.tagger_version = self.model_id, self.head_version
        if self._pack.has_branch:
            # The branch needs pixels. So a new head or branch makes the whole analysis stale, and files are read again.
            self.tagger_version += BRANCH_MARK + branch_stem()
            self.version += BRANCH_MARK + self.tagger_version

    @cached_property
    def tagger(self) -> Tagger:
        tagger = Tagger(self._pack)
        give_back_freed_memory()  # loading took four times what is kept
        return tagger

    def keep_to_one_network(self) -> None:
        """Have threads take turns from now on, which saves a camera the memory of a second network."""
        self._turns = Lock()

    @contextmanager
    def _encoder(self) -> Iterator[ImageEncoder]:
        # A network serves one thread at a time, and there are only as many as have been needed at once.
        with self._turns:
            try:
                encoder = self._idle_encoders.pop()
            except IndexError:
                encoder = ImageEncoder(self._pack, self._runtime)
            try:
                yield encoder
            finally:
                self._idle_encoders.append(encoder)

    @cached_property
    def short_side_px(self) -> int:
        with self._encoder() as encoder:
            return max(MIN_SHORT_SIDE_PX, min(encoder.size))

    def embed(self, pixels: Pixels) -> Embedding:
        with self._encoder() as encoder:
            return encoder.embed(pixels)

    def _embed_and_tag(self, pixels: Pixels) -> tuple[Embedding, list[Prediction]]:
        with self._encoder() as encoder:
            embedding, branch = encoder.embed_with_branch(pixels)
        return embedding, self.tagger.concepts(embedding, branch)

    def concepts(self, pixels: Pixels) -> list[Prediction]:
        return self._embed_and_tag(pixels)[1]

    def warm_up(self) -> None:
        self.concepts(np.zeros((8, 8, 3), np.uint8))

    def analyze(self, picture: Picture | None) -> ImageAnalysis:
        """Analyze a photo. A clip looks like its main key frame, and has the concepts of them all."""
        if picture is None:
            return ImageAnalysis(self.version, self.tagger_version)
        pixels = picture.reduced(self.short_side_px)
        embedding, concepts = self._embed_and_tag(pixels)
        if picture.clip:
            for frame in picture.other_frames:
                concepts += self.concepts(frame(self.short_side_px))
            best = {tag_key(each.name): each for each in sorted(concepts, key=lambda each: (each.shown, each.score))}
            concepts = list(reversed(best.values()))
        thumbnail = thumbnail_of(pixels)
        return ImageAnalysis(
            version=self.version,
            tagger=self.tagger_version,
            embedding=embedding,
            thumbnail=encoded(thumbnail),
            concepts=tuple(concepts),
            appearance=appearance_of(thumbnail),
            clip=picture.clip,
        )
