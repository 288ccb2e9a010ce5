"""People's edits. The machine never changes one, and taking one back only marks it."""

from collections.abc import Iterable, Sequence

from edge.catalog.database import LIST, Database, Row, listed
from edge.records import Edit, tag_key

TAG_KINDS = ("tag_add", "tag_remove")

_IDS_OF_PHOTO = "(SELECT id FROM ids WHERE photo = ?1)"
_ON_PHOTO = f"(anchor IN {_IDS_OF_PHOTO} OR other IN {_IDS_OF_PHOTO})"


def _note_change(db: Database, counter: int, device: str) -> None:
    db.log_change("edit", f"{counter} {device}")
    db.mark_pending(
        db.column(
            "SELECT photo FROM edits JOIN ids ON id IN (anchor, other) WHERE counter = ? AND device = ?",
            *(counter, device),
        )
    )


def record(db: Database, edits: Sequence[Edit]) -> None:
    """One action, which `undo` takes back as a whole."""
    counter = 1 + (db.value("SELECT max(counter) FROM edits") or 0)
    for part, edit in enumerate(edits):
        tag = tag_key(edit.value) if edit.value and edit.kind in TAG_KINDS else None
        db.run(
            "INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)",
            *(counter, db.device, part, edit.kind, edit.anchor, edit.other, edit.value, tag),
        )
    _note_change(db, counter, db.device)


def undo(db: Database) -> list[Edit]:
    """Take back this device's latest action that still stands."""
    counter = db.value("SELECT max(counter) FROM edits WHERE device = ? AND NOT undone", db.device)
    if counter is None:
        return []
    rows = db.rows(
        "UPDATE edits SET undone = 1 WHERE counter = ? AND device = ? RETURNING kind, anchor, other, value",
        *(counter, db.device),
    )
    _note_change(db, counter, db.device)
    return [Edit(*row) for row in rows]


def event_edits(db: Database, photos: Iterable[int]) -> list[tuple[Edit, set[int]]]:
    """The standing edits to events that touch these photos, oldest first, each with the keys of its photos.

    Aliases are resolved, and an edit that is waiting for a photo is left out.
    """
    keys = listed(photos)
    ids = f"(SELECT id FROM ids WHERE photo IN {LIST})"
    rows = db.rows(
        "SELECT kind, a.id, b.id, value, a.key, coalesce(b.key, a.key) FROM edits"
        " CROSS JOIN photos a ON a.key = (SELECT photo FROM ids WHERE id = anchor)"
        " LEFT JOIN photos b ON b.key = (SELECT photo FROM ids WHERE id = other)"
        f" WHERE (anchor IN {ids} OR other IN {ids}) AND +tag IS NULL AND NOT undone"
        " AND (other IS NULL OR b.key IS NOT NULL) ORDER BY +counter, edits.device, part",
        *(keys, keys),
    )
    return [(Edit(*row[:4]), set(row[4:])) for row in rows]


def _actions_on(db: Database, photo: int) -> list[Row]:
    return db.rows(f"SELECT DISTINCT counter, device FROM edits WHERE {_ON_PHOTO}", photo)


def is_anchor(db: Database, photo: int) -> bool:
    return bool(_actions_on(db, photo))


def release(db: Database, photo: int, heir: str | None) -> None:
    """Before a photo is deleted: its tag edits go, and edits to its event pass to `heir`, if there is one."""
    for counter, device in _actions_on(db, photo):
        _note_change(db, counter, device)
    db.run(f"DELETE FROM edits WHERE {_ON_PHOTO} AND (+tag IS NOT NULL OR ?2 IS NULL)", photo, heir)
    for column in ("anchor", "other"):
        db.run(f"UPDATE edits SET {column} = ?2 WHERE {column} IN {_IDS_OF_PHOTO}", photo, heir)
