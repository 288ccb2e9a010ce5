"""People's edits about faces: names, denials, erasures, forgotten people, and each device's switches."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from edge.catalog.database import LIST, Database, listed
from edge.records import Box, Edit

FACE_KINDS = ("face", "face_not", "face_erase")
_ERASURES = "tag = char(9) AND kind = 'face_erase'"  # the first part has an index


class FaceEdit(NamedTuple):
    """A person's word on one face: its name, a name that it does not have, or its erasure."""

    kind: str
    box: Box
    person: str | None  # `None` in an erasure
    name: str | None


class FaceSettings(NamedTuple):
    """One device's face settings. They are an edit, so that they reach the hub and can be undone."""

    pack: str | None = None  # `None` while faces are off
    model: str | None = None
    engine: str = "cosine"
    shares: bool = False


def edit_for(photo_id: str, said: FaceEdit) -> Edit:
    return Edit(said.kind, photo_id, value=json.dumps([said.person, said.name, *said.box], ensure_ascii=False))


def about(db: Database, photos: Iterable[int]) -> dict[int, list[FaceEdit]]:
    """Return the face edits of these photos, by photo and oldest first. An erasure cannot be taken back."""
    found = defaultdict(list)
    for photo, kind, value in db.rows(
        f"SELECT photo, kind, value FROM ids CROSS JOIN edits ON anchor = id WHERE photo IN {LIST} AND +kind IN {LIST}"
        " AND (NOT undone OR kind = 'face_erase') ORDER BY counter, author, part",
        *(listed(photos), listed(FACE_KINDS)),
    ):
        person, name, *box = json.loads(value)
        found[photo].append(FaceEdit(kind, Box(*box), person, name))
    return found


def forgotten(db: Database) -> set[str]:
    return set(db.column("SELECT anchor FROM edits WHERE kind = 'forget'"))


def has_named(db: Database, person: str) -> bool:
    return bool(db.rows("SELECT 1 FROM edits WHERE tag = ? AND kind = 'face' AND NOT undone LIMIT 1", f"\t{person}"))


def mentions(db: Database, people: Collection[str]) -> bool:
    """Whether anything that a person or a file has said, or that follows from it, is of one of these."""
    parts = [f"SELECT 1 FROM {table} WHERE person IN {LIST}" for table in ("sightings", "regions")]
    parts.append(f"SELECT 1 FROM edits WHERE tag IN {LIST}")
    return bool(
        db.rows(
            f"{' UNION ALL '.join(parts)} LIMIT 1",
            listed(people),
            listed(people),
            listed(f"\t{each}" for each in people),
        )
    )


def delete_mentions(db: Database, people: Collection[str]) -> None:
    for table in ("sightings", "regions"):
        db.run(f"DELETE FROM {table} WHERE person IN {LIST}", listed(people))
    db.run(f"DELETE FROM edits WHERE tag IN {LIST}", listed(f"\t{each}" for each in people))


def is_erased(box: Box, said: Iterable[FaceEdit]) -> bool:
    return any(each.kind == "face_erase" and each.box.is_same_face(box) for each in said)


def erasures(db: Database) -> list[tuple[str, Box]]:
    """Return the id of the photo and the box of each erased face."""
    rows = db.rows(f"SELECT anchor, value FROM edits WHERE {_ERASURES}")
    return [(anchor, Box(*json.loads(value)[2:])) for anchor, value in rows]


def delete_about_erased(db: Database) -> set[str]:
    """Delete the names, denials and regions of erased faces, also those taken back. Returns the people they named."""
    erased_in = f"(SELECT photo FROM edits CROSS JOIN ids ON id = anchor WHERE {_ERASURES})"
    named = db.rows(
        "SELECT photo, value, counter, author, part FROM ids CROSS JOIN edits ON anchor = id"
        f" WHERE photo IN {erased_in} AND +kind IN ('face', 'face_not')"
    )
    regions = db.rows(f"SELECT photo, person, rowid, x, y, width, height FROM regions WHERE photo IN {erased_in}")
    said, people = about(db, {photo for photo, *_ in (*named, *regions)}), set()
    for photo, value, *edit_name in named:
        person, _, *box = json.loads(value)
        if is_erased(Box(*box), said[photo]):
            db.run("DELETE FROM edits WHERE counter = ? AND author = ? AND part = ?", *edit_name)
            people.add(person)
    for photo, person, rowid, *box in regions:
        if is_erased(Box(*box), said[photo]):
            db.run("DELETE FROM regions WHERE rowid = ?", rowid)
            people.add(person)
    return people


def switches_edit(switches: FaceSettings) -> Edit:
    return Edit("faces", "switches", value=json.dumps(switches))


def switches(db: Database, device: str | None = None) -> FaceSettings:
    """Return the face settings of this device or, on the hub, of another."""
    select = "SELECT value FROM edits WHERE kind = 'faces' AND NOT undone AND sender IS ?"
    return FaceSettings(*json.loads(db.value(f"{select} ORDER BY counter DESC, author LIMIT 1", device) or "[]"))
