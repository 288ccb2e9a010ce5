"""Storing a photo's metadata and its analysis: embedding, thumbnail and concepts."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from edge.catalog import edits, tombstones
from edge.catalog.database import LIST, Database, LogKind, listed
from edge.records import (
    COLOUR_VALUES,
    UNKNOWN_EXPOSURE,
    Analysis,
    Boot,
    CaptureTime,
    Clock,
    Concept,
    Embedding,
    Exposure,
    Metadata,
    Position,
    PositionSource,
    Stamp,
)
from edge.util.text import tag_key
from edge.util.vectors import sketch_of


class Stored(NamedTuple):
    id: str
    stamp: Stamp  # as the file states it
    boot: Boot | None
    position: Position | None
    position_source: PositionSource | None
    camera: str | None
    model: str | None
    wall_s: int
    offset_s: int | None
    clock: Clock
    turn: int | None  # the orientation that its thumbnail was made with


def key_of(db: Database, photo_id: str) -> int | None:
    key: int | None = db.value("SELECT photo FROM ids WHERE id = ?", photo_id)
    return key


def _log(db: Database, kind: LogKind, key: int) -> None:
    db.run("REPLACE INTO changes (kind, key) SELECT ?, id FROM photos WHERE key = ?", kind, key)


def is_seen(db: Database, metadata: Metadata, model: str, face_model: str | None) -> bool:
    """Whether these models have seen the photo, and the same way up. A pair goes by its still."""
    goes_by_another = "?5 AND EXISTS (SELECT 1 FROM copies WHERE photo = photos.key AND NOT is_companion)"
    return bool(
        db.value(
            f"SELECT model = ?1 AND (?2 IS NULL OR face_model = ?2) AND (turn IS ?4 OR {goes_by_another})"
            " FROM ids JOIN photos ON key = photo WHERE ids.id = ?3",
            *(model, face_model, metadata.id, metadata.turn, metadata.is_companion),
        )
    )


def stored(db: Database, key: int) -> Stored:
    [row] = db.rows(
        "SELECT id, time_source, stated_s, time_kind, stated_offset_s, boot, uptime_s, boot_trusted, lat, lon,"
        " position_source, camera, model, wall_s, offset_s, clock, turn FROM photos WHERE key = ?",
        key,
    )
    boot, position = row[5] and Boot(*row[5:8]), None if row[8] is None else Position(*row[8:10])
    return Stored(row[0], Stamp(*row[1:5]), boot, position, *row[10:])


def add_photo(db: Database, photo_id: str, device: str, stamp: Stamp, boot: Boot | None) -> int:
    key: int = db.value(
        "INSERT INTO photos (id, device, time_source, stated_s, time_kind, stated_offset_s, boot, uptime_s,"
        " boot_trusted) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING key",
        *(photo_id, device, stamp.source, stamp.seconds, stamp.kind, stamp.offset_s, *(boot or [None] * 3)),
    )
    return key


def settle_device(db: Database, key: int) -> None:
    """Choose which of the devices that have a photo it counts for, whichever brought it first."""
    first = "(SELECT min(+device) FROM copies WHERE photo = ?1)"
    db.run(f"UPDATE photos SET device = {first} WHERE key = ?1 AND device != {first}", key)


def set_boot(db: Database, key: int, boot: Boot) -> None:
    db.run("UPDATE photos SET boot = ?, uptime_s = ?, boot_trusted = ? WHERE key = ?", *boot, key)


def set_stamp(db: Database, key: int, stamp: Stamp) -> None:
    """Replace the time that a photo's file states.

    A time that a person has put in the file needs no help from the uptime.
    """
    db.run(
        "UPDATE photos SET time_source = ?, stated_s = ?, time_kind = ?, stated_offset_s = ?,"
        " boot_trusted = iif(boot IS NULL, NULL, 1) WHERE key = ?",
        *(stamp.source, stamp.seconds, stamp.kind, stamp.offset_s, key),
    )


def set_time(db: Database, key: int, time: CaptureTime, clock: Clock) -> bool:
    """Whether that changed it."""
    columns, values = "(wall_s, offset_s, offset_source, local_s, clock)", "(?2, ?3, ?4, ?5, ?6)"
    update = f"UPDATE photos SET {columns} = {values} WHERE key = ?1 AND {columns} IS NOT {values} RETURNING 1"
    return bool(db.rows(update, key, time.wall_s, time.offset_s, time.offset_source, time.local_s, clock))


def set_position(db: Database, key: int, position: Position | None, source: PositionSource | None) -> None:
    db.run(
        "UPDATE photos SET lat = ?, lon = ?, position_source = ? WHERE key = ?", *(position or [None] * 2), source, key
    )


def set_fixed(db: Database, key: int, device: str, fixed: bool) -> bool:
    """Record whether this device's copies are a fixed camera's. Returns whether that changed the photo."""
    db.run("UPDATE copies SET fixed = ?3 WHERE photo = ?1 AND +device = ?2 AND fixed != ?3", key, device, fixed)
    any_copy = "(SELECT coalesce(max(fixed), 0) FROM copies WHERE photo = ?1)"
    return bool(
        db.rows(f"UPDATE photos SET fixed = {any_copy} WHERE key = ?1 AND fixed != {any_copy} RETURNING 1", key)
    )


def set_turn(db: Database, key: int, turn: int) -> None:
    db.run("UPDATE photos SET turn = ? WHERE key = ?", turn, key)


def set_shape(db: Database, key: int, width: int | None, height: int | None, camera: str | None) -> None:
    db.run(
        "UPDATE photos SET width = ?, height = ?, camera = coalesce(?, camera) WHERE key = ?",
        *(width, height, camera, key),
    )


def set_exposure(db: Database, key: int, exposure: Exposure) -> None:
    if exposure != UNKNOWN_EXPOSURE:
        db.run("UPDATE photos SET iso = ?, flash = ?, focal_mm = ?, shutter_s = ? WHERE key = ?", *exposure, key)


def add_id(db: Database, key: int, photo_id: str) -> None:
    db.run("INSERT OR IGNORE INTO ids VALUES (?, ?)", photo_id, key)


def set_analysis(db: Database, key: int, analysis: Analysis) -> None:
    db.run("UPDATE photos SET model = ? WHERE key = ?", analysis.model, key)
    if analysis.embedding and analysis.thumbnail:
        vector = analysis.embedding
        if thumbnail(db, key) not in (None, analysis.thumbnail):
            db.set_meta("replaced_thumbnails", str(replaced_thumbnails(db) + 1))
        db.run("REPLACE INTO embeddings VALUES (?, ?, ?, ?)", key, vector.model, vector.scale, vector.values)
        db.run("REPLACE INTO thumbnails VALUES (?, ?)", key, analysis.thumbnail)
        colours, quality = analysis.appearance or (bytes(COLOUR_VALUES), 0)
        db.run(
            "REPLACE INTO appearances VALUES (NULL, ?, ?, ?, ?, ?)",
            key,
            vector.model,
            sketch_of(vector.values),
            colours,
            quality,
        )
        db.run(
            "UPDATE photos SET clip = ?1 WHERE key = ?2 AND clip IS NOT ?1",
            analysis.clip and json.dumps(analysis.clip),
            key,
        )
        _log(db, "sight", key)
    if analysis.thumbnail or analysis.concepts:
        set_concepts(db, key, analysis.tagger, analysis.concepts)


def set_concepts(db: Database, key: int, tagger: str, concepts: Iterable[Concept]) -> None:
    db.run("UPDATE photos SET tagger = ? WHERE key = ?", tagger, key)
    db.run("DELETE FROM concepts WHERE photo = ?", key)
    db.run_many(
        "INSERT INTO concepts VALUES (?, ?, ?, ?, ?)", [(key, tag_key(concept.name), *concept) for concept in concepts]
    )


def tagged_otherwise(db: Database, model: str, tagger: str, after: int, limit: int) -> list[tuple[int, Embedding]]:
    """Return a page of `model`'s embeddings whose concepts came from another version of its head."""
    rows = db.rows(
        "SELECT key, scale, vector FROM photos JOIN embeddings ON photo = key"
        " WHERE key > ? AND tagger != ? AND embeddings.model = ? ORDER BY key LIMIT ?",
        *(after, tagger, model, limit),
    )
    return [(key, Embedding(model, scale, vector)) for key, scale, vector in rows]


def note_change(db: Database, key: int) -> None:
    _log(db, "photo", key)
    edits.log_again(db, key)
    db.run("INSERT OR IGNORE INTO pending VALUES (?)", key)


def thumbnail(db: Database, key: int) -> bytes | None:
    jpeg: bytes | None = db.value("SELECT jpeg FROM thumbnails WHERE photo = ?", key)
    return jpeg


def is_clip(db: Database, key: int) -> bool:
    return bool(db.value("SELECT clip IS NOT NULL FROM photos WHERE key = ?", key))


def replaced_thumbnails(db: Database) -> int:
    """How often a thumbnail has been replaced by another, as when its photo was rotated."""
    return int(db.meta("replaced_thumbnails") or 0)


def has_thumbnail(db: Database, key: int) -> bool:
    return bool(db.rows("SELECT 1 FROM thumbnails WHERE photo = ?", key))


def delete_photo(db: Database, key: int) -> None:
    photo_id = id_of(db, key)
    note_change(db, key)
    db.run("DELETE FROM changes WHERE kind = 'sight' AND key = ?", photo_id)
    for device, name in db.rows(
        "SELECT DISTINCT device, id FROM copies JOIN ids USING (photo) WHERE photo = ? AND +device != ?", key, db.device
    ):
        tombstones.add(db, name, device)
    db.run("DELETE FROM photos WHERE key = ?", key)


def vectors_of(db: Database, photos: list[int]) -> list[bytes | None]:
    """Return each photo's embedding, or `None` if it has none that can be compared with the newest photo's."""
    rows = db.rows(f"SELECT photo, model, vector FROM embeddings WHERE photo IN {LIST}", listed(photos))
    newest = (rows[-1][1], len(rows[-1][2])) if rows else None
    vectors = {photo: vector for photo, model, vector in rows if (model, len(vector)) == newest}
    return [vectors.get(photo) for photo in photos]


def qualities(db: Database, photos: Collection[int]) -> dict[int, float]:
    """Return how good a shot each is: by sharpness and exposure, and more for clear faces."""
    rows = db.rows(
        "SELECT key, coalesce((SELECT quality FROM appearances WHERE photo = key), 0)"
        f" + 0.1 * min(2, (SELECT total(quality) FROM faces WHERE photo = key)) FROM photos WHERE key IN {LIST}",
        listed(photos),
    )
    return dict(rows)


def id_of(db: Database, key: int) -> str:
    """Return the id of the photo with this key."""
    [(photo_id,)] = db.rows("SELECT id FROM photos WHERE key = ?", key)
    return str(photo_id)
