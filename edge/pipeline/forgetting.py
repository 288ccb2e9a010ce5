"""Erasing a person: from the catalog, its file's free pages, and the sidecars that we have written.

What stays is a `forget` edit with the hash of their name. It goes to every device, and erases whatever turns up later.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from edge.catalog import copies, edits, face_edits, faces, learned, observations, sightings
from edge.catalog.database import Database
from edge.catalog.face_edits import Said
from edge.catalog.learned import FACE_ENGINE
from edge.errors import UnreadableError
from edge.people.engines import key_of_name
from edge.records import PERSON_PATTERN, Edit, Problem
from edge.storage import replace_file

# Beside the catalog too, so that a backup from before brings nobody back.
FORGOTTEN_FILE = "forgotten.txt"


def person_called(db: Database, name: str) -> str:
    key = key_of_name(name)
    return f"{key}.{sum(each.startswith(key) for each in face_edits.forgotten(db))}"


def person_in_files(db: Database, name: str) -> str | None:
    """`None` for a forgotten name, until someone gives it to a face again."""
    person = person_called(db, name)
    return person if person.endswith(".0") or face_edits.has_named(db, person) else None


def _listed(db: Database) -> set[str]:
    path = db.path.with_name(FORGOTTEN_FILE)
    return set(re.findall(PERSON_PATTERN, path.read_text())) if path.exists() else set()


def is_list_outdated(db: Database) -> bool:
    return _listed(db) != face_edits.forgotten(db)


def update_list(db: Database) -> None:
    listed, recorded = _listed(db), face_edits.forgotten(db)
    if lost := sorted(listed - recorded):
        edits.record(db, [Edit("forget", person) for person in lost])
    if recorded - listed:
        replace_file(db.path.with_name(FORGOTTEN_FILE), "\n".join(sorted(listed | recorded)).encode(), mode=0o600)
        db.mark_due("sidecars")


def erase_forgotten(db: Database) -> None:
    """Each erased face gets an edit, so that it goes also where it had no name, and is not found again by a rescan."""
    gone = face_edits.forgotten(db)
    engines = [
        (FACE_ENGINE + name, from_hub)
        for from_hub in ((False, True) if gone else ())
        for name, engine in learned.starting_with(db, FACE_ENGINE, from_hub=from_hub).items()
        if gone & engine["people"].keys()
    ]
    if not engines and not (gone and face_edits.mentions(db, gone)):
        return
    theirs = [each for person in sorted(gone) for each in sightings.of_person(db, person)]
    spots = {each[:2] for each in theirs}
    erasures = []
    for face in faces.of_photos(db, {each.photo for each in theirs}):
        if face[:2] in spots:
            faces.delete(db, face)
            erasures.append(
                face_edits.edit_for(observations.stored(db, face.photo).id, Said("face_erase", face.box, None, None))
            )
    edits.record(db, erasures)
    face_edits.delete_mentions(db, gone)
    for name, from_hub in engines:
        learned.put(db, name, None, from_hub=from_hub)
    for work in ("gallery", "scrub", "sidecars"):
        db.mark_due(work)


def erase_from_sidecars(db: Database) -> Iterator[Problem]:
    """Whether or not `--xmp` is on now: we put the name there."""
    from edge.capture.sidecars import xmp_beside
    from edge.media.sidecar import Sidecar, read_sidecar

    def erase(path: Path) -> None:
        stored = read_sidecar(path)
        is_ours = b"edgetag" in stored.replace(b"\0", b"")
        content = Sidecar(stored).without_people(lambda name: not person_in_files(db, name)) if is_ours else None
        if content and not replace_file(path, content, unless=lambda: read_sidecar(path) != stored):
            raise UnreadableError("another program is saving it")

    for path in xmp_beside(copies.with_written_sidecars(db)):
        try:
            erase(path)
        except (UnreadableError, OSError) as error:
            yield Problem(path, f"a forgotten person may still be in it: {getattr(error, 'strerror', error)}")
