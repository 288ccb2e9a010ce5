"""More like this: a short list from sketches of the embeddings, ranked again by late fusion of three features."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from edge.util.vectors import Floats, unit

SHORT_LIST = 200
WEIGHTS = {"embedding": 1.0, "tags": 0.8, "colour": 0.1}
_BLOCK = 8192


def short_list(sketches: NDArray[np.int8], query: bytes, allowed: NDArray[np.bool_], count: int) -> NDArray[np.intp]:
    wanted = np.frombuffer(query, np.int8).astype(np.float32)
    blocks = (sketches[start : start + _BLOCK].astype(np.float32) for start in range(0, len(sketches), _BLOCK))
    scores = np.concatenate([np.zeros(0), *(np.einsum("ij,j->i", block, wanted) for block in blocks)])
    rows = np.flatnonzero(allowed)
    return rows[np.argpartition(-scores[rows], count)[:count]] if len(rows) > count else rows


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
