"""Who is in each photo: first what people and files have said, and then what the engines make of the rest."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from edge.catalog import files, learned
from edge.catalog.database import Database
from edge.catalog.learned import FACE_ENGINE
from edge.people import edits as face_edits
from edge.people import matches as face_matches
from edge.people import store as face_store
from edge.people.edits import FaceEdit, is_erased
from edge.people.engines import Known, build_engine, ensemble_of, from_data
from edge.people.fusion import Ensemble, Match
from edge.people.gallery import Floats, unpacked
from edge.people.matches import FaceMatch, Source
from edge.people.store import DetectedFace, XmpRegion
from edge.records import Box, FaceModel
from edge.util.text import key_of_name

PAGE_PHOTOS = 500
_SOURCES: dict[str, Source] = {"face": "user", "face_not": "not"}


class _Matcher(NamedTuple):
    """All that is needed to name one model's faces."""

    model: FaceModel
    ensemble: Ensemble
    denied: dict[str, Floats]  # by person: faces that are not theirs


def member_of(db: Database) -> str:
    member, device_name = face_edits.own_member(db)
    return member or key_of_name(device_name)


def known_faces(
    db: Database, model: str, devices: Collection[str] | None = None, *, denied: bool = False
) -> list[Known]:
    return [
        Known(photo, person, name, unpacked([vector])[0] if vector and its_model == model else None)
        for photo, person, name, source, its_model, vector in face_matches.stated(db, devices)
        if (source == "not") == denied
    ]


def _number_at(box: Box, seen: Sequence[DetectedFace]) -> int | None:
    return next((face.number for face in seen if face.box.is_same_face(box)), None)


def _stated(
    photo: int, seen: Sequence[DetectedFace], filed: Sequence[XmpRegion], said: Sequence[FaceEdit]
) -> list[FaceMatch]:
    """Work out who people and files say is in a photo.

    The latest word on a face counts. A file's does where no person's is against it.
    """
    found: list[FaceMatch] = []

    def at(box: Box, number: int | None) -> list[FaceMatch]:
        return [each for each in found if each.box.is_same_face(box) or (number is not None and each.number == number)]

    for kind, box, person, name in (each for each in said if not is_erased(each.box, said)):
        number, source = _number_at(box, seen), _SOURCES[kind]
        outdated = [each for each in at(box, number) if each.person == person or "not" not in (source, each.source)]
        found = [each for each in found if each not in outdated]
        found += [FaceMatch(photo, number, person, name, source, box)] if person and name else []
    for person, (name, box) in (each for each in filed if not is_erased(each.region.box, said)):
        number = _number_at(box, seen)
        if all(each.source == "not" and each.person != person for each in at(box, number)):
            found.append(FaceMatch(photo, number, person, name, "file", box))
    return found


class Identifier:
    def __init__(self, db: Database, fusion: str) -> None:
        self._db, self._fusion = db, fusion
        self._version: str | None = None
        self._matchers: list[_Matcher] = []
        self._names: dict[str, str] = {}

    def _load_matchers(self) -> None:
        db = self._db
        if self._version == db.meta("gallery"):
            return
        self._version, self._matchers, self._names = db.meta("gallery"), [], {}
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
                self._names |= engine.names
            denied = defaultdict[str, list[Floats]](list)
            for each in known_faces(db, model.id, denied=True):
                denied[each.person] += [] if each.vector is None else [each.vector]
            if ensemble := ensemble_of(own, member, shared, self._fusion):
                self._matchers.append(
                    _Matcher(model, ensemble, {person: np.array(rows) for person, rows in denied.items() if rows})
                )

    def _matches(self, unnamed: Sequence[DetectedFace]) -> list[tuple[DetectedFace, Match]]:
        """Recognise unnamed faces, and list the matches, the surest first."""
        found = []
        for model, ensemble, denied in self._matchers:
            if seen := [face for face in unnamed if face.model == model.id]:
                vectors = unpacked([face.vector for face in seen])
                barred = np.full((len(seen), len(ensemble.gallery.people)), -1, np.float32)
                for at, person in enumerate(ensemble.gallery.people):
                    if person in denied:
                        barred[:, at] = (vectors @ denied[person].T).max(axis=1) + 1e-4
                matches = ensemble.identify(
                    vectors, np.array([face.quality for face in seen], np.float32), model.match, barred
                )
                found += [(face, match) for face, match in zip(seen, matches, strict=True) if match]
        return sorted(found, key=lambda pair: -pair[1].cosine)

    def _update_page(self, photos: list[int]) -> None:
        db, seen, filed = self._db, defaultdict[int, list[DetectedFace]](list), defaultdict[int, list[XmpRegion]](list)
        said, before = face_edits.about(db, photos), face_matches.of_photos(db, photos)
        for face in face_store.of_photos(db, photos):
            if is_erased(face.box, said[face.photo]):
                face_store.delete(db, face)
                db.mark_due("scrub")
            else:
                seen[face.photo].append(face)
        for photo, region in face_store.regions_of(db, photos):
            filed[photo].append(region)
        now = {photo: _stated(photo, seen[photo], filed[photo], said[photo]) for photo in photos}
        if any(set(now[photo]) != {each for each in before[photo] if each.source != "model"} for photo in photos):
            db.mark_due("gallery")
        taken = {each[:2] for found in now.values() for each in found if each.source != "not"}
        for face, (person, _) in self._matches(
            [face for found in seen.values() for face in found if face[:2] not in taken]
        ):
            # Nobody is in one photo twice.
            if not any(
                each.person == person and (each.source != "not" or each.number == face.number)
                for each in now[face.photo]
            ):
                now[face.photo].append(
                    FaceMatch(face.photo, face.number, person, self._names[person], "model", face.box)
                )
        changed = [photo for photo in photos if set(now[photo]) != set(before[photo])]
        for photo in changed:
            face_matches.replace(db, photo, now[photo])
        files.mark_sidecars_due(db, changed)

    def update(self, photos: Collection[int] | None) -> None:
        """Work out again who is in these photos or, given `None`, in all."""
        for page in face_store.with_faces(self._db, photos, PAGE_PHOTOS):
            self._load_matchers()
            self._update_page(page)

    def update_for_a_new_gallery(self) -> None:
        self._db.set_meta("gallery", secrets.token_hex(8))
        self.update(None)
