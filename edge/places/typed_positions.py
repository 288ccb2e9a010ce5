"""Positions that a person gives photos, as edits. They overrule whatever files and tracks state."""

import json
from collections.abc import Iterable

from edge.catalog import edits, observations
from edge.catalog.database import Database
from edge.clocks.timing import update_time
from edge.errors import UsageError
from edge.places import store as place_store
from edge.places.regions import regions
from edge.places.towns import names_starting_with, towns_named
from edge.records import Position
from edge.util.geography import position_in, valid_position
from edge.util.text import plain, tag_key

POSITION = "position"  # the kind of edit

# A name alone means the largest town of that name only if that is so much larger than the next.
_CLEARLY_LARGER = 5
_MAX_CHOICES = 4


def _town(text: str) -> Position | None:
    """Find a town by its name, which a comma and its region or country may follow."""
    name, *areas = (part.strip() for part in text.split(","))
    found = []
    for town in towns_named(name):
        region = regions().get(town.region)
        names = [region.name, *region.country_names] if region else []
        if set(map(plain, areas)) <= set(map(plain, names)):
            found.append((town, ", ".join(filter(None, [town.name, *names[:2]]))))
    if len(found) > 1 and found[0][0].population < _CLEARLY_LARGER * found[1][0].population:
        choices = "; ".join(dict.fromkeys(full_name for _, full_name in found[:_MAX_CHOICES]))
        raise UsageError(f"several towns are called {name}. Give a position, or one of these: {choices}")
    if not found and not areas and (longer := names_starting_with(name)[:_MAX_CHOICES]):
        raise UsageError(f"no place is called {name!r}; did you mean {' or '.join(longer)}?")
    return found[0][0].position if found else None


def find_place(db: Database, text: str) -> Position | None:
    """Find the position that a person means by LAT,LON, by a place of their own, or by a town."""
    if stated := position_in(text):
        if not (position := valid_position(*stated)):
            raise UsageError(f"{text} has no position on the map; give one like 43.7325,7.419")
        return position
    own = (place.position for place in place_store.named_places(db) if tag_key(place.name) == tag_key(text))
    return next(own, None) or _town(text[:200])


def unknown_place(text: str) -> UsageError:
    return UsageError(
        f"no place is called {text[:100]!r}; give a town as titles spell it, a place of your own, or a position like"
        " 43.7325,7.419"
    )


def place_photos(db: Database, photos: Iterable[int], position: Position | None) -> int:
    """Give photos a position or, with `None`, their own again. Returns how many that changes."""
    return edits.record_values(db, POSITION, dict.fromkeys(photos, json.dumps(position) if position else None))


def apply_positions(db: Database, photos: list[int]) -> None:
    """Move those of these photos whose position a person has set or taken back."""
    for key, value in edits.latest_values(db, POSITION, photos).items():
        position = valid_position(*json.loads(value) or (0, 0)) if value else None
        if position != observations.stored(db, key).typed_position:
            observations.set_typed_position(db, key, position)
            update_time(db, key)  # in the zone there
            observations.mark_changed(db, key)
