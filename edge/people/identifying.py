"""Who is in each photo: first what people and files have said, and then what the engines make of the rest."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from edge.catalog import devices as device_store
from edge.catalog import files, learned
from edge.catalog.database import Database
from edge.people import edits as face_edits
from edge.people import matches as face_matches
from edge.people import store as face_store
from edge.people.edits import FaceEdit, is_erased
from edge.people.engines import FACE_ENGINE, NamedFace, build_engine, ensemble_of, from_data
from edge.people.fusion import Ensemble, Match
from edge.people.gallery import Floats, unpacked
from edge.people.matches import FaceMatch, Source
from edge.people.records import FaceModel
from edge.people.store import DetectedFace, XmpRegion
from edge.records import Box
from edge.util.text import key_of_name

PAGE_PHOTOS = 500
_SOURCES: dict[str, Source] = {"face": "user", "face_not": "not"}


class _Matcher(NamedTuple):
    """All that is needed to name one model's faces."""

    model: FaceModel
    ensemble: Ensemble
    denied: dict[str, Floats]  # by person: faces that are not theirs


def member_of(db: Database) -> str:
    member, device_name = device_store.own_member(db)
    return member or key_of_name(device_name)


def known_faces(
    db: Database, model: str, devices: Collection[str] | None = None, *, denied: bool = False
) -> list[NamedFace]:
    return [
        NamedFace(photo, person, name, unpacked([vector])[0] if vector and its_model == model else None)
        for photo, person, name, source, its_model, vector in face_matches.stated(db, devices)
        if (source == "not") == denied
    ]


def _number_at(box: Box, faces: Sequence[DetectedFace]) -> int | None:
    return next((face.number for face in faces if face.box.is_same_face(box)), None)


def _stated(
    photo: int, faces: Sequence[DetectedFace], regions: Sequence[XmpRegion], edits: Sequence[FaceEdit]
) -> list[FaceMatch]:
    """Work out who people and files say is in a photo.

    The latest word on a face counts. A file's does where no person's is against it.
    """
    found: list[FaceMatch] = []

    def at(box: Box, number: int | None) -> list[FaceMatch]:
        return [each for each in found if each.box.is_same_face(box) or (number is not None and each.number == number)]

    for kind, box, person, name in (each for each in edits if not is_erased(each.box, edits)):
        number, source = _number_at(box, faces), _SOURCES[kind]
        outdated = [each for each in at(box, number) if each.person == person or "not" not in (source, each.source)]
        found = [each for each in found if each not in outdated]
        if person and name:
            found.append(FaceMatch(photo, number, person, name, source, box))
    for person, (name, box) in (each for each in regions if not is_erased(each.region.box, edits)):
        number = _number_at(box, faces)
        if all(each.source == "not" and each.person != person for each in at(box, number)):
            found.append(FaceMatch(photo, number, person, name, "file", box))
    return found


def _load_matchers(db: Database) -> tuple[list[_Matcher], dict[str, str]]:
    """Build a matcher for each face model, from this catalog's named faces and the shared engines; and the names."""
    matchers = []
    names: dict[str, str] = {}
    member, documents = member_of(db), learned.starting_with(db, FACE_ENGINE, from_hub=True)
    for model in face_store.models(db):
        size = face_store.vector_size(db, model.id)
        shared = [
            from_data(each)
            for _, each in sorted(documents.items())
            if (each["model"], len(each["mean"])) == (model.id, size)
        ]
        own = build_engine(member, face_edits.switches(db).engine, known_faces(db, model.id))
        for engine in filter(None, [*shared, own]):
            names |= engine.names
        denied = defaultdict[str, list[Floats]](list)
        for each in known_faces(db, model.id, denied=True):
            if each.vector is not None:
                denied[each.person].append(each.vector)
        if ensemble := ensemble_of(own, member, shared, db.settings.fusion):
            matchers.append(_Matcher(model, ensemble, {person: np.array(rows) for person, rows in denied.items()}))
    return matchers, names


def _recognise(matchers: Sequence[_Matcher], unnamed: Sequence[DetectedFace]) -> list[tuple[DetectedFace, Match]]:
    """Recognise unnamed faces, and list the matches, the surest first."""
    found = []
    for model, ensemble, denied in matchers:
        if faces := [face for face in unnamed if face.model == model.id]:
            vectors = unpacked([face.vector for face in faces])
            barred = np.full((len(faces), len(ensemble.gallery.people)), -1, np.float32)
            for at, person in enumerate(ensemble.gallery.people):
                if person in denied:
                    barred[:, at] = (vectors @ denied[person].T).max(axis=1) + 1e-4
            qualities = np.array([face.quality for face in faces], np.float32)
            matches = ensemble.identify(vectors, qualities, model.match, barred)
            found += [(face, match) for face, match in zip(faces, matches, strict=True) if match]
    return sorted(found, key=lambda pair: -pair[1].cosine)


def _identify_page(db: Database, photos: list[int]) -> None:
    matchers, names = db.cached(_load_matchers, db.meta("gallery"))
    edits, before = face_edits.about(db, photos), face_matches.of_photos(db, photos)
    faces = defaultdict[int, list[DetectedFace]](list)
    for face in face_store.of_photos(db, photos):
        if is_erased(face.box, edits[face.photo]):
            face_store.delete(db, face)
            db.mark_jobs_due("erased faces")
        else:
            faces[face.photo].append(face)
    regions = defaultdict[int, list[XmpRegion]](list)
    for photo, region in face_store.regions_of(db, photos):
        regions[photo].append(region)

    now = {photo: _stated(photo, faces[photo], regions[photo], edits[photo]) for photo in photos}
    if any(set(now[photo]) != {each for each in before[photo] if each.source != "model"} for photo in photos):
        db.mark_jobs_due("known faces")
    named = {(each.photo, each.number) for found in now.values() for each in found if each.source != "not"}
    unnamed = [face for found in faces.values() for face in found if (face.photo, face.number) not in named]
    for face, (person, _) in _recognise(matchers, unnamed):
        theirs = [each for each in now[face.photo] if each.person == person]
        # Nobody is in one photo twice.
        if all(each.source == "not" and each.number != face.number for each in theirs):
            now[face.photo].append(FaceMatch(face.photo, face.number, person, names[person], "model", face.box))

    changed = [photo for photo in photos if set(now[photo]) != set(before[photo])]
    for photo in changed:
        face_matches.replace(db, photo, now[photo])
    files.mark_sidecars_due(db, changed)


def identify(db: Database, photos: Collection[int]) -> None:
    """Work out again who is in these photos."""
    keys = face_store.with_faces(db, photos)
    for start in range(0, len(keys), PAGE_PHOTOS):
        _identify_page(db, keys[start : start + PAGE_PHOTOS])


def identify_next(db: Database, after: int) -> int | None:
    """Work out again who is in the next page of the whole catalog, and return its last photo, if it has any."""
    photos = face_store.with_faces_after(db, after, PAGE_PHOTOS)
    if photos:
        _identify_page(db, photos)
    return max(photos, default=None)


def note_new_gallery(db: Database) -> None:
    """Have every process build its matchers again."""
    db.set_meta("gallery", secrets.token_hex(8))
