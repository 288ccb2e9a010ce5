"""The faces found in each photo, and the regions that its files name."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from edge.catalog.database import LIST, Database, listed
from edge.people.records import Face, FaceModel
from edge.records import Box, Region

ANALYZER = "faces"
_BOX = "x, y, width, height"


class DetectedFace(NamedTuple):
    photo: int
    number: int
    box: Box
    quality: float
    model: str
    vector: bytes


class XmpRegion(NamedTuple):
    person: str
    region: Region


def _faces_where(db: Database, condition: str, *parameters: object) -> list[DetectedFace]:
    rows = db.rows(f"SELECT photo, number, {_BOX}, quality, model, vector FROM faces WHERE {condition}", *parameters)
    return [
        DetectedFace(photo, number, Box(*box), quality, model, vector)
        for photo, number, *box, quality, model, vector in rows
    ]


def of_photos(db: Database, photos: Iterable[int]) -> list[DetectedFace]:
    return _faces_where(db, f"photo IN {LIST} ORDER BY photo, number", listed(photos))


def model_of(db: Database, photo: int) -> FaceModel | None:
    """Return the face model that has looked at a photo, if any has."""
    rows = db.rows(
        "SELECT face_models.id, match, grouping FROM analyses JOIN face_models ON face_models.id = version"
        " WHERE photo = ? AND analyzer = ?",
        *(photo, ANALYZER),
    )
    return FaceModel(*rows[0]) if rows else None


def models(db: Database) -> list[FaceModel]:
    return [FaceModel(*row) for row in db.rows("SELECT id, match, grouping FROM face_models ORDER BY id")]


def vector_size(db: Database, model: str) -> int | None:
    size: int | None = db.value("SELECT size FROM face_models WHERE id = ?", model)
    return size


def set_model(db: Database, model: FaceModel) -> None:
    if model not in models(db):
        db.run("REPLACE INTO face_models VALUES (?, ?, ?, ?)", *model, vector_size(db, model.id))
        db.mark_jobs_due("known faces")


def set_faces(db: Database, photo: int, model: FaceModel, found: Sequence[Face]) -> None:
    """Store the faces found in a photo, in place of earlier ones.

    A model's thresholds are those that it first came with, unless `set_model` says otherwise.
    """
    db.run("INSERT OR IGNORE INTO face_models VALUES (?, ?, ?, NULL)", *model)
    note_faces_going(db, photo)
    for table in ("faces", "portraits"):
        db.run(f"DELETE FROM {table} WHERE photo = ?", photo)
    for number, (box, quality, vector, portrait) in enumerate(found):
        if db.rows("UPDATE face_models SET size = ? WHERE id = ? AND size IS NULL RETURNING 1", len(vector), model.id):
            db.mark_jobs_due("known faces")  # shared engines of this model can now be used
        db.run(
            "INSERT INTO faces VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)", photo, number, *box, quality, model.id, vector
        )
        db.run("INSERT INTO portraits VALUES (?, ?, ?)", photo, number, portrait)


def portrait(db: Database, photo: int, number: int) -> bytes | None:
    jpeg: bytes | None = db.value("SELECT jpeg FROM portraits WHERE photo = ? AND number = ?", photo, number)
    return jpeg


def with_portraits(db: Database, photo: int) -> tuple[Face, ...]:
    return tuple(
        Face(each.box, each.quality, each.vector, portrait(db, photo, each.number) or b"")
        for each in of_photos(db, [photo])
    )


def delete(db: Database, face: DetectedFace) -> None:
    for table in ("faces", "portraits"):
        db.run(f"DELETE FROM {table} WHERE photo = ? AND number = ?", face.photo, face.number)


def _with_faces(condition: str) -> str:
    return " UNION ".join(f"SELECT photo FROM {table} WHERE {condition}" for table in ("faces", "sightings", "regions"))


def with_faces(db: Database, among: Collection[int]) -> list[int]:
    """List those of these photos that have, or had, anyone in them."""
    return db.column(_with_faces("photo IN (SELECT value FROM json_each(?1))"), listed(among))


def with_faces_after(db: Database, after: int, limit: int) -> list[int]:
    """List a page of all the photos that have, or had, anyone in them."""
    return db.column(f"{_with_faces('photo > ?1')} ORDER BY photo LIMIT ?2", after, limit)


def note_faces_going(db: Database, photo: int) -> None:
    """Note that a photo's faces are about to be deleted. If any has been named, the known faces change."""
    if db.rows("SELECT 1 FROM sightings WHERE photo = ? AND source != 'model'", photo):
        db.mark_jobs_due("known faces")


def set_regions(db: Database, photo: int, copy: int, regions: Iterable[XmpRegion]) -> None:
    db.run("DELETE FROM regions WHERE copy = ?", copy)
    db.run_many(
        "INSERT INTO regions VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(photo, copy, person, name, *box) for person, (name, box) in regions],
    )


def regions_of_file(db: Database, copy: int) -> tuple[XmpRegion, ...]:
    rows = db.rows(f"SELECT person, name, {_BOX} FROM regions WHERE copy = ?", copy)
    return tuple(XmpRegion(person, Region(name, Box(*box))) for person, name, *box in rows)


def regions_of(db: Database, photos: Iterable[int]) -> list[tuple[int, XmpRegion]]:
    rows = db.rows(
        f"SELECT DISTINCT photo, person, name, {_BOX} FROM regions WHERE photo IN {LIST} ORDER BY 1, 2, 3, 4",
        listed(photos),
    )
    return [(photo, XmpRegion(person, Region(name, Box(*box)))) for photo, person, name, *box in rows]


_UNNAMED = (
    "NOT EXISTS (SELECT 1 FROM sightings s WHERE (s.photo, s.number) = (faces.photo, faces.number) AND source != 'not')"
)


def has_ungrouped(db: Database) -> bool:
    return bool(db.rows(f"SELECT 1 FROM faces WHERE cluster IS NULL AND {_UNNAMED} LIMIT 1"))


def unnamed(db: Database, model: str) -> list[tuple[int, int | None, bytes]]:
    """List each unnamed face's row, group and vector, the best first."""
    return db.rows(
        f"SELECT rowid, cluster, vector FROM faces WHERE model = ? AND {_UNNAMED} ORDER BY quality DESC, rowid", model
    )


def set_groups(db: Database, group_of_row: Iterable[tuple[int, int]]) -> None:
    db.run_many("UPDATE faces SET cluster = ?2 WHERE rowid = ?1", group_of_row)


def new_group_numbers(db: Database) -> int:
    """Return a group number above all that are in use."""
    return int(db.value("SELECT max(cluster) FROM faces") or 0) + 1


def largest_groups(db: Database, skip: int, limit: int) -> list[tuple[int, int]]:
    """List a page of the groups of unnamed faces, the largest first, each with its size."""
    return db.rows(
        f"SELECT cluster, count(*) FROM faces WHERE cluster NOT NULL AND {_UNNAMED}"
        " GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ? OFFSET ?",
        limit,
        skip,
    )


def group_of(db: Database, face: DetectedFace) -> int | None:
    group: int | None = db.value(
        f"SELECT cluster FROM faces WHERE photo = ? AND number = ? AND {_UNNAMED}", face.photo, face.number
    )
    return group


def in_group(db: Database, group: int, limit: int = -1) -> list[DetectedFace]:
    """List a group's unnamed faces, first those that are the most prominent in their photos."""
    return _faces_where(db, f"cluster = ? AND {_UNNAMED} ORDER BY number, quality DESC, photo LIMIT ?", group, limit)
