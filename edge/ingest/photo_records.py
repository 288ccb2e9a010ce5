"""A photo as one device holds it: read whole for sending, and stored beside the other devices' copies."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from edge.catalog import observations
from edge.catalog.database import Database, to_path
from edge.catalog.files import Copy, stamp_text
from edge.people import store as face_store
from edge.people.store import XmpRegion
from edge.records import Analysis, Appearance, Boot, Clip, Concept, Embedding, Exposure, Position, PositionSource, Stamp
from edge.util.text import tag_key


class HeldFile(NamedTuple):
    path: Path
    image_hash: bytes
    is_companion: bool
    missing: bool
    keywords: tuple[str, ...]
    regions: tuple[XmpRegion, ...]


class PhotoRecord(NamedTuple):
    ids: tuple[str, ...]  # its own first
    stamp: Stamp
    boot: Boot | None
    boot_start_s: float | None
    position: Position | None
    position_source: PositionSource | None
    fixed: bool
    width: int | None
    height: int | None
    camera: str | None
    exposure: Exposure
    analysis: Analysis  # without the embedding and the thumbnail, unless they are news
    files: tuple[HeldFile, ...]


def ids_of(db: Database, key: int) -> list[str]:
    return db.column("SELECT id FROM ids WHERE photo = ?", key)


def read(db: Database, key: int, *, with_pixels: bool) -> PhotoRecord:
    known = observations.stored(db, key)
    [(fixed, width, height, tagger, clip, start_s, *exposure)] = db.rows(
        "SELECT fixed, width, height, tagger, clip, (SELECT start_utc_s FROM boots WHERE boots.id = boot),"
        " iso, flash, focal_mm, shutter_s FROM photos WHERE key = ?",
        key,
    )
    concepts = db.rows("SELECT name, score, shown FROM concepts WHERE photo = ?", key)
    vectors = db.rows("SELECT model, scale, vector FROM embeddings WHERE photo = ?", key) if with_pixels else []
    analysis = Analysis(
        known.model or "",
        tagger or "",
        Embedding(*vectors[0]) if vectors else None,
        observations.thumbnail(db, key) if with_pixels else None,
        tuple(Concept(name, score, bool(shown)) for name, score, shown in concepts),
        face_store.model_of(db, key) if with_pixels else None,
        face_store.whole(db, key) if with_pixels else (),
        next(
            (Appearance(*row) for row in db.rows("SELECT colours, quality FROM appearances WHERE photo = ?", key)), None
        ),
        clip and Clip.from_list(json.loads(clip)),
    )
    files = tuple(
        HeldFile(
            to_path(path),
            image_hash,
            bool(is_companion),
            bool(missing),
            _keywords(db, copy),
            face_store.regions_of_copy(db, copy),
        )
        for copy, path, image_hash, is_companion, missing in db.rows(
            "SELECT key, path, image_hash, is_companion, missing FROM copies"
            " WHERE photo = ? AND +device = ? ORDER BY key",
            *(key, db.device),
        )
    )
    ids = tuple(dict.fromkeys([known.id, *ids_of(db, key)]))
    return PhotoRecord(
        ids=ids,
        stamp=known.stamp,
        boot=known.boot,
        boot_start_s=start_s,
        position=known.position,
        position_source=known.position_source,
        fixed=bool(fixed),
        width=width,
        height=height,
        camera=known.camera,
        exposure=Exposure(*exposure),
        analysis=analysis,
        files=files,
    )


def _keywords(db: Database, copy: int) -> tuple[str, ...]:
    return tuple(db.column("SELECT name FROM keywords WHERE copy = ?", copy))


def holders(db: Database, key: int) -> dict[str, Copy]:
    """Return what each device that has a photo last said of it."""
    rows = db.rows("SELECT device, image_hash, stamp, lat, lon FROM copies WHERE photo = ?", key)
    return {row[0]: Copy(key, row[1], row[2], None if row[3] is None else Position(*row[3:])) for row in rows}


def id_on_device(db: Database, device: str, photo_id: str) -> str | None:
    select = "SELECT known_as FROM ids CROSS JOIN copies USING (photo) WHERE id = ? AND +device = ?"
    known_as: str | None = db.value(select, photo_id, device)
    return known_as


def move_files_and_ids(db: Database, key: int, to: int) -> None:
    db.run("UPDATE OR REPLACE copies SET photo = ? WHERE photo = ?", to, key)
    db.run("UPDATE regions SET photo = ? WHERE photo = ?", to, key)
    db.run("UPDATE ids SET photo = ? WHERE photo = ?", to, key)


def drop_files(db: Database, key: int, device: str) -> None:
    db.run("DELETE FROM copies WHERE photo = ? AND +device = ?", key, device)


def add_files(db: Database, key: int, device: str, photo_record: PhotoRecord) -> None:
    for file in photo_record.files:
        copy = db.value(
            "REPLACE INTO copies (photo, device, path, missing, is_companion, image_hash, stamp, lat, lon,"
            " signature, pair_name, deleted_tags, size, sidecar_due, known_as)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, '', '', '[]', 0, 0, ?) RETURNING key",
            *(key, device, os.fsencode(file.path), file.missing, file.is_companion, file.image_hash),
            *(stamp_text(photo_record.stamp), *(photo_record.position or (None, None)), photo_record.ids[0]),
        )
        db.run_many("REPLACE INTO keywords VALUES (?, ?, ?)", [(copy, tag_key(name), name) for name in file.keywords])
        if file.regions:
            face_store.set_regions(db, key, copy, file.regions)


def name_device(db: Database, device: str, name: str) -> None:
    db.run(
        "INSERT INTO devices (id, name) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET name = excluded.name", device, name
    )


def devices(db: Database) -> list[str]:
    return db.column("SELECT id FROM devices")
