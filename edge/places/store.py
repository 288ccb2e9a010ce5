"""The places that people have named. Each is an edit, anchored to its name."""

import json
from math import cos, radians

from edge.catalog import edits
from edge.catalog.database import Database
from edge.catalog.edits import EditName, StoredEdit
from edge.records import Edit, NamedPlace, Position
from edge.util.geography import METRES_PER_DEGREE
from edge.util.text import tag_key

_IN_BOX = "abs(lat - ?) <= ? AND 180 - abs(abs(lon - ?) - 180) <= ?"


def edit_for(name: str, place: NamedPlace | None) -> Edit:
    return Edit("place", name, value=place and json.dumps([*place.position, place.radius_m]))


def place_in(edit: Edit) -> NamedPlace | None:
    """Return the place that an edit names, or `None` if it removes the place."""
    spot = json.loads(edit.value or "null")
    return NamedPlace(edit.anchor, Position(*spot[:2]), spot[2]) if spot else None


def all_edits(db: Database) -> list[StoredEdit]:
    """List the edits of places, oldest first, with those that were taken back."""
    return edits.select(db, "kind = 'place' ORDER BY counter, author, part")


def named_places(db: Database) -> list[NamedPlace]:
    latest = {tag_key(each.edit.anchor): each.edit for each in all_edits(db) if not each.undone}
    return sorted(filter(None, map(place_in, latest.values())))


def _box_of(place: NamedPlace) -> tuple[float, float, float, float]:
    """Return the parameters of `_IN_BOX` for a place."""
    (lat, lon), north = place.position, 1.01 * place.radius_m / METRES_PER_DEGREE
    return lat, north, lon, north / max(cos(radians(abs(lat) + north)), 1e-6)


def positions_near(db: Database, device: str, place: NamedPlace) -> list[Position]:
    """List the positions that a device has stated for its photos, within the square around a place."""
    select = f"SELECT DISTINCT lat, lon FROM copies WHERE {_IN_BOX} AND device = ?"
    return [Position(*row) for row in db.rows(select, *_box_of(place), device)]


def is_visit_noted(db: Database, device: str, edit: EditName) -> bool:
    return bool(db.rows("SELECT 1 FROM visited_places WHERE device = ? AND edit = ?", device, edit.log_key))


def note_visit(db: Database, device: str, edit: EditName) -> None:
    db.run("INSERT INTO visited_places VALUES (?, ?)", device, edit.log_key)


def as_derived(db: Database) -> list[NamedPlace]:
    """Return the named places that the events were last worked out with."""
    return [
        NamedPlace(name, Position(*spot), radius_m) for name, spot, radius_m in json.loads(db.meta("places") or "[]")
    ]


def follow_edits(db: Database, _cursor: int) -> None:
    """Record the places that events now go by, and mark as pending the photos at each that has changed."""
    places = named_places(db)
    for place in set(places) ^ set(as_derived(db)):
        db.run(f"INSERT OR IGNORE INTO pending SELECT key FROM photos WHERE {_IN_BOX}", *_box_of(place))
    db.set_meta("places", json.dumps(places))
    db.mark_jobs_due("named places")
