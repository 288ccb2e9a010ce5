"""Starring and unstarring photos, as edits, and finding which photos are starred."""

from collections.abc import Sequence

from edge.catalog import edits
from edge.catalog.database import LIST, Database, listed
from edge.catalog.observations import id_of
from edge.records import Edit

SUBJECT = "\nstar"  # with a line break, so that it is not the subject of a tag named "star"


def set_starred(db: Database, photos: Sequence[int], *, is_starred: bool) -> None:
    """Record an edit for each photo that this changes, so that a command given twice is undone once."""
    kind, with_star = "star" if is_starred else "unstar", starred(db, photos)
    changing = [photo for photo in dict.fromkeys(photos) if (photo in with_star) != is_starred]
    edits.record(db, [Edit(kind, id_of(db, photo)) for photo in changing])


def starred(db: Database, among: Sequence[int] | None = None) -> set[int]:
    """Return the starred photos: all of them, or those `among` some. Each photo's latest edit decides."""
    source, parameters = "edits CROSS JOIN ids ON id = anchor WHERE tag = ?", [SUBJECT]
    if among is not None:
        source = f"ids CROSS JOIN edits ON anchor = id WHERE photo IN {LIST} AND +tag = ?"
        parameters = [listed(among), SUBJECT]
    rows = db.rows(f"SELECT photo, kind FROM {source} AND NOT undone ORDER BY counter, author, part", *parameters)
    latest: dict[int, str] = dict(rows)
    return {photo for photo, kind in latest.items() if kind == "star"}
