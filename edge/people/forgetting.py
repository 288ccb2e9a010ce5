"""Erasing a person from the catalog, and keeping them from coming back.

What stays is a `forget` edit with the hash of their name, and an edit for each place in a photo where their face was.
These go to the other devices, and erase whatever turns up later.
"""

import json
import re

from edge.catalog import edits, learned, observations, sidecar_sites
from edge.catalog.database import Database
from edge.people import edits as face_edits
from edge.people import matches as face_matches
from edge.people import store as face_store
from edge.people.edits import FaceEdit
from edge.people.engines import FACE_ENGINE, key_of_person
from edge.people.records import PERSON_PATTERN
from edge.records import Box, Edit
from edge.util.storage import replace_file
from edge.util.text import key_of_name

# Those edits are listed beside the catalog too, so that a backup from before brings nobody back.
FORGOTTEN_FILE = "forgotten.txt"
_ERASURE_LINE = r"([0-9a-f]{32}) (\[[^\]]+\])"


def person_called(db: Database, name: str) -> str:
    key = key_of_name(name)
    return f"{key}.{sum(each.startswith(key) for each in face_edits.forgotten(db))}"


def person_in_files(db: Database, name: str) -> str | None:
    """Return the person that a name in a file means.

    It is `None` for a forgotten name, until someone gives it to a face again.
    """
    person = person_called(db, name)
    return person if person.endswith(".0") or face_edits.has_named(db, person) else None


def _list_text(db: Database) -> str:
    path = db.path.with_name(FORGOTTEN_FILE)
    return path.read_text("ascii", "replace") if path.exists() else ""


def _listed(db: Database) -> set[str]:
    return set(re.findall(PERSON_PATTERN, _list_text(db)))


def is_list_outdated(db: Database) -> bool:
    """Whether the catalog and the list beside it disagree. A list that can't be written may lag behind."""
    listed, recorded = _listed(db), face_edits.forgotten(db)
    return listed != recorded if db.is_stored else not listed <= recorded


def _erasure(photo_id: str, box: Box) -> Edit:
    return face_edits.edit_for(photo_id, FaceEdit("face_erase", box, None, None))


def write_list(db: Database) -> None:
    """Add to the list all that the catalog has forgotten or erased."""
    before = set(_list_text(db).splitlines())
    erased = {f"{photo_id} {json.dumps(box)}" for photo_id, box in face_edits.erasures(db)}
    if db.is_stored and (lines := before | face_edits.forgotten(db) | erased) != before:
        replace_file(db.path.with_name(FORGOTTEN_FILE), "\n".join(sorted(lines)).encode(errors="replace"), mode=0o600)


def update_list(db: Database, _cursor: int) -> None:
    """Give a restored catalog what only the list knows, and the list what only the catalog knows."""
    listed, recorded = _listed(db), face_edits.forgotten(db)
    if lost := sorted(listed - recorded):
        spots = {(photo_id, Box(*json.loads(box))) for photo_id, box in re.findall(_ERASURE_LINE, _list_text(db))}
        lacking = sorted(spot for spot in spots - set(face_edits.erasures(db)) if observations.key_of(db, spot[0]))
        edits.record(db, [*(Edit("forget", person) for person in lost), *(_erasure(*spot) for spot in lacking)])
    if listed != recorded:
        write_list(db)
        db.mark_jobs_due("forgotten list")


def _note_erasure(db: Database) -> None:
    db.mark_jobs_due("known faces")
    db.mark_jobs_due("erased people")


def erase_forgotten(db: Database) -> None:
    """Erase all that names a forgotten person, and all that was said of an erased face under an earlier name."""
    _erase_people(db)
    if former := face_edits.delete_about_erased(db):
        shared = {
            person
            for engine in learned.starting_with(db, FACE_ENGINE, from_hub=True).values()
            for person in engine["people"]
        }
        # A name that other faces still have is someone else's, and was given to this one by mistake.
        unused = {person for person in former - shared if not face_matches.is_stated(db, person)}
        face_edits.delete_mentions(db, unused)
        sidecar_sites.add_former_names(db, {key_of_person(person) for person in unused})
        _note_erasure(db)


def _erase_people(db: Database) -> None:
    """Erase the forgotten people's faces, edits and engines.

    Each erased face gets an edit, so that it goes also where it had no name, and is not found again by a rescan.
    """
    gone = face_edits.forgotten(db)
    engines = [
        (FACE_ENGINE + name, from_hub)
        for from_hub in ((False, True) if gone else ())
        for name, engine in learned.starting_with(db, FACE_ENGINE, from_hub=from_hub).items()
        if gone & engine["people"].keys()
    ]
    if not engines and not (gone and face_edits.mentions(db, gone)):
        return
    theirs = [each for person in sorted(gone) for each in face_matches.of_person(db, person)]
    found = {(face.photo, face.number): face for face in face_store.of_photos(db, {each.photo for each in theirs})}
    erasures = []
    for each in theirs:
        face = None if each.number is None else found.get((each.photo, each.number))
        if face:
            face_store.delete(db, face)
        erasures.append(_erasure(observations.id_of(db, each.photo), face.box if face else each.box))
    edits.record(db, erasures)
    face_edits.delete_mentions(db, gone)
    for name, from_hub in engines:
        learned.put(db, name, None, from_hub=from_hub)
    _note_erasure(db)
