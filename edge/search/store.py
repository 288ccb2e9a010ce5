"""What search reads. Long columns come as one text, which is several times as quick as a row for each value."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.catalog.database import LIST, Database, Row, listed, to_path
from edge.records import COLOUR_VALUES, SKETCH_VALUES

Ints = NDArray[np.int64]

_PAGE = 5000


def _ints(text: str | None) -> Ints:
    return np.fromstring(text or "", np.int64, sep=",")


def columns(db: Database) -> list[Ints]:
    """Read every photo's key, clock time, whether that is known, and event, as four arrays."""
    select = "SELECT group_concat(key), group_concat(wall_s), group_concat(clock IN ('set', 'date'))"
    [row] = db.rows(f"{select}, group_concat(coalesce(event, 0)) FROM photos LEFT JOIN timeline ON photo = key")
    return [_ints(text) for text in row]


def people_postings(db: Database) -> list[tuple[str, Ints]]:
    rows = db.rows(
        "SELECT min(name), group_concat(DISTINCT photo) FROM sightings WHERE source != 'not' GROUP BY person"
    )
    return [(name, _ints(text)) for name, text in rows]


def device_postings(db: Database) -> list[tuple[str, Ints]]:
    rows = db.rows(
        "SELECT (SELECT name FROM devices WHERE id = device), group_concat(photo) FROM copies GROUP BY device"
    )
    # Counting is many times as quick as `np.unique`, which hashes.
    return [(name, np.flatnonzero(np.bincount(_ints(text)))) for name, text in rows]


def clips(db: Database) -> Ints:
    return _ints(db.value("SELECT group_concat(key) FROM photos WHERE clip IS NOT NULL"))


def event_words(db: Database) -> list[Row]:
    return db.rows("SELECT key, label, place, venue, title, trip_title FROM events")


def sketches(db: Database, model: str, *, with_colours: bool = False) -> tuple[Ints, Ints, NDArray[np.int8]]:
    """Read a model's sketches: their serial numbers, photos and values, in the order in which they were made."""
    count = db.value("SELECT count(*) FROM appearances WHERE model = ?", model)
    wanted = "CAST(sketch || colours AS BLOB)" if with_colours else "sketch"
    width = SKETCH_VALUES + COLOUR_VALUES * with_colours
    numbers, values = np.zeros((2, count), np.int64), np.empty((count, width), np.int8)
    select = f"SELECT serial, photo, {wanted} FROM appearances WHERE serial > ? AND model = ? ORDER BY serial LIMIT ?"
    for start in range(0, count, _PAGE):
        last = int(numbers[0, start - 1]) if start else 0
        serials, photos, blobs = zip(*db.rows(select, last, model, _PAGE), strict=True)
        numbers[:, start : start + _PAGE] = serials, photos
        values[start : start + _PAGE] = np.frombuffer(b"".join(blobs), np.int8).reshape(-1, width)
    return numbers[0], numbers[1], values


def sketched_models(db: Database) -> list[str]:
    return db.column("SELECT DISTINCT model FROM appearances")


class PhotoFeatures(NamedTuple):
    """What photos are compared by."""

    model: str
    embedding: bytes
    colours: bytes


def features(db: Database, photos: Collection[int]) -> dict[int, PhotoFeatures]:
    """Return each photo's model, embedding and colours."""
    select = "SELECT photo, model, vector, colours FROM appearances CROSS JOIN embeddings USING (photo, model)"
    return {
        photo: PhotoFeatures(*values) for photo, *values in db.rows(f"{select} WHERE photo IN {LIST}", listed(photos))
    }


class Provenance(NamedTuple):
    """What tells an original from its copies."""

    exists: bool
    has_camera: bool
    has_own_time: bool
    pixels: int
    file_bytes: int  # 0 on another device
    suffix: str


def provenances(db: Database, photos: Collection[int]) -> dict[int, Provenance]:
    rows = db.rows(
        "SELECT photo, NOT missing, camera IS NOT NULL, time_source IN ('capture', 'exif', 'xmp'),"
        " coalesce(width * height, 0), size, path FROM photos JOIN copies ON photo = photos.key"
        f" WHERE photos.key IN {LIST} ORDER BY missing DESC, is_companion DESC, size",
        listed(photos),
    )
    return {
        photo: Provenance(bool(exists), bool(camera), bool(time), pixels, size, to_path(path).suffix.lower())
        for photo, exists, camera, time, pixels, size, path in rows
    }


def burst_frames(db: Database, photos: Collection[int] | None, gap_s: int) -> list[Row]:
    """List the stills from carried cameras that are within `gap_s` of another, in order of time."""
    wanted, parameters = ("1", []) if photos is None else ("key IN (SELECT value FROM json_each(?2))", [listed(photos)])
    return db.rows(
        "SELECT key, json_array(device, camera, width, height, a.model), wall_s, sketch"
        " FROM photos p CROSS JOIN appearances a ON photo = key"
        f" WHERE {wanted} AND clock = 'set' AND NOT fixed AND clip IS NULL"
        " AND EXISTS (SELECT 1 FROM photos WHERE wall_s BETWEEN p.wall_s - ?1 AND p.wall_s + ?1 AND key != p.key)"
        " ORDER BY wall_s, id",
        gap_s,
        *parameters,
    )


def add_candidates(db: Database, pairs: Iterable[tuple[int, int]]) -> None:
    """Store pairs of photos to compare, except those that cannot be copies.

    Two moments of one camera are two photos, however alike. A clip is only a copy of one as long.
    """
    db.run_many(
        "INSERT OR IGNORE INTO twins SELECT a.key, b.key, NULL FROM photos a, photos b WHERE a.key = ? AND b.key = ?"
        " AND NOT (coalesce(a.camera = b.camera, a.fixed AND b.fixed) AND a.stated_s != b.stated_s"
        " AND a.clock = 'set' AND b.clock = 'set')"
        " AND coalesce(abs(json_extract(a.clip, '$[0]') - json_extract(b.clip, '$[0]')) < 0.5, a.clip IS b.clip)",
        pairs,
    )


def unverified_count(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM twins WHERE same IS NULL"))


def unverified(db: Database, limit: int) -> list[tuple[int, int]]:
    return db.rows("SELECT one, other FROM twins WHERE same IS NULL LIMIT ?", limit)


def set_verdicts(db: Database, verdicts: Iterable[tuple[bool, int, int]]) -> None:
    db.run_many("UPDATE twins SET same = ? WHERE one = ? AND other = ?", verdicts)


def copy_pairs(db: Database) -> list[tuple[int, int]]:
    return db.rows("SELECT one, other FROM twins WHERE same")
