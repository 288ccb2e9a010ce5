"""Building the public `Photo`, `Event`, `Trip` and `Status` records from the catalog's rows."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from edge.catalog import large_model
from edge.catalog.database import LIST, Database, NamedRow, listed, path_range, to_path
from edge.catalog.failures import all_failures
from edge.clocks.order import UTC_S, as_happened
from edge.events import timeline
from edge.events.visits import Visit
from edge.objects import store as object_store
from edge.originals import sending
from edge.originals import store as original_store
from edge.people import matches as face_matches
from edge.records import PERIODS, SHOWN_TIME_SOURCE, Clip, Clock, DetectedObject, Event, Photo, Status, Trip
from edge.second_look import store as second_look_store
from edge.settings import LARGE_MODEL
from edge.stars.edits import STAR
from edge.tags import custom_store
from edge.tags.store import suggested, tags_of, telling_first
from edge.util.times import from_seconds, offset_text, period_around
from edge.util.wording import with_people

_PAGE = 500
_MISSING = (
    f"NOT EXISTS (SELECT 1 FROM copies WHERE photo = photos.key AND NOT missing) AND NOT {original_store.IS_IN_LIBRARY}"
)


class EventOutline(NamedTuple):
    """An event without the list of its photos, which may be long."""

    key: int
    photo_count: int
    event: Event
    plain_title: str  # without its people


def photo_keys(db: Database, *, only_missing: bool = False) -> list[int]:
    """List the photos' keys, earliest first."""
    rows = db.rows(
        f"SELECT key, coalesce(moment, local_s), {UTC_S}, NOT fixed FROM photos LEFT JOIN timeline ON photo = key"
        f" WHERE {_MISSING if only_missing else 1} ORDER BY 2, id"
    )
    return [row[0] for row in as_happened(rows, lambda row: row[1:])]


def _shown_time(seconds: int, clock: Clock) -> datetime:
    """Return a time no more exactly than it is known."""
    return from_seconds(period_around(seconds, clock).start if clock in PERIODS else seconds)


def photos(db: Database, keys: list[int]) -> Iterator[Photo]:
    for start in range(0, len(keys), _PAGE):
        with db.reading():
            page = _photo_page(db, keys[start : start + _PAGE])
        yield from page


def _is_hub(db: Database) -> bool:
    return bool(db.rows("SELECT 1 FROM devices WHERE id GLOB '@*' LIMIT 1"))


def _only_on_device(db: Database, keys: list[int]) -> set[int] | None:
    if sending.has_hub(db):
        return sending.only_here(db, keys)
    return original_store.only_on_devices(db, keys) if _is_hub(db) else None


def _count_only_on_device(db: Database) -> int | None:
    if sending.has_hub(db):
        return sending.count_only_here(db)
    return original_store.count_only_on(db) if _is_hub(db) else None


def _photo_page(db: Database, keys: list[int]) -> list[Photo]:
    tags, suggestions, people = tags_of(db, keys), suggested(db, keys), face_matches.of_photos(db, keys)
    stars, objects = STAR.photos(db, keys), object_store.objects_of(db, keys)
    here: dict[int, list[Path]] = defaultdict(list)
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
            if is_here:  # another device's path means nothing on this one, and is never opened
                here[key].append(to_path(path))
    for key, paths in original_store.paths_of(db, keys).items():
        last_seen[key] = here[key][0] if here[key] else paths[0]
        here[key] += [path for path in paths if path not in here[key]]
        anywhere.add(key)
    unsafe = _only_on_device(db, keys)
    found = {}
    for row in db.named_rows(
        "SELECT p.key, p.id, devices.name, p.wall_s, p.offset_s, p.time_source, p.typed_time, p.offset_source, p.clock,"
        " coalesce(p.lat, near.lat) AS lat, coalesce(p.lon, near.lon) AS lon,"
        " coalesce(p.position_source, iif(near.lat IS NULL, NULL, 'inferred')) AS position_source,"
        " p.width, p.height, p.camera, p.clip, (SELECT id FROM photos WHERE key = event) AS event"
        " FROM photos p JOIN devices ON devices.id = p.device LEFT JOIN timeline ON photo = p.key"
        f" LEFT JOIN photos near ON near.key = lender WHERE p.key IN {LIST}",
        listed(keys),
    ):
        key = row["key"]
        found[key] = Photo(
            id=row["id"],
            path=last_seen[key],
            device=row["name"],
            taken=_shown_time(row["wall_s"], row["clock"]),
            utc_offset=None if row["offset_s"] is None else offset_text(row["offset_s"]),
            time_source="user" if row["typed_time"] else SHOWN_TIME_SOURCE[row["time_source"]],
            offset_source=row["offset_source"],
            clock=row["clock"],
            lat=row["lat"],
            lon=row["lon"],
            position_source=row["position_source"],
            width=row["width"],
            height=row["height"],
            camera=row["camera"],
            event=row["event"],
            tags=tuple(telling_first(tags[key])),
            missing=key not in anywhere,
            copies=tuple(here[key]),
            people=tuple(dict.fromkeys(each.name for each in people[key] if each.source != "not")),
            suggestions=tuple(suggestions[key]),
            starred=key in stars,
            only_on_device=None if unsafe is None else key in unsafe,
            objects=tuple(DetectedObject(each.name, each.kind, each.score, each.box) for each in objects.get(key, ())),
            **(Clip.from_list(json.loads(row["clip"]))._asdict() if row["clip"] else {}),
        )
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


def event_outlines(db: Database, keys: Collection[int] | None) -> list[EventOutline]:
    """Read events without their lists of photos, earliest first: all of them, unless `keys` says which."""
    wanted, parameters = ("1", []) if keys is None else (f"events.key IN {LIST}", [listed(keys)])
    rows = db.named_rows(
        f"SELECT events.*, id, clock, {UTC_S} AS utc_s, NOT fixed AS is_carried,"
        " (SELECT id FROM photos first WHERE first.key = trip) AS trip_id,"
        f" {custom_store.IS_SUGGESTED} AS is_suggested FROM events JOIN photos USING (key)"
        f" WHERE {wanted} ORDER BY start_s, id",
        *parameters,
    )
    rows = as_happened(rows, lambda row: (row["start_s"], row["utc_s"], row["is_carried"]))
    people = face_matches.names_at(db, [row["key"] for row in rows])
    return [EventOutline(row["key"], row["photo_count"], _event(row, people[row["key"]]), row["title"]) for row in rows]


def _event(row: NamedRow, people: list[str]) -> Event:
    visit = row["visit"] and Visit.from_json(row["visit"])
    return Event(
        id=row["id"],
        label=row["label"],
        confidence=row["confidence"],
        label_source=row["label_source"],
        title=row["title"] if row["renamed"] else with_people(row["title"], people),
        start=_shown_time(row["start_s"], row["clock"]),
        end=_shown_time(row["end_s"], row["clock"]),
        place=row["place"],
        venue=row["venue"],
        lat=row["lat"],
        lon=row["lon"],
        tags=tuple(json.loads(row["tags"])),
        photos=(),
        covers=tuple(json.loads(row["covers"])),
        trip=row["trip_id"],
        trip_title=row["trip_title"],
        people=tuple(people),
        suggested=bool(row["is_suggested"]),
        kinds=visit.kinds if visit else (),
        count=visit.most_in_view if visit else None,
        zones=tuple(visit.zones) if visit else (),
        clock=row["clock"],
    )


def trips(db: Database, ids: Collection[str] | None = None) -> list[Trip]:
    """Read trips, earliest first: all of them, unless `ids` says which."""
    wanted = "trip NOT NULL" if ids is None else f"trip IN (SELECT key FROM photos WHERE id IN {LIST})"
    found: dict[int, list[NamedRow]] = defaultdict(list)
    for row in db.named_rows(
        f"SELECT trip, id, trip_title, start_s, end_s, photo_count, {UTC_S} AS utc_s"
        f" FROM events JOIN photos USING (key) WHERE {wanted} ORDER BY +start_s, id",
        *([] if ids is None else [listed(ids)]),
    ):
        found[row["trip"]].append(row)
    return [
        Trip(
            id=rows[0]["id"],
            title=rows[0]["trip_title"],
            start=from_seconds(rows[0]["start_s"]),
            end=from_seconds(max(row["end_s"] for row in rows)),
            events=tuple(row["id"] for row in as_happened(rows, lambda row: (row["start_s"], row["utc_s"], True))),
            photo_count=sum(row["photo_count"] for row in rows),
        )
        for rows in found.values()
    ]


def events(db: Database, keys: Collection[int] | None = None) -> list[Event]:
    with db.reading():
        return [
            replace(event, photos=tuple(entry.id for entry in timeline.photos_of(db, key)))
            for key, _, event, _ in event_outlines(db, keys)
        ]


def status(db: Database, model: str, clustering: str, classifier: str) -> Status:
    def count(source: str) -> int:
        return int(db.value(f"SELECT count(*) FROM {source}"))

    with db.reading():
        return Status(
            home=db.path.parent,
            device=db.value("SELECT name FROM devices WHERE id = ?", db.device),
            model=model,
            photos=count("photos"),
            missing=count(f"photos NOT INDEXED WHERE {_MISSING}"),  # in the order of their files, which is quicker
            undated=count("photos WHERE clock = 'none'"),
            events=count("events"),
            edits=count("(SELECT DISTINCT counter, author FROM edits WHERE NOT undone)"),
            clustering=clustering,
            classifier=classifier,
            failures=all_failures(db),
            large_model=LARGE_MODEL if large_model.is_on(db) else None,
            waiting=second_look_store.waiting(db),
            only_on_device=_count_only_on_device(db),
            untagged=sending.count_untagged_captures(db),
        )
