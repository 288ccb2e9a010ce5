"""Erasing a person: from the catalog, its file's free pages, and the sidecars that we have written.

What stays is a `forget` edit with the hash of their name. It goes to every device, and erases whatever turns up later.
"""

import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from edge.capture.sidecars import Sidecars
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
NOT_ERASED = "a forgotten person may still be in its sidecar"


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
            face_edits.delete_about(db, face.photo, face.box)  # such as an earlier spelling of the name
            erasures.append(
                face_edits.edit_for(observations.stored(db, face.photo).id, Said("face_erase", face.box, None, None))
            )
    edits.record(db, erasures)
    face_edits.delete_mentions(db, gone)
    for name, from_hub in engines:
        learned.put(db, name, None, from_hub=from_hub)
    for work in ("gallery", "scrub", "sidecars"):
        db.mark_due(work)


def without_forgotten(db: Database, content: bytes) -> bytes:
    """A sidecar that we have never written to is not ours to change."""
    from edge.media.sidecar import Sidecar

    if not face_edits.forgotten(db) or b"edgetag" not in content.replace(b"\0", b""):
        return content
    return Sidecar(content).without_people(lambda name: not person_in_files(db, name)) or content


def erase_from(db: Database, sidecars: Iterable[Path]) -> list[Problem]:
    """Whether or not `--xmp` is on now: we put the name there."""
    from edge.media.sidecar import read_sidecar

    def erase(path: Path) -> None:
        stored = read_sidecar(path)
        content = without_forgotten(db, stored)
        if content != stored and not replace_file(path, content, unless=lambda: read_sidecar(path) != stored):
            raise UnreadableError("another program is saving it")

    problems = []
    for path in sidecars:
        try:
            erase(path)
        except (UnreadableError, OSError) as error:
            problems.append(Problem(path, f"{NOT_ERASED}: {getattr(error, 'strerror', error)}"))
    return problems


def erase_from_sidecars(db: Database) -> None:
    """What cannot be reached now is read again by the next scan that finds it, and erased then."""
    for folder, written in groupby(copies.with_written_sidecars(db), key=lambda path: path.parent):
        names = Sidecars(path.name for path in folder.glob("*.[xX][mM][pP]"))
        for photo in written:
            problems = erase_from(db, [folder / name for name in names.xmp_of(photo.name)])
            if not folder.is_dir() and copies.holds(db, photo):
                problems = [Problem(folder, f"{NOT_ERASED}: the folder is not there; scan it when it is")]
            if problems:
                copies.set_failures(db, photo, problems)
                copies.mark_unread(db, photo)
