"""On the hub: which devices are told of a named place. Only those that have a photo there learn where it is."""

from collections.abc import Sequence

import numpy as np

from edge.catalog.database import Database
from edge.catalog.edits import StoredEdit
from edge.places import store as place_store
from edge.records import NamedPlace, Position
from edge.util.geography import distance_km
from edge.util.text import tag_key


def _has_any_of(place: NamedPlace, positions: Sequence[Position]) -> bool:
    lat, lon = np.reshape(positions, (-1, 2)).T
    return bool((distance_km(*place.position, lat, lon) * 1000 <= place.radius_m).any())


def _has_visited(db: Database, device: str, stored: StoredEdit) -> bool:
    place = place_store.place_in(stored.edit)
    return place is not None and (
        place_store.is_visit_noted(db, device, stored.name)
        or _has_any_of(place, place_store.positions_near(db, device, place))
    )


def _of_one_name(db: Database, name: str) -> list[StoredEdit]:
    return [each for each in place_store.all_edits(db) if tag_key(each.edit.anchor) == tag_key(name)]


def is_for_device(db: Database, stored: StoredEdit, device: str) -> bool:
    """Whether this edit of a place goes to the device. A removal goes to each that may know the place."""
    namings = [stored] if place_store.place_in(stored.edit) else _of_one_name(db, stored.edit.anchor)
    return any(each.sender == device or _has_visited(db, device, each) for each in namings)


def note_visits(db: Database, device: str, positions: Sequence[Position]) -> None:
    """Have a place's edits sent again when these, the positions of a device's new photos, are its first there."""
    if not positions:
        return
    for stored in place_store.all_edits(db):
        place = place_store.place_in(stored.edit)
        if place and _has_any_of(place, positions) and not place_store.is_visit_noted(db, device, stored.name):
            place_store.note_visit(db, device, stored.name)
            for each in _of_one_name(db, place.name):
                db.log_change("edit", each.name.log_key)
