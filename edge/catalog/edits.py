"""People's edits. The machine never changes one, and taking one back only marks it."""

import json
import secrets
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from edge.catalog.database import Database, Work, listed
from edge.errors import UsageError
from edge.records import FACE_KINDS, LABEL_SKILL, TAG_KINDS, Edit
from edge.util.text import tag_key

_IDS_OF_PHOTO = "(SELECT id FROM ids WHERE photo = ?1)"
_ON_PHOTO = f"(anchor IN {_IDS_OF_PHOTO} OR other IN {_IDS_OF_PHOTO})"
_LAST_OWN = "edits WHERE author GLOB ? AND NOT undone AND kind != 'face_erase' ORDER BY counter DESC LIMIT 1"
_NAMED = "counter = ? AND author = ? AND part = ?"


class EditName(NamedTuple):
    """The same in every catalog, and in this order everywhere."""

    counter: int
    author: str
    part: int

    @property
    def log_key(self) -> str:
        return f"{self.counter} {self.author} {self.part}"

    @classmethod
    def from_log_key(cls, key: str) -> "EditName":
        counter, author, part = key.split()
        return cls(int(counter), author, int(part))


class StoredEdit(NamedTuple):
    name: EditName
    edit: Edit
    undone: bool = False
    sender: str | None = None
    seal: str | None = None


def _photo_of(column: str) -> str:
    """Return sQL for the key of the photo that an anchor means here: itself or, on a device, its stand-in."""
    stand_in = f"SELECT photo_id FROM stand_ins WHERE stand_ins.anchor = edits.{column} AND device = ?1"
    return (
        f"coalesce((SELECT photo FROM ids WHERE id = edits.{column}), (SELECT photo FROM ids WHERE id = ({stand_in})))"
    )


def mark_photos_pending(db: Database, name: EditName) -> None:
    select = f"SELECT {_photo_of('anchor')}, {_photo_of('other')} FROM edits WHERE {_NAMED}"
    db.mark_pending(key for row in db.rows(select, db.device, *name) for key in row if key)


_WORK_AFTER: dict[str, Work] = {
    "answer": "trust",
    "face": "gallery",
    "face_not": "gallery",
    "face_erase": "gallery",
    "faces": "gallery",
    "forget": "gallery",
}


def _note_change(db: Database, name: EditName) -> None:
    db.log_change("edit", name.log_key)
    mark_photos_pending(db, name)
    if work := _WORK_AFTER.get(db.value(f"SELECT kind FROM edits WHERE {_NAMED}", *name)):
        db.mark_due(work)


def last_counter(db: Database) -> int:
    return int(db.value("SELECT max(counter) FROM edits") or 0)


def record(db: Database, edits: Sequence[Edit]) -> None:
    """Store these edits as one action, which `undo` takes back as a whole."""
    counter, author = last_counter(db) + 1, f"{db.device}.{secrets.token_hex(4)}"
    for part, edit in enumerate(edits):
        put(db, StoredEdit(EditName(counter, author, part), edit))


def get(db: Database, name: EditName) -> StoredEdit | None:
    for row in db.rows(f"SELECT kind, anchor, other, value, undone, sender, seal FROM edits WHERE {_NAMED}", *name):
        return StoredEdit(name, Edit(*row[:4]), bool(row[4]), *row[5:])
    return None


def is_of_one_photo(edit: Edit) -> bool:
    """Whether it is about its photo alone, and not about the photo's event."""
    return _tag_of(edit) is not None


def _tag_of(edit: Edit) -> str | None:
    if edit.value and edit.kind == "answer":
        return None if json.loads(edit.value)[0].startswith(LABEL_SKILL) else "\n"
    if edit.value and edit.kind in FACE_KINDS:
        return f"\t{json.loads(edit.value)[0] or ''}"  # no tag has a tab in it
    return tag_key(edit.value) if edit.value and edit.kind in TAG_KINDS else None


def put(db: Database, stored: StoredEdit) -> None:
    name, edit = stored.name, stored.edit
    mark_photos_pending(db, name)  # those that it was on until now
    db.run(
        "REPLACE INTO edits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(
            *name,
            edit.kind,
            edit.anchor,
            edit.other,
            edit.value,
            _tag_of(edit),
            stored.undone,
            stored.sender,
            stored.seal,
        ),
    )
    _note_change(db, name)


def set_seal(db: Database, name: EditName, seal: str | None) -> None:
    db.run(f"UPDATE edits SET seal = ? WHERE {_NAMED}", seal, *name)


def last_own_counter(db: Database) -> int | None:
    """Return the counter of the action that `undo` would take back."""
    counter: int | None = db.value(f"SELECT counter FROM {_LAST_OWN}", f"{db.device}.*")
    return counter


def undo(db: Database) -> list[Edit]:
    """Take back this device's latest action that still stands."""
    if db.value(f"SELECT kind FROM {_LAST_OWN}", f"{db.device}.*") == "forget":
        raise UsageError("forgetting a person cannot be undone, and nor can what came before it")
    rows = db.rows(
        f"UPDATE edits SET undone = 1 WHERE (counter, author) = (SELECT counter, author FROM {_LAST_OWN})"
        " RETURNING counter, author, part, kind, anchor, other, value",
        f"{db.device}.*",
    )
    for row in rows:
        _note_change(db, EditName(*row[:3]))
    return [Edit(*row[3:]) for row in sorted(rows)]


def event_edits(db: Database, photos: Iterable[int]) -> list[tuple[StoredEdit, set[int]]]:
    """Return the standing edits to events that touch these photos, oldest first, each with the keys of its photos.

    Aliases and stand-ins are resolved, and an edit that is waiting for a photo is left out.
    """
    rows = db.rows(
        "WITH own AS (SELECT id FROM ids WHERE photo IN (SELECT value FROM json_each(?2))),"
        " names AS (SELECT id FROM own UNION SELECT anchor FROM stand_ins WHERE photo_id IN own AND +device = ?1)"
        " SELECT counter, author, part, kind, a.id, b.id, value, a.key, coalesce(b.key, a.key) FROM edits"
        f" CROSS JOIN photos a ON a.key = {_photo_of('anchor')} LEFT JOIN photos b ON b.key = {_photo_of('other')}"
        " WHERE (anchor IN names OR other IN names) AND +tag IS NULL AND NOT undone"
        " AND (other IS NULL OR b.key IS NOT NULL) ORDER BY +counter, author, part",
        *(db.device, listed(photos)),
    )
    return [(StoredEdit(EditName(*row[:3]), Edit(*row[3:7])), set(row[7:])) for row in rows]


def _names_on(db: Database, photo: int) -> list[EditName]:
    select = "SELECT counter, author, part FROM ids CROSS JOIN edits ON {} = id WHERE photo = ?1"
    rows = db.rows(f"{select.format('anchor')} UNION ALL {select.format('other')}", photo)
    return [EditName(*row) for row in rows]


def anchors_an_event(db: Database, photo: int) -> bool:
    """Whether an edit of its event is anchored to it."""
    return bool(db.rows(f"SELECT 1 FROM edits WHERE {_ON_PHOTO} AND +tag IS NULL LIMIT 1", photo))


def log_again(db: Database, photo: int) -> None:
    """Log a photo's edits again, behind the photo, so that none reaches the hub before it."""
    for name in _names_on(db, photo):
        db.log_change("edit", name.log_key)


def release(db: Database, photo: int, new_anchor: str | None) -> None:
    """Prepare a photo's edits for its deletion.

    Its tag and face edits go, and its event's pass to `new_anchor`, if any.
    """
    for name in _names_on(db, photo):
        _note_change(db, name)
    db.run(f"DELETE FROM edits WHERE {_ON_PHOTO} AND (+tag IS NOT NULL OR ?2 IS NULL)", photo, new_anchor)
    for column in ("anchor", "other"):
        db.run(f"UPDATE edits SET {column} = ?2 WHERE {column} IN {_IDS_OF_PHOTO}", photo, new_anchor)


def tags_ever_edited(db: Database, photo: int) -> set[str]:
    """Return the folded tags that a person has added to this photo or removed from it, even if that was undone."""
    return set(
        db.column("SELECT tag FROM ids CROSS JOIN edits ON anchor = id WHERE photo = ? AND +tag NOT NULL", photo)
    )


def photos_ever_titled(db: Database, title: str) -> list[int | None]:
    """Return the photos at which an event was given this title, even if that was undone.

    `None` is one that is not here.
    """
    return db.column("SELECT photo FROM edits LEFT JOIN ids ON id = anchor WHERE kind = 'title' AND value = ?", title)
