"""Storing what a device saw: a photo's facts, its embedding, thumbnail and concepts."""

from collections.abc import Iterable
from typing import NamedTuple

from edge.catalog.database import Database
from edge.records import CaptureTime, Clock, Concept, Embedding, Facts, Position, Sight, Stamp, tag_key


class Stored(NamedTuple):
    id: str
    stamp: Stamp
    position: Position | None
    model: str | None


def key_of(db: Database, photo_id: str) -> int | None:
    key: int | None = db.value("SELECT photo FROM ids WHERE id = ?", photo_id)
    return key


def is_seen(db: Database, photo_id: str, model: str) -> bool:
    return bool(db.value("SELECT model = ? FROM ids JOIN photos ON key = photo WHERE ids.id = ?", model, photo_id))


def stored(db: Database, key: int) -> Stored:
    [(photo_id, source, kind, wall_s, offset_s, offset_source, lat, lon, model)] = db.rows(
        "SELECT id, time_source, time_kind, wall_s, offset_s, offset_source, lat, lon, model FROM photos WHERE key = ?",
        key,
    )
    seconds = wall_s - offset_s if kind == "utc" else wall_s
    stamp = Stamp(source, seconds, kind, offset_s if offset_source == "file" else None)
    return Stored(photo_id, stamp, None if lat is None else Position(lat, lon), model)


def _when_and_where(time: CaptureTime, clock: Clock, position: Position | None) -> tuple[object, ...]:
    when = (time.stamp.source, time.stamp.kind, time.wall_s, time.offset_s, time.offset_source, time.local_s, clock)
    return (*when, *(position or (None, None)))


_WHEN_AND_WHERE = "time_source, time_kind, wall_s, offset_s, offset_source, local_s, clock, lat, lon"


def add_photo(db: Database, facts: Facts, time: CaptureTime, clock: Clock) -> int:
    key: int = db.value(
        f"INSERT INTO photos (id, device, {_WHEN_AND_WHERE}) VALUES ({', '.join('?' * 11)}) RETURNING key",
        facts.id,
        db.device,
        *_when_and_where(time, clock, facts.position),
    )
    return key


def set_when_and_where(db: Database, key: int, time: CaptureTime, clock: Clock, position: Position | None) -> None:
    values = _when_and_where(time, clock, position)
    db.run(f"UPDATE photos SET ({_WHEN_AND_WHERE}) = ({', '.join('?' * 9)}) WHERE key = ?", *values, key)


def set_shape(db: Database, key: int, facts: Facts) -> None:
    db.run(
        "UPDATE photos SET width = ?, height = ?, camera = coalesce(?, camera) WHERE key = ?",
        *(facts.width, facts.height, facts.camera, key),
    )


def add_id(db: Database, key: int, photo_id: str) -> None:
    db.run("INSERT OR IGNORE INTO ids VALUES (?, ?)", photo_id, key)


def set_sight(db: Database, key: int, sight: Sight) -> None:
    db.run("UPDATE photos SET model = ? WHERE key = ?", sight.model, key)
    if sight.embedding and sight.thumbnail:
        vector = sight.embedding
        db.run("REPLACE INTO embeddings VALUES (?, ?, ?, ?)", key, vector.model, vector.scale, vector.values)
        db.run("REPLACE INTO thumbnails VALUES (?, ?)", key, sight.thumbnail)
        set_concepts(db, key, sight.tagger, sight.concepts)


def set_concepts(db: Database, key: int, tagger: str, concepts: Iterable[Concept]) -> None:
    db.run("UPDATE photos SET tagger = ? WHERE key = ?", tagger, key)
    db.run("DELETE FROM concepts WHERE photo = ?", key)
    db.run_many(
        "INSERT INTO concepts VALUES (?, ?, ?, ?, ?)", [(key, tag_key(concept.name), *concept) for concept in concepts]
    )


def tagged_otherwise(db: Database, model: str, tagger: str, after: int, limit: int) -> list[tuple[int, Embedding]]:
    """Embeddings of `model` whose concepts came from another version of its head."""
    rows = db.rows(
        "SELECT key, scale, vector FROM photos JOIN embeddings ON photo = key"
        " WHERE key > ? AND tagger != ? AND embeddings.model = ? ORDER BY key LIMIT ?",
        *(after, tagger, model, limit),
    )
    return [(key, Embedding(model, scale, vector)) for key, scale, vector in rows]


def note_change(db: Database, key: int) -> None:
    db.log_change("photo", db.value("SELECT id FROM photos WHERE key = ?", key))
    db.mark_pending([key])


def thumbnail(db: Database, key: int) -> bytes | None:
    jpeg: bytes | None = db.value("SELECT jpeg FROM thumbnails WHERE photo = ?", key)
    return jpeg


def delete_photo(db: Database, key: int) -> None:
    note_change(db, key)
    db.run("DELETE FROM photos WHERE key = ?", key)
