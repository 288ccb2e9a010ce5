"""What search reads. Long columns come as one text, which is several times as quick as a row for each value."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.catalog import large_model
from edge.catalog.database import LIST, Database, Row, listed, to_path
from edge.records import COLOUR_VALUES, SKETCH_VALUES
from edge.search.vector_table import Block
from edge.util.vectors import SKETCH_LENGTH

Ints = NDArray[np.int64]

# How exactly a photo's date is known. 0 is not at all.
YEAR_KNOWN, MONTH_KNOWN, DAY_KNOWN = 1, 2, 3

_EXACTNESS = (
    f"CASE clock WHEN 'set' THEN {DAY_KNOWN} WHEN 'date' THEN {DAY_KNOWN} WHEN 'month' THEN {MONTH_KNOWN}"
    f" WHEN 'year' THEN {YEAR_KNOWN} ELSE 0 END"
)
_PAGE = 5000
_NOTED_BATCHES, _MAX_NOTED_PHOTOS = 2000, 1000


def _ints(text: str | None) -> Ints:
    return np.fromstring(text or "", np.int64, sep=",")


def _distinct(keys: Ints) -> Ints:
    # Counting is many times as quick as `np.unique`, which hashes.
    return np.flatnonzero(np.bincount(keys))


def note_changes(db: Database, photos: Collection[int]) -> None:
    noted = listed(photos) if len(photos) <= _MAX_NOTED_PHOTOS else None
    serial = db.value("INSERT INTO search_changes VALUES (NULL, ?) RETURNING serial", noted)
    db.run("DELETE FROM search_changes WHERE serial <= ?", serial - _NOTED_BATCHES)


def last_serial(db: Database) -> int:
    return int(db.value("SELECT max(serial) FROM search_changes") or 0)


def last_edit(db: Database) -> int:
    """Return a number that rises when an edit is made, received or undone."""
    return int(db.value("SELECT max(sequence) FROM changes WHERE kind IN ('edit', 'removal', 'learned')") or 0)


def version(db: Database) -> object:
    """Return a value that changes with all that an index is read from, and is the same on every connection."""
    stored = [db.meta(name) for name in ("revision", "gallery", large_model.SWITCH)]
    return last_serial(db), db.last_change(), stored, db.rows("SELECT * FROM due"), device_names(db)


def changed_since(db: Database, serial: int) -> set[int] | None:
    """Return the photos that have changed since this batch, or `None` if that is no longer known."""
    batches = db.column("SELECT photos FROM search_changes WHERE serial > ?", serial)
    if None in batches or len(batches) != last_serial(db) - serial:
        return None
    # Those that the jobs have yet to see are read now, and again once they have.
    return set(db.column("SELECT photo FROM pending")).union(*map(json.loads, batches))


def _among(column: str, photos: Collection[int] | None) -> tuple[str, list[str]]:
    return ("1", []) if photos is None else (f"{column} IN {LIST}", [listed(photos)])


def columns(db: Database, photos: Collection[int] | None) -> list[Ints]:
    """Read these photos' or all photos' key, clock time, exactness, and whether it is a clip."""
    wanted, parameters = _among("key", photos)
    packed = f"wall_s * 8 + {_EXACTNESS} * 2 + (clip IS NOT NULL)"  # each column of text has its cost
    [texts] = db.rows(f"SELECT group_concat(key), group_concat({packed}) FROM photos WHERE {wanted}", *parameters)
    keys, values = map(_ints, texts)
    return [keys, values >> 3, values >> 1 & 3, values & 1]


def photo_events(db: Database, photos: Collection[int] | None) -> list[Ints]:
    """Read those of these photos, or of all photos, that have an event, and the event of each."""
    wanted, parameters = _among("photo", photos)
    select = f"SELECT group_concat(photo), group_concat(event) FROM timeline WHERE +event AND {wanted}"
    return [_ints(text) for text in db.rows(select, *parameters)[0]]


def revised_photo_events(db: Database, after_revision: int) -> list[Ints]:
    """Read the photos of the events that were written after this revision, and the event of each."""
    select = "SELECT group_concat(photo), group_concat(event) FROM events CROSS JOIN timeline ON event = key"
    return [_ints(text) for text in db.rows(f"{select} WHERE revision > ?", after_revision)[0]]


def people_postings(db: Database) -> list[tuple[str, Ints]]:
    rows = db.rows("SELECT min(name), group_concat(photo) FROM sightings WHERE source != 'not' GROUP BY person")
    return [(name, _distinct(_ints(text))) for name, text in rows]


def files(db: Database, photos: Collection[int] | None) -> tuple[Ints, dict[str, Ints], bytes]:
    """Read these photos' or all photos' files: the photo of each, the photos by device, and their paths.

    A zero byte ends each path. A missing file counts only if its device has no other of that photo.
    """
    wanted, parameters = _among("photo", photos)
    # Few photos have several files, and an index finds those without reading every row.
    former_paths = db.column(
        "SELECT key FROM copies former"
        f" WHERE photo IN (SELECT photo FROM copies WHERE {wanted} GROUP BY photo HAVING count(*) > 1) AND missing"
        " AND EXISTS (SELECT 1 FROM copies WHERE photo = former.photo AND +device = former.device AND NOT missing)",
        *parameters,
    )
    rows = db.rows(
        "SELECT device, group_concat(photo), CAST(group_concat(path, x'00') AS BLOB) FROM copies"
        f" WHERE {wanted} AND key NOT IN {LIST} GROUP BY {'device' if photos is None else '+device'}",
        *(*parameters, listed(former_paths)),
    )
    by_device = {device: _ints(text) for device, text, _ in rows}
    keys, paths = np.concatenate([_ints(""), *by_device.values()]), b"".join(paths + b"\0" for *_, paths in rows)
    return keys, {device: _distinct(each) for device, each in by_device.items()}, paths


def device_names(db: Database) -> dict[str, str]:
    return dict(db.rows("SELECT id, name FROM devices"))


def event_words(db: Database) -> list[Row]:
    return db.rows("SELECT key, label, place, venue, title, trip_title, renamed, region, lat < 0 FROM events")


def sketch_block(db: Database, model: str, photos: Collection[int] | None) -> Block:
    """Read a model's sketches of these photos, or of all."""
    if photos is None:
        _, keys, values = sketches(db, model)
    else:
        rows = db.rows(
            f"SELECT photo, sketch FROM appearances WHERE photo IN {LIST} AND model = ?", listed(photos), model
        )
        keys = np.array([photo for photo, _ in rows], np.int64)
        values = np.frombuffer(b"".join(sketch for _, sketch in rows), np.int8).reshape(-1, SKETCH_VALUES)
    return Block(keys, np.zeros(len(keys), np.float32), np.full(len(keys), 1 / SKETCH_LENGTH, np.float32), values)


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
    file_bytes: int  # 0 if its device has not said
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


def in_several_files(db: Database) -> list[int]:
    """List the photos whose very picture is in more than one file. A RAW file beside its JPEG has another."""
    return db.column(
        "SELECT DISTINCT photo FROM copies WHERE NOT missing GROUP BY photo, image_hash HAVING count(*) > 1"
    )


def last_photo_change(db: Database) -> int:
    """Return a number that rises when a photo or a file comes or goes, but not with an edit."""
    return int(db.value("SELECT sequence FROM changes WHERE +kind IN ('photo', 'sight') ORDER BY 1 DESC LIMIT 1") or 0)


def copy_pairs(db: Database) -> list[tuple[int, int]]:
    return db.rows("SELECT one, other FROM twins WHERE same")
