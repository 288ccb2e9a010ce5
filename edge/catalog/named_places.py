"""The places that people have named. Each is an edit, anchored to its name."""

import json
from math import cos, radians

from edge.catalog.database import Database
from edge.geography import METRES_PER_DEGREE
from edge.records import Edit, NamedPlace, Position
from edge.text import tag_key


def edit_for(name: str, place: NamedPlace | None) -> Edit:
    return Edit("place", name, value=place and json.dumps([*place.position, place.radius_m]))


def standing(db: Database) -> list[NamedPlace]:
    rows = db.rows("SELECT anchor, value FROM edits WHERE kind = 'place' AND NOT undone ORDER BY counter, author")
    latest = {tag_key(name): (name, value and json.loads(value)) for name, value in rows}
    return sorted(NamedPlace(name, Position(*spot[:2]), spot[2]) for name, spot in latest.values() if spot)


def as_derived(db: Database) -> list[NamedPlace]:
    """Those that the events were last worked out with."""
    return [
        NamedPlace(name, Position(*spot), radius_m) for name, spot, radius_m in json.loads(db.meta("places") or "[]")
    ]


def note_derived(db: Database, places: list[NamedPlace]) -> None:
    """Marks the photos at each place that has changed."""
    for _, (lat, lon), radius_m in set(places) ^ set(as_derived(db)):
        north = 1.01 * radius_m / METRES_PER_DEGREE
        db.run(
            "INSERT OR IGNORE INTO pending SELECT key FROM photos"
            " WHERE abs(lat - ?) <= ? AND 180 - abs(abs(lon - ?) - 180) <= ?",
            *(lat, north, lon, north / max(cos(radians(abs(lat) + north)), 1e-6)),
        )
    db.set_meta("places", json.dumps(places))
