"""Which version of each analyzer has looked at each photo, and the image analyzer's results."""

import json
from collections.abc import Iterable, Mapping, Sequence

from edge.catalog import observations
from edge.catalog.database import LIST, Database, listed
from edge.records import COLOUR_VALUES, Appearance, Clip, Embedding, ImageAnalysis, Metadata, Prediction
from edge.util.text import tag_key
from edge.util.vectors import sketch_of

IMAGE = "sight"  # the stored name of the analyzer that gives every photo its embedding, thumbnail and concepts
TAGGER = "tagger"  # that analyzer's head, which has a version of its own
BRANCH_MARK = "#"  # in either version, comes before what the branch adds to it


def versions_of(db: Database, photo: int) -> dict[str, str]:
    """Return the version of each analyzer that has looked at a photo."""
    return dict(db.rows("SELECT analyzer, version FROM analyses WHERE photo = ?", photo))


def set_version(db: Database, photo: int, analyzer: str, version: str) -> None:
    db.run("REPLACE INTO analyses VALUES (?, ?, ?)", photo, analyzer, version)


def stale(db: Database, metadata: Metadata, versions: Mapping[str, str]) -> list[str]:
    """List which of these analyzers must look at a file: all, if its photo is new or was seen another way up."""
    goes_by_its_still = "? AND EXISTS (SELECT 1 FROM copies WHERE photo = photos.key AND NOT is_companion)"
    rows = db.rows(
        "SELECT analyzer, version FROM ids JOIN photos ON key = ids.photo JOIN analyses ON analyses.photo = key"
        f" WHERE ids.id = ? AND (turn IS ? OR {goes_by_its_still})",
        *(metadata.id, metadata.turn, metadata.is_companion),
    )
    return [name for name, version in versions.items() if (name, version) not in rows]


def set_embedding(db: Database, photo: int, embedding: Embedding) -> None:
    """Store a photo's embedding, beside those from other models."""
    db.run("REPLACE INTO embeddings VALUES (?, ?, ?, ?)", photo, embedding.model, embedding.scale, embedding.values)


def _image_embedding(db: Database, photo: int) -> Embedding | None:
    select = "SELECT model, scale, vector FROM appearances CROSS JOIN embeddings USING (photo, model) WHERE photo = ?"
    return next((Embedding(*row) for row in db.rows(select, photo)), None)


def store_image(db: Database, photo: int, analysis: ImageAnalysis) -> bool:
    """Store the image analyzer's result, and return whether it has another embedding or thumbnail than before."""
    if analysis.thumbnail or analysis.concepts:
        set_concepts(db, photo, analysis.tagger, analysis.concepts)
    embedding, clip = analysis.embedding, analysis.clip and json.dumps(analysis.clip)
    if not embedding or not analysis.thumbnail:
        return False
    if old_thumbnail := observations.thumbnail(db, photo):
        if (old_thumbnail, _image_embedding(db, photo)) == (analysis.thumbnail, embedding):
            return _set_clip(db, photo, clip)
        db.run(
            "DELETE FROM embeddings WHERE (photo, model) = (SELECT photo, model FROM appearances WHERE photo = ?)",
            photo,
        )
        if old_thumbnail != analysis.thumbnail:
            db.set_meta("replaced_thumbnails", str(observations.replaced_thumbnails(db) + 1))
    set_embedding(db, photo, embedding)
    db.run("REPLACE INTO thumbnails VALUES (?, ?)", photo, analysis.thumbnail)
    colours, quality = analysis.appearance or (bytes(COLOUR_VALUES), 0)
    sketch = sketch_of(embedding.values)
    db.run("REPLACE INTO appearances VALUES (NULL, ?, ?, ?, ?, ?)", photo, embedding.model, sketch, colours, quality)
    _set_clip(db, photo, clip)
    return True


def _set_clip(db: Database, photo: int, clip: str | None) -> bool:
    return bool(db.rows("UPDATE photos SET clip = ?1 WHERE key = ?2 AND clip IS NOT ?1 RETURNING 1", clip, photo))


def read_image(db: Database, photo: int, *, only_concepts: bool) -> ImageAnalysis:
    """Read what the image analyzer has stored for a photo."""
    versions = versions_of(db, photo)
    model, tagger = versions.get(IMAGE, ""), versions.get(TAGGER, "")
    concepts = head_concepts(db, photo)
    if only_concepts or not (embedding := _image_embedding(db, photo)):
        return ImageAnalysis(model, tagger, concepts=concepts)
    [(colours, quality, clip)] = db.rows(
        "SELECT colours, quality, clip FROM appearances JOIN photos ON key = photo WHERE photo = ?", photo
    )
    clip = clip and Clip.from_list(json.loads(clip))
    thumbnail = observations.thumbnail(db, photo)
    return ImageAnalysis(model, tagger, embedding, thumbnail, concepts, Appearance(colours, quality), clip)


def head_concepts(db: Database, photo: int) -> tuple[Prediction, ...]:
    """Return the concepts that the image analyzer gave a photo, even if the large model has bettered them since."""
    kept = db.value("SELECT head_concepts FROM judged WHERE photo = ?", photo)
    rows = json.loads(kept) if kept else db.rows("SELECT name, score, shown FROM concepts WHERE photo = ?", photo)
    return tuple(Prediction(name, score, bool(shown)) for name, score, shown in rows)


def set_concepts(db: Database, photo: int, tagger: str, concepts: Sequence[Prediction]) -> None:
    """Store the image analyzer's concepts. A judged photo keeps its better ones until it is judged again."""
    set_version(db, photo, TAGGER, tagger)
    update = "UPDATE judged SET head_concepts = ?, version = '' WHERE photo = ? RETURNING 1"
    if not db.rows(update, json.dumps(concepts), photo):
        replace_concepts(db, photo, concepts)


def replace_concepts(db: Database, photo: int, concepts: Iterable[Prediction]) -> None:
    db.run("DELETE FROM concepts WHERE photo = ?", photo)
    db.run_many(
        "INSERT INTO concepts VALUES (?, ?, ?, ?, ?)", [(photo, tag_key(each.name), *each) for each in concepts]
    )


def tagged_otherwise(db: Database, model: str, tagger: str, after: int, limit: int) -> list[tuple[int, Embedding]]:
    """Return a page of `model`'s embeddings whose concepts came from another version of its head, without a branch."""
    rows = db.rows(
        "SELECT photo, scale, vector FROM analyses CROSS JOIN embeddings USING (photo)"
        " WHERE photo > ? AND analyzer = ? AND version != ? AND NOT instr(version, ?) AND model = ?"
        " ORDER BY photo LIMIT ?",
        *(after, TAGGER, tagger, BRANCH_MARK, model, limit),
    )
    return [(photo, Embedding(model, scale, vector)) for photo, scale, vector in rows]


def vectors_of(db: Database, photos: list[int]) -> list[bytes | None]:
    """Return each photo's embedding, or `None` if it has none that can be compared with the newest photo's."""
    select = "SELECT photo, model, vector FROM appearances CROSS JOIN embeddings USING (photo, model)"
    rows = db.rows(f"{select} WHERE photo IN {LIST} ORDER BY photo", listed(photos))
    kinds = [(model, len(vector)) for _, model, vector in rows]
    vectors = {photo: vector for (photo, _, vector), kind in zip(rows, kinds, strict=True) if kind == kinds[-1]}
    return [vectors.get(photo) for photo in photos]


def seen_by_other_model(db: Database, photos: Sequence[int], model: str) -> set[int]:
    """Return those of these photos whose tags are from another model than this one."""
    select = f"SELECT photo FROM appearances WHERE photo IN {LIST} AND model != ?"
    return {photo for (photo,) in db.rows(select, listed(photos), model)}
