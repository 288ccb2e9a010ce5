"""Clustered bagging, after Pardos, Trivedi, Heffernan and Sárközy, "Clustered Knowledge Tracing", 2012.

Training items are put into K groups and an estimator is fitted to each group, for every K from 1 up. A prediction is
the mean, over all K, of what the nearest group's estimator says. Only finding the groups needs scikit-learn.

>>> values = [1.0, 3.0, 11.0, 13.0]
>>> vectors = np.array(values)[:, None]
>>> bag = Bagged(find_centres(vectors, "k-means", 2), values, vectors, np.mean)
>>> float(np.mean(bag.nearest(np.array([12.0]))))  # of 7 for K = 1, and 12 for K = 2
9.5
"""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Generic, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from edge.util.vectors import unit

Item = TypeVar("Item")
Estimator = TypeVar("Estimator")
Vectors = NDArray[np.float64]
Grouping = Literal["k-means", "spectral"]
Centres = list[list[list[float]]]  # for each K, K points

_MAX_SPECTRAL_ITEMS = 1500  # its matrix is dense
_SCALE_NEIGHBOUR = 7


def _spectrum(vectors: Vectors, size: int) -> Vectors:
    """Embed vectors for spectral clustering.

    Self-tuned, after Zelnik-Manor and Perona: each item's scale is the distance to its seventh neighbour.
    """
    from scipy.linalg import eigh
    from scipy.spatial.distance import cdist

    distance = cdist(vectors, vectors)
    scale = np.sort(distance, axis=1)[:, min(_SCALE_NEIGHBOUR, len(vectors) - 1)] + 1e-9
    affinity = np.exp(-(distance**2) / np.outer(scale, scale))
    degree = np.sqrt(affinity.sum(axis=1))
    leading = eigh(affinity / np.outer(degree, degree), subset_by_index=(len(vectors) - size, len(vectors) - 1))[1]
    return np.asarray(leading[:, ::-1])


def find_centres(vectors: Vectors, grouping: Grouping, max_groups: int) -> Centres:
    from sklearn.cluster import KMeans

    if grouping == "spectral":
        vectors = np.random.default_rng(0).permutation(np.unique(vectors, axis=0))[:_MAX_SPECTRAL_ITEMS]
    max_groups = min(max_groups, len(np.unique(vectors, axis=0)))
    spectrum = _spectrum(vectors, max_groups) if grouping == "spectral" else None
    centres = [[vectors.mean(axis=0).round(4).tolist()]]
    for count in range(2, max_groups + 1):
        points = vectors
        if spectrum is not None:
            points = unit(spectrum[:, :count])
        groups = KMeans(count, n_init=3, random_state=0).fit_predict(points)
        centres.append([vectors[groups == group].mean(axis=0).round(4).tolist() for group in np.unique(groups)])
    return centres


def _nearest_centre(centres: Vectors, vectors: Vectors) -> NDArray[np.intp]:
    return np.asarray(((vectors[..., None, :] - centres) ** 2).sum(axis=-1).argmin(axis=-1))


def nearest_in(levels: Sequence[tuple[Vectors, Sequence[Estimator]]], vector: Vectors) -> list[Estimator]:
    """Pick the nearest group's estimator for each K. The caller averages their predictions."""
    return [estimators[int(_nearest_centre(centres, vector))] for centres, estimators in levels]


class Bagged(Generic[Item, Estimator]):
    def __init__(
        self, centres: Centres, items: Sequence[Item], vectors: Vectors, fit: Callable[[list[Item]], Estimator]
    ) -> None:
        """Fit an estimator to each group, for each K.

        Each item goes to its nearest centre, so items may be added without finding the centres again.
        """
        self.levels: list[tuple[Vectors, list[Estimator]]] = []
        for level in map(np.array, centres):
            groups = _nearest_centre(level, vectors)
            used = sorted(set(groups.tolist()))
            self.levels.append((level[used], [fit(list(compress(items, groups == n))) for n in used]))

    def nearest(self, vector: Vectors) -> list[Estimator]:
        return nearest_in(self.levels, vector)
