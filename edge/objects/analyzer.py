"""The analyzer of objects, and its field in sync.

As a file is read, it only takes over the objects that a live camera wrote into it. Those of other photos depend on the
frames around them, and are found afterwards by `ingest/still_objects.py`.
"""

import json
from typing import TYPE_CHECKING

from msgspec import Struct

from edge.catalog.database import Database
from edge.catalog.feature import Analyzer
from edge.objects import store as object_store
from edge.objects.records import ANALYZER, LIVE_VERSION, ObjectAnalysis
from edge.records import Picture
from edge.settings import DEFAULT_MODEL
from edge.tags.analyzer import EmbeddingFields, image_model
from edge.util.checked import check_jpeg, checked

if TYPE_CHECKING:
    from edge.objects.classifier import CropClassifier
    from edge.tags.image_model import ImageModel


class _Fields(Struct):
    objects: ObjectAnalysis | None = None


def _checked(analysis: ObjectAnalysis) -> ObjectAnalysis:
    if analysis.closeup:
        check_jpeg(analysis.closeup)
    for each in analysis.objects:
        if each.embedding:
            checked(vars(each.embedding), EmbeddingFields)
    return analysis


class _StatedObjects:
    version = LIVE_VERSION

    def __init__(self, model: "ImageModel") -> None:
        self._model = model

    def analyze(self, picture: Picture | None) -> ObjectAnalysis | None:
        if not picture or not picture.stated_objects:
            return None
        from edge.objects.describing import short_side_for, with_crops

        try:
            stated = checked(json.loads(picture.stated_objects), ObjectAnalysis)
        except (ValueError, RecursionError):
            return None  # it is then looked at as any other still
        if not stated.objects:
            return None
        return with_crops(stated, picture.decode(short_side_for(stated.objects)), self._model, closeup=True)


def _load_classifier(db: Database) -> "CropClassifier":
    from edge.objects.classifier import CropClassifier  # only now, so that listing and editing start quickly
    from edge.tags.image_model import ImageModel

    chosen = image_model(db)
    is_shipped = db.settings.model == DEFAULT_MODEL
    return CropClassifier(chosen if is_shipped else ImageModel(db.settings.overridden(model=DEFAULT_MODEL)), chosen)


def crop_classifier(db: Database) -> "CropClassifier":
    """Return the one classifier of crops that all users of this open catalog share."""
    return db.cached(_load_classifier)


def _to_fields(db: Database, photo: int, in_full: bool) -> dict[str, object]:
    analysis = object_store.read(db, photo) if in_full else None
    return {"objects": analysis} if analysis else {}


def _from_fields(_: Database, record: object) -> ObjectAnalysis | None:
    analysis = checked(record, _Fields).objects
    return analysis and _checked(analysis)


OBJECT_ANALYZER = Analyzer(
    ANALYZER,
    lambda db: _StatedObjects(image_model(db)),
    object_store.store,
    _to_fields,
    _from_fields,
    is_for_every_photo=False,
)
