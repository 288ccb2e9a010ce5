"""Building the public `Photo`, `Event`, `Trip` and `Status` records from the catalog's rows."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from edge.catalog.database import LIST, Database, Row, listed, path_range, to_path
from edge.catalog.files import failures
from edge.people import matches as face_matches
from edge.records import Clip, Event, Photo, Status, Trip
from edge.tags import custom_store
from edge.tags.store import suggested, tags_of
from edge.util.times import from_seconds, offset_text
from edge.util.wording import with_people

_PAGE = 500
_MISSING = "NOT EXISTS (SELECT 1 FROM copies WHERE photo = photos.key AND NOT missing)"


class Outline(NamedTuple):
    """An event without the list of its photos, which may be long."""

    key: int
    photo_count: int
    event: Event
    plain_title: str  # without its people


def photo_keys(db: Database, *, only_missing: bool = False) -> list[int]:
    """List the photos' keys, earliest first."""
    return db.column(f"SELECT key FROM photos WHERE {_MISSING if only_missing else 1} ORDER BY wall_s, id")


def photos(db: Database, keys: list[int]) -> Iterator[Photo]:
    for start in range(0, len(keys), _PAGE):
        with db.reading():
            page = _photo_page(db, keys[start : start + _PAGE])
        yield from page


def _photo_page(db: Database, keys: list[int]) -> list[Photo]:
    tags, people = tags_of(db, keys), face_matches.of_photos(db, keys)
    likely = suggested(db, keys)
    present: dict[int, list[Path]] = defaultdict(list)
    last_seen: dict[int, Path] = {}
    anywhere: set[int] = set()
    for key, path, missing, is_here in db.rows(
        f"SELECT photo, path, missing, device = ? AS here FROM copies WHERE photo IN {LIST}"
        " ORDER BY missing, here DESC, is_companion, device, key DESC",
        *(db.device, listed(keys)),
    ):
        last_seen.setdefault(key, to_path(path))
        if not missing:
            anywhere.add(key)
            # Another device's path means nothing on this one, and is never opened.
            present[key] += [to_path(path)] * is_here
    found = {}
    for key, clip, photo_id, device, wall_s, offset_s, *described in db.rows(
        "SELECT p.key, p.clip, p.id, devices.name, p.wall_s, p.offset_s, p.time_source, p.offset_source, p.clock,"
        " coalesce(p.lat, near.lat), coalesce(p.lon, near.lon),"
        " coalesce(p.position_source, iif(near.lat IS NULL, NULL, 'inferred')),"
        " p.width, p.height, p.camera, (SELECT id FROM photos WHERE key = event)"
        " FROM photos p JOIN devices ON devices.id = p.device LEFT JOIN timeline ON photo = p.key"
        f" LEFT JOIN photos near ON near.key = lender WHERE p.key IN {LIST}",
        listed(keys),
    ):
        row: Row = (
            photo_id,
            last_seen[key],
            device,
            from_seconds(wall_s),
            None if offset_s is None else offset_text(offset_s),
            *described,
        )
        row += (tuple(tags[key].values()), key not in anywhere, tuple(present[key]))
        row += (tuple(dict.fromkeys(each.name for each in people[key] if each.source != "not")), tuple(likely[key]))
        found[key] = Photo(*row + (tuple(Clip.from_list(json.loads(clip))) if clip else ()))
    return [found[key] for key in keys if key in found]


def title_of(db: Database, photo: int) -> str | None:
    """Return the title of a photo's event, without the people."""
    title: str | None = db.value("SELECT title FROM timeline JOIN events ON key = event WHERE photo = ?", photo)
    return title


def has_typed_title(db: Database, photo: int) -> bool:
    """Whether a person has renamed its event."""
    return bool(db.value("SELECT renamed FROM timeline JOIN events ON key = event WHERE photo = ?", photo))


def events_under(db: Database, roots: Iterable[Path]) -> set[int]:
    """Return the events that have a photo in these files or folders."""
    select = "SELECT DISTINCT event FROM copies JOIN timeline USING (photo) WHERE +event AND device = ? AND"
    keys: set[int] = set()
    for exact, first, end in map(path_range, roots):
        keys.update(db.column(f"{select} path = ?", db.device, exact))
        keys.update(db.column(f"{select} path > ? AND path < ?", db.device, first, end))
    return keys


def event_outlines(db: Database, keys: Collection[int] | None) -> list[Outline]:
    """Read events without their lists of photos, earliest first: all of them, unless `keys` says which."""
    wanted, parameters = ("1", []) if keys is None else (f"events.key IN {LIST}", [listed(keys)])
    rows = db.rows(
        "SELECT key, photo_count, renamed, id, label, confidence, label_source, title, start_s, end_s, place, venue,"
        " events.lat, events.lon, tags, covers, (SELECT id FROM photos first WHERE first.key = trip), trip_title,"
        f" {custom_store.IS_SUGGESTED} FROM events JOIN photos USING (key) WHERE {wanted} ORDER BY start_s, id",
        *parameters,
    )
    found, people = [], face_matches.names_at(db, [row[0] for row in rows])
    for (
        key,
        count,
        renamed,
        *named,
        title,
        start_s,
        end_s,
        place,
        venue,
        lat,
        lon,
        tags,
        covers,
        trip,
        trip_title,
        is_suggested,
    ) in rows:
        row: Row = (*named, title if renamed else with_people(title, people[key]))
        row += (from_seconds(start_s), from_seconds(end_s), place, venue, lat, lon)
        row += (tuple(json.loads(tags)), (), tuple(json.loads(covers)), trip, trip_title, tuple(people[key]))
        row += (bool(is_suggested),)
        found.append(Outline(key, count, Event(*row), title))
    return found


def trips(db: Database, ids: Collection[str] | None = None) -> list[Trip]:
    """Read trips, earliest first: all of them, unless `ids` says which."""
    wanted = "trip NOT NULL" if ids is None else f"trip IN (SELECT key FROM photos WHERE id IN {LIST})"
    found: dict[int, list[Row]] = defaultdict(list)
    for trip, *row in db.rows(
        "SELECT trip, id, trip_title, start_s, end_s, photo_count FROM events JOIN photos USING (key)"
        f" WHERE {wanted} ORDER BY +start_s, id",
        *([] if ids is None else [listed(ids)]),
    ):
        found[trip].append(tuple(row))
    columns = (tuple(zip(*rows, strict=True)) for rows in found.values())
    return [
        Trip(events[0], titles[0], from_seconds(starts[0]), from_seconds(max(ends)), events, sum(counts))
        for events, titles, starts, ends, counts in columns
    ]


def events(db: Database, keys: Collection[int] | None = None) -> list[Event]:
    members = "SELECT id FROM timeline JOIN photos ON key = photo WHERE event = ? ORDER BY moment, id"
    with db.reading():
        return [replace(event, photos=tuple(db.column(members, key))) for key, _, event, _ in event_outlines(db, keys)]


def status(db: Database, model: str, clustering: str, classifier: str) -> Status:
    def count(source: str) -> int:
        return int(db.value(f"SELECT count(*) FROM {source}"))

    with db.reading():
        return Status(
            home=db.path.parent,
            device=db.value("SELECT name FROM devices WHERE id = ?", db.device),
            model=model,
            photos=count("photos"),
            missing=count(f"photos WHERE {_MISSING}"),
            undated=count("photos WHERE clock = 'none'"),
            events=count("events"),
            edits=count("(SELECT DISTINCT counter, author FROM edits WHERE NOT undone)"),
            clustering=clustering,
            classifier=classifier,
            failures=failures(db),
        )
