"""What people declare: the face analyzer, the jobs that recognise and forget people, and the edits about faces."""

import json
from collections.abc import Sequence
from typing import Literal

from edge.catalog import jobs
from edge.catalog.database import Database
from edge.catalog.edits import counted_photos, photos_with
from edge.catalog.feature import EditKind, Feature, Job
from edge.people import forgetting, identifying, sharing
from edge.people import store as face_store
from edge.people.analyzer import FACE_ANALYZER
from edge.people.edits import FaceSettings
from edge.people.learned import SHARED_ENGINE
from edge.people.records import ModelId, NamedBox, PersonId
from edge.records import Edit
from edge.util.checked import Share


def _identify_all(db: Database, after: int) -> int | None:
    """Work out again who is in the next batch of photos, after the known faces have changed."""
    if not after:
        forgetting.erase_forgotten(db)  # while faces still have the names that a withdrawn engine gave them
        identifying.note_new_gallery(db)
    if last := identifying.identify_next(db, after):
        return last
    forgetting.erase_forgotten(db)  # in faces that have only now been recognised
    sharing.share_engines(db)
    return None


def _scrub(db: Database, _cursor: int) -> None:
    """Remove every trace of erased faces and names from the catalog's files."""
    if db.scrub(["edits", "faces", "portraits", "regions", "sightings", "learned"]):
        with db.writing():
            jobs.mark_done(db, "scrub")


def _person_in(edit: Edit) -> str:
    """Return a face edit's subject: a tab, which no tag has, and the person."""
    person, *_ = json.loads(edit.value or "")
    return f"\t{person or ''}"


def _name_in(edit: Edit) -> str:
    _, name, *_ = json.loads(edit.value or "")
    return str(name)


def _describe_settings(edits: Sequence[Edit]) -> str:
    settings = FaceSettings(*json.loads(edits[0].value or ""))
    faces, sharing = "on" if settings.pack else "off", "on" if settings.shares else "off"
    return f"the face settings: faces {faces}, sharing {sharing}, engine {settings.engine}"


_EDIT_KINDS = [
    EditKind(
        "face",
        describe=lambda edits: f"giving the name {_name_in(edits[0])} to a face in {counted_photos(edits)}",
        value_type=NamedBox,
        is_json=True,
        subject=_person_in,
    ),
    EditKind(
        "face_not",
        describe=lambda edits: f"taking the name {_name_in(edits[0])} off {counted_photos(edits)}",
        value_type=NamedBox,
        is_json=True,
        subject=_person_in,
    ),
    EditKind(
        "face_erase",
        describe=lambda edits: "erasing a face",
        value_type=tuple[None, None, Share, Share, Share, Share],
        is_json=True,
        subject=_person_in,
        undo="skipped",
    ),
    EditKind(
        "faces",
        describe=_describe_settings,
        target="name",
        value_type=tuple[ModelId | None, ModelId | None, Literal["cosine", "pca", "lda"], bool],
        is_json=True,
        audience="hub",
        effect=sharing.offer_again,
    ),
    EditKind(
        "forget",
        describe=lambda edits: "forgetting a person",
        target="name",
        name_type=PersonId,
        audience="household",
        undo="refused",
    ),
]

PEOPLE = Feature(
    analyzers=[FACE_ANALYZER],
    jobs=[
        Job("forgotten list", forgetting.update_list, has_work=forgetting.is_list_outdated, stage="before photos"),
        Job(
            "gallery",
            _identify_all,
            identifying.identify,
            inputs=["known faces", "members", "received face-engine", *(f"edit {kind.name}" for kind in _EDIT_KINDS)],
            version=lambda db: db.settings.fusion,
        ),
        Job("scrub", _scrub, inputs=["erased faces", "erased people"], stage="after commit"),
    ],
    edit_kinds=_EDIT_KINDS,
    before_removal=face_store.note_faces_going,
    learned_kinds=[SHARED_ENGINE],
    kept_photos=lambda db: photos_with(db, "face"),
)
