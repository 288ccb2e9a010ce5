"""The second look's rows: its switch, its queue, the large model's embeddings, and which photos have been judged."""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from edge.catalog import analyses
from edge.catalog.database import LIST, Database, listed, to_path
from edge.catalog.large_model import SWITCH
from edge.records import Embedding, Prediction
from edge.settings import LARGE_MODEL
from edge.util.vectors import Floats
from edge.vision.tagger import vector_of

ANALYZER = "second look"
# SQL for what a look at a row of `photos` would see: which thumbnail, and which objects.
_SEEN = (
    f"'{LARGE_MODEL} ' || serial || ' ' || (SELECT printf('%.3f', total(x + 2 * y + 3 * width + 5 * height + number))"
    " FROM objects WHERE objects.photo = key)"
)
# And for whether it would see the original. A clip's thumbnail is its main key frame.
_IN_LIBRARY = "originals o CROSS JOIN library_files f ON f.key = o.file WHERE o.image_hash NOT NULL AND NOT is_damaged"
_HAS_ORIGINAL = (
    "clip IS NULL AND (EXISTS (SELECT 1 FROM copies c WHERE c.photo = photos.key AND +c.device = ?1 AND NOT missing)"
    f" OR EXISTS (SELECT 1 FROM {_IN_LIBRARY} AND o.photo = photos.key))"
)
FROM_ORIGINAL, FROM_THUMBNAIL, ORIGINAL_UNREAD = " original", " thumbnail", " unread"  # how an analysis's version ends
_LIVE_VISIT = 1 << 48  # more urgent than any date. Only the latest live visits have close-ups


def set_on(db: Database, *, on: bool) -> None:
    db.set_meta(SWITCH, LARGE_MODEL if on else "")
    db.run("DELETE FROM second_look_queue")
    db.mark_jobs_due(SWITCH)


def enqueue(db: Database, photos: Collection[int]) -> None:
    """Queue those of these photos that the large model has not seen as they are now, or not in their original."""
    db.run(
        "REPLACE INTO second_look_queue SELECT key,"
        f" iif(clock = 'none', 0, wall_s) + {_LIVE_VISIT} * EXISTS (SELECT 1 FROM closeups WHERE closeups.photo = key)"
        " FROM photos CROSS JOIN appearances ON photo = key WHERE key IN (SELECT value FROM json_each(?2))"
        f" AND NOT EXISTS (SELECT 1 FROM analyses a WHERE a.photo = key AND analyzer = '{ANALYZER}' AND version IN"
        f" ({_SEEN} || '{FROM_ORIGINAL}', {_SEEN} || '{ORIGINAL_UNREAD}',"
        f" iif({_HAS_ORIGINAL}, '', {_SEEN} || '{FROM_THUMBNAIL}')))",
        db.device,
        listed(photos),
    )


def retry_unread(db: Database) -> None:
    """Queue the photos whose originals could not be read and are there now, as when their disk is mounted again."""
    files = db.rows(
        "SELECT photo, path FROM analyses CROSS JOIN copies USING (photo)"
        " WHERE analyzer = ? AND version GLOB ? AND +device = ? AND NOT missing",
        *(ANALYZER, f"*{ORIGINAL_UNREAD}", db.device),
    )
    if photos := {photo for photo, path in files if os.path.isfile(path)}:  # noqa: PTH113 (`Path.is_file` may raise)
        with db.writing():
            db.run(f"DELETE FROM analyses WHERE photo IN {LIST} AND analyzer = ?", listed(photos), ANALYZER)
            enqueue(db, photos)


def waiting(db: Database) -> int:
    """Count the photos that the large model has yet to look at."""
    return int(db.value("SELECT count(*) FROM second_look_queue"))


def seen(db: Database) -> int:
    """Count the photos that the large model has looked at."""
    return int(db.value("SELECT count(*) FROM judged"))


def has_waiting(db: Database) -> bool:
    return bool(db.rows("SELECT 1 FROM second_look_queue LIMIT 1"))


class Queued(NamedTuple):
    """A photo that waits for its second look."""

    key: int
    is_live_visit: bool
    seen: str  # starts its analysis's version
    ids: list[str]
    originals: list[Path]
    turn: int | None


def _originals_of(db: Database, photo: int) -> list[Path]:
    own_files = "SELECT path FROM copies WHERE photo = ? AND +device = ? AND NOT missing ORDER BY is_companion"
    in_library = db.column(f"SELECT path FROM {_IN_LIBRARY} AND o.photo = ? ORDER BY size", photo)
    return [
        *map(to_path, db.column(own_files, photo, db.device)),
        *map(db.settings.library_folder.joinpath, in_library),
    ]


def most_urgent(db: Database, count: int, besides: Collection[int]) -> list[Queued]:
    rows = db.rows(
        f"SELECT key, urgency, {_SEEN}, {_HAS_ORIGINAL}, turn"
        " FROM second_look_queue q CROSS JOIN photos ON key = q.photo"
        " CROSS JOIN appearances a ON a.photo = key WHERE key NOT IN (SELECT value FROM json_each(?2))"
        " ORDER BY urgency DESC, q.photo DESC LIMIT ?3",
        *(db.device, listed(besides), count),
    )
    return [
        Queued(
            key,
            urgency > _LIVE_VISIT // 2,
            seen,
            db.column("SELECT id FROM ids WHERE photo = ?", key),
            _originals_of(db, key) if has_original else [],
            turn,
        )
        for key, urgency, seen, has_original, turn in rows
    ]


def dequeue(db: Database, photo: int) -> bool:
    """Take a photo off the queue, and return whether it was on it."""
    return bool(db.rows("DELETE FROM second_look_queue WHERE photo = ? RETURNING 1", photo))


def set_embeddings(db: Database, photo: int, whole: Embedding, crops: Sequence[Embedding]) -> None:
    analyses.set_embedding(db, photo, whole)
    db.run("DELETE FROM crop_embeddings WHERE photo = ?", photo)
    rows = [(photo, number, crop.scale, crop.values) for number, crop in enumerate(crops)]
    db.run_many("INSERT INTO crop_embeddings VALUES (?, ?, ?, ?)", rows)
    db.run("UPDATE judged SET version = '' WHERE photo = ?", photo)


class Unjudged(NamedTuple):
    key: int
    vector: Floats
    crops: list[Floats]  # of its first objects
    model: str  # the small model that gave its concepts
    is_clip: bool
    is_fixed: bool
    lon: float | None


def unjudged(db: Database, photos: Collection[int], version: str) -> list[Unjudged]:
    """List those of these photos that have had their second look, and have not been judged by this version since."""
    rows = db.rows(
        "SELECT key, scale, vector, a.model, clip IS NOT NULL, fixed, lon FROM photos"
        " CROSS JOIN embeddings e ON e.photo = key CROSS JOIN appearances a ON a.photo = key"
        f" WHERE key IN {LIST} AND e.model = ?"
        " AND NOT EXISTS (SELECT 1 FROM second_look_queue q WHERE q.photo = key)"
        " AND NOT EXISTS (SELECT 1 FROM judged j WHERE j.photo = key AND version = ?)",
        *(listed(photos), LARGE_MODEL, version),
    )
    crops, select = defaultdict(list), f"SELECT photo, scale, vector FROM crop_embeddings WHERE photo IN {LIST}"
    for key, *crop in db.rows(f"{select} ORDER BY photo, number", listed(key for key, *_ in rows)):
        crops[key].append(vector_of(Embedding(LARGE_MODEL, *crop)))
    return [
        Unjudged(key, vector_of(Embedding(LARGE_MODEL, scale, values)), crops[key], model, bool(clip), bool(fixed), lon)
        for key, scale, values, model, clip, fixed, lon in rows
    ]


def set_judged(
    db: Database, photo: int, level: float, version: str, head: Sequence[Prediction], both: Iterable[Prediction]
) -> None:
    db.run("REPLACE INTO judged VALUES (?, ?, ?, ?)", photo, level, version, json.dumps(head))
    analyses.replace_concepts(db, photo, both)


def judged_after(db: Database, after: int, limit: int) -> list[int]:
    return db.column("SELECT photo FROM judged WHERE photo > ? ORDER BY photo LIMIT ?", after, limit)


def take_back_judgement(db: Database, photo: int) -> None:
    analyses.replace_concepts(db, photo, analyses.head_concepts(db, photo))
    db.run("DELETE FROM judged WHERE photo = ?", photo)
