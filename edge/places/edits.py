"""Bringing venues in from OpenStreetMap, and naming places of one's own."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil
from pathlib import Path

from edge.catalog import edits
from edge.catalog.database import Database
from edge.errors import EdgetagError, UnreadableError, UsageError
from edge.places import store as place_store
from edge.places.venue_index import VenueIndex, is_index, read_copy, venues_of
from edge.records import NamedPlace, Position, Venue
from edge.util.extras import need
from edge.util.geography import distance_km
from edge.util.text import MAX_TAG_CHARS, checked_text, clean_text, tag_key

MIN_RADIUS_M, MAX_RADIUS_M = 10, 20_000
USUAL_RADIUS_M = 100
_FITTED_SHARE = 0.95


def _extract_name(path: Path) -> str:
    """Name an extract after its file, so that monaco-latest.osm.pbf and monaco-250101.osm.pbf are one."""
    return re.sub(r"(-latest|-\d{6,8})?( ?\(\d+\))?(\.(osm|pbf|xml|bz2|gz))*$", "", tag_key(clean_text(path.name)))


def _venues_in(path: Path, home: Path) -> Iterator[tuple[str, Venue]]:
    if is_index(path):
        yield from read_copy(path)
        return
    need("reading an extract (a copy from `edgetag places export` on the hub does not)", "maps")
    from edge.places.osm import read_extract

    with tempfile.TemporaryDirectory(prefix=".edgetag-", dir=home) as scratch:
        yield from ((_extract_name(path), venue) for venue in read_extract(path, Path(scratch)))


def import_venues(index: VenueIndex, files: Sequence[Path]) -> dict[str, int]:
    counts: dict[str, int] = {}
    with index.changing() as draft:
        for path in files:
            try:
                extracts = groupby(_venues_in(path, index.path.parent), key=lambda found: found[0])
                if not (added := dict(draft.add(name, (venue for _, venue in found)) for name, found in extracts)):
                    raise UnreadableError("it has no named places")
            except UnreadableError as error:
                raise EdgetagError(f"{path}: {error}. The venues are as they were.") from None
            counts |= added
    return counts


def fitting_radius_m(middle: Position, spots: Sequence[Position]) -> float:
    """Return a radius that holds an event's photos, but for a stray fix or two."""
    distances_m = sorted(1000 * float(distance_km(*spot, *middle)) for spot in spots) or [0]
    reach_m = distances_m[ceil(_FITTED_SHARE * len(distances_m)) - 1]
    if reach_m > MAX_RADIUS_M:
        raise UsageError(f"these photos lie up to {reach_m / 1000:,.0f} km from their middle, too far for one place")
    return min(MAX_RADIUS_M, max(USUAL_RADIUS_M, round(1.1 * reach_m + 30, -1)))


def name_place(db: Database, name: str, position: Position, radius_m: float) -> NamedPlace:
    if not MIN_RADIUS_M <= radius_m <= MAX_RADIUS_M:
        raise UsageError(f"a place's radius is from {MIN_RADIUS_M} to {MAX_RADIUS_M:,} metres")
    place = NamedPlace(checked_text(name, "place's name", MAX_TAG_CHARS), position, radius_m)
    # A device that knows only where it was must lose it, without learning where it is now.
    is_moved = any(tag_key(each.name) == tag_key(place.name) for each in place_store.named_places(db))
    removal = [place_store.edit_for(place.name, None)] if is_moved else []
    edits.record(db, [*removal, place_store.edit_for(place.name, place)])
    return place


def remove_place(db: Database, name: str) -> None:
    """Remove a person's own place of that name or, failing that, an extract."""
    index = venues_of(db)
    if own := [place for place in place_store.named_places(db) if tag_key(place.name) == tag_key(name)]:
        with db.writing():
            edits.record(db, [place_store.edit_for(own[0].name, None)])
    elif tag_key(name) in index.extracts():
        with index.changing() as draft:
            draft.remove(tag_key(name))
    else:
        raise UsageError(f"no place or extract is called {name!r}; `edgetag places list` shows them")
