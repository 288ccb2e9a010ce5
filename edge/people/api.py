"""`engine.people`: turning faces on, naming them, and forgetting a person."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edge import lookup
from edge.catalog import edits, jobs, learned, observations
from edge.catalog.database import Database
from edge.errors import UsageError
from edge.lookup import Name
from edge.people import edits as face_edits
from edge.people import forgetting
from edge.people import matches as face_matches
from edge.people import store as face_store
from edge.people.edits import FaceEdit, FaceSettings
from edge.people.engines import FACE_ENGINE
from edge.people.extractors import KINDS
from edge.people.gallery import unpacked
from edge.people.grouping import NEW, grouped
from edge.people.matches import FaceMatch
from edge.people.records import FaceModel
from edge.people.store import DetectedFace
from edge.records import Edit
from edge.util.storage import PathLike, expanded
from edge.util.text import MAX_TAG_CHARS, checked_text, key_of_name
from edge.util.wording import joined

MAX_EXAMPLES_A_GROUP = 40
_EXAMPLE_MARGIN = 0.1  # above the threshold, since a gallery keeps only means of the examples
SHOWN_FACES = 8


class Person(NamedTuple):
    id: str
    name: str
    photos: int


class Group(NamedTuple):
    """A group of unnamed faces that look alike."""

    size: int
    faces: tuple[str, ...]  # a few of them


class People:
    """The methods of `engine.people`."""

    def __init__(self, db: Database) -> None:
        self._db = db

    @property
    def switches(self) -> FaceSettings:
        return face_edits.switches(self._db)

    def _switch(self, switches: FaceSettings) -> None:
        with jobs.editing(self._db):
            if switches != self.switches:
                edits.record(self._db, [face_edits.switches_edit(switches)])

    def enable(self, detector: PathLike | None = None, embedder: PathLike | None = None) -> None:
        """Turn faces on.

        From now on a scan finds faces, also in photos that it has seen before. A model not given is downloaded.
        """
        from edge.people.face_packs import get_face_pack

        pack = get_face_pack(
            self._db.settings.models, expanded(detector) if detector else None, expanded(embedder) if embedder else None
        )
        with self._db.writing():
            face_store.set_model(self._db, pack.model)
        self._switch(self.switches._replace(pack=pack.folder.name, model=pack.model.id))

    def disable(self) -> None:
        """Stop looking for faces, and stop sharing. Those already found stay."""
        self._switch(FaceSettings(engine=self.switches.engine))

    def share(self, on: bool = True) -> None:
        if on and not self.switches.model:
            raise UsageError("faces are off; run `edgetag people enable` first")
        self._switch(self.switches._replace(shares=on))

    def use_engine(self, kind: str) -> None:
        if kind not in KINDS:
            raise UsageError(f"there is no engine {kind!r}; the kinds are {joined(KINDS)}")
        self._switch(self.switches._replace(engine=kind))

    def known(self) -> list[Person]:
        """List the known people: the commonest first, and then those whom only another member's engine knows."""
        jobs.refresh(self._db)
        found = {person: Person(person, name, count) for person, name, count in face_matches.counts(self._db)}
        for engine in learned.starting_with(self._db, FACE_ENGINE, from_hub=True).values():
            found |= {
                person: Person(person, name, 0) for person, (name, _) in engine["people"].items() if person not in found
            }
        return list(found.values())

    def groups(self, skip: int = 0, limit: int = 50) -> list[Group]:
        """List the groups of unnamed faces, the largest first."""
        self._db.derive(self._group)
        return [
            Group(
                size,
                tuple(
                    f"{self._id_of(face)}:{face.number}" for face in face_store.in_group(self._db, group, SHOWN_FACES)
                ),
            )
            for group, size in face_store.largest_groups(self._db, skip, limit)
        ]

    def name(self, name: str, *named: Name) -> Person:
        """Name these faces, and with each its whole group."""
        name = checked_text(name, "name", MAX_TAG_CHARS)
        self._group()
        with jobs.editing(self._db):
            person = forgetting.person_called(self._db, name)
            name = next((each.name for each in self.known() if each.id == person), name)
            chosen = list(dict.fromkeys(map(self._face, named)))
            edits.record(self._db, self._edits("face", person, name, [*chosen, *self._examples(person, chosen)]))
        return self._person(name)

    def rename(self, name: str, new_name: str) -> Person:
        """Rename a person. Given the name of someone else who is known, this makes the two one."""
        new_name = checked_text(new_name, "name", MAX_TAG_CHARS)
        with jobs.editing(self._db):
            old, new = self._person(name), forgetting.person_called(self._db, new_name)
            new_name = next((each.name for each in self.known() if each.id == new != old.id), new_name)
            stated = [each for each in face_matches.of_person(self._db, old.id) if each.source != "model"]
            if not stated:
                raise UsageError(f"{old.name} was named on another device; rename them there, or on the hub")
            # A face that is not the one may well be the other, with whom they are now merged.
            theirs = {(each.photo, each.number) for each in face_matches.of_person(self._db, new)}
            denied = [
                each for each in face_matches.denials_of(self._db, old.id) if (each.photo, each.number) not in theirs
            ]
            names, denials = self._edits("face", new, new_name, stated), self._edits("face_not", new, new_name, denied)
            edits.record(self._db, names + denials)
        return self._person(new_name)

    def deny(self, name: str, *named: Name) -> None:
        """Say that these faces are not that person. Nor then are any that look more like them than like the person."""
        with jobs.editing(self._db):
            person, erring = self._person(name), []
            for each in named:
                key, number = self._photo_and_number(each)
                theirs = [
                    one
                    for one in face_matches.of_photos(self._db, [key])[key]
                    if one.person == person.id and one.source != "not"
                ]
                if not (found := [one for one in theirs if number in (None, one.number)]):
                    raise UsageError(f"{person.name} is not in {lookup.text_of(each)}")
                erring += found
            edits.record(self._db, self._edits("face_not", person.id, person.name, erring))

    def forget(self, name: str) -> Person:
        """Erase their name and their faces here and, at the next sync, everywhere. This cannot be undone."""
        with jobs.editing(self._db):
            person = self._person(name)
            edits.record(self._db, [Edit("forget", person.id)])
        return person

    def _person(self, name: str) -> Person:
        key = key_of_name(name)
        if found := next((each for each in self.known() if each.id.startswith(key)), None):
            return found
        person = forgetting.person_called(self._db, name)
        if face_edits.mentions(self._db, [person]):  # only in edits that were taken back, or overruled
            return Person(person, name, 0)
        raise UsageError(f"nobody here is called {name!r}; `edgetag people list` shows who is")

    def _id_of(self, face: DetectedFace | FaceMatch) -> str:
        return observations.id_of(self._db, face.photo)

    def _edits(self, kind: str, person: str, name: str, about: Sequence[DetectedFace | FaceMatch]) -> list[Edit]:
        return [face_edits.edit_for(self._id_of(face), FaceEdit(kind, face.box, person, name)) for face in about]

    def _photo_and_number(self, name: Name) -> tuple[int, int | None]:
        """A face is named by its photo, if it is the most prominent, or by the photo's id, a colon and its number."""
        photo, colon, number = (text := lookup.text_of(name)).rpartition(":")
        if colon and number.isascii() and number.isdigit() and len(number) < 4 and not expanded(text).exists():
            return lookup.find_photo(self._db, photo), int(number)
        return lookup.find_photo(self._db, name), None

    def _face(self, name: Name) -> DetectedFace:
        key, number = self._photo_and_number(name)
        if not face_store.model_of(self._db, key):
            first = "scan it again" if self.switches.model else "run `edgetag people enable`, and scan it again"
            raise UsageError(f"{lookup.text_of(name)} has not been searched for faces; {first}")
        for face in face_store.of_photos(self._db, [key]):
            if number in (None, face.number):
                return face
        if any(each.kind == "face_erase" for each in face_edits.about(self._db, [key])[key]):
            raise UsageError(
                f"{lookup.text_of(name)} has no such face; a forgotten person's was erased from it for good"
            )
        raise UsageError(
            f"{lookup.text_of(name)} has no {'such face' if number else 'face that is large and sharp enough'}"
        )

    def _examples(self, person: str, chosen: Sequence[DetectedFace]) -> Iterator[DetectedFace]:
        """Yield the faces of their groups that the chosen ones would not be enough to recognise."""
        db, threshold = self._db, {model.id: model.match for model in face_store.models(self._db)}
        photos = {face.photo for face in chosen}
        for group, first in {face_store.group_of(db, face): face for face in chosen}.items():
            others = [face for face in face_store.in_group(db, group) if face.photo not in photos] if group else []
            said = face_matches.of_photos(db, {face.photo for face in others})
            others = [face for face in others if all(each.person != person for each in said[face.photo])]
            vectors = unpacked([face.vector for face in (first, *others)])
            likeness = vectors[1:] @ vectors[0]
            for _ in range(MAX_EXAMPLES_A_GROUP):
                needed = np.array([threshold[face.model] + _EXAMPLE_MARGIN for face in others])
                if not (likeness < needed).any():
                    break
                at = int(np.where(likeness < needed, likeness, -2).argmax())
                likeness = np.maximum(likeness, vectors[1:] @ vectors[1 + at])
                if others[at].photo not in photos:
                    photos.add(others[at].photo)
                    yield others[at]

    def _group(self) -> None:
        jobs.refresh(self._db)
        if face_store.has_ungrouped(self._db):
            with self._db.writing():
                for model in face_store.models(self._db):
                    _group_unnamed(self._db, model)


def _group_unnamed(db: Database, model: FaceModel) -> None:
    if unnamed := face_store.unnamed(db, model.id):
        rows, groups, vectors = zip(*unnamed, strict=True)
        member_of = {group: at for at, group in enumerate(groups) if group}
        founders = grouped(unpacked(vectors), np.array([member_of.get(group, NEW) for group in groups]), model.group)
        unused = face_store.new_group_numbers(db)
        now = [groups[founder] or unused + founder for founder in founders.tolist()]
        face_store.set_groups(
            db, [(row, group) for row, was, group in zip(rows, groups, now, strict=True) if group != was]
        )
