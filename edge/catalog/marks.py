"""Marks that a person puts on photos and takes off again, such as a star. Each photo's latest edit decides."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from edge.catalog import edits
from edge.catalog.database import LIST, Database, listed
from edge.catalog.observations import id_of
from edge.records import Edit


class Mark(NamedTuple):
    """The names of the two kinds of edit that put a mark on, and take it off."""

    on: str
    off: str

    def subject(self, _: Edit | None = None) -> str:
        """Return what its edits are about. It has a line break, so that it is not a tag of the same name."""
        return f"\n{self.on}"

    def record(self, db: Database, photos: Iterable[int], *, is_on: bool) -> int:
        """Record an edit for each photo that this changes, so that a command given twice is undone once."""
        keys = list(dict.fromkeys(photos))
        marked = self.photos(db, keys)
        changing = [key for key in keys if (key in marked) != is_on]
        edits.record(db, [Edit(self.on if is_on else self.off, id_of(db, key)) for key in changing])
        return len(changing)

    def photos(self, db: Database, among: Collection[int] | None = None) -> set[int]:
        """Return the photos that have the mark: all of them, or those `among` some."""
        source, parameters = "edits CROSS JOIN ids ON id = anchor WHERE tag = ?", [self.subject()]
        if among is not None:
            source = f"ids CROSS JOIN edits ON anchor = id WHERE photo IN {LIST} AND +tag = ?"
            parameters = [listed(among), self.subject()]
        rows = db.rows(f"SELECT photo, kind FROM {source} AND NOT undone ORDER BY counter, author, part", *parameters)
        latest: dict[int, str] = dict(rows)
        return {photo for photo, kind in latest.items() if kind == self.on}
