"""A member's personal feature extractor, on top of the face embedding: none, PCA or Fisher's LDA.

It is fitted on the people most often in their own photos. Those few span little of the embedding, and others' faces
must still be told apart, so the fitted axes are added to the embedding rather than put in its place.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from edge.people.gallery import Floats
from edge.util.vectors import unit

KINDS = ("cosine", "pca", "lda")
MAX_PEOPLE = 15
MAX_AXES = 32
_SHRINKAGE = 0.7  # of the scatter within people, towards a sphere: there are fewer faces than dimensions


class Extractor(NamedTuple):
    mean: Floats
    axes: Floats  # one a row

    def features(self, vectors: Floats) -> Floats:
        centred = vectors - self.mean
        return unit(np.hstack([centred, centred @ self.axes.T]))


def _leading(scatter: Floats, count: int) -> Floats:
    return np.asarray(np.linalg.eigh(scatter)[1][:, ::-1][:, : min(count, MAX_AXES)].T)


def fit_extractor(kind: str, faces: Mapping[str, Floats], size: int) -> Extractor:
    """Fit a PCA or LDA extractor to the people most often named.

    With fewer than three people there is nothing to fit, and it is plain cosine.
    """
    frequent = [
        faces[person] for person in sorted(faces, key=lambda person: (-len(faces[person]), person))[:MAX_PEOPLE]
    ]
    if kind == "cosine" or len(frequent) < 3:
        return Extractor(np.zeros(size, np.float32), np.zeros((0, size), np.float32))
    centres = np.array([each.mean(axis=0) for each in frequent])
    mean = centres.mean(axis=0)
    if kind == "pca":
        centred = np.concatenate(frequent) - mean
        return Extractor(mean, _leading(centred.T @ centred, len(centred) - 1))
    within = np.concatenate([each - centre for each, centre in zip(frequent, centres, strict=True)])
    scatter = within.T @ within
    scatter = (1 - _SHRINKAGE) * scatter / (np.trace(scatter) / size + 1e-9) + _SHRINKAGE * np.eye(size)
    whitening = np.linalg.inv(np.linalg.cholesky(scatter))
    between = (centres - mean) @ whitening.T
    return Extractor(mean, unit(_leading(between.T @ between, len(frequent) - 1) @ whitening.astype(np.float32)))
