"""The second look's analyzer: the large model's embeddings of a photo, and of the crops of its objects."""

from typing import NamedTuple

from edge.catalog import large_model
from edge.catalog.database import Database
from edge.catalog.feature import Analyzer
from edge.records import Embedding, Picture, Pixels
from edge.second_look import store
from edge.settings import LARGE_MODEL
from edge.vision.siglip.towers import towers_in
from edge.vision.tagger import embedding_of

# Twice what the model takes: a JPEG that is decoded at just its size is too coarse for it.
SHORT_SIDE_PX = 448


class LargeAnalysis(NamedTuple):
    version: str
    whole: Embedding
    crops: list[Embedding]


class LargeModel:
    version = LARGE_MODEL

    def __init__(self, db: Database) -> None:
        self._tower = towers_in(db.settings.models).image

    def _embed(self, pixels: Pixels) -> Embedding:
        return embedding_of(LARGE_MODEL, self._tower.get().embed(pixels))

    def analyze(self, picture: Picture | None) -> LargeAnalysis | None:
        if not picture:
            return None
        whole = self._embed(picture.reduced(SHORT_SIDE_PX))
        return LargeAnalysis(self.version, whole, [self._embed(crop) for crop in picture.object_crops])


def _store(db: Database, photo: int, analysis: LargeAnalysis) -> bool:
    store.set_embeddings(db, photo, analysis.whole, analysis.crops)
    return False


SECOND_LOOK_ANALYZER = Analyzer(store.ANALYZER, LargeModel, _store, is_on=large_model.is_on, is_deferred=True)
