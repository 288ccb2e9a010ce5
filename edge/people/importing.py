"""What a scanned file says about the people in its photo."""

from edge.catalog import edits, observations
from edge.catalog.database import Database
from edge.media.regions import stored_box, upright_box
from edge.people import edits as face_edits
from edge.people import matches as face_matches
from edge.people import store as face_store
from edge.people.edits import FaceEdit, is_erased
from edge.people.forgetting import person_in_files
from edge.people.store import XmpRegion
from edge.records import Box, Metadata


def turn_face_edits(db: Database, key: int, old_turn: int, new_turn: int) -> None:
    """Record again all that people have said of a photo's faces, at their places now that it has been turned."""

    def turned(box: Box) -> Box:
        return upright_box(stored_box(box, old_turn), new_turn)

    erased = [each for each in face_edits.about(db, [key])[key] if each.kind == "face_erase"]
    stated = [each for each in face_matches.of_photos(db, [key])[key] if each.source in ("user", "not")]
    said = [FaceEdit("face_not", each.box, each.person, each.name) for each in stated if each.source == "user"]
    for each in stated:
        said.append(FaceEdit("face" if each.source == "user" else "face_not", turned(each.box), each.person, each.name))
    said += [each._replace(box=turned(each.box)) for each in erased]
    edits.record(db, [face_edits.edit_for(observations.id_of(db, key), each) for each in said])


def _deny_deleted_names(db: Database, key: int, metadata: Metadata) -> None:
    """Record as denials the names of ours that a person has deleted in the sidecar."""
    ours = [each for each in face_matches.of_photos(db, [key])[key] if each.source in ("user", "model")]
    struck = [each for each in ours if any(map(each.box.is_same_face, metadata.deleted_faces))]
    denials = (FaceEdit("face_not", each.box, each.person, each.name) for each in struck)
    edits.record(db, [face_edits.edit_for(observations.id_of(db, key), said) for said in denials])


def import_regions(db: Database, key: int, file: int, metadata: Metadata) -> None:
    """Store the faces that a file's XMP names, but for erased faces and forgotten people."""
    if face_edits.switches(db).model and metadata.is_read_whole:
        said = face_edits.about(db, [key])[key] if metadata.regions else []
        regions = [each for each in metadata.regions if not is_erased(each.box, said)]
        named = [XmpRegion(person, each) for each in regions if (person := person_in_files(db, each.name))]
        face_store.set_regions(db, key, file, named)
    if metadata.deleted_faces:
        _deny_deleted_names(db, key, metadata)
