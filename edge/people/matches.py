"""Who is in each photo: derived from its faces, its files' regions and people's edits."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from edge.catalog.database import LIST, Database, listed
from edge.records import Box

Source = Literal["user", "file", "model", "not"]  # the last says who a face is not


class FaceMatch(NamedTuple):
    """That a face is, or is not, a certain person."""

    photo: int
    number: int | None  # of the face; `None` for a region in which none was found
    person: str
    name: str
    source: Source
    box: Box


def _matches(db: Database, condition: str, *parameters: object) -> list[FaceMatch]:
    rows = db.rows(
        f"SELECT photo, number, person, name, source, x, y, width, height FROM sightings {condition}", *parameters
    )
    return [
        FaceMatch(photo, number, person, name, source, Box(*box)) for photo, number, person, name, source, *box in rows
    ]


def of_photos(db: Database, photos: Iterable[int]) -> dict[int, list[FaceMatch]]:
    """Return who is in each of these photos, from left to right."""
    found = defaultdict(list)
    for each in _matches(db, f"WHERE photo IN {LIST} ORDER BY photo, x, person", listed(photos)):
        found[each.photo].append(each)
    return found


def of_person(db: Database, person: str, skip: int = 0, limit: int = -1) -> list[FaceMatch]:
    """List a person's faces: those that people named first, then the latest."""
    order = "ORDER BY source = 'model', number IS NULL, photo DESC LIMIT ? OFFSET ?"
    return _matches(db, f"WHERE person = ? AND source != 'not' {order}", person, limit, skip)


def denials_of(db: Database, person: str) -> list[FaceMatch]:
    """Return the faces that someone has said are not this person."""
    return _matches(db, "WHERE person = ? AND source = 'not'", person)


def is_stated(db: Database, person: str) -> bool:
    """Whether someone, or a file, has given any face this person's name."""
    return bool(db.rows("SELECT 1 FROM sightings WHERE person = ? AND source IN ('user', 'file') LIMIT 1", person))


def replace(db: Database, photo: int, matches: Sequence[FaceMatch]) -> None:
    db.run("DELETE FROM sightings WHERE photo = ?", photo)
    db.run_many(
        "INSERT INTO sightings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", [(*fields, *box) for *fields, box in matches]
    )
    # A face whose name has changed must find its group again.
    db.run("UPDATE faces SET cluster = NULL WHERE photo = ? AND cluster NOT NULL", photo)


def stated(
    db: Database, devices: Collection[str] | None = None
) -> list[tuple[int, str, str, Source, str | None, bytes | None]]:
    """List what people said of faces in these devices' photos, or all: photo, person, name, source, model, vector."""
    held = "1" if devices is None else f"EXISTS (SELECT 1 FROM copies WHERE photo = s.photo AND +device IN {LIST})"
    return db.rows(
        "SELECT s.photo, person, name, source, faces.model, vector FROM sightings s"
        " LEFT JOIN faces USING (photo, number)"
        f" JOIN photos p ON p.key = s.photo WHERE source != 'model' AND {held} ORDER BY p.id, s.x, person",
        *([] if devices is None else [listed(devices)]),
    )


def counts(db: Database) -> list[tuple[str, str, int]]:
    """List each person, their name and how many photos they are in, the commonest first."""
    return db.rows(
        "SELECT person, min(name), count(DISTINCT photo) FROM sightings WHERE source != 'not'"
        " GROUP BY 1 ORDER BY 3 DESC, 2"
    )


def photos_of(db: Database, key: str) -> set[int]:
    return set(db.column("SELECT photo FROM sightings WHERE person GLOB ? AND source != 'not'", f"{key}.*"))


def names_at(db: Database, events: Collection[int]) -> dict[int, list[str]]:
    """Return the names of the people at each event, the commonest first."""
    found = defaultdict(list)
    for event, name in db.rows(
        f"SELECT event, min(name) FROM timeline CROSS JOIN sightings USING (photo) WHERE event IN {LIST}"
        " AND source != 'not' GROUP BY event, person ORDER BY count(*) DESC, 2",
        listed(events),
    ):
        found[event].append(name)
    return found


def sources(db: Database) -> dict[tuple[int, int], str]:
    """Return the source of each face's match or denial, by the face's photo and number."""
    rows = db.rows("SELECT photo, number, source FROM sightings ORDER BY source = 'model' DESC")
    return {(photo, number): source for photo, number, source in rows}
