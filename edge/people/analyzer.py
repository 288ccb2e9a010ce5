"""The face analyzer, and its fields in sync."""

from typing import Annotated

from msgspec import Meta, Struct

from edge.catalog.database import Database
from edge.catalog.feature import Analyzer, Model
from edge.people import edits as face_edits
from edge.people import store as face_store
from edge.people.records import MAX_FACES, Face, FaceAnalysis, FaceModel, ModelId
from edge.records import Box
from edge.util.checked import Share, check_jpeg, checked, length

MAX_VECTOR_BYTES = 1024
MAX_PORTRAIT_BYTES = 10_000

_Cosine = Annotated[float, Meta(gt=0, le=1)]
_Vector = Annotated[bytes, length(1, MAX_VECTOR_BYTES)]
_Face = tuple[Share, Share, Share, Share, Share, _Vector, Annotated[bytes, length(1, MAX_PORTRAIT_BYTES)]]


class _Fields(Struct):
    face_model: tuple[ModelId, _Cosine, _Cosine] | None = None
    faces: Annotated[list[_Face], length(0, MAX_FACES)] | None = None


def _is_on(db: Database) -> bool:
    return bool(face_edits.switches(db).pack)


def _load(db: Database) -> Model:
    from edge.people.detection import FaceFinder  # only now, so that listing and editing start quickly
    from edge.people.face_packs import find_face_pack

    return FaceFinder(find_face_pack(db.settings.models, face_edits.switches(db).pack or ""))


def _face_finder(db: Database) -> Model:
    return db.cached(_load, face_edits.switches(db).pack)


def _store(db: Database, photo: int, analysis: FaceAnalysis) -> bool:
    face_store.set_faces(db, photo, analysis.model, analysis.faces)
    return True


def _to_fields(db: Database, photo: int, in_full: bool) -> dict[str, object]:
    model = face_store.model_of(db, photo) if in_full else None
    if not model:
        return {}
    faces = [(*face.box, face.quality, face.vector, face.portrait) for face in face_store.with_portraits(db, photo)]
    return {"face_model": model, "faces": faces}


def _from_fields(db: Database, record: object) -> FaceAnalysis | None:
    fields = checked(record, _Fields)
    if not fields.face_model:
        return None
    model = FaceModel(*fields.face_model)
    faces = tuple(
        Face(Box(x, y, width, height), quality, vector, check_jpeg(portrait))
        for x, y, width, height, quality, vector, portrait in fields.faces or ()
    )
    sizes = {len(face.vector) for face in faces} | {face_store.vector_size(db, model.id)}
    if len(sizes - {None}) > 1:
        raise ValueError("face vectors that are not of their model's size")
    return FaceAnalysis(model, faces)


FACE_ANALYZER = Analyzer(face_store.ANALYZER, _face_finder, _store, _to_fields, _from_fields, _is_on)
