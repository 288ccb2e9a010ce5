"""More like this: the photos whose embeddings are near an example's, the nearest first."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.catalog import large_model
from edge.catalog.database import Database
from edge.errors import UsageError
from edge.records import ImageAnalysis
from edge.search import store as search_store
from edge.search.contents import Contents
from edge.search.store import PhotoFeatures
from edge.tags import store as tag_store
from edge.util.text import tag_key
from edge.util.vectors import Floats, sketch_of, unit

# Cosines: of the large model's embeddings, and of the sketches of the small model's.
MIN_LARGE_COSINE, MIN_SKETCH_COSINE = 0.75, 0.3
SHORT_LIST = 200  # of the small model's nearest, which are ranked again by late fusion of three features
WEIGHTS = {"embedding": 1.0, "tags": 0.8, "colour": 0.1}


class Example(NamedTuple):
    """A photo that others are compared with."""

    key: int  # 0 for a file from elsewhere
    features: PhotoFeatures
    concepts: Mapping[str, float]
    large: Floats | None  # its embedding by the large model


def example_in_catalog(db: Database, photo: int) -> Example:
    features = search_store.features(db, [photo]).get(photo)
    if not features:
        raise UsageError("that photo has no picture to compare")
    [concepts] = tag_store.concepts_of(db, tag_store.tags_of(db, [photo]))
    return Example(photo, features, concepts, next(iter(large_model.embeddings_of(db, [photo]).vectors), None))


def example_from_elsewhere(seen: ImageAnalysis, large: Floats | None) -> Example:
    if not seen.embedding or not seen.appearance:
        raise UsageError("that photo has no picture to compare")
    features = PhotoFeatures(seen.embedding.model, seen.embedding.values, seen.appearance.colours)
    return Example(0, features, {tag_key(each.name): each.score for each in seen.concepts}, large)


def cosines(query: bytes, others: Sequence[bytes], dtype: type[np.generic]) -> Floats:
    rows = np.frombuffer(b"".join(others), dtype).reshape(len(others), -1)
    return np.asarray(np.einsum("ij,j->i", unit(rows), unit(np.frombuffer(query, dtype))))


def tag_cosines(query: Mapping[str, float], others: Sequence[Mapping[str, float]]) -> Floats:
    def length(scores: Mapping[str, float]) -> float:
        return float(sum(score * score for score in scores.values()) ** 0.5 or 1)

    products = [sum(score * query.get(tag, 0) for tag, score in each.items()) / length(each) for each in others]
    return np.array(products, np.float32) / length(query)


def fused(features: Mapping[str, Floats]) -> Floats:
    """Add up the features' weighted scores.

    Each feature's scores are standardised over the short list, so that their scales do not matter.
    """
    return np.asarray(
        sum(WEIGHTS[name] * (each - each.mean()) / (each.std() + 1e-6) for name, each in features.items())
    )


def features_of(db: Database, example: Example, photos: Sequence[int]) -> dict[str, Floats]:
    """Return how like the example each of these photos is, by each feature."""
    stored = search_store.features(db, photos)
    _, embeddings, palettes = zip(*(stored[photo] for photo in photos), strict=True)
    size = len(example.features.embedding)  # another device may have sent one of any size
    return {
        "embedding": cosines(
            example.features.embedding, [each[:size].ljust(size, b"\0") for each in embeddings], np.int8
        ),
        "tags": tag_cosines(example.concepts, tag_store.concepts_of(db, tag_store.tags_of(db, photos))),
        "colour": cosines(example.features.colours, palettes, np.uint8),
    }


def _nearest_first(nearness: Floats, is_wanted: NDArray[np.bool_]) -> NDArray[np.int64]:
    keys = np.flatnonzero(is_wanted)
    return keys[np.argsort(-nearness[keys], kind="stable")]


def photos_like(db: Database, contents: Contents, example: Example, allowed: NDArray[np.bool_]) -> NDArray[np.int64]:
    """List the allowed photos that are like the example. The small model judges what the large one has not seen."""
    allowed, by_large = allowed & (np.arange(contents.size) != example.key), np.zeros(0, np.int64)
    if example.large is not None:
        nearness = contents.large.cosines(example.large, contents.size)
        by_large = _nearest_first(nearness, allowed & (nearness >= MIN_LARGE_COSINE))
        allowed &= np.isneginf(nearness)
    if not allowed.any():
        return by_large
    sketch = unit(np.frombuffer(sketch_of(example.features.embedding), np.int8))
    nearness = contents.sketches(example.features.model).cosines(sketch, contents.size)
    by_small = _nearest_first(nearness, allowed & (nearness >= MIN_SKETCH_COSINE))
    if len(best := by_small[:SHORT_LIST]):
        best[:] = best[np.argsort(-fused(features_of(db, example, best.tolist())), kind="stable")]
    return np.concatenate([by_large, by_small])
